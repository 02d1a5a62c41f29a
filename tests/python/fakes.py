"""What autotune reads of PyTorch and CuPy, over the stand-in driver's memory."""

import ctypes
import functools
import os
from types import SimpleNamespace

import numpy as np

current_streams = {}


@functools.cache
def driver():
    library, context = ctypes.CDLL(os.environ["AUTOTUNE_DRIVER"]), ctypes.c_void_p()
    assert library.cuInit(0) == 0
    assert library.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert library.cuCtxSetCurrent(context) == 0
    return library


class Memory:
    def __init__(self, value, count=100, **changes):
        address = ctypes.c_uint64()
        assert driver().cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4 * count)) == 0
        self.address, self.nbytes, self.device, self.contiguous = address.value, 4 * count, 0, True
        self.host = np.ctypeslib.as_array((ctypes.c_float * count).from_address(self.address))
        self.host[:] = value
        vars(self).update(changes)


class Tensor(Memory):
    is_cuda, dtype = True, "torch.float32"

    def data_ptr(self):
        return self.address

    def get_device(self):
        return self.device

    def is_contiguous(self):
        return self.contiguous


class _View(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("offset", ctypes.c_uint64),
    )


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(_View))
def _describe(tensor, view):
    tensor.layout = np.array([[2, tensor.nbytes // 8], [tensor.nbytes // 8, 1 if tensor.contiguous else 2]])
    shape, strides = (row.ctypes.data for row in tensor.layout)
    view[0] = _View(
        tensor.address, (2 if tensor.is_cuda else 1, tensor.device), 2, *tensor.code, shape, strides, 0
    )
    return 0


_exchange = (ctypes.c_void_p * 7)(1, 0, 0, 0, 0, ctypes.cast(_describe, ctypes.c_void_p), 0)
_NAME = b"dlpack_exchange_api"
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class DlpackTensor(Tensor):
    """It has no `data_ptr`, so only DLPack's C exchange interface can get it launched."""

    __dlpack_c_exchange_api__ = _capsule(_exchange, _NAME, None)
    code, data_ptr = (2, 32, 1), None


def move_to_gpu(capsule):
    """Has a versioned capsule of NumPy's say that its memory is on the first GPU."""
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    _View.from_address(pointer_of(capsule, b"dltensor_versioned") + 32).device[0] = 2


class CupyArray(Memory):
    dtype = np.dtype("float32")
    flags = property(lambda self: SimpleNamespace(c_contiguous=self.contiguous))
    data = property(lambda self: SimpleNamespace(ptr=self.address, device_id=self.device))


class Exporter(Memory):
    readonly, typestr, strides, mask = False, "<f4", None, None

    @property
    def __cuda_array_interface__(self):
        return {
            "version": 3,
            "data": (self.address, self.readonly),
            "shape": (2, self.nbytes // 8),
            "typestr": self.typestr,
            "strides": self.strides,
            "mask": self.mask,
            "stream": current_streams.get((Exporter, 0)),
        }


class JaxArray(Exporter):
    """Its interface names no stream, and it notes those that DLPack asks it to hold back."""

    @property
    def __cuda_array_interface__(self):
        interface = super().__cuda_array_interface__
        del interface["stream"]
        return interface | {"version": 2}

    def __dlpack__(self, *, stream=None):
        vars(self).setdefault("waiting", []).append(stream)


def _torch_stream(device):
    return current_streams.get((Tensor, device), 0)


def _cupy_stream(device):
    return SimpleNamespace(ptr=current_streams.get((CupyArray, device), 0))


torch = SimpleNamespace(Tensor=Tensor, _C=SimpleNamespace(_cuda_getCurrentRawStream=_torch_stream))
cupy = SimpleNamespace(ndarray=CupyArray, cuda=SimpleNamespace(get_current_stream=_cupy_stream))
