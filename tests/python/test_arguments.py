"""Tuples, strided arrays and workspaces, with the kernels of tests/support/twins.cuh on the stand-in."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from autotune import InputError
from fakes import Exporter, driver

pytestmark = pytest.mark.skipif("AUTOTUNE_DRIVER" not in os.environ, reason="needs the stand-in driver")
TESTS = Path(__file__).parents[1]


@pytest.fixture
def load(session, tmp_path):
    driver()
    for file in [*TESTS.glob("support/twins*.cuh"), *TESTS.glob("safety/kernels/*")]:
        shutil.copy(file, tmp_path)
    return lambda name: session.kernel(tmp_path / f"{name}.toml")


class View:
    """A NumPy view of the stand-in's memory, as an array on the GPU."""

    def __init__(self, array):
        self.__cuda_array_interface__ = array.__array_interface__


def memory(value, *shape):
    return Exporter(value, int(np.prod(shape))).host.reshape(shape)


def test_a_tuple_is_a_struct(load):
    kernel, x, y = load("affine"), memory(2, 10), memory(0, 10)
    kernel((10, (True, 3, View(x)), View(x), View(y)))
    assert (y == -4).all()
    kernel((10, np.int8(0), 0.5, None, View(x), View(y)))
    assert (y == 1).all()

    nested = ()
    for _ in range(100):
        nested = (nested,)
    for fields, message in [
        ((11, 0, 1.0, None, View(x), View(y)), "'p.x' is too short"),
        ((10, 0, 1.0, None, View(x), View(y.view("i4"))), "'p.y' must hold float32"),
        ((10, 0.5, 1.0, None, View(x), View(y)), "'p.line.negate' must be a scalar int8"),
        ((10, 0, 1.0, None, View(x), "y"), "argument 1 is a str"),
        ((10,), "must have 6 fields, and has 1"),
        (nested, "nested more than 16 deep"),
    ]:
        with pytest.raises(InputError, match=message):
            kernel(fields)
    assert (y == 1).all()


def test_strided_arrays_give_the_sizes(load):
    kernel, x, y = load("strided"), memory(1, 2, 3, 50), memory(7, 6, 20)
    kernel(View(x[..., 3:14]), View(y[:, :11]))
    assert (y[:, :11] == 2).all()
    assert (y[:, 11:] == 7).all()
    for source, message in [
        (
            x[0, :, ::2],
            r"must have the shape \[3, 25\] with strides \[50, 1\], and has \[3, 25\] with \[50, 2\]",
        ),
        (x[0, ::-1, :11], "negative stride"),
        (x[:, :2, :11], "do not join into one"),
    ]:
        with pytest.raises(InputError, match=message):
            kernel(View(source), View(y))


def test_the_caller_may_supply_the_workspace(load):
    kernel, a, b, c = load("split"), memory(1, 4, 16), memory(2, 16, 24), memory(0, 4, 24)
    assert kernel.tune().config["PARTS"] == 4
    workspace = memory(0, kernel.workspace_bytes() // 4)
    kernel(4, 24, 16, View(a), View(b), View(c), workspace=View(workspace))
    assert (c == 32).all()
    assert (workspace == 8).all()
    with pytest.raises(InputError, match="the workspace must be an array on the GPU"):
        kernel(4, 24, 16, View(a), View(b), View(c), workspace=1024)


def test_complex_numbers_and_arrays(load, tmp_path):
    (tmp_path / "rotate.toml").write_text("""source = "twins.cu"
kernel = "twin_rotate"
args = [
  { name = "n", type = "int" },
  { name = "factor", type = "complex64", value = 1 },
  { name = "x", type = "complex64", size = "n" },
  { name = "y", type = "complex64", size = "n", access = "out" },
  { name = "error", type = "int", value = 0 },
]
problem = { n = 5 }
launch = { block = 128, grid = 1 }""")
    kernel, x, y = load("rotate"), memory(1, 10).view("c8"), memory(0, 10).view("c8")
    for factor in [2j, np.complex64(1 - 1j), (3, 4), 5.0]:
        kernel(5, factor, View(x), View(y), 0)
        assert (y == (1 + 1j) * (complex(*factor) if isinstance(factor, tuple) else factor)).all()
    with pytest.raises(InputError, match="must hold complex64, and holds float64"):
        kernel(5, 1, View(x.view("f8")), View(y), 0)
