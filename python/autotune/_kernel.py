"""What a session makes: kernels and plain functions."""

import json
import keyword
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from . import _core
from ._callback import Callback
from ._types import Argument, Choice, FilePath, InputError, Kind, Origin, Report, Sizes, Value, Verification

if TYPE_CHECKING:
    from ._session import Session


def _choice(fields: tuple[dict[str, Value], int, float | None]) -> Choice:
    return Choice(fields[0], Origin(fields[1]), fields[2])


class Kernel(_core.Kernel):
    """A tunable kernel. `kernel(*args, stream=None, sizes=None, workspace=None)` launches it.

    The arguments are those of the spec, in its order or by name, followed by an array for each of its `symbols`.
    `sizes` gives the problem sizes that no argument carries. `workspace` is an array to use in place of
    autotune's own memory.
    """

    _callback: Callback | None = None

    def __init__(
        self, session: "Session", make: Callable[..., list[tuple[str, int, bool, bool]]], *given: object
    ) -> None:
        self._session = session
        # A name such as `in` could not be a keyword.
        self._arguments = [
            Argument(name + "_" * keyword.iskeyword(name), Kind(kind), written, output)
            for name, kind, written, output in session._call(lambda: make(self, *given))
        ]
        self._name_arguments([argument.name for argument in self._arguments])

    @property
    def misses(self) -> int:
        """How many launches have had no winner to run."""
        return self._misses()

    def tune(self, problem: Sizes | None = None, /, *, force: bool = False, **sizes: SupportsIndex) -> Choice:
        """Tunes on the data that the spec describes, unless there is an exact winner or the mode is pinned."""
        return _choice(self._session._call(lambda: self._tune({**(problem or {}), **sizes}, bool(force))))

    def tune_on(
        self,
        /,
        *args: object,
        stream: object = None,
        sizes: Sizes | None = None,
        force: bool = False,
        **named: object,
    ) -> Choice:
        """Tunes on a copy of `args`, unless the winner comes from the same data. They are left untouched."""
        ordered = self._in_order(args, named)
        return _choice(self._session._call(lambda: self._tune_on(bool(force), stream, sizes, *ordered)))

    def verify(self, problem: Sizes | None = None, /, **sizes: SupportsIndex) -> Verification:
        """Checks the winner and its fallbacks around these sizes, and times nothing."""
        choice, checks, lessons = self._session._call(lambda: self._verify({**(problem or {}), **sizes}))
        return Verification(_choice(choice), checks, lessons)

    def with_tag(self, tag: str) -> "Kernel":
        """The same kernel for one kind of data. Each tag has winners of its own."""
        return self._derive(self._callback, _core.Kernel._with_tag, tag)

    def with_config(self, config: Mapping[str, Value] | None = None, /, **values: Value) -> "Kernel":
        """The same kernel, which launches this configuration without checks, and never tunes."""
        return self._derive(self._callback, _core.Kernel._with_config, {**(config or {}), **values})

    def with_reference(self, reference: Callable[..., object]) -> "Kernel":
        """The same kernel, whose right outputs `reference` writes into copies of a launch's arguments."""
        callback = Callback(reference, self._arguments, judges=False)
        return self._derive(callback, _core.Kernel._with_callback, callback.digest(), False)

    def with_judge(self, judge: Callable[..., object]) -> "Kernel":
        """The same kernel, with a function that gets each variant's outputs and says whether they are right."""
        callback = Callback(judge, self._arguments, judges=True)
        return self._derive(callback, _core.Kernel._with_callback, callback.digest(), True)

    def capture(
        self,
        path: FilePath,
        *args: object,
        stream: object = None,
        sizes: Sizes | None = None,
        **named: object,
    ) -> None:
        """Writes the kernel and a copy of `args` to the file `path`, for `autotune tune PATH`."""
        ordered = self._in_order(args, named)
        self._session._call(lambda: self._capture(os.fspath(path), stream, sizes, *ordered))

    def save_spec(self, path: FilePath) -> None:
        """For a kernel from `jit`: writes the spec of its last launch to a .toml or .json file."""
        self._save_spec(os.fspath(path))

    def lookup(self, problem: Sizes | None = None, /, **sizes: SupportsIndex) -> Choice:
        """What a launch would run. It compiles and loads that, but never tunes."""
        return _choice(self._session._call(lambda: self._lookup({**(problem or {}), **sizes})))

    def workspace_bytes(self, problem: Sizes | None = None, /, **sizes: SupportsIndex) -> int:
        """How large a `workspace` must be for what a launch would run now."""
        return self._session._call(lambda: self._workspace_bytes({**(problem or {}), **sizes}))

    def trials(self) -> list[dict[str, Any]]:
        """A flat record for each configuration that was tried at each problem, as `pandas.DataFrame` takes them."""
        records = []
        for run in json.loads(self._session._call(self._results)):
            winner = run.get("best", {}).get("config")
            for trial in run["trials"]:
                config = trial.pop("config")
                facts = {"status": None, "time_ms": None, "winner": config == winner, "reason": None} | trial
                records.append(
                    run["problem"] | config | facts | {"device": run["device"], "digest": run["digest"]}
                )
        return records

    def report(self) -> Report:
        """The page that `autotune report` would write for this kernel."""
        page = self._session._call(self._report)
        if not page:
            raise InputError("this kernel has not been tuned yet, so there is nothing to report")
        return Report(page)

    def torch_op(self, name: str) -> Any:
        """Registers the PyTorch operator `name`, such as "my::rms", which launches this kernel, and returns it."""
        from ._torch import register

        return register(name, self, self._arguments)

    def _derive(self, callback: Callback | None, make: Callable[..., Any], *given: object) -> "Kernel":
        derived = Kernel(self._session, make, self, *given)
        derived._callback = callback
        return derived

    def _in_order(self, args: tuple[object, ...], named: dict[str, object]) -> tuple[object, ...]:
        rest = [argument.name for argument in self._arguments[len(args) :]] if named else []
        if set(rest) != set(named):
            raise TypeError(f"expected the keywords {rest}, and got {list(named)}")
        return (*args, *(named[name] for name in rest))


class Function(_core.Function):
    """A kernel that is compiled and cached, but not tuned.

    `function(grid, block, *args, shared_bytes=0, stream=None)` queues one launch.
    """

    def __init__(self, session: "Session", source: str, name: str, options: Sequence[str]) -> None:
        self._session = session
        session._call(lambda: self._compile(session._native, source, name, options))
