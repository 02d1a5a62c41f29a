#!/usr/bin/env python3
"""Tunes each bundled kernel from an empty cache, and times it beside PyTorch. Needs the Python package."""

import argparse
import sys
import tempfile
from pathlib import Path

import autotune
import torch
from timing import Call, describe, median_ms, tune

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from torch_operations import Operations, unfold_volume

F = torch.nn.functional


def cases(ops: Operations, dtype: torch.dtype) -> dict[str, tuple[torch.Tensor, Call, Call]]:
    """For each kernel, at the sizes of its spec: all that it reads, our call and PyTorch's."""
    flat = torch.randn(2**26, device="cuda", dtype=dtype)
    rows, square, series = flat.view(16384, 4096), flat.view(8192, 8192), flat.view(64, 256, 4096)
    images, pool_input = flat[: 2**24].view(16, 64, 128, 128), flat[: 2**25].view(32, 64, 128, 128)
    grad, volume = flat[: 2**23].view(32, 64, 64, 64), flat[: 2**22].view(32, 32, 64, 64)
    pool, patches = ((3, 3), (2, 2), (1, 1), False, True), ((3, 3, 3), (1, 1, 1), (1, 1, 1), (1, 1, 1))
    a, b, ours, theirs = torch.randn(4, 4096, 4096, device="cuda")
    weight, residual = flat[:4096], rows.flip(0)
    return {
        "pointwise": (flat, lambda: ops.pointwise("a - 1.5f", flat), lambda: flat - 1.5),
        "reduce_sum": (flat, lambda: ops.sum(flat), flat.sum),
        "softmax": (rows, lambda: ops.softmax(rows), lambda: rows.softmax(-1)),
        "rms_norm": (
            rows,
            lambda: ops.rms_norm(rows, weight),
            lambda: F.rms_norm(rows, [4096], weight, 1e-6),
        ),
        "rms_norm+residual": (
            torch.cat([rows, residual]),
            lambda: ops.add_rms_norm(rows, residual, weight),
            lambda: (F.rms_norm(total := rows + residual, [4096], weight, 1e-6), total),
        ),
        "max_pool1d": (
            series,
            lambda: ops.max_pool1d(series, 2, 2),
            lambda: F.max_pool1d(series, 2, 2, return_indices=True),
        ),
        "transpose": (square, lambda: ops.transpose(square), lambda: square.t().contiguous()),
        "upsample_bilinear2d": (
            images,
            lambda: ops.upsample_bilinear2d(images, (256, 256), True),
            lambda: F.interpolate(images, (256, 256), mode="bilinear", align_corners=True),
        ),
        "avg_pool2d_backward": (
            grad,
            lambda: ops.avg_pool2d_backward(grad, pool_input, *pool),
            lambda: torch.ops.aten.avg_pool2d_backward(grad, pool_input, *pool, None),
        ),
        "vol2col": (volume, lambda: ops.vol2col(volume, *patches), lambda: unfold_volume(volume, *patches)),
        "sgemm": (a, lambda: ops.addmm_(ours, a, b, beta=0), lambda: torch.mm(a, b, out=theirs)),
    }


def copy_ms(nbytes: int) -> float:
    source, target = (torch.randn(nbytes // 4, device="cuda") for _ in range(2))
    return median_ms(lambda: target.copy_(source))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="kernels (default: all)")
    parser.add_argument("--type", default="float32", choices=["float32", "float16", "bfloat16"])
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = False
    copy_rate = 2 * 2**28 / copy_ms(2**28) / 1e6
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; a copy moves {copy_rate:.0f} GB/s")

    with tempfile.TemporaryDirectory() as folder, autotune.Session(cache=f"{folder}/all.db") as session:
        for name, (x, ours, theirs) in cases(Operations(session), getattr(torch, options.type)).items():
            if options.names and name not in options.names:
                continue
            flags = [] if name == "sgemm" else ["--set", f"T={options.type}"]
            seconds, result = tune(name.partition("+")[0], Path(folder, "all.db"), *flags)
            found = ours()
            tolerance = 1e-3 if x.dtype == torch.float32 else 2e-2
            torch.testing.assert_close(found, theirs(), rtol=tolerance, atol=tolerance)
            our_ms, their_ms = median_ms(ours, theirs)
            moved = x.nbytes + sum(out.nbytes for out in (found if isinstance(found, tuple) else [found]))
            rate = f"{moved / our_ms / 1e6:4.0f} GB/s, {moved / our_ms / 1e6 / copy_rate:4.0%} of a copy"
            rate += f" ({copy_ms(moved // 2) / our_ms:.0%} of one that moves as much)"
            if name == "sgemm":
                rate = f"{2 * len(x) ** 3 / our_ms / 1e9:.1f} TFLOP/s"
            print(
                f"{name:20} {our_ms:.4f} ms, {rate}; PyTorch {their_ms:.4f} ms, {their_ms / our_ms:.3f}x;",
                describe(seconds, result),
                flush=True,
            )


if __name__ == "__main__":
    main()
