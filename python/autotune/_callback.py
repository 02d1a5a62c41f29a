"""A reference or a judge in Python."""

import contextlib
import ctypes
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._copies import Copies, HostArgument
from ._digest import digest_of
from ._types import Argument, InputError


def _verdict_of(result: Any) -> str | None:
    if isinstance(result, str | None):
        return result
    is_one_flag = "bool" in str(getattr(result, "dtype", "")) and math.prod(result.shape) == 1
    if not isinstance(result, bool) and not is_one_flag:
        raise InputError(f"a judge must return one bool or a string, and this one returned {result!r:.100}")
    return "" if result else "it returned false"


class Callback:
    """Calls the user's function on copies of a launch's arguments."""

    def __init__(
        self, function: Callable[..., object], arguments: Sequence[Argument], *, judges: bool
    ) -> None:
        self._role = "judge" if judges else "reference"
        if not callable(function):
            raise InputError(f"a {self._role} must be a function, and this is {function!r}")
        self._function, self._arguments, self._judges = function, arguments, judges
        self._names = [argument.name for argument in arguments]
        self._keywords = self._find_keywords()
        self._may_pass_anything = judges

    def digest(self) -> str:
        return digest_of(self._function)

    def _find_keywords(self) -> list[str] | None:
        """The names that the function takes, or None if it takes all arguments by position."""
        try:
            signature = inspect.signature(self._function)
        except ValueError:  # It is built in.
            return None
        offered = self._names + ["before"] * (self._judges and "before" not in self._names)
        takes_any = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
        keywords = [
            name for name in offered if name in signature.parameters or (takes_any and name in self._names)
        ]
        with contextlib.suppress(TypeError):
            signature.bind(**dict.fromkeys(keywords))
            if not any(one.kind is one.VAR_POSITIONAL for one in signature.parameters.values()):
                return keywords
        try:
            signature.bind(*self._names)
        except TypeError as error:
            raise InputError(
                f"the {self._role} must take the kernel's arguments, {', '.join(self._names)}: {error}"
            ) from None
        return None

    def __call__(self, objects: Sequence[object], fields: Sequence[tuple[Any, ...]]) -> str:
        """Returns why a judge rejects the outputs, or else nothing."""
        host = [HostArgument(*one) for one in fields]
        try:
            why = self._run(objects, host)
            if why is None and self._may_pass_anything:
                self._refuse_silent_judge(objects, host)
        except Exception as error:
            error.add_note(
                f"autotune ran the {self._role} on copies of the arguments, and has launched nothing."
            )
            raise
        return why or ""

    def _run(self, objects: Sequence[object], host: Sequence[HostArgument]) -> str | None:
        """Returns None if the function gives no verdict."""
        copies = Copies(objects, host)
        named = dict(zip(self._names, copies.arguments, strict=True))
        if "before" in (self._keywords or ()) and "before" not in named:
            before = Copies(objects, [one._replace(address=one.before) for one in host])
            named["before"] = dict(zip(self._names, before.arguments, strict=True))
        with copies.scope():
            try:
                if self._keywords is None:
                    result = self._function(*copies.arguments)
                else:
                    result = self._function(**{name: named[name] for name in self._keywords})
            except AssertionError as error:
                if not self._judges:
                    raise
                return " ".join(str(error).split())[:500] or "an assertion failed"
            if self._judges:
                return _verdict_of(result)
            self._take_returned(result, named, copies)
            copies.write_back()
        return None

    def _refuse_silent_judge(self, objects: Sequence[object], host: Sequence[HostArgument]) -> None:
        """A judge that lacks its `return` looks like one that asserts, until it gets wrong outputs."""
        outputs = {one.name for one in self._arguments if one.output}
        buffers = [one for one in host if one.name in outputs and one.address]
        if not any(ctypes.string_at(one.address, one.bytes).strip(b"\0") for one in buffers):
            return
        for one in buffers:
            ctypes.memset(one.address, 0, one.bytes)
        try:
            passes_zeros = self._run(objects, host) is None
        except Exception:  # It has noticed them.
            passes_zeros = False
        if passes_zeros:
            raise InputError(
                "the judge returns None, also for outputs that are all 0; make it return its verdict"
            )
        self._may_pass_anything = False

    def _take_returned(self, result: Any, named: Mapping[str, Any], copies: Copies) -> None:
        """A reference may return its outputs in place of writing them."""
        outputs = [one.name for one in self._arguments if one.output and named[one.name] is not None]
        given = [named[name] for name in outputs if self._keywords is None or name in self._keywords]

        def is_new(value: object) -> bool:
            """Calls such as `out.copy_(x)` return a view of what they have written."""
            return value is not None and not any(copies.overlap(value, output) for output in given)

        if not isinstance(result, Mapping):
            values = result if isinstance(result, tuple | list) else [result]
            if not any(map(is_new, values)):
                return
            if len(values) != len(outputs):
                raise InputError(
                    f"the reference's result has the length {len(values)}, and the kernel may write {outputs}; "
                    "return a dict of them"
                )
            result = dict(zip(outputs, values, strict=True))
        for name, value in result.items():
            if name not in outputs:
                raise InputError(f"the reference returned {name!r}, and the kernel may write only {outputs}")
            if isinstance(value, bool | str):
                raise InputError(f"the reference returned {value!r}; a function that decides is a judge")
        # All are copied first, since one may be a view of another output.
        arrays = {name: copies.new_array(value) for name, value in result.items() if value is not None}
        for name, array in arrays.items():
            shape = tuple(named[name].shape)
            if math.prod(array.shape) != math.prod(shape):
                raise InputError(
                    f"the reference gave '{name}' the shape {tuple(array.shape)}, and it has {shape}"
                )
            named[name][...] = array.reshape(shape)
