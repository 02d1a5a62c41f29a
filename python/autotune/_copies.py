"""Makes arrays like a launch's own from the library's copy of them in the host's memory."""

import contextlib
import ctypes
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class HostArgument(NamedTuple):
    """As autotune_host_arg in autotune.h."""

    name: str
    type: str
    address: int
    before: int
    bytes: int
    written: bool


def _is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")


def _leaves(values: Sequence[object]) -> Iterator[Any]:
    for value in values:
        yield from _leaves(value) if isinstance(value, tuple) else [value]


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """From the first element to the last."""
    return sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))


def _own_type(like: Any, name: str) -> Any:
    """The array's dtype, unless it is a table's addresses. Then the spec's name for it, without a vector's lanes."""
    is_table = "int64" in str(getattr(like, "dtype", "int64")) and "int64" not in name
    return (
        re.sub(r"x\d$", "", name).replace("e4m3", "e4m3fn")
        if is_table or not hasattr(like, "dtype")
        else like.dtype
    )


class _NumPy:
    """Serves the arrays of any other framework, on the host."""

    def __init__(self) -> None:
        import numpy

        self.numpy = self.module = numpy

    def scope(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def upload(self, host: Any) -> Any:
        return self.module.array(self.numpy.frombuffer(host, "uint8"))

    def download(self, memory: Any, host: Any) -> None:
        self.numpy.frombuffer(host, "uint8")[:] = memory

    def overlap(self, value: Any, array: Any) -> bool:
        return value is array or (
            isinstance(value, self.module.ndarray) and bool(self.module.may_share_memory(value, array))
        )

    def new_array(self, value: Any) -> Any:
        return self.module.array(value)

    def array(self, memory: Any, like: Any, name: str) -> Any:
        dtype = _own_type(like, name)
        flat = memory.view(
            str(dtype).removeprefix("torch.") if not isinstance(dtype, self.numpy.dtype) else dtype
        )
        interface = getattr(like, "__cuda_array_interface__", {})
        shape, strides = interface.get("shape", getattr(like, "shape", flat.shape)), interface.get("strides")
        if strides is None:
            return flat.reshape(shape) if self.numpy.prod(shape) == flat.size else flat
        fits = _span(shape, strides) < memory.size
        return self.module.lib.stride_tricks.as_strided(flat, shape, strides) if fits else flat


class _CuPy(_NumPy):
    def __init__(self, device: Any) -> None:
        super().__init__()
        self.module, self.device = sys.modules["cupy"], device

    def scope(self) -> Any:
        return self.module.cuda.Device(self.device.id)

    def download(self, memory: Any, host: Any) -> None:
        super().download(memory.get(), host)


class _Torch:
    def __init__(self, device: Any) -> None:
        self.torch, self.device = sys.modules["torch"], device

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        with (
            self.torch.no_grad(),
            self.torch.autocast(self.device.type, enabled=False),
            self.torch.cuda.device(self.device),
        ):
            yield

    def upload(self, host: Any) -> Any:
        return self.torch.frombuffer(host, dtype=self.torch.uint8).to(self.device, copy=True)

    def download(self, memory: Any, host: Any) -> None:
        self.torch.frombuffer(host, dtype=self.torch.uint8).copy_(memory)

    def overlap(self, value: Any, array: Any) -> bool:
        return (
            isinstance(value, self.torch.Tensor)
            and value.untyped_storage().data_ptr() == array.untyped_storage().data_ptr()
        )

    def new_array(self, value: Any) -> Any:
        exact = self.torch.float64 if isinstance(value, float) else None
        return self.torch.as_tensor(value, dtype=exact, device=self.device).clone()

    def array(self, memory: Any, like: Any, name: str) -> Any:
        if not isinstance(like, self.torch.Tensor):
            like = (
                self.torch.from_dlpack(like)
                if hasattr(like, "__dlpack__")
                else self.torch.as_tensor(like, device=self.device)
            )
        dtype = _own_type(like, name)
        flat = memory.view(getattr(self.torch, dtype) if isinstance(dtype, str) else dtype)
        fits = flat.dtype == like.dtype and (
            like.numel() == 0 or _span(like.shape, like.stride()) < flat.numel()
        )
        return flat.as_strided(like.shape, like.stride()) if fits else flat


def _framework_of(objects: Sequence[object]) -> _NumPy | _Torch:
    for leaf in _leaves(objects):
        if isinstance(leaf, getattr(sys.modules.get("torch"), "Tensor", ())):
            return _Torch(leaf.device)
        if isinstance(leaf, getattr(sys.modules.get("cupy"), "ndarray", ())):
            return _CuPy(leaf.device)
    return _NumPy()


class Copies:
    """A launch's arguments with a copy in place of each array. The copies overlap as the originals do.

    They are in the framework's own memory, so the user's function may keep them.
    """

    def __init__(self, objects: Sequence[object], host: Sequence[HostArgument]) -> None:
        self._framework = _framework_of(objects)
        self.scope, self.overlap = self._framework.scope, self._framework.overlap
        self.new_array = self._framework.new_array
        self._buffers = [one for one in host if one.type and one.address]
        spans: list[list[int]] = []
        for one in sorted(self._buffers, key=lambda one: one.address):
            if not spans or one.address >= spans[-1][1]:
                spans.append([one.address, one.address])
            spans[-1][1] = max(
                spans[-1][1], one.address + max(one.bytes, 1)
            )  # The library leaves a spare byte.
        self._hosts = {start: (ctypes.c_uint8 * (end - start)).from_address(start) for start, end in spans}
        with self.scope():
            self._memories = {start: self._framework.upload(memory) for start, memory in self._hosts.items()}
            self.arguments = [
                self._copy_of(value, one, host) for value, one in zip(objects, host, strict=False)
            ]

    def _start_of(self, buffer: HostArgument) -> int:
        return max(start for start in self._hosts if start <= buffer.address)

    def _array(self, like: object, buffer: HostArgument) -> object:
        if not buffer.address:
            # It is None, or has no elements. PyTorch would resize such a tensor where it is given as `out`.
            return like.clone() if hasattr(like, "clone") else like
        start = self._start_of(buffer)
        memory = self._memories[start][buffer.address - start :][: buffer.bytes]
        return self._framework.array(memory, like, buffer.type)

    def _copy_of(self, value: object, own: HostArgument, host: Sequence[HostArgument]) -> object:
        if own.type:
            return self._array(value, own)
        inner = (one for one in host if one.name.startswith(own.name + "."))

        def copy_field(field: Any) -> object:
            if isinstance(field, tuple):
                return getattr(type(field), "_make", tuple)(map(copy_field, field))
            return self._array(field, next(inner)) if field is None or _is_array(field) else field

        return copy_field(value)

    def write_back(self) -> None:
        for start in {self._start_of(buffer) for buffer in self._buffers if buffer.written}:
            self._framework.download(self._memories[start], self._hosts[start])
