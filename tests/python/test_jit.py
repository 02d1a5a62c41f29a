"""`autotune.jit` and the ways to look at a kernel and steer it. These run on the stand-in and on a GPU."""

import json
import os
import signal
import subprocess
import sys
import threading
import tomllib

import autotune
import fakes
import numpy as np
import planted
import pytest
from autotune import InputError, Origin
from autotune._digest import digest_of
from planted import jit, launch, note, on_gpu, random, source

pytestmark = pytest.mark.filterwarnings("ignore:.*disagree with the reference")
if not planted.ON_STAND_IN:
    pytest.importorskip("cupy", reason="needs the stand-in driver, or CuPy and a GPU")


def spec_of(kernel, folder):
    kernel.save_spec(folder / "saved.toml")
    spec = tomllib.loads((folder / "saved.toml").read_text())
    return spec | {"args": {entry.pop("name"): entry for entry in spec["args"]}}


def command(*words, folder=None):
    return subprocess.run(
        [sys.executable, "-m", "autotune", *words], capture_output=True, text=True, cwd=folder, timeout=120
    )


def test_the_first_call_tunes_and_the_next_process_does_not():
    steps = []
    assert launch(jit(), 8, 64) == 1
    assert launch(jit(session=autotune.Session(on_progress=steps.append)), 7, 64) == 1
    assert steps == []


def test_a_stated_mode_holds():
    assert launch(jit(session=autotune.Session(mode="best-known")), 8, 64) == 0


@pytest.mark.parametrize(
    ("need", "suited", "unsuited"),
    [
        ("kMultipleOf, kColumns, 4", (8, 60), (8, 62)),
        ("kAtMost, kColumns, 768", (8, 520), (8, 1000)),
        ("kAtLeast, kRows, 6", (8, 64), (5, 64)),
    ],
)
def test_a_variant_runs_only_where_it_is_right(need, suited, unsuited):
    kernel = jit(source(need))
    assert [launch(kernel, *shape) for shape in (suited, unsuited, suited)] == [1, 0, 1]


def test_a_misaligned_view_gets_a_variant_that_takes_it():
    kernel = jit(source("kMultipleOf, kAddressOfX, 16"))
    assert launch(kernel, 8, 64, random(512)) == 1
    assert launch(kernel, 8, 64, random(513)[1:]) == 0


@pytest.mark.parametrize("longer", [0, 3])
def test_a_thousand_token_counts_cause_few_checks(longer):
    """With a longer `x`, no probe can be larger than a launch."""
    calls, runs = [], []

    def reference(x, y):
        calls.append(y.shape)
        return 2 * x.ravel()[: y.size]

    session = autotune.Session(on_progress=lambda step: step.finished and runs.append(step))
    kernel = jit(reference=reference, session=session)
    ran = [
        launch(kernel, rows, 24, random(rows * 24 + longer) if longer else None) for rows in range(1, 1001)
    ]
    assert set(ran) == {1}
    assert 10 <= len(calls) == len(runs) <= 40


def test_the_spec_follows_from_the_kernel_and_the_call(tmp_path):
    kernel = jit()
    launch(kernel, 8, 64)
    spec = spec_of(kernel, tmp_path)
    assert spec["problem"] == {"rows": 8, "columns": 64}
    assert spec["args"] == {
        "rows": {"type": "int32"},
        "columns": {"type": "int32"},
        "x": {"type": "float32", "size": "rows * columns"},
        "y": {"type": "float32", "size": "rows * columns", "access": "inout"},
        "note": {"type": "int32", "size": "1", "access": "scratch"},
    }
    result = command("tune", "saved.toml", "--json", folder=tmp_path)
    assert json.loads(result.stdout)["cached"], result.stderr


def test_a_saved_spec_replaces_no_other_source(tmp_path):
    kernel = jit()
    with pytest.raises(InputError, match="no spec yet"):
        kernel.save_spec(tmp_path / "saved.json")
    launch(kernel, 8, 64)
    (tmp_path / "saved.cu").write_text("// mine")
    with pytest.raises(InputError, match="would replace"):
        kernel.save_spec(tmp_path / "saved.json")
    assert (tmp_path / "saved.cu").read_text() == "// mine"


