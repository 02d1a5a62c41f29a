"""A PyTorch custom operator, silu(gate) * up, that is tuned the first time it meets each class of sizes."""

import autotune
import torch

session = autotune.Session(mode="tune", budget=8)
kernel = session.kernel("pointwise", {"OP": "a / (1.0f + expf(-a)) * b", "INPUTS": 2})


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    if gate.shape != up.shape:
        raise ValueError("gate and up must have the same shape")
    out = gate.new_empty(gate.shape)
    kernel(out.numel(), out, gate.contiguous(), up.contiguous(), None)
    return out


operator = torch.library.custom_op("example::swiglu", swiglu, mutates_args=(), device_types="cuda")
operator.register_fake(lambda gate, up: gate.new_empty(gate.shape))


def main() -> None:
    gate, up = torch.randn(2, 1024, 1024, device="cuda")
    torch.testing.assert_close(torch.ops.example.swiglu(gate, up), torch.nn.functional.silu(gate) * up)
    print("The result matches PyTorch's, with", kernel.lookup(n=gate.numel()))


if __name__ == "__main__":
    main()
