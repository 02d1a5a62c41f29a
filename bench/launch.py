"""Host microseconds of a launch from Python, beside a raw launch from C++ and other ways to launch the same kernel."""

import argparse
import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import autotune
import cupy
import torch

ROWS, HIDDEN = 4, 256
BATCH = 200  # Far fewer launches than fill the driver's queue, so none waits for the GPU.
ROUNDS = 300

# The default is made slow, so that the launches which are timed run a winner behind its guard.
SOURCE = """
extern "C" __global__ void add(float* out, const float* x, const float* w, int rows, int hidden, float scale) {
  if (BLOCK == 128) __nanosleep(50000);
  for (int i = threadIdx.x; i < hidden; i += BLOCK) out[blockIdx.x * hidden + i] += scale * x[blockIdx.x * hidden + i] * w[i];
}
"""
SPEC = """
kernel = "add"
args = [
  { name = "out", type = "float", size = "rows * hidden", access = "inout" },
  { name = "x", type = "float", size = "rows * hidden" },
  { name = "w", type = "float", size = "hidden" },
  { name = "rows", type = "int32" },
  { name = "hidden", type = "int32" },
  { name = "scale", type = "float", value = 1 },
]
problem = { rows = 4, hidden = 256 }
params = { BLOCK = [128, 256] }
launch = { block = "BLOCK", grid = "rows" }
"""


def seconds_of(launch: Callable[..., object], out: object, x: object, w: object) -> float:
    rows, hidden = ROWS, HIDDEN
    start = time.perf_counter()
    for _ in range(BATCH):
        launch(out, x, w, rows, hidden, 1.0)
    return time.perf_counter() - start


def raw_launches(library: str, function: int, tensors: list[Any]) -> Callable[[], float]:
    values = [
        *(ctypes.c_void_p(one.data_ptr()) for one in tensors),
        ctypes.c_int(ROWS),
        ctypes.c_int(HIDDEN),
        ctypes.c_float(1),
    ]
    launch, timer = ctypes.CDLL("libcuda.so.1").cuLaunchKernel, ctypes.CDLL(library).time_raw_launches
    timer.restype = ctypes.c_double
    return lambda: timer(
        launch,
        ctypes.c_void_p(function),
        ROWS,
        256,
        (ctypes.c_void_p * 6)(*map(ctypes.addressof, values)),
        BATCH,
    )


def custom_op(kernel: autotune.Kernel) -> Any:
    def add(
        out: torch.Tensor, x: torch.Tensor, w: torch.Tensor, rows: int, hidden: int, scale: float
    ) -> None:
        kernel(out, x, w, rows, hidden, scale)

    return torch.library.custom_op("bench::by_hand", add, mutates_args=["out"], device_types="cuda")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", help="the file libautotune_raw_launch.so")
    library = parser.parse_args().raw
    shapes = [(ROWS, HIDDEN), (ROWS, HIDDEN), (HIDDEN,)]
    tensors = [torch.ones(shape, device="cuda") for shape in shapes]
    arrays = [cupy.ones(shape, "f4") for shape in shapes]
    with (
        tempfile.TemporaryDirectory() as folder,
        autotune.Session(cache=f"{folder}/cache.db", mode="tune") as session,
    ):
        kernel = session.kernel_from_text(SPEC, SOURCE)
        jit = autotune.jit(SOURCE, params={"BLOCK": [128, 256]}, block="BLOCK", grid="rows", session=session)
        for one in (kernel, jit):
            if one.tune_on(*tensors, ROWS, HIDDEN, 1.0).config != {"BLOCK": 256}:
                raise SystemExit("the default has won")
        raw = cupy.RawKernel(SOURCE, "add", ("-DBLOCK=256",))
        numbers = cupy.int32(ROWS), cupy.int32(HIDDEN), cupy.float32(1)
        cases: dict[str, Callable[[], float]] = {
            "cuLaunchKernel from C++": raw_launches(library, raw.kernel.ptr, tensors),
            "jit, PyTorch": partial(seconds_of, jit, *tensors),
            "a spec, PyTorch": partial(seconds_of, kernel, *tensors),
            "torch_op": partial(seconds_of, jit.torch_op("bench::add"), *tensors),
            "custom_op by hand": partial(seconds_of, custom_op(jit), *tensors),
            "jit, CuPy": partial(seconds_of, jit, *arrays),
            "a spec, CuPy": partial(seconds_of, kernel, *arrays),
            "CuPy's RawKernel": partial(
                seconds_of, lambda *args: raw((ROWS,), (256,), args[:3] + numbers), *arrays
            ),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(ROUNDS):
            for name, batch in cases.items():
                torch.cuda.synchronize()
                times[name].append(batch() / BATCH * 1e6)
    if not ((tensors[0] == 1 + 5 * BATCH * ROUNDS).all() and (arrays[0] == 1 + 3 * BATCH * ROUNDS).all()):
        raise SystemExit("some launches did not run")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    for name, samples in times.items():
        ratio = statistics.median(
            own / raw for own, raw in zip(samples, next(iter(times.values())), strict=True)
        )
        print(f"{name:24} {statistics.median(samples):5.2f} us, {ratio:.3f} times the first")


if __name__ == "__main__":
    main()