@pytest.mark.parametrize("longer", [0, 3])
def test_the_command_tunes_a_capture(tmp_path, longer):
    jit(reference=lambda: 1 / 0).capture(
        tmp_path / "one", 8, 64, random(512 + longer), y=random(8, 64), note=note()
    )
    assert json.loads(command("tune", tmp_path / "one", "--json").stdout)["best"]["config"] == {"VARIANT": 1}


DECLARATIONS = """
typedef const float* Floats;
template <typename T, int BLOCK, class Sum = float>
__global__ void many(T* out, const T* __restrict__ in, Floats points, const float4* quads, const int* offsets, const T* bias,
                     long long n, int width, T scale, bool exact, unsigned long long seed, int axis) {}
"""


@pytest.mark.parametrize(("dtype", "name"), [("f2", "__half"), ("u1", "unsigned char"), ("f8", "double")])
def test_types_and_lengths_of_many_kinds(tmp_path, dtype, name):
    (tmp_path / "many.cu").write_text(DECLARATIONS)
    kernel = autotune.jit(
        tmp_path / "many.cu",
        params={"BLOCK": [64]},
        block="BLOCK",
        grid="n",
        session=autotune.Session(mode="pinned"),
    )
    arrays = (
        random(2, 5, 7, dtype=dtype),
        random(70, dtype=dtype),
        random(10, 3),
        random(10, 4),
        random(11, dtype="i4"),
    )
    kernel(arrays[0], in_=arrays[1], points=arrays[2], quads=arrays[3], offsets=arrays[4], bias=None,
           n=10, width=7, scale=2, exact=True, seed=2**63, axis=-1)  # fmt: skip
    spec = spec_of(kernel, tmp_path)
    assert (spec["source"], spec["kernel"]) == ("many.cu", f"many<{name}, BLOCK>")
    assert [entry.get("size") for entry in spec["args"].values()][:6] == [
        "n * width",
        "n * width",
        "n * 3",
        "n",
        11,
        0,
    ]
    assert [name for name, entry in spec["args"].items() if entry.get("any_size")] == ["offsets"]
    assert [spec["args"][name]["value"] for name in ("exact", "seed", "axis")] == [True, 1, -1]


def test_sizes_that_were_equal_are_told_apart_later(tmp_path):
    text = "__global__ void scale(float* y, const float* w, int rows, int columns) {}"
    kernel = autotune.jit(text, block=32, grid="rows", session=autotune.Session(mode="pinned"))
    for rows, size in [(16, "max(rows, columns)"), (64, "columns"), (16, "columns")]:
        kernel(random(rows, 16), random(16), rows, 16)
        assert spec_of(kernel, tmp_path)["args"]["w"]["size"] == size


def test_a_stated_shape_gives_a_size_that_the_kernel_lacks(tmp_path):
    text = "__global__ void scale(float* y, const float* x, int columns) {}"
    keys = {"args": {"x": {"shape": ["rows", "columns"]}}, "session": autotune.Session(mode="pinned")}
    kernel = autotune.jit(text, block=32, grid="rows", **keys)
    kernel(random(6, 16), random(2, 3, 16), 16)
    spec = spec_of(kernel, tmp_path)
    assert (spec["problem"], spec["args"]["y"]["size"]) == ({"columns": 16, "rows": 6}, "columns * rows")


def test_steps_and_a_workspace(tmp_path):
    text = """
    __global__ void first(int n, const float* x, float* parts) {}
    __global__ void second(const float* parts, float* y, int n) {}"""
    steps = [{"kernel": name, "block": 32, "grid": 1} for name in ("first", "second")]
    parts = {"name": "parts", "type": "float", "size": "n"}
    kernel = autotune.jit(text, steps=steps, locals=[parts], session=autotune.Session(mode="pinned"))
    kernel(n=9, x=random(9), y=random(9))
    assert [step["args"] for step in spec_of(kernel, tmp_path)["steps"]] == [
        ["n", "x", "parts"],
        ["parts", "y", "n"],
    ]
    assert kernel.workspace_bytes() >= 36


