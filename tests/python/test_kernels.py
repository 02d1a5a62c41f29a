"""The bundled kernels against PyTorch, on seeded random shapes. Needs a GPU."""

import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import autotune
import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch and a GPU")
pytestmark = pytest.mark.skipif(
    "AUTOTUNE_DRIVER" in os.environ or not torch.cuda.is_available(), reason="needs a GPU"
)
sys.path.append(str(Path(__file__).parents[2] / "examples"))
from torch_operations import Operations, pooled, unfold_volume  # noqa: E402

F = torch.nn.functional
every_type = pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
HUGE = 2**31 + 2**20


@pytest.fixture
def ops(session):
    return Operations(session)


@pytest.fixture
def rng(request):
    torch.manual_seed(1)
    return random.Random(request.node.name)


def size(rng, most):
    """Small sizes are as likely as large ones, and a third are multiples of 8."""
    n = round(most ** rng.random())
    return max(8, n // 8 * 8) if rng.random() < 1 / 3 else n


def tensor(rng, dtype, *shape):
    """Half of them are aligned only to their element."""
    offset = rng.choice([0, 1])
    return torch.randn(offset + math.prod(shape), device="cuda", dtype=dtype)[offset:].view(shape)


def huge(*shape, dtype=torch.float16):
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < 50 << 30:
        pytest.skip("needs 50 GiB of GPU memory")
    return torch.rand(shape, device="cuda", dtype=dtype)


def close(found, expected, dtype=None, **tolerances):
    assert found.dtype == (dtype or expected.dtype)
    torch.testing.assert_close(found, expected.to(found.dtype), equal_nan=True, **tolerances)


def same(found, expected):
    close(found, expected, rtol=0, atol=0)


@every_type
def test_pointwise(ops, rng, dtype):
    for n in [0, 1, *(size(rng, 3e6) for _ in range(20))]:
        a, b, c = (tensor(rng, dtype, n) for _ in range(3))
        close(ops.pointwise("a - 1.5f", a), a - 1.5)
        close(ops.pointwise("fmaxf(a, b)", a, b), torch.maximum(a, b))
        close(ops.pointwise("a + b * c", a, b, c), torch.addcmul(a, b, c))


@every_type
def test_sum(ops, rng, dtype):
    for n in [0, 1, *(size(rng, 3e7) for _ in range(30))]:
        x = tensor(rng, dtype, n)
        rtol = max(torch.finfo(dtype).eps, 1e-6)
        close(ops.sum(x), x.double().sum(), dtype, rtol=rtol, atol=1e-6 * n**0.5)


def test_sum_has_the_same_bits_every_time_and_anywhere(ops):
    x = torch.randn(30_000_001, device="cuda")[1:]
    sums = [ops.sum(where) for where in [x, x.clone()] * 50]
    assert len({total.item() for total in sums}) == 1


@every_type
def test_softmax(ops, rng, dtype):
    shapes = [(0, 5), (5, 0), (1, 1), (70_001, 1), (3, 1_000_000), (2, 999_999)]
    for shape in shapes + [(size(rng, 500), size(rng, 5e4)) for _ in range(30)]:
        x = tensor(rng, dtype, *shape).mul_(4).add_(rng.choice([-500, 0, 500]))
        rtol = max(2 * torch.finfo(dtype).eps, 2e-5)
        close(ops.softmax(x), x.softmax(-1), rtol=rtol, atol=6e-8 if dtype == torch.float16 else 1e-30)


@pytest.mark.parametrize("columns", [3, 100, 20_000])
def test_softmax_of_masks_infinities_and_nans(ops, columns):
    x = torch.randn(5, columns, device="cuda")
    x[0, :-1], x[1], x[2, 1], x[3, 1] = -math.inf, -math.inf, math.inf, math.nan
    close(ops.softmax(x), x.softmax(-1))


@every_type
def test_transpose(ops, rng, dtype):
    shapes = [(0, 3), (3, 0), (1, 1), (5_000_001, 1), (1, 5_000_001)]
    for shape in shapes + [(size(rng, 3000), size(rng, 3000)) for _ in range(30)]:
        x = tensor(rng, dtype, *shape)
        same(ops.transpose(x), x.t())


@every_type
def test_max_pool1d(ops, rng, dtype):
    for window in [1, 2, 2, 3, 3, 4, 5, 7, 16, 33]:
        stride, dilation, ceil = rng.randint(1, window + 2), rng.randint(1, 3), rng.random() < 0.5
        options = (window, stride, rng.randint(0, window // 2), dilation)
        for batch, spare in [(0, 3), (1, 0), *((size(rng, 20), size(rng, 5000)) for _ in range(4))]:
            x = tensor(rng, dtype, batch, 3, dilation * (window - 1) + 1 + spare).round_()  # Many ties.
            x[x > 1.5], x[x < -0.5] = math.nan, -math.inf
            expected = F.max_pool1d(x, *options, ceil_mode=ceil, return_indices=True)
            for found, wanted in zip(ops.max_pool1d(x, *options, ceil), expected, strict=True):
                same(found, wanted)


@every_type
@pytest.mark.parametrize("align", [False, True])
def test_upsample_bilinear2d(ops, rng, dtype, align):
    for batch in [0, *(size(rng, 10) for _ in range(30))]:
        x = tensor(rng, dtype, batch, 3, size(rng, 200), size(rng, 200))
        out_size = (size(rng, 400), size(rng, 400))
        expected = F.interpolate(x, out_size, mode="bilinear", align_corners=align)
        close(ops.upsample_bilinear2d(x, out_size, align), expected)


@every_type
def test_avg_pool2d_backward(ops, rng, dtype):
    for most in [1, 2, 3, 3, 3, 4, 5, 5, 7, 9, 40]:
        window = (rng.randint(1, most), most)[:: rng.choice([1, -1])]
        stride = tuple(rng.randint(1, n + 1) for n in window)
        padding = tuple(rng.randint(0, n // 2) for n in window)
        options = (window, stride, padding, rng.random() < 0.5, rng.random() < 0.5)
        for batch in [0, *(size(rng, 10) for _ in range(5))]:
            plane = [max(1, n - 2 * p) + size(rng, 150) - 1 for n, p in zip(window, padding, strict=True)]
            x = tensor(rng, dtype, batch, 3, *plane)
            grad = tensor(rng, dtype, *F.avg_pool2d(x, *options).shape)
            # PyTorch rounds each share to 16 bits before it adds them, so it is asked in float32.
            expected = torch.ops.aten.avg_pool2d_backward(grad.float(), x.float(), *options, None)
            close(ops.avg_pool2d_backward(grad, x, *options), expected, dtype)


@every_type
def test_vol2col(ops, rng, dtype):
    for most in [1, 2, 3, 3, 4, 5, 11]:
        window = (rng.randint(1, 3), rng.randint(1, most), most)
        stride, padding, dilation = (tuple(rng.randint(low, low + 2) for _ in range(3)) for low in (1, 0, 1))
        least = [max(1, d * (n - 1) + 1 - 2 * p) for n, p, d in zip(window, padding, dilation, strict=True)]
        for channels in [0, *(size(rng, 6) for _ in range(4))]:
            x = tensor(rng, dtype, channels, *(n + size(rng, 40) - 1 for n in least))
            same(
                ops.vol2col(x, window, stride, padding, dilation),
                unfold_volume(x, window, stride, padding, dilation),
            )


def test_vol2col_has_the_layout_of_a_convolution(ops):
    x, weights = torch.randn(4, 9, 10, 11, device="cuda"), torch.randn(5, 4, 3, 2, 3, device="cuda").double()
    options = ((2, 1, 1), (1, 0, 2), (1, 2, 1))
    columns = ops.vol2col(x, (3, 2, 3), *options).double()
    close(torch.tensordot(weights, columns, 4), F.conv3d(x.double(), weights, None, *options))


def test_sgemm(ops, rng):
    shapes = [(0, 3, 3), (3, 0, 3), (3, 3, 0), (1, 1, 1), (256, 256, 256)]
    for m, n, k in shapes + [tuple(size(rng, 2000) for _ in range(3)) for _ in range(40)]:
        a, b, c = (tensor(rng, torch.float32, *shape) for shape in [(m, k), (k, n), (m, n)])
        alpha, beta = rng.uniform(-2, 2), rng.choice([0, 1, -0.75])
        if beta == 0:
            c.fill_(math.nan)
        expected = torch.addmm(c.double(), a.double(), b.double(), beta=beta, alpha=alpha)
        # TF32 would be wrong by about 1e-3 * sqrt(k).
        close(
            ops.addmm_(c, a, b, beta, alpha), expected, torch.float32, rtol=1e-5, atol=2e-5 * (k + 1) ** 0.5
        )


@every_type
def test_rms_norm(ops, rng, dtype):
    shapes = [(0, 5), (5, 0), (1, 1), (70_001, 1), (2, 999_999)]
    for rows, columns in shapes + [(size(rng, 300), size(rng, 20_000)) for _ in range(30)]:
        x, residual = (tensor(rng, dtype, rows, columns) for _ in range(2))
        weight = tensor(rng, dtype, columns)

        def norm(of, weight=weight):
            return of.double() * (of.double().square().mean(-1, True) + 1e-6).rsqrt() * weight

        close(ops.rms_norm(x, weight), norm(x), dtype)
        out, total = ops.add_rms_norm(x, residual, weight)
        same(total, x + residual)
        close(out, norm(total), dtype)


def check_linear(ops, a, b, bias):
    expected = a.double() @ b.double().t() + (0 if bias is None else bias.double())
    dtype = torch.bfloat16 if a.itemsize == 1 else a.dtype
    # Tensor cores add the products of 8-bit floats with about 14 bits.
    atol = (2e-3 if a.itemsize == 1 else 2e-5) * (a.shape[-1] + 1) ** 0.5
    close(ops.linear(a, b, bias), expected, dtype, rtol=torch.finfo(dtype).eps, atol=atol)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_gemm(ops, rng, dtype):
    def matrix(rows, columns):
        offset = rng.choice([0, 0, 0, 1])
        return torch.randn(offset + rows * columns, device="cuda").to(dtype)[offset:].view(rows, columns)

    shapes = [(0, 8, 16), (3, 0, 16), (3, 8, 0), (1, 1, 1), (512, 512, 512), (2500, 2504, 208)]
    for m, n, k in shapes + [tuple(size(rng, 2000) for _ in range(3)) for _ in range(60)]:
        depth = rng.choice([k, k // 16 * 16])
        bias = tensor(rng, torch.bfloat16 if dtype.itemsize == 1 else dtype, n)
        check_linear(ops, matrix(m, depth), matrix(n, depth), rng.choice([bias, None]))


def test_gemm_tuned_for_few_rows_serves_others_in_a_graph(tmp_path):
    with autotune.Session(cache=tmp_path / "own.db") as session:
        ops = Operations(session)
        assert ops.kernel("gemm", torch.bfloat16).tune(m=16, n=256, k=65536).config["SPLIT"] > 1
        b = torch.randn(256, 65536, device="cuda", dtype=torch.bfloat16) / 16
        for a in (b[:1], b[:16], b[:60].view(3, 20, -1)):
            check_linear(ops, a, b, b[0, :256])
        a, graph = b[:16].clone(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            out = ops.linear(a, b)
        a.neg_()
        graph.replay()
        same(out, ops.linear(a, b))


def test_huge_linear(ops):
    tall, small = huge(HUGE >> 10, 1024), huge(1032, 1024)
    for a, b in [(tall, small), (small, tall), (tall.view(-1)[1:-1023].view(-1, 1024), small)]:
        close(ops.linear(a, b)[-500:, -500:], a[-500:].double() @ b[-500:].double().t(), torch.float16)


def test_huge_arrays(ops):
    x = huge(HUGE)
    assert torch.equal(ops.pointwise("a * 2", x), x * 2)
    out, indices = ops.max_pool1d(x.view(1, -1), 2, 2)
    assert torch.equal(out[0], torch.maximum(x[::2], x[1::2]))
    assert torch.equal(indices[0], torch.arange(0, HUGE, 2, device="cuda") + (x[1::2] > x[::2]))
    for rows in [1, 2**10, HUGE]:
        assert torch.equal(ops.transpose(x.view(rows, -1)), x.view(rows, -1).t())
    close(ops.softmax(x.view(-1, 1024))[-2048:], x.view(-1, 1024)[-2048:].softmax(-1))
    x.zero_()[[5, 2**31 + 1, -1]] = 1
    assert ops.sum(x) == 3


def test_huge_images(ops):
    """The last planes lie past element 2^31."""
    small, large = huge(HUGE >> 16, 1, 128, 128), huge(HUGE >> 16, 1, 256, 256)
    for x, out_size in [(small, (256, 256)), (large, (128, 128))]:
        expected = F.interpolate(x[-32:], out_size, mode="bilinear")
        close(ops.upsample_bilinear2d(x, out_size, False)[-32:], expected)
    options = ((3, 3), (1, 1), (1, 1), False, True)
    expected = torch.ops.aten.avg_pool2d_backward(large[-32:].float(), large[-32:].float(), *options, None)
    close(ops.avg_pool2d_backward(large, large, *options)[-32:], expected, torch.float16)
    options = ((1, 1, 2), (1, 1, 1), (0, 0, 0), (1, 1, 1))
    same(ops.vol2col(large, *options)[-32:], unfold_volume(large[-32:], *options))


@pytest.mark.parametrize(
    ("m", "n", "k"), [(HUGE >> 12, 4096, 8), (HUGE >> 10, 8, 1024), (8, HUGE >> 10, 1024)]
)
def test_huge_matrices(ops, m, n, k):
    a, b, c = (huge(*shape, dtype=torch.float32) for shape in [(m, k), (k, n), (m, n)])
    expected = c[-500:, -500:].double() + a[-500:].double() @ b[:, -500:].double()
    close(ops.addmm_(c, a, b)[-500:, -500:], expected, torch.float32, rtol=1e-5, atol=0)


def test_an_input_smaller_than_its_window_is_refused(session):
    x = torch.zeros(64, device="cuda")
    assert pooled(2, 3, 1, 0) == 0
    with pytest.raises(autotune.Error, match="out_depth"):
        session.kernel("vol2col", {"PADDING_D": 0})(1, 2, 4, 4, x, x)


AWKWARD = {
    "pointwise": "n=100_003",
    "reduce_sum": "n=2_000_003",
    "softmax": "rows=33,columns=9004",
    "transpose": "rows=260,columns=333",
    "max_pool1d": "rows=33,length=1003 --set WINDOW=3,PADDING=1,DILATION=2,CEIL_MODE=true",
    "upsample_bilinear2d": "planes=3,height=37,width=50,out_height=101,out_width=78",
    "avg_pool2d_backward": "planes=3,height=37,width=50 --set STRIDE_H=3,CEIL_MODE=true,COUNT_INCLUDE_PAD=false",
    "vol2col": "channels=3,depth=5,height=9,width=38",
    "rms_norm": "rows=33,columns=9004",
}
EVERY_CONFIGURATION = [
    (name, f"{flags} --set T={t}") for name, flags in AWKWARD.items() for t in ["float32", "float16"]
] + [
    ("sgemm", "m=600,n=524,k=77"),
    ("gemm", "m=300,n=520,k=1040"),
    ("gemm", "m=300,n=523,k=1040 --set T=float8_e4m3"),
    ("gemm", "m=300,n=523,k=333 --set T=float16"),
]


@pytest.mark.parametrize(("name", "problem"), EVERY_CONFIGURATION)
def test_every_configuration_is_right(name, problem):
    command = [sys.executable, "-m", "autotune", "tune", name, "--strategy", "exhaustive", "--json"]
    command += ["--problem", *problem.split()]
    trials = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["trials"]
    assert [trial for trial in trials if trial["status"] not in ("ok", "over_limit")] == []
