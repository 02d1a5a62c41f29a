"""The bundled kernels behind PyTorch's own signatures. Tensors are contiguous and on a GPU."""

import functools
from typing import Any

import autotune
import torch

Pair = tuple[int, int]
Triple = tuple[int, int, int]


def pooled(size: int, window: int, stride: int, padding: int, dilation: int = 1, ceil: bool = False) -> int:
    """How many windows fit along an axis."""
    count = (size + 2 * padding - dilation * (window - 1) - 1 + (stride - 1 if ceil else 0)) // stride + 1
    return count - 1 if ceil and (count - 1) * stride >= size + padding else count


def by_axis(axes: str, **values: tuple[int, ...]) -> dict[str, int]:
    """by_axis("HW", STRIDE=(1, 2)) is {"STRIDE_H": 1, "STRIDE_W": 2}."""
    return {f"{name}_{axis}": n for name in values for axis, n in zip(axes, values[name], strict=True)}


class Operations:
    def __init__(self, session: autotune.Session) -> None:
        # Loading a kernel reads its spec, so each is loaded once for each set of constants.
        @functools.cache
        def kernel(name: str, dtype: torch.dtype | None = None, **constants: Any) -> autotune.Kernel:
            if dtype:
                constants["T"] = str(dtype).removeprefix("torch.")
            return session.kernel(name, constants)

        self.kernel = kernel

    def pointwise(self, expression: str, *inputs: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(inputs[0])
        kernel = self.kernel("pointwise", out.dtype, OP=expression, INPUTS=len(inputs))
        kernel(out.numel(), out, *inputs, *[None] * (3 - len(inputs)))
        return out

    def sum(self, x: torch.Tensor) -> torch.Tensor:
        out, workspace = x.new_empty(()), x.new_empty(4096, dtype=torch.int64)
        self.kernel("reduce_sum", x.dtype)(x.numel(), out, x, workspace)
        return out

    def softmax(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        self.kernel("softmax", x.dtype)(x.shape[:-1].numel(), x.shape[-1], out, x)
        return out

    def rms_norm(self, x: torch.Tensor, weight: torch.Tensor, epsilon: float = 1e-6) -> torch.Tensor:
        out = torch.empty_like(x)
        self.kernel("rms_norm", x.dtype)(
            x.shape[:-1].numel(), x.shape[-1], epsilon, out, x, weight, None, None
        )
        return out

    def add_rms_norm(
        self, x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, epsilon: float = 1e-6
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The norm of x + residual, and that sum."""
        out, total = torch.empty_like(x), torch.empty_like(x)
        kernel = self.kernel("rms_norm", x.dtype)
        kernel(x.shape[:-1].numel(), x.shape[-1], epsilon, out, x, weight, residual, total)
        return out, total

    def linear(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        """8-bit floats give bfloat16."""
        out = x.new_empty((*x.shape[:-1], len(weight)), dtype=torch.bfloat16 if x.itemsize == 1 else x.dtype)
        self.kernel("gemm", x.dtype)(x.shape[:-1].numel(), *weight.shape, x, weight, bias, out)
        return out

    def transpose(self, x: torch.Tensor) -> torch.Tensor:
        out = x.new_empty(x.shape[::-1])
        self.kernel("transpose", x.dtype)(*x.shape, out, x)
        return out

    def max_pool1d(
        self,
        x: torch.Tensor,
        window: int,
        stride: int,
        padding: int = 0,
        dilation: int = 1,
        ceil: bool = False,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        shape = (*x.shape[:-1], pooled(x.shape[-1], window, stride, padding, dilation, ceil))
        out, indices = x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)
        constants = {"WINDOW": window, "STRIDE": stride, "PADDING": padding, "DILATION": dilation}
        kernel = self.kernel("max_pool1d", x.dtype, CEIL_MODE=ceil, **constants)
        kernel(x.shape[:-1].numel(), x.shape[-1], out, indices, x)
        return out, indices

    def upsample_bilinear2d(self, x: torch.Tensor, size: Pair, align_corners: bool) -> torch.Tensor:
        out = x.new_empty((*x.shape[:-2], *size))
        kernel = self.kernel("upsample_bilinear2d", x.dtype, ALIGN_CORNERS=align_corners)
        kernel(x.shape[:-2].numel(), *x.shape[-2:], *size, out, x)
        return out

    def avg_pool2d_backward(
        self,
        grad_out: torch.Tensor,
        x: torch.Tensor,
        window: Pair,
        stride: Pair,
        padding: Pair,
        ceil: bool = False,
        count_include_pad: bool = True,
    ) -> torch.Tensor:
        grad_in = torch.empty_like(x)
        constants = by_axis("HW", WINDOW=window, STRIDE=stride, PADDING=padding)
        kernel = self.kernel(
            "avg_pool2d_backward", x.dtype, CEIL_MODE=ceil, COUNT_INCLUDE_PAD=count_include_pad, **constants
        )
        kernel(x.shape[:-2].numel(), *x.shape[-2:], grad_in, grad_out)
        return grad_in

    def vol2col(
        self, x: torch.Tensor, window: Triple, stride: Triple, padding: Triple, dilation: Triple
    ) -> torch.Tensor:
        """From [channels, depth, height, width] to [channels, *window, *positions]."""
        out = x.new_empty((x.shape[0], *window, *map(pooled, x.shape[1:], window, stride, padding, dilation)))
        constants = by_axis("DHW", WINDOW=window, STRIDE=stride, PADDING=padding, DILATION=dilation)
        self.kernel("vol2col", x.dtype, **constants)(*x.shape, out, x)
        return out

    def addmm_(
        self, c: torch.Tensor, a: torch.Tensor, b: torch.Tensor, beta: float = 1, alpha: float = 1
    ) -> torch.Tensor:
        self.kernel("sgemm")(*c.shape, a.shape[1], alpha, a, b, beta, c)
        return c


def unfold_volume(
    x: torch.Tensor, window: Triple, stride: Triple, padding: Triple, dilation: Triple
) -> torch.Tensor:
    """What vol2col computes, in PyTorch, whose own vol2col has no Python name."""
    x = torch.nn.functional.pad(x, [n for n in reversed(padding) for _ in range(2)])
    for axis in range(3):
        x = x.unfold(1 + axis, dilation[axis] * (window[axis] - 1) + 1, stride[axis])[..., :: dilation[axis]]
    return x.permute(0, 4, 5, 6, 1, 2, 3).contiguous()


if __name__ == "__main__":
    with autotune.Session(mode="tune") as tuning:
        scores = torch.randn(4096, 1000, device="cuda")
        torch.testing.assert_close(Operations(tuning).softmax(scores), scores.softmax(-1))
        print("softmax agrees with PyTorch")