def test_a_strided_view_is_taken_as_it_is(tmp_path):
    kernel = jit(source("kMultipleOf, kStride, 4", strided=True), reference=lambda x: 2 * x)
    for stride, variant in [(64, 1), (80, 1), (81, 0)]:
        x, y, ran = random(8, stride)[:, :64], random(8, 64), note()
        kernel(8, 64, stride, x, y, ran)
        assert (y.get() == 2 * x.get()).all() and ran.get()[0] == variant
    entry = spec_of(kernel, tmp_path)["args"]["x"]
    assert (entry["shape"], entry["strides"]) == (["rows", "columns"], ["x_stride", "1"])


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": lambda: random(8, 64, dtype="f8")}, "'x' must hold float32, and holds float64"),
        ({"x": lambda: random(8, 128)[:, :64]}, "'x' is not contiguous"),
        ({"x": lambda: random(64, 8).transpose()}, "'x' is not contiguous"),
        ({"x": lambda: random(4, 64)}, "'x' has 256 elements"),
        ({"y": lambda: random(7, 64)}, "'y' has 448 elements"),
        ({"x": lambda: np.zeros((8, 64), "f4")}, "'x'.*numpy.ndarray"),
        ({"x": lambda: 3}, "'x' must be a buffer"),
        ({"rows": lambda: 8.0}, "'rows' must be an integer"),
        ({"rows": lambda: -8}, "'rows' is -8"),
    ],
)
def test_a_mistaken_call_names_its_argument_and_changes_nothing(change, cause, warm):
    kernel = jit()
    if warm:
        launch(kernel, 8, 64)
    arguments = {"rows": 8, "columns": 64, "x": random(8, 64), "y": random(8, 64), "note": note()}
    arguments |= {name: make() for name, make in change.items()}
    before = arguments["y"].get()
    with pytest.raises(InputError, match=cause):
        kernel(**arguments)
    assert (arguments["y"].get() == before).all()
    assert launch(kernel, 8, 64) == 1


def test_a_buffer_may_be_longer_but_never_shorter():
    kernel = jit(session=autotune.Session(mode="pinned"))
    launch(kernel, 8, 64)
    launch(kernel, 8, 64, random(1000))
    with pytest.raises(InputError, match=r"'x' has 500 elements.*rows \* columns, which is now 512"):
        launch(kernel, 8, 64, random(500))


@pytest.mark.parametrize(
    ("earlier", "rows", "length"),
    [([(8, 515)], 8, 100), ([(5, 330)], 8, 330), ([(8, 512)], 8, 511), ([], 8, 100)],
)
def test_a_buffer_of_any_size_is_still_not_overrun(earlier, rows, length):
    launch(jit(params={"VARIANT": [0]}), 8, 64, random(515))  # So that the cache has a winner.
    kernel = jit(params={"VARIANT": [0]})
    for known_rows, known_length in earlier:
        launch(kernel, known_rows, 64, random(known_length))
    for _ in range(2):
        with pytest.raises(InputError, match=f"'x' has {length} elements"):
            launch(kernel, rows, 64, random(4096)[:length])


@pytest.mark.parametrize("mode", ["tune", "pinned"])
def test_a_buffer_that_is_one_short_of_its_formula_is_not_overrun(mode):
    """The kernel writes `rows * columns + 1` elements."""
    keys = {"params": {"VARIANT": [1]}, "session": autotune.Session(mode=mode)}
    kernel = jit(source("kAtMost, kRows, 0", "kOverruns"), **keys)
    for rows in (8, 100):
        kernel(rows, 64, random(rows, 64), random(rows * 64 + 1), note())
    whole = random(50 * 64 + 1)
    before = whole.get()
    with pytest.raises(InputError, match=r"'y' has 3200 elements.* \+ 1, which is now 3201"):
        kernel(50, 64, random(50, 64), whole[:-1], note())
    assert (whole.get() == before).all()


