#!/usr/bin/env python3
"""Tunes the bundled gemm at each shape from an empty cache, and times it beside cuBLAS, through PyTorch."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import autotune
import torch
from timing import describe, median_ms, tune

GROUPS = {
    "large": ("bfloat16", [(4096, 4096, 4096), (8192, 8192, 8192), (2048, 14336, 4096)]),
    "few-rows": ("bfloat16", [(m, n, k) for m in (1, 16, 128) for n, k in [(4096, 14336), (14336, 4096)]]),
    "fp8": ("float8_e4m3fn", [(8192, 8192, 8192)]),
}


def speedup(element: str, m: int, n: int, k: int, folder: Path) -> float:
    name = f"{element}-{m}-{n}-{k}"
    cache = folder / f"{name}.db"
    seconds, result = tune("gemm", cache, "--set", f"T={element}", "--problem", f"m={m},n={n},k={k}")
    (folder / f"{name}.json").write_text(json.dumps(result))
    a, b = (torch.randn(rows, k, device="cuda").to(getattr(torch, element)) for rows in (m, n))
    c, expected = torch.empty(2, m, n, device="cuda", dtype=torch.bfloat16)
    one = torch.ones((), device="cuda")

    def theirs() -> None:
        if a.itemsize == 1:
            torch._scaled_mm(a, b.t(), one, one, out_dtype=c.dtype, out=expected)
        else:
            torch.mm(a, b.t(), out=expected)

    with autotune.Session(cache=cache, mode="strict") as session:
        kernel = session.kernel("gemm", {"T": element})
        our_ms, their_ms = median_ms(lambda: kernel(m, n, k, a, b, None, c), theirs, rounds=7)
    torch.testing.assert_close(c, expected, rtol=2**-6, atol=k**0.5 / 64)
    print(
        f"{element} {m} x {n} x {k}: {our_ms:.4f} ms, {2 * m * n * k / our_ms / 1e9:.0f} TFLOP/s;",
        f"cuBLAS {their_ms:.4f} ms, {their_ms / our_ms:.3f}x; {describe(seconds, result)}",
        flush=True,
    )
    return their_ms / our_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--keep", type=Path, help="an empty folder in which the caches and results are left")
    options = parser.parse_args()
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        for group in options.groups or GROUPS:
            element, shapes = GROUPS[group]
            ratios = [speedup(element, *shape, options.keep or Path(folder)) for shape in shapes]
            print(f"{group}: {statistics.geometric_mean(ratios):.3f}x as a geometric mean")


if __name__ == "__main__":
    main()
