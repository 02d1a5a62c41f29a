import ctypes
import gc
import os
import struct
import subprocess
import sys
import sysconfig
import time
import warnings
import weakref
from pathlib import Path
from types import SimpleNamespace

import autotune
import axpy
import fakes
import numpy as np
import pytest
from autotune import InputError, Origin
from fakes import CupyArray, DlpackTensor, Exporter, Tensor

pytestmark = pytest.mark.skipif("AUTOTUNE_DRIVER" not in os.environ, reason="needs the stand-in driver")
COMMAND = Path(sysconfig.get_path("scripts"), "autotune")


@pytest.fixture(autouse=True)
def frameworks(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", fakes.torch)
    monkeypatch.setitem(sys.modules, "cupy", fakes.cupy)
    fakes.current_streams.clear()
    fakes.driver()


@pytest.fixture
def kernel(session):
    return axpy.load(session)


def run(*command, **variables):
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | variables,
        cwd=Path(__file__).parent,
    )


def test_a_shared_cache_answers(tmp_path):
    site = tmp_path / "site.db"
    with autotune.Session(cache=site) as session:
        axpy.load(session).tune(n=1000)
    for shared in (site, [str(site)]):
        with autotune.Session(shared_caches=shared) as session:
            assert axpy.load(session).lookup(n=1000).origin == Origin.EXACT


@pytest.mark.parametrize("array", [Tensor, DlpackTensor, CupyArray, Exporter])
def test_launch_writes_the_callers_memory(kernel, array):
    y = array(1)
    kernel(90, 2.0, array(3), y)
    assert y.host.tolist() == [7] * 90 + [1] * 10


@pytest.mark.parametrize(
    "two",
    [
        2,
        np.float16(2),
        np.float32(2),
        np.float64(2),
        np.uint8(2),
        struct.pack("f", 2),
        np.array([(2,)], [("a", "f4")])[0],
    ],
)
def test_scalars_and_structs(kernel, two):
    y = Tensor(1)
    kernel(np.int32(100), two, Tensor(3), y)
    assert (y.host == 7).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tensor(0, is_cuda=False), "argument 4 is a tensor that is not on a CUDA device"),
        (lambda: Tensor(0, contiguous=False), "not contiguous"),
        (lambda: CupyArray(0, contiguous=False), "not contiguous"),
        (lambda: Exporter(0, strides=(4, 8)), "not contiguous"),
        (lambda: Tensor(0, dtype="torch.bfloat16"), "holds bfloat16"),
        (lambda: CupyArray(0, dtype=np.dtype("uint32")), "holds int32"),
        (lambda: Exporter(0, typestr="<f8"), "holds float64"),
        (lambda: Tensor(0, dtype="torch.complex32"), "unsupported dtype torch.complex32"),
        (lambda: Exporter(0, typestr=">f4"), "unsupported dtype"),
        (lambda: Tensor(0, 98), "too short"),
        (lambda: CupyArray(0, 98), "too short"),
        (lambda: Exporter(0, 98), "too short"),
        (lambda: Tensor(0, device=1), "is on GPU 1"),
        (lambda: CupyArray(0, device=1), "is on GPU 1"),
        (lambda: Exporter(0, readonly=True), "read-only"),
        (lambda: Exporter(0, mask=object()), "mask"),
        (lambda: Tensor(0, data_ptr=lambda: 1 / 0), "cannot be read: ZeroDivisionError"),
        (lambda: SimpleNamespace(__cuda_array_interface__={}), "cannot be read: KeyError"),
        (lambda: np.zeros(100, "f4"), "numpy.ndarray"),
        (lambda: np.datetime64(1, "D"), "no kernel takes"),
        (lambda: DlpackTensor(0, is_cuda=False), "not on a CUDA device"),
        (lambda: DlpackTensor(0, contiguous=False), "not contiguous"),
        (lambda: DlpackTensor(0, code=(4, 16, 1)), "holds bfloat16"),
        (lambda: DlpackTensor(0, code=(1, 32, 1)), "holds int32"),
        (lambda: DlpackTensor(0, 98), "too short"),
        (lambda: DlpackTensor(0, device=1), "is on GPU 1"),
        (lambda: None, "is null"),
        (lambda: 4096, "must be a buffer"),
        (lambda: 2**64, "64 bits"),
    ],
)
def test_refusals(kernel, make, cause):
    with pytest.raises(InputError, match=cause):
        kernel(100, 2.0, Tensor(3), make())