def test_a_counter_beside_a_buffer_of_any_size_causes_few_checks():
    runs, arrays = [], (random(515), random(8, 64), note())
    session = autotune.Session(on_progress=lambda step: step.finished and runs.append(step))
    kernel = jit(source().replace("int* note)", "int* note, int step)"), session=session)
    for step in range(1, 129):
        kernel(8, 64, *arrays, step)
    assert 8 <= len(runs) <= 24


@pytest.mark.parametrize("warm", [False, True])
def test_a_stride_that_the_array_does_not_have_is_refused(warm):
    kernel, x, y = jit(source(strided=True)), random(8, 64), random(8, 64)
    if warm:
        kernel(8, 64, 64, x, y, note())
    with pytest.raises(InputError, match=r"'x' has no axis with the stride 48.*'x_stride'"):
        kernel(8, 64, 48, x, y, note())


def test_a_stride_that_the_kernel_does_not_apply_is_refused():
    kernel, whole = jit(source(strided=True).replace("x_stride", "stride")), random(8, 80)
    before = whole.get()
    with pytest.raises(InputError, match="between the rows of 'y'"):
        kernel(8, 64, 80, random(8, 80)[:, :64], whole[:, :64], note())
    assert (whole.get() == before).all()


def test_an_integer_is_a_size_whenever_it_can_be(tmp_path):
    text = "__global__ void scale(float* y, int n, int window, int cc, int in) {}"
    kernel = autotune.jit(text, block=32, grid="n", session=autotune.Session(mode="pinned"))
    for window, sizes in [(-1, {"n": 9}), (4, {"n": 9, "window": 4})]:
        kernel(random(9), 9, window, 2, 3)
        assert spec_of(kernel, tmp_path)["problem"] == sizes


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"judge": lambda x, y: (np.allclose(y, 2 * x), "why")}, "must return one bool or a string"),
        ({"judge": lambda y: None}, "returns None, also for outputs that are all 0"),
        ({"reference": lambda x: (x, x)}, "the length 2, and the kernel may write"),
        ({"reference": lambda x: x[0]}, r"'y' the shape \(64,\), and it has \(8, 64\)"),
        ({"reference": lambda x: True}, "is a judge"),
        ({"kernel": "thrice"}, "no kernel 'thrice'.*twice"),
        ({"args": {"z": {"size": 1}}}, "args.z.*no such parameter"),
        ({"grid": lambda rows: rows}, "grid.*write an expression"),
        ({"params": {"VARIANT": [float("nan")]}}, "params.*no finite number"),
        ({"reference": lambda input: input}, "must take the kernel's arguments, rows, columns, x, y, note"),
        ({"reference": print, "judge": print}, "not both"),
        ({"parms": {}}, "parms.*params"),
        ({"grid": "row"}, "launch.grid.*'row'"),
    ],
)
def test_a_mistaken_description_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        launch(jit(**keys), 8, 64)


@pytest.mark.parametrize(
    ("positional", "named", "cause"),
    [
        (3, ["y"], "lacks the argument 'note'"),
        (5, ["x"], "two values for 'x'"),
        (4, ["nose"], "note, stream.*'nose'"),
    ],
)
def test_mistaken_keywords(positional, named, cause):
    with pytest.raises(TypeError, match=cause):
        jit()(*[1] * positional, **dict.fromkeys(named))


def write_twice(a, b, source, target, c):
    target[...] = 2 * source


