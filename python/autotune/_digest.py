"""Names a function by what shows of its meaning, and is the same in every process."""

import contextlib
import dis
import functools
import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

_DEEPEST = 6


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _surroundings(function: FunctionType) -> Iterator[object]:
    """The captured and global values that it reads and does not assign, less the functions of other modules."""
    used = list(_instructions(function.__code__))
    assigned = {one.argval for one in used if one.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is not bound yet.
            yield cell.cell_contents if name not in assigned else None
    for name in sorted({one.argval for one in used if one.opname == "LOAD_GLOBAL"} - assigned):
        value = function.__globals__.get(name)
        if getattr(value, "__globals__", function.__globals__) is function.__globals__:
            yield value


def _traits(value: Any, depth: int = 0) -> object:
    """Lists, dicts and arrays have none, since they are often a record of the calls."""
    if isinstance(value, int | float | complex | str | bytes | None):
        return value
    parts: list[object]
    if depth > _DEEPEST:
        return None
    if isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, CodeType):
        parts = [value.co_code, *value.co_names, *value.co_consts]
    elif isinstance(value, FunctionType):
        parts = [
            value.__code__,
            value.__defaults__,
            *(value.__kwdefaults__ or {}).items(),
            *_surroundings(value),
        ]
    elif isinstance(value, functools.partial):
        parts = [value.func, *value.args, *value.keywords.items()]
    elif callable(value):
        settings = () if isinstance(value, type) else getattr(value, "__dict__", {}).items()
        parts = [getattr(value, "__qualname__", type(value).__qualname__)]
        parts += [getattr(value, "__func__", getattr(value, "forward", type(value).__call__))]
        parts += [setting for setting in settings if not setting[0].startswith("_")]
    else:
        return None
    return [_traits(part, depth + 1) for part in parts]


def digest_of(function: object) -> str:
    return hashlib.sha256(repr(_traits(function)).encode()).hexdigest()
