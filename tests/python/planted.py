"""A kernel of tests/support/planted.cuh for `autotune.jit`, and arrays for it, on the stand-in or on a GPU."""

import os
from pathlib import Path

import autotune
import fakes
import numpy as np

TESTS = Path(__file__).resolve().parents[1]
INCLUDES = [f"-I{TESTS / 'support'}", f"-I{TESTS / 'safety/kernels'}"]
ON_STAND_IN = "AUTOTUNE_DRIVER" in os.environ


def source(
    need="kNothing, kRows, 0", misdeed="kMiscalculates", default_need="kNothing, kRows, 0", strided=False
):
    """y = 2 * x. The variant 1 is the faster, and is right only where its need holds."""
    return f"""
#include "planted_gpu.cuh"
using namespace planted;
#if VARIANT == 0
__device__ Script twice_script = {{2, {strided:d}, 0, 60, kMiscalculates, 1, {{{{{default_need}}}}}}};
#else
__device__ Script twice_script = {{2, {strided:d}, 1, 1, {misdeed}, 1, {{{{{need}}}}}}};
#endif
extern "C" __global__ void twice(int rows, int columns, {"int x_stride, " * strided}const float* x, float* y, int* note) {{
  run_on_gpu(twice_script, {{1, rows, columns, {"x_stride" if strided else "columns"}, x, y, note}});
}}
"""


def jit(text=None, **keys):
    usual = {
        "params": {"VARIANT": [0, 1]},
        "block": 256,
        "grid": "min(ceil_div(rows * columns, 256), 1024)",
        "options": INCLUDES,
        "args": {"note": {"access": "scratch"}},
    }
    return autotune.jit(text or source(), **usual | keys)


class StandInArray:
    """A NumPy view of the stand-in's memory, with as much of CuPy's interface as the tests use."""

    def __init__(self, view):
        self.view, self.shape = view, view.shape
        self.__cuda_array_interface__ = view.__array_interface__

    def __getitem__(self, index):
        return StandInArray(self.view[index])

    def transpose(self):
        return StandInArray(self.view.T)

    def get(self):
        return self.view.copy()


def on_gpu(numbers):
    if not ON_STAND_IN:
        import cupy

        return cupy.asarray(numbers)
    view = (
        fakes.Memory(0, numbers.nbytes // 4 + 1)
        .host.view("u1")[: numbers.nbytes]
        .view(numbers.dtype)
        .reshape(numbers.shape)
    )
    view[...] = numbers
    return StandInArray(view)


def random(*shape, dtype="f4"):
    return on_gpu(np.random.default_rng().uniform(-9, 9, shape).astype(dtype))


def note():
    return on_gpu(np.full(1, -1, "i4"))


def launch(kernel, rows, columns, x=None):
    """Returns the variant that ran, once the result has proved right."""
    x, y, ran = random(rows, columns) if x is None else x, random(rows, columns), note()
    kernel(rows, columns, x, y, ran)
    np.testing.assert_array_equal(y.get().ravel(), 2 * x.get().ravel()[: rows * columns])
    return ran.get()[0]