@pytest.mark.parametrize(
    "reference",
    [
        write_twice,
        lambda x: (2 * x,),
        lambda x: x.__imul__(2),
        lambda x, **_: 2 * x,
        lambda x: {"y": 2 * x},
        lambda x, y: y.__setitem__(..., 2 * x),
    ],
)
def test_a_reference_overrules_a_wrong_default(reference):
    text = source(default_need="kAtMost, kRows, 0").replace("1, 1, kMisc", "1, 120, kMisc")
    assert launch(jit(text, reference=reference), 8, 64) == 1


def test_a_reference_sees_an_in_place_call():
    x, ran = random(8, 64), note()
    before = x.get()
    jit(reference=lambda x: 2 * x)(8, 64, x, x, ran)
    assert (x.get() == 2 * before).all() and ran.get()[0] == 1


@pytest.mark.parametrize("role", ["reference", "judge"])
def test_what_a_callback_raises_leaves_the_call(role):
    kernel, y = jit(**{role: lambda y: y.fill(0) or 1 / 0}), random(8, 64)
    before = y.get()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError, match="has launched nothing"):
            kernel(8, 64, random(8, 64), y, note())
    assert (y.get() == before).all()


def test_a_kernel_that_its_reference_rejects_is_not_launched():
    def times(factor):
        return jit(reference=lambda x: factor * x)

    assert launch(times(2), 8, 64) == 1
    kernel, y = times(3), random(8, 64)
    before = y.get()
    for _ in range(2):
        with pytest.raises(autotune.NoConfigurationError, match=r"y\[\d+\] is .* and should be"):
            kernel(8, 64, random(8, 64), y, note())
    assert (y.get() == before).all()


def same_numbers(x, y):
    return sorted(y.ravel().tolist()) == sorted((2 * x).ravel().tolist())


def assert_twice(y, before):
    assert (y == 2 * before["x"]).all(), "it is not twice x"


@pytest.mark.parametrize(("judge", "variant"), [(same_numbers, 1), (assert_twice, 0)])
def test_a_judge_decides(judge, variant):
    kernel, ran = jit(source("kAtMost, kRows, 0", "kReverses"), judge=judge), note()
    kernel(8, 64, random(8, 64), random(8, 64), ran)
    assert ran.get()[0] == variant
    assert any("it is not twice x" in (trial["reason"] or "") for trial in kernel.trials()) == (variant == 0)


def test_a_judge_checks_each_new_kind_of_launch():
    kernel = jit(source("kMultipleOf, kColumns, 4"), judge=same_numbers)
    assert [launch(kernel, 8, columns) for columns in (64, 60, 62, 56)] == [1, 1, 0, 1]


def test_a_judge_is_not_fooled_by_an_earlier_result():
    kernel, x = jit(source("kAtMost, kRows, 0", "kDropsElements"), judge=same_numbers), random(8, 64)
    kernel(8, 64, x, on_gpu(2 * x.get()), note())
    assert [trial["status"] for trial in kernel.trials()] == ["ok", "wrong_result"]


def test_a_judge_gets_no_evidence_from_a_launch_that_changes_nothing():
    kernel, zeros = jit(judge=same_numbers), on_gpu(np.zeros((8, 64), "f4"))
    with pytest.warns(autotune.AutotuneWarning, match="changes nothing"):
        kernel(8, 64, zeros, zeros, note())
    assert kernel.trials() == []


@pytest.mark.parametrize("callback", [{"reference": lambda x: 2 * x}, {"judge": same_numbers}])
@pytest.mark.parametrize("variants", [[0], [0, 1]])
def test_a_callback_finds_a_mistake_that_all_share_at_ragged_sizes(callback, variants):
    need = "kMultipleOf, kColumns, 4"
    kernel, y = jit(source(need, default_need=need), params={"VARIANT": variants}, **callback), random(8, 61)
    assert launch(kernel, 8, 64) == variants[-1]
    before = y.get()
    for _ in range(2):
        with pytest.raises(autotune.NoConfigurationError, match="not launched at"):
            kernel(8, 61, random(8, 61), y, note())
    assert (y.get() == before).all() and launch(kernel, 8, 64) == variants[-1]


