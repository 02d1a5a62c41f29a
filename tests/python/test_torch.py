"""Kernels without a spec on PyTorch's tensors, and as its operators."""

import os
import subprocess
import sys
from pathlib import Path

import autotune
import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch and a GPU")
pytestmark = pytest.mark.skipif(
    "AUTOTUNE_DRIVER" in os.environ or not torch.cuda.is_available(), reason="needs a GPU"
)
F = torch.nn.functional
EXAMPLES = Path(__file__).parents[2] / "examples"
HIDDEN, HEADS = 512, 4


def rms_kernel(reference=lambda out, x, w, eps, **_: out.copy_(F.rms_norm(x, w.shape, w, eps))):
    return autotune.jit(
        EXAMPLES / "rms.cu",
        "rms",
        params={"BLOCK": [256, 128], "VEC": [1, 8]},
        block="BLOCK",
        grid="rows",
        constraints=["hidden % VEC == 0"],
        reference=reference,
    )


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, device="cuda").to(dtype)


def test_the_example_has_ten_lines_at_most_and_tunes():
    example = EXAMPLES / "torch_rms.py"
    assert len(example.read_text().splitlines()) <= 10
    result = subprocess.run(
        [sys.executable, example], capture_output=True, text=True, timeout=120, cwd=EXAMPLES
    )
    assert result.returncode == 0 and "time_ms=0." in result.stdout, result.stderr


def test_a_template_takes_the_type_of_each_call():
    rms = rms_kernel()
    for dtype, hidden in [(torch.bfloat16, 1024), (torch.float16, 1001), (torch.float32, 1024)]:
        x, w = normal(3, 11, hidden, dtype=dtype), normal(hidden, dtype=dtype)
        rms(out := torch.empty_like(x), x, w, rows=33, hidden=hidden, eps=1e-6)
        torch.testing.assert_close(out, F.rms_norm(x, w.shape, w, 1e-6))
    assert len({trial["digest"] for trial in rms.trials()}) == 3
    assert sum(trial["winner"] for trial in rms.trials()) == 3


def test_a_strided_view_in_fp8():
    source = """
    template <class From, class To> __global__ void convert(To* y, const From* x, int rows, int columns, long x_stride) {
      for (int i = threadIdx.x; i < columns; i += BLOCK) y[1L * blockIdx.x * columns + i] = To(float(x[blockIdx.x * x_stride + i]));
    }"""
    convert = autotune.jit(
        source, params={"BLOCK": [32, 256]}, block="BLOCK", grid="rows", reference=lambda x: x.float()
    )
    x, y = (
        normal(2, 50, 3000, dtype=torch.float8_e4m3fn)[..., 1000:2000],
        normal(2, 50, 1000, dtype=torch.float32),
    )
    convert(y, x, 100, 1000, x.stride(1))
    assert torch.equal(y, x.float()) and convert.lookup().config == {"BLOCK": 256}


def test_a_judge_accepts_any_order():
    source = """
    __global__ void positives(const float* x, float* kept, int* count, int n) {
      const int i = blockIdx.x * BLOCK + threadIdx.x;
      if (i < n && x[i] > 0) kept[atomicAdd(count, 1)] = BLOCK == 64 ? 1 : x[i];
    }"""

    def judge(x, kept, count):
        torch.testing.assert_close(kept[:count].sort().values, x[x > 0].sort().values)

    kernel = autotune.jit(
        source, params={"BLOCK": [32, 64, 256]}, block="BLOCK", grid="ceil_div(n, BLOCK)", judge=judge
    )
    x, count = normal(100_000, dtype=torch.float32), torch.zeros(1, dtype=torch.int32, device="cuda")
    kernel(x, kept := torch.zeros_like(x), count, len(x))
    judge(x, kept, count)
    assert {one["BLOCK"]: one["status"] for one in kernel.trials()} == {
        32: "ok",
        64: "wrong_result",
        256: "ok",
    }


