"""Host microseconds of a launch from Python, beside CuPy's RawKernel on the same kernel."""

import statistics
import tempfile
import time
from collections.abc import Callable

import autotune
import cupy
import numpy
import torch

N = 1024
BATCH = 200  # Far fewer launches than fill the driver's queue, so none waits for the GPU.
ROUNDS = 300

SOURCE = """
extern "C" __global__ void add(int n, const float* a, const float* b, const float* c, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += a[i] + b[i] + c[i];
}
"""
SPEC = """
kernel = "add"
args = [
  { name = "n", type = "int32" },
  { name = "a", type = "float", size = "n" },
  { name = "b", type = "float", size = "n" },
  { name = "c", type = "float", size = "n" },
  { name = "out", type = "float", size = "n", access = "inout" },
]
problem = { n = 1024 }
params = { BLOCK = [256] }
launch = { block = "BLOCK", grid = "ceil_div(n, BLOCK)" }
"""


def microseconds(launch: Callable[..., None], args: tuple[object, ...]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(BATCH):
        launch(*args)
    return (time.perf_counter() - start) / BATCH * 1e6


def main() -> None:
    tensors = [torch.ones(N, device="cuda") for _ in range(4)]
    arrays = [cupy.ones(N, "f4") for _ in range(4)]
    with (
        tempfile.TemporaryDirectory() as folder,
        autotune.Session(cache=f"{folder}/cache.db", mode="best-known") as session,
    ):
        kernel = session.kernel_from_text(SPEC, SOURCE)
        raw = cupy.RawKernel(SOURCE, "add")
        cases: dict[str, tuple[Callable[..., None], tuple[object, ...]]] = {
            "autotune, PyTorch tensors": (kernel, (N, *tensors)),
            "autotune, CuPy arrays": (kernel, (N, *arrays)),
            "CuPy RawKernel": (raw, ((N // 256,), (256,), (numpy.int32(N), *arrays))),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(ROUNDS):
            for name, (launch, args) in cases.items():
                times[name].append(microseconds(launch, args))
    added = 3 * BATCH * ROUNDS
    if not ((tensors[3] == 1 + added).all() and (arrays[3] == 1 + 2 * added).all()):
        raise SystemExit("some launches did not run")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    for name, samples in times.items():
        low, median, high = statistics.quantiles(samples)
        print(f"{name:26} {median:5.2f} us  (quartiles {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