def shared_mistake():
    need = "kMultipleOf, kColumns, 4"
    return jit(source(need, default_need=need), params={"VARIANT": [0]}, reference=lambda x: 2 * x)


@pytest.mark.skipif(not planted.ON_STAND_IN, reason="needs the stand-in's load")
def test_a_winner_that_was_timed_under_load_meets_the_reference_too(monkeypatch):
    monkeypatch.setenv("AUTOTUNE_STAND_IN", "load=40")
    kernel = shared_mistake()
    launch(kernel, 8, 64)
    assert kernel.lookup().origin is Origin.PROVISIONAL
    with pytest.raises(autotune.NoConfigurationError, match="not launched at"):
        launch(kernel, 8, 61)


@pytest.mark.filterwarnings("ignore:.*gives NaN")
@pytest.mark.parametrize("columns", [13, 63])
def test_a_ragged_launch_that_showed_nothing_does_not_count_as_seen(columns):
    kernel = shared_mistake()
    launch(kernel, 8, 64)
    kernel(8, columns, on_gpu(np.full((8, columns), np.nan, "f4")), random(8, columns), note())
    with pytest.raises(autotune.NoConfigurationError, match="not launched at"):
        launch(kernel, 8, 61)


def test_a_reference_finds_a_default_that_is_wrong_at_ragged_sizes():
    kernel = jit(source(default_need="kMultipleOf, kColumns, 4"), reference=lambda x: 2 * x)
    assert [launch(kernel, 8, columns) for columns in (64, 61)] == [1, 1]


def test_the_next_process_asks_the_reference_nothing():
    calls, counts = [], []
    for _ in range(2):
        kernel = jit(reference=lambda x: calls.append(1) or 2 * x)
        assert [launch(kernel, 8, columns) for columns in (64, 61, 62)] == [1, 1, 1]
        counts.append(len(calls))
    assert counts == [2, 2]


def test_a_judge_gets_no_evidence_from_constant_inputs():
    kernel = jit(source("kAtMost, kRows, 0", "kReverses"), judge=assert_twice)
    with pytest.warns(autotune.AutotuneWarning, match="every input holds one value"):
        launch(kernel, 8, 64, on_gpu(np.ones((8, 64), "f4")))
    assert launch(kernel, 8, 64) == 0


def test_a_reference_gets_no_evidence_from_nan():
    with pytest.warns(autotune.AutotuneWarning, match="gives NaN"):
        assert launch(jit(reference=lambda x: 2 * x), 8, 64, on_gpu(np.full((8, 64), np.nan, "f4"))) == 0


@pytest.mark.parametrize("role", ["reference", "judge"])
def test_a_callback_launches_kernels_but_tunes_none(role):
    other, ran = jit(), []

    def callback(x, y):
        ran.append((launch(other, 8, 64), launch(kernel, 100, 64)))
        with pytest.raises(InputError, match="from within"):
            other.tune()
        return 2 * x if role == "reference" else same_numbers(x, y)

    kernel = jit(**{role: callback})
    assert launch(kernel, 8, 64) == launch(other, 8, 64) == 1 and set(ran) == {(0, 0)}


