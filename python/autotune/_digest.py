"""Names a function by what shows of its meaning, and is the same in every process."""

import contextlib
import dis
import functools
import hashlib
import itertools
import os
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

_DEEPEST = 12
_MOST_ELEMENTS = 1 << 20


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _surroundings(function: FunctionType) -> Iterator[object]:
    """The captured and global values that it reads, less the functions of other modules.

    What it assigns or appends to is a record of its calls, and is left out too.
    """
    used = list(_instructions(function.__code__))
    written = {one.argval for one in used if one.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    written |= {one.argval for one, after in itertools.pairwise(used) if after.argval == "append"}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is not bound yet.
            yield cell.cell_contents if name not in written else None
    for name in sorted({one.argval for one in used if one.opname == "LOAD_GLOBAL"} - written):
        value = function.__globals__.get(name)
        if not isinstance(value, FunctionType) or value.__globals__ is function.__globals__:
            yield value


def _array_traits(array: Any) -> str:
    """A very long array is known by an even sample of its elements, and a sparse one by its text."""
    try:
        flat = array.reshape(-1)
        sample = flat[:: len(flat) // _MOST_ELEMENTS + 1].tolist()
    except RuntimeError:
        sample = repr(array)
    return hashlib.sha256(repr((str(array.dtype), tuple(array.shape), sample)).encode()).hexdigest()


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}
        self._modules: set[int] = set()

    def traits(self, value: Any, attributes: frozenset[str] = frozenset(), depth: int = 0) -> object:
        """`attributes` has the names and strings that the code which reads `value` mentions."""
        if isinstance(value, int | float | complex | str | bytes | None | range | slice | os.PathLike):
            return value
        if hasattr(type(value), "tolist") and hasattr(value, "shape"):
            return _array_traits(value)
        if depth > _DEEPEST:
            return None
        if callable(value):
            if id(value) in self._seen:
                return self._seen[id(value)][0]
            self._seen[id(value)] = len(self._seen), value
        if isinstance(value, FunctionType):
            attributes |= {one.argval for one in _instructions(value.__code__) if isinstance(one.argval, str)}
            self._modules.add(id(value.__globals__))
        parts = _parts(value, attributes) + self._own_methods(value, attributes)
        traits = [self.traits(part, attributes, depth + 1) for part in parts]
        return sorted(traits, key=repr) if isinstance(value, set | frozenset) else traits

    def _own_methods(self, value: object, attributes: frozenset[str]) -> list[object]:
        """Those that are mentioned, unless they are a library's."""
        owner = value if isinstance(value, type) else type(value)
        methods = (getattr(owner, name, None) for name in sorted(attributes))
        return [one for one in methods if id(getattr(one, "__globals__", None)) in self._modules]


def _parts(value: Any, attributes: frozenset[str]) -> list[object]:
    if isinstance(value, tuple | list | set | frozenset):
        return list(value)
    if value is os.environ:
        return [one for one in sorted(value.items()) if one[0] in attributes]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *_surroundings(value)]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, value.keywords]
    members = getattr(value, "__dict__", {})
    read = [one for one in members.items() if one[0] in attributes and not callable(one[1])]
    if isinstance(value, type):
        return [value.__qualname__, *read]
    if not callable(value):
        # The text of a dtype or a device says all, and that of most other objects has an address.
        return read if members or isinstance(value, ModuleType) or " at 0x" in repr(value) else [repr(value)]
    owner = getattr(value, "__self__", value)
    return [
        getattr(value, "__qualname__", type(value).__qualname__),
        getattr(value, "__func__", getattr(value, "forward", type(value).__call__)),
        {name: one for name, one in getattr(owner, "__dict__", {}).items() if not name.startswith("_")}
        if not isinstance(owner, ModuleType)
        else None,
        owner.state_dict() if hasattr(type(owner), "state_dict") else None,
    ]


def digest_of(function: object) -> str:
    return hashlib.sha256(repr(_Walk().traits(function)).encode()).hexdigest()
