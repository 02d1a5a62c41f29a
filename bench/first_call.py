"""The first call of an RMSNorm through `autotune.jit`, beside Triton's `@autotune` with as many configurations.

Each first call is made in a process of its own, with empty caches, after PyTorch has started on the GPU.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import autotune
import torch
import triton
import triton.language as tl
from timing import median_ms

SOURCE = Path(__file__).resolve().parent.parent / "examples" / "rms.cu"
ROWS, HIDDEN = 8192, 4096


def triton_rms(out, x, w, hidden, eps, width: tl.constexpr):  # type: ignore[no-untyped-def]
    """Triton reads annotations as its own types, so this has no others."""
    columns = tl.arange(0, width)
    places = tl.program_id(0).to(tl.int64) * hidden + columns
    row = tl.load(x + places, mask=columns < hidden, other=0).to(tl.float32)
    weights = tl.load(w + columns, mask=columns < hidden).to(tl.float32)
    tl.store(out + places, row * tl.rsqrt(tl.sum(row * row) / hidden + eps) * weights, mask=columns < hidden)


def with_triton() -> Callable[..., object]:
    configs = [
        triton.Config({}, num_warps=warps, num_stages=stages) for warps in (4, 8, 16) for stages in (1, 2, 3)
    ]
    kernel = triton.autotune(configs, key=["hidden"])(triton.jit(triton_rms))
    return lambda out, x, w, rows, hidden, eps: kernel[(rows,)](
        out, x, w, hidden, eps, triton.next_power_of_2(hidden)
    )


def with_autotune(constraints: list[str]) -> Any:
    return autotune.jit(
        SOURCE,
        params={"BLOCK": [256, 128, 512], "VEC": [1, 4, 8]},
        block="BLOCK",
        grid="rows",
        constraints=constraints,
        reference=lambda x, w, eps: torch.rms_norm(x, w.shape, w, eps),
    ).torch_op("bench::rms" + "_stated" * len(constraints))


WAYS: dict[str, Callable[[], Callable[..., object]]] = {
    "Triton": with_triton,
    "autotune": lambda: with_autotune([]),
    "autotune with constraints": lambda: with_autotune(
        ["hidden % VEC == 0", "min(alignment(out), alignment(x), alignment(w)) >= 2 * VEC"]
    ),
}


def tensors() -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    x, w = torch.randn(ROWS, HIDDEN, device="cuda").bfloat16(), torch.randn(HIDDEN, device="cuda").bfloat16()
    return torch.empty_like(x), x, w


def first_call(
    name: str, out: torch.Tensor, x: torch.Tensor, w: torch.Tensor
) -> tuple[float, Callable[[], object]]:
    out.zero_()
    torch.cuda.synchronize()
    start = time.perf_counter()
    launch = WAYS[name]()
    launch(out, x, w, ROWS, HIDDEN, 1e-6)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    torch.testing.assert_close(out, torch.rms_norm(x, w.shape, w, 1e-6))
    return seconds, lambda: launch(out, x, w, ROWS, HIDDEN, 1e-6)


def caches_in(folder: Path) -> dict[str, str]:
    return {name: str(folder / name) for name in ("AUTOTUNE_CACHE", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--one", choices=WAYS, help="print the seconds of this first call alone")
    options = parser.parse_args()
    if options.one:
        print(first_call(options.one, *tensors())[0])
        return
    with tempfile.TemporaryDirectory() as folder:
        seconds: dict[str, list[float]] = {name: [] for name in WAYS}
        for run in range(options.runs):
            for index, name in enumerate(WAYS):
                environment = os.environ | caches_in(Path(folder, f"{index}-{run}"))
                seconds[name].append(
                    float(subprocess.check_output([sys.executable, __file__, "--one", name], env=environment))
                )
        launches, same = [], tensors()  # Where a tensor lies changes the time.
        for index, name in enumerate(WAYS):
            os.environ.update(caches_in(Path(folder, f"{index}-0")))
            launches.append(first_call(name, *same)[1])
        print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
        for (name, times), ms in zip(seconds.items(), median_ms(*launches, rounds=7), strict=True):
            print(
                f"{name}: first call {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), then {1e3 * ms:.2f} us"
            )


if __name__ == "__main__":
    main()
