"""A reference or a judge in Python."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._copies import Copies, HostArgument
from ._types import Argument, InputError


def _traits(function: Any, depth: int = 0) -> list[object]:
    """What shows of a function's meaning, and is the same in every process."""
    if isinstance(function, int | float | str | None):
        return [function]
    if not callable(function) or depth > 4:
        return []
    if isinstance(function, functools.partial):
        traits, inner = [], [function.func, *function.args, *function.keywords.values()]
    elif code := getattr(function, "__code__", None):
        traits, inner = [code.co_names], [*code.co_consts, *(function.__defaults__ or ())]
        try:
            traits.append(inspect.getsource(code))
        except OSError:
            traits.append(code.co_code)
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is not bound yet.
                inner.append(cell.cell_contents)
    else:
        traits, inner = (
            [getattr(function, "__qualname__", type(function).__qualname__)],
            [type(function).__call__],
        )
    return traits + [trait for item in inner for trait in _traits(item, depth + 1)]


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

    def digest(self) -> str:
        return hashlib.sha256(repr(_traits(self._function)).encode()).hexdigest()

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
        copies = Copies(objects, host)
        named = dict(zip(self._names, copies.arguments, strict=True))
        if "before" in (self._keywords or ()) and "before" not in named:
            before = Copies(objects, [one._replace(address=one.before) for one in host])
            named["before"] = dict(zip(self._names, before.arguments, strict=True))
        try:
            with copies.scope():
                if self._keywords is None:
                    result = self._function(*copies.arguments)
                else:
                    result = self._function(**{name: named[name] for name in self._keywords})
                if self._judges:
                    return (
                        result
                        if isinstance(result, str)
                        else ""
                        if result is None or result
                        else "it returned false"
                    )
                self._take_returned(result, named, copies)
                copies.write_back()
                return ""
        except Exception as error:
            if self._judges and isinstance(error, AssertionError):
                return " ".join(str(error).split())[:500] or "an assertion failed"
            error.add_note(
                f"autotune ran the {self._role} on copies of the arguments, and has launched nothing."
            )
            raise

    def _take_returned(self, result: Any, named: Mapping[str, Any], copies: Copies) -> None:
        """A reference may return its outputs in place of writing them."""
        outputs = [one.name for one in self._arguments if one.output and named[one.name] is not None]
        if hasattr(result, "shape") and not copies.holds(result):
            if len(outputs) != 1:
                raise InputError(
                    f"the reference returned an array, and the kernel may write {outputs}; return a dict of them"
                )
            result = {outputs[0]: result}
        for name, array in result.items() if isinstance(result, Mapping) else ():
            if name not in outputs:
                raise InputError(f"the reference returned {name!r}, and the kernel may write only {outputs}")
            named[name][...] = array.reshape(named[name].shape)