def test_bad_calls(kernel):
    x = Tensor(0)
    with pytest.raises(InputError, match="takes 4 arguments"):
        kernel()
    with pytest.raises(InputError, match="9223372036854775808, which does not fit"):
        kernel(2**63, 1.0, x, x)
    with pytest.raises(InputError, match="given as 7"):
        kernel(100, 1.0, x, x, sizes={"n": np.int64(7)})
    with pytest.raises(InputError, match="stream must be"):
        kernel(100, 1.0, x, x, stream="default")
    with pytest.raises(TypeError, match="steam"):
        kernel(100, 1.0, x, x, steam=0)
    with pytest.raises(InputError, match="not made by a Session"):
        autotune.Kernel.__new__(autotune.Kernel)()


def test_launch_keeps_no_reference(kernel):
    x = Tensor(0)
    before = sys.getrefcount(x), sys.getrefcount(x.address)
    kernel(100, 1.0, x, x)
    after = sys.getrefcount(x), sys.getrefcount(x.address)
    assert after == before


@pytest.mark.parametrize("array", [Tensor, CupyArray, Exporter])
def test_current_stream_unless_one_is_given(kernel, array, tmp_path):
    """A capturing stream is told apart by its refusal to be copied from."""
    driver, stream, graph = fakes.driver(), ctypes.c_void_p(), ctypes.c_void_p()
    args, path = (100, 1.0, array(1), array(1)), tmp_path / "launch"
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0
    assert driver.cuStreamBeginCapture_v2(stream, 2) == 0
    try:
        handle = stream.value
        for given in (
            handle,
            SimpleNamespace(cuda_stream=handle),
            SimpleNamespace(ptr=handle),
            SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
        ):
            with pytest.raises(InputError, match="capturing"):
                kernel.capture(path, *args, stream=given)
        fakes.current_streams[array, 0] = handle
        with pytest.raises(InputError, match="capturing"):
            kernel.capture(path, *args)
    finally:
        driver.cuStreamEndCapture(stream, ctypes.byref(graph))


def test_frameworks_that_disagree_need_a_stream(kernel):
    fakes.current_streams[CupyArray, 0] = 2
    y = CupyArray(1)
    with pytest.raises(InputError, match="another stream"):
        kernel(100, 1.0, Tensor(1), y)
    kernel(100, 1.0, Tensor(1), y, stream=0)
    assert (y.host == 2).all()


def test_an_array_that_names_no_stream_is_ordered_through_dlpack(kernel):
    x, y = fakes.JaxArray(1), CupyArray(1)
    kernel(100, 1.0, x, y)
    fakes.current_streams[CupyArray, 0] = 2
    kernel(100, 1.0, x, y)
    kernel(100, 1.0, x, y, stream=0)
    assert x.waiting == [1, 2, 1]
    assert (y.host == 4).all()


def test_an_array_interface_on_another_gpu_is_launched_there():
    script = """
import autotune, axpy, ctypes, fakes
driver, first, second = fakes.driver(), ctypes.c_void_p(), ctypes.c_void_p()
driver.cuCtxGetCurrent(ctypes.byref(first))
driver.cuDevicePrimaryCtxRetain(ctypes.byref(second), 1)
driver.cuCtxSetCurrent(second)
x, y = fakes.Exporter(1), fakes.Exporter(1)
driver.cuCtxSetCurrent(first)
axpy.load(autotune.Session())(100, 2.0, x, y)
print(y.host.sum())
"""
    assert run(sys.executable, "-c", script, AUTOTUNE_STAND_IN="name=A;name=B").stdout == "300.0\n"


