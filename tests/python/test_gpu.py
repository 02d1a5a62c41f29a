import os

import autotune
import axpy
import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch, CuPy and a GPU")
cupy = pytest.importorskip("cupy", reason="needs PyTorch, CuPy and a GPU")
pytestmark = pytest.mark.skipif(
    "AUTOTUNE_DRIVER" in os.environ or not torch.cuda.is_available(), reason="needs a GPU"
)
N = 100_003


def ones(count=N, **options):
    return torch.ones(count, device="cuda", **options)


@pytest.mark.parametrize("mode", axpy.MODES)
def test_every_mode_adds_once(mode):
    with autotune.Session(mode=mode, on_warning=pytest.fail) as session:
        kernel, y = axpy.load(session), ones()
        kernel(N, 1.0, ones(), y)
        session.wait()
        assert (y == 2).all()
        assert (kernel.lookup(n=N).time_ms is not None) == (mode in ("tune", "background"))


def test_results(session):
    class Exporter:
        def __init__(self, array):
            self.__cuda_array_interface__ = array.__cuda_array_interface__

    kernel, x, y = axpy.load(session), cupy.arange(N, dtype="f4"), cupy.zeros(N, "f4")
    kernel(N, 2.0, x, y)
    kernel(N, 3.0, Exporter(x), Exporter(y))
    kernel(N, 1.0, torch.nn.Parameter(ones()), y)
    assert (y == 5 * x + 1).all()


def test_a_jax_array_is_read_only_once_it_is_computed(session, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")

    @jax.jit
    def slowly(matrix, value):
        product = jax.lax.fori_loop(0, 40, lambda _, power: power @ matrix, matrix)
        return product.ravel()[:N] * 0 + value

    kernel, matrix, stream = axpy.load(session), jax.numpy.eye(4096), cupy.cuda.Stream(non_blocking=True)
    for value in range(1, 7):
        with stream if value % 2 else cupy.cuda.Stream.null:
            y = cupy.zeros(N, "f4")
            x = slowly(matrix, float(value))
            kernel(N, 1.0, x, y)
            assert (y == value).all()


def test_pytorchs_current_stream(session):
    """A launch on any other stream would not be in the graph."""
    kernel, x, y, graph = axpy.load(session), ones(), ones(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(N, 1.0, x, y)
    for _ in range(3):
        graph.replay()
    assert (y == 4).all()


def test_cupys_current_stream(session):
    kernel, x, y = axpy.load(session), cupy.ones(N, "f4"), cupy.ones(N, "f4")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        kernel(N, 1.0, x, y)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
        assert (y == 4).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.ones(N), "not on a CUDA device"),
        (lambda: ones(2 * N)[::2], "not contiguous"),
        (lambda: ones().to_sparse(), "argument 4"),
        (lambda: ones(dtype=torch.bfloat16), "holds bfloat16"),
        (lambda: ones().to(torch.float8_e4m3fnuz), "unsupported dtype"),
        (lambda: ones(dtype=torch.complex64), "must hold float32, and holds complex64"),
        (lambda: ones(dtype=torch.complex64).conj(), "resolve_conj"),
        (lambda: ones()[1:], "too short"),
        (lambda: cupy.ones((N, 2), "f4").T, "not contiguous"),
        (lambda: cupy.ones(N), "holds float64"),
        (lambda: cupy.ones(N, "f4")[1:], "too short"),
    ],
)
def test_refusals(session, make, cause):
    with pytest.raises(autotune.InputError, match=cause):
        axpy.load(session)(N, 1.0, ones(), make())


def test_other_threads_run_while_tuning(session):
    kernel, x, y = axpy.load(session), ones(), ones()
    assert axpy.turns_of_another_thread(lambda: kernel.tune_on(N, 1.0, x, y)) > 5
    assert (y == 1).all()
