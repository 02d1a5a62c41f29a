import autotune
import torch

rms = autotune.jit("rms.cu", params={"BLOCK": [256, 128, 512], "VEC": [1, 4, 8]}, block="BLOCK", grid="rows")
rms = rms.with_reference(lambda x, w, eps: torch.rms_norm(x, w.shape, w, eps))
op = rms.torch_op("my::rms")
x, w = torch.randn(8192, 4096, device="cuda").bfloat16(), torch.randn(4096, device="cuda").bfloat16()
op(out := torch.empty_like(x), x, w, *x.shape, 1e-6)  # The first call tunes and checks.
print(rms.lookup())