def test_a_forked_child_exits():
    script = """
import autotune, axpy, fakes, os, signal
session = autotune.Session(mode="background")
axpy.load(session)(100, 2.0, fakes.Exporter(1), fakes.Exporter(1))
for _ in range(2):
    if os.fork() == 0:
        signal.alarm(30)
        raise SystemExit(7)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    session.wait()
"""
    assert run(sys.executable, "-c", script).stdout == "7\n7\n"


@pytest.mark.parametrize("mode", axpy.MODES)
def test_every_mode_adds_once(mode):
    with autotune.Session(mode=mode) as session:
        kernel, y = axpy.load(session), Tensor(0)
        kernel(100, 1.0, Tensor(1), y)
        session.wait()
        assert (y.host == 1).all()
        assert kernel.lookup(n=100).config == {"BLOCK": 256 if mode in ("tune", "background") else 128}


def test_tune_and_lookup(kernel):
    assert kernel.lookup() == autotune.Choice({"BLOCK": 128}, Origin.DEFAULT, None)
    assert axpy.turns_of_another_thread(lambda: kernel.tune({"n": 100})) > 5
    choice = kernel.lookup(n=100)
    assert (choice.config, choice.origin) == ({"BLOCK": 256}, Origin.EXACT)
    assert choice.time_ms == pytest.approx(0.1, rel=0.2)  # The script's figure.
    assert kernel.lookup(n=5000).origin is Origin.OTHER_SIZE


def test_verify_widens_the_guard(kernel):
    kernel.tune(n=100)
    assert kernel.lookup(n=10**5).origin is Origin.DEFAULT
    verified = kernel.verify(n=10**5)
    assert (
        verified.choice == kernel.lookup(n=10**5) == autotune.Choice({"BLOCK": 256}, Origin.OTHER_SIZE, None)
    )
    assert verified.checks == ["outputs", "probes"]


def test_force_tunes_again(tmp_path):
    site = tmp_path / "site.db"
    with autotune.Session(cache=site) as session:
        axpy.load(session).tune(n=100)
    for force, winners in ((False, 0), (True, 1)):
        with autotune.Session(shared_caches=site) as session:
            axpy.load(session).tune(n=100, force=force)
        assert run(COMMAND, "cache", "list", "--json").stdout.count('"type":"winner"') == winners


def test_a_tag_has_winners_of_its_own(kernel):
    tagged = kernel.with_tag("banded")
    assert tagged.tune_on(100, 1.0, Tensor(1), Tensor(5), force=True).origin is Origin.EXACT
    assert kernel.lookup(n=100).origin is Origin.OTHER_SIZE


def test_misses_are_counted_told_or_refused():
    misses, y = [], Tensor(1)
    kernel = axpy.load(autotune.Session(on_miss=misses.append))
    for _ in range(2):
        kernel(100, 1.0, Tensor(1), y)
    assert kernel.misses == 2
    assert [(miss.kernel, miss.problem) for miss in misses] == [("axpy", {"n": 100})]
    with pytest.raises(autotune.NoConfigurationError, match="strict"):
        axpy.load(autotune.Session(mode="strict"))(100, 1.0, Tensor(1), y)
    assert (y.host == 3).all()


def test_launch_that_tunes_releases_the_gil():
    kernel, x, y = axpy.load(autotune.Session(mode="tune")), Tensor(1), Tensor(1)
    assert axpy.turns_of_another_thread(lambda: kernel(100, 1.0, x, y)) > 5


def test_the_application_sleeps_while_the_workers_tune(kernel):
    busy, start = time.process_time(), time.monotonic()
    kernel.tune_on(100, 1.0, Tensor(1), Tensor(5))
    assert time.process_time() - busy < (time.monotonic() - start) / 2