def test_a_function_is_named_by_all_that_it_reads(monkeypatch):
    def digests(text):
        names = {"np": np}
        exec(text, names)
        return digest_of(names["f"])

    texts = [
        "F = 2\ndef f(x): return F * x",
        "F = 3\ndef f(x): return F * x",
        "F = 3\ndef f(x): return F + x",
        "def g(x): return 2 * x\ndef f(x): return g(x)",
        "def g(x): return 3 * x\ndef f(x): return g(x)",
        "def f(x, *, axes=(0,)): return np.sum(x, axes)",
        "def f(x, *, axes=(1,)): return np.sum(x, axes)",
    ]
    for value in ["[1, {}]", "{{'eps': {}}}", "np.full((3, 2), {})", "np.dtype('i{}')", "{{'a', 'b', {}}}"]:
        texts += [f"W = {value.format(number)}\ndef f(x): return g(x, W)" for number in (2, 4)]
    for number in (2, 4):
        texts += [
            f"class C: pass\nc = C()\nc.eps, c.unread = {number}, object()\ndef f(x): return x + c.eps",
            f"class C:\n def g(self, x): return x * self.w\nc = C()\nc.w = [{number}]\nf = c.g",
            f"class C:\n def g(self, x): return x * {number}\nc = C()\ndef f(x): return c.g(x)",
        ]
    assert len(set(map(digests, texts * 2))) == len(texts)
    counting = "def f(x):\n global calls\n calls += 1\ncalls = "
    assert digests(counting + "0") == digests(counting + "5")
    asking = "import os\ndef f(x): return os.environ.get('ASKED')"
    before = digests(asking)
    monkeypatch.setenv("NOT_ASKED", "1")
    assert digests(asking) == before
    monkeypatch.setenv("ASKED", "1")
    assert digests(asking) != before
    recording = "def f(x): calls.append(x)\ncalls = "
    assert digests(recording + "[]") == digests(recording + "[5]")