def test_mistakes_through_the_operator_change_no_tensor():
    op, good = (
        rms_kernel().torch_op("test::rms"),
        {"out": normal(64, 256), "x": normal(64, 256), "w": normal(256)},
    )
    op(**good, rows=64, hidden=256, eps=1e-6)
    for name, wrong, cause in [
        ("w", normal(256, dtype=torch.float16), "'w' must hold bfloat16"),
        ("w", normal(128), "'w' has 128 elements"),
        ("out", normal(32, 256), "'out' has 8192 elements"),
        ("x", normal(256, 64).T, "'x' is not contiguous"),
        ("x", normal(64, 256).cpu(), "'x'.*not on a CUDA device"),
    ]:
        arguments = good | {"out": normal(64, 256), name: wrong}
        before = {key: value.clone() for key, value in arguments.items()}
        with pytest.raises(autotune.InputError, match=cause):
            op(**arguments, rows=64, hidden=256, eps=1e-6)
        torch.testing.assert_close(arguments, before, rtol=0, atol=0)
    broken, before = rms_kernel(lambda out, x: out.zero_() @ x).torch_op("test::rms"), good["out"].clone()
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        broken(**good, rows=64, hidden=256, eps=1e-6)
    assert torch.equal(good["out"], before)


def test_the_operator_declares_what_it_does():
    op = rms_kernel().torch_op("test::declared")
    arguments = normal(8, 256), normal(8, 256), normal(256), 8, 256, 1e-6
    torch.library.opcheck(op, arguments)
    versions = [tensor._version for tensor in arguments[:3]]
    op(*arguments)
    assert [tensor._version > old for tensor, old in zip(arguments, versions, strict=False)] == [
        True,
        False,
        False,
    ]


def test_the_operator_leaves_no_stale_gradient():
    op, x, w = rms_kernel().torch_op("test::gradient"), normal(8, 256), normal(256).requires_grad_()
    with torch.autocast("cuda", torch.float16), torch.no_grad():
        op(out := torch.empty_like(x), x, w, 8, 256, 1e-6)
    torch.testing.assert_close(out, F.rms_norm(x, w.shape, w, 1e-6))
    for target, weights in [(x * w, w.detach()), (out, w)]:
        with pytest.raises(autotune.InputError, match="has no gradient"):
            op(target, x, weights, 8, 256, 1e-6)
    with pytest.raises(autotune.InputError, match="another name"):
        autotune.Session().kernel("softmax").torch_op("test::gradient")


def transformer_block(norm, linear):
    torch.manual_seed(0)
    scales = normal(HIDDEN), normal(HIDDEN)
    qkv, project, up, down = (
        normal(n, k) * k**-0.5
        for n, k in [(3 * HIDDEN, HIDDEN), (HIDDEN, HIDDEN), (4 * HIDDEN, HIDDEN), (HIDDEN, 4 * HIDDEN)]
    )
    bias = normal(4 * HIDDEN)

    def block(x):
        heads = linear(norm(x, scales[0]), qkv).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + linear(
            F.scaled_dot_product_attention(*heads.unbind(), is_causal=True).transpose(1, 2).flatten(2),
            project,
        )
        return x + linear(F.gelu(linear(norm(x, scales[1]), up, bias)), down)

    return block


def test_a_transformer_block_in_every_way_of_running(session):
    rms, gemm = rms_kernel(), session.kernel("gemm")
    rms_op, gemm_op = rms.torch_op("block::rms"), gemm.torch_op("block::gemm")

    def norm(x, w):
        rms_op(out := torch.empty_like(x), x, w, x.numel() // HIDDEN, HIDDEN, 1e-6)
        return out

    def linear(x, w, bias=None):
        out = x.new_empty(*x.shape[:-1], len(w))
        gemm_op(x.numel() // x.shape[-1], *w.shape, x.contiguous(), w, bias, out)
        return out

    ours = transformer_block(norm, linear)
    theirs = transformer_block(lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), F.linear)

    def compare(found, x):
        torch.testing.assert_close(found, theirs(x), rtol=2e-2, atol=6e-2)

    with autotune.tuning():
        compare(ours(x := normal(2, 100, HIDDEN)), x)
    assert gemm.lookup(m=200, n=HIDDEN, k=HIDDEN).time_ms and rms.lookup().time_ms

    compiled = torch.compile(ours, fullgraph=True, dynamic=True)
    compare(compiled(x), x)
    with torch.compiler.set_stance("fail_on_recompile"):
        for shape in [(3, 77), (2, 129), (5, 8)]:
            compare(compiled(other := normal(*shape, HIDDEN)), other)

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = ours(x)
    graphed = torch.compile(ours, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x.copy_(torch.randn_like(x))
        graph.replay()
        compare(captured, x)
        compare(graphed(x), x)
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