def test_tune_on_leaves_the_data(kernel):
    y = Tensor(5)
    assert kernel.tune_on(100, 1.0, Tensor(1), y).origin is Origin.EXACT
    assert (y.host == 5).all()


def test_command_tunes_a_capture(kernel, tmp_path):
    kernel.capture(tmp_path / "launch.capture", 100, 1.0, Tensor(1), Tensor(5))
    result = run(COMMAND, "tune", tmp_path / "launch.capture")
    assert result.returncode == 0, result.stderr
    assert axpy.load(autotune.Session()).lookup(n=100).origin is Origin.EXACT


def test_command_finds_nvrtc_in_nvidias_wheel():
    result = run(COMMAND, "doctor")
    assert str(Path(autotune.__file__).resolve().parent.parent / "nvidia") in result.stdout
    assert run(COMMAND, "no-such-command").returncode == 2


def test_plain_function(session):
    function, y = session.compile(axpy.SOURCE, "axpy", ["-DBLOCK=64"]), Tensor(1)
    function((2, 1), 64, 100, 2.0, Tensor(3), y, shared_bytes=16)
    assert (y.host == 7).all()
    for grid, block, cause in [(1, 2048, "cannot launch"), ((), 1, "one to three")]:
        with pytest.raises(InputError, match=cause):
            function(grid, block, 100, 2.0, y, y)
    with pytest.raises(InputError, match=r"(?s)site-packages/nvidia/cu13.*BLOCK"):
        session.compile(axpy.SOURCE, "axpy")


def test_errors_by_kind(session, tmp_path):
    with pytest.raises(autotune.NoConfigurationError):
        session.kernel("pointwise", {"OP": "no_such_name", "INPUTS": 2}).lookup()
    with pytest.raises(autotune.BadEnvironmentError, match="missing"):
        axpy.load(autotune.Session(worker=tmp_path / "missing")).tune()
    with pytest.raises(InputError, match="background"):
        autotune.Session(mode="backgrund")


def test_kernel_outlives_its_session(session, kernel):
    session.close()
    y = Tensor(0)
    kernel(100, 1.0, Tensor(1), y)
    assert (y.host == 1).all()
    with pytest.raises(InputError, match="closed"):
        axpy.load(session)


@pytest.mark.parametrize("mode", ["tune", "background"])
def test_failed_tuning_warns_in_the_callers_name(mode, tmp_path):
    session = autotune.Session(mode=mode, worker=tmp_path / "missing")
    with pytest.warns(autotune.AutotuneWarning, match="was not tuned") as caught:
        axpy.load(session)(100, 1.0, Tensor(1), Tensor(0))
        session.wait()
    assert [warning.filename for warning in caught] == [__file__]


def test_warning_never_fails_a_launch(tmp_path, capsys):
    y = Tensor(0)
    with warnings.catch_warnings(action="error"):
        axpy.load(autotune.Session(mode="tune", worker=tmp_path / "missing"))(100, 1.0, Tensor(1), y)
    assert (y.host == 1).all()
    assert "was not tuned" in capsys.readouterr().err


def test_session_in_a_cycle_is_collected():
    kernels = []
    session = autotune.Session(mode="background", on_warning=kernels.append)
    kernels.append(axpy.load(session))
    kernels[0](100, 1.0, Tensor(1), Tensor(0))
    alive = weakref.ref(session)
    del session, kernels
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("worker", ["", "missing"])
def test_exit_amid_background_tuning_and_a_daemon_thread(worker):
    script = f"""
import sys, threading, autotune, axpy, fakes
assert "torch" not in sys.modules and "cupy" not in sys.modules
kernel = axpy.load(autotune.Session(mode="background", worker={worker!r}, on_warning=print))
kernel(100, 1.0, fakes.Exporter(1), fakes.Exporter(0))
def spin():
    while True:
        kernel(0, 1.0, None, None)
threading.Thread(target=spin, daemon=True).start()
"""
    result = run(sys.executable, "-c", script)
    assert (result.returncode, result.stderr) == (0, "")