def test_python_may_exit_while_a_daemon_thread_is_in_a_judge():
    script = """
import sys, threading, time, types, planted
class Slow:
    def __del__(self, sleep=time.sleep): sleep(0.2)
sys.modules["slow"] = types.ModuleType("slow")
sys.modules["slow"].kept = Slow()
inside = threading.Event()
def judge(y):
    inside.set()
    for _ in range(10000): time.sleep(0.002)
threading.Thread(target=planted.launch, args=(planted.jit(judge=judge), 8, 64), daemon=True).start()
inside.wait(60)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=planted.TESTS / "python", timeout=120).returncode
        == 0
    )


def test_a_callback_needs_real_arguments():
    kernel = jit(reference=lambda x: 2 * x)
    launch(kernel, 8, 64)
    with pytest.raises(InputError, match="needs real arguments"):
        kernel.tune(rows=999)
    result = command("warm", "--from", os.environ["AUTOTUNE_CACHE"])
    assert "only its application's own launches" in result.stderr


def test_with_config_launches_just_that():
    kernel = jit(source("kAtMost, kRows, 8"), constraints=["VARIANT == 0 or columns % 2 == 0"])
    assert launch(kernel.with_config(VARIANT=1), 8, 64) == 1
    assert kernel.trials() == []
    assert launch(kernel, 8, 64) == 1
    assert launch(kernel.with_config(), 8, 64) == 0
    with pytest.raises(autotune.NoConfigurationError, match="failed"):
        launch(kernel.with_config({"VARIANT": 1}), 32, 64)
    with pytest.raises(autotune.Error, match="columns % 2"):
        launch(kernel.with_config(VARIANT=1), 8, 63)
    for config, cause in [({"VARIANT": 2}, r"one of \[0, 1\]"), ({"VARIANTS": 1}, "no parameter")]:
        with pytest.raises(InputError, match=cause):
            kernel.with_config(config)


def test_a_block_tunes_every_launch_inside_it():
    kernel, pinned = (jit(session=autotune.Session(mode=mode)) for mode in ("best-known", "pinned"))
    assert launch(kernel, 8, 64) == launch(pinned, 8, 64) == 0
    with autotune.tuning():
        late = jit(session=autotune.Session(mode="background")).with_tag("late")
        assert (launch(kernel, 8, 64), launch(late, 8, 64), launch(pinned, 8, 64)) == (1, 1, 0)
        assert late.lookup().time_ms is not None
    launch(kernel, 100, 64)
    assert kernel.lookup(rows=100).origin is Origin.OTHER_SIZE


def test_trials_and_the_report():
    kernel = jit(source("kAtMost, kRows, 8"))
    with pytest.raises(InputError, match="not been tuned"):
        kernel.report()
    for rows in (64, 8):
        launch(kernel, rows, 16)
    records = [(one["rows"], one["VARIANT"], one["status"], one["winner"]) for one in kernel.trials()]
    assert sorted(records) == [
        (8, 0, "ok", False),
        (8, 1, "ok", True),
        (64, 0, "ok", True),
        (64, 1, "wrong_result", False),
    ]
    assert all((one["time_ms"] is None) == (one["status"] != "ok") for one in kernel.trials())
    report = kernel.report()
    assert report.lower().startswith("<!doctype html>") and "twice" in report
    assert report._repr_html_().count("<") == 2


def test_progress_comes_on_the_calling_thread():
    steps = []
    launch(
        jit(session=autotune.Session(on_progress=lambda step: steps.append((threading.get_ident(), step)))),
        8,
        64,
    )
    assert {thread for thread, _ in steps} == {threading.get_ident()}
    assert [step.finished for _, step in steps] == [False] * (len(steps) - 1) + [True]
    assert str(steps[-1][1]).startswith("autotune: twice columns=64 rows=8: 2 of 2 configurations, the best")


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_stops_tuning_and_keeps_its_trials(tmp_path):
    sent = []

    def interrupt(step):
        if step.trials > 0 and not sent:
            sent.append(threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start())

    session, ran = autotune.Session(on_progress=interrupt, budget=1000), note()
    kernel = jit(
        source() + "static_assert(MORE >= 0);",
        params={"VARIANT": [0, 1], "MORE": range(500)},
        session=session,
    )
    with pytest.raises(KeyboardInterrupt):
        kernel(8, 64, random(8, 64), random(8, 64), ran)
    assert ran.get()[0] == -1
    report = command("report", "--json", "--output", tmp_path / "report.html")
    assert report.stderr == ""
    assert 0 < json.loads(report.stdout)["trials"] < 500


class OnlyDlpack:
    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack__(self, *, stream, **options):
        self.streams.append(stream)
        if not planted.ON_STAND_IN:
            return self.array.__dlpack__(stream=stream, **options)
        capsule = self.array.view.__dlpack__(**options)
        fakes.move_to_gpu(capsule)
        return capsule


def test_an_array_that_has_only_dlpack():
    kernel, x, y = jit(source(strided=True)), random(8, 80)[:, :64], random(8, 64)
    given = OnlyDlpack(x)
    kernel(8, 64, 80, given, OnlyDlpack(y), note())
    assert (y.get() == 2 * x.get()).all() and given.streams == [1]


def test_an_objective_and_options_that_follow_a_parameter(tmp_path):
    keys = {
        "params": {"VARIANT": [0, 1], "FMA": [True, False]},
        "options": [*planted.INCLUDES, "--fmad={FMA}"],
    }
    launch(jit(objective="graph", **keys), 8, 64)  # Its trials are on real data, and so are not resumed.
    kernel = jit(
        objective={"meter": "graph", "over": [{"rows": 8}, {"rows": 100}], "weights": [1, 3]}, **keys
    )
    assert launch(kernel, 8, 64) == 1
    assert kernel.lookup(rows=100).origin is Origin.EXACT
    assert {trial["rows"] for trial in kernel.trials()} == {8, 100}
    assert spec_of(kernel, tmp_path)["objective"]["weights"] == [1, 3]

    def origin_under(objective):
        return autotune.Session(objective=objective).kernel(tmp_path / "saved.toml").lookup().origin

    assert origin_under(None) is origin_under({"fold": "geomean"}) is Origin.EXACT
    assert origin_under("warm") is Origin.OTHER_SIZE
    with pytest.raises(InputError, match=r"the objective.*fold"):
        origin_under({"fold": "best"})
    with pytest.raises(InputError, match="the objective holds"):
        origin_under({"over": {1}})


def test_a_kernel_with_a_reference_is_tuned_for_each_problem_that_it_meets():
    kernel = jit(reference=lambda x: 2 * x, objective={"over": [{"rows": 8}, {"rows": 100}]})
    assert launch(kernel, 8, 64) == 1
    assert {trial["rows"] for trial in kernel.trials()} == {8}
