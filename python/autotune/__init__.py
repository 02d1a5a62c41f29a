"""Tuned CUDA kernels on PyTorch tensors and CuPy arrays. docs/python.md is the manual."""

import atexit
import enum
import os
import sys
import traceback
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self, SupportsIndex, TypeAlias, TypeVar

from . import _core

__all__ = [
    "AutotuneWarning",
    "BadEnvironmentError",
    "CancelledError",
    "Choice",
    "Error",
    "Function",
    "InputError",
    "Kernel",
    "Miss",
    "Mode",
    "NoConfigurationError",
    "Origin",
    "Session",
    "Value",
    "Verification",
]
__version__ = _core.version

Mode: TypeAlias = Literal["best-known", "tune", "background", "pinned", "strict"]
Value: TypeAlias = int | float | bool | str
_T = TypeVar("_T")
_Path: TypeAlias = str | os.PathLike[str]
_Sizes: TypeAlias = Mapping[str, SupportsIndex]


class Error(Exception):
    """What autotune raises. A candidate that fails while tuning is a result, never an Error."""


class NoConfigurationError(Error):
    """No configuration compiled, fitted and gave the right result."""


class InputError(Error, ValueError):
    """A bad spec, source or argument."""


class BadEnvironmentError(Error):
    """No usable GPU, driver, NVRTC or worker."""


class CancelledError(Error):
    """The work was stopped before it finished."""


class AutotuneWarning(RuntimeWarning):
    """Something failed that a launch can do without, such as the cache or a tuning run."""


class Origin(enum.Enum):
    """Where a configuration came from."""

    EXACT = 0  # Tuned on this GPU and driver, for this class of sizes.
    PROVISIONAL = 1  # The same, but timed while other work used the GPU, or among other parameter values.
    OTHER_SIZE = 2  # Tuned for another class of sizes, or for another tag.
    OTHER_GPU = 3  # Tuned on another GPU, or under another driver.
    DEFAULT = 4
    REFERENCE = 5  # The reference kernel runs, since the default is known to be wrong.


@dataclass(frozen=True)
class Choice:
    """The configuration that a launch runs. Only exact and provisional ones have a time."""

    config: dict[str, Value]
    origin: Origin
    time_ms: float | None


@dataclass(frozen=True)
class Verification:
    """What a launch runs now, the kinds of check that it has had, and what the checks have shown."""

    choice: Choice
    checks: list[str]
    lessons: list[str]


@dataclass(frozen=True)
class Miss:
    """A launch that had no winner to run."""

    kernel: str
    problem: dict[str, int]
    reason: str


def _choice(fields: tuple[dict[str, Value], int, float | None]) -> Choice:
    return Choice(fields[0], Origin(fields[1]), fields[2])


def _warn(message: str) -> None:
    """Warns in the name of the nearest caller outside this module."""
    frame, level = sys._getframe(), 1
    while frame.f_globals is globals() and frame.f_back:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, AutotuneWarning, stacklevel=level)


def _notify(handler: Callable[[_T], object] | None, report: _T) -> None:
    try:
        if handler is not None:
            handler(report)
    except Exception:  # The kernel is queued by now, so a caller that tried again would run it twice.
        traceback.print_exc()


class Session:
    """A cache, a policy and any background tuning. Thread-safe. It touches no GPU until a kernel needs one.

    `on_warning` gets each warning once, on a Python thread, as a call of the session or its kernels ends.
    `on_miss` gets the first miss of each kind in each class of sizes in the same way.
    """

    def __init__(
        self,
        *,
        cache: _Path | None = None,
        shared_caches: _Path | Sequence[_Path] = (),
        worker: _Path | None = None,
        mode: Mode | None = None,
        budget: int | str | None = None,
        jobs: int = 0,
        on_warning: Callable[[str], object] | None = None,
        on_miss: Callable[[Miss], object] | None = None,
    ) -> None:
        self._on_miss = on_miss
        self._on_warning = _warn if on_warning is None else on_warning
        limit = "" if budget is None else str(budget)
        files = [shared_caches] if isinstance(shared_caches, str | os.PathLike) else shared_caches
        shared = [os.fspath(file) for file in files]
        self._native = _core.Session(
            os.fspath(cache or ""),
            os.fspath(worker or ""),
            mode or "",
            limit,
            jobs,
            shared,
            on_miss is not None,
        )
        _sessions.add(self)
        self._report()

    def kernel(self, spec: _Path, constants: Mapping[str, Value] | None = None) -> "Kernel":
        """From a .toml or .json spec, a T1 file or a bundled kernel's name. The files are read now."""
        return Kernel(self, os.fspath(spec), None, constants)

    def kernel_from_text(
        self, spec: str, source: str, constants: Mapping[str, Value] | None = None
    ) -> "Kernel":
        """From the text of a spec, which needs no `source` key, and the text of its source."""
        return Kernel(self, spec, source, constants)

    def compile(self, source: str, name: str, options: Sequence[str] = ()) -> "Function":
        """Plain JIT of the kernel `name` in `source`. It is compiled now, for the current device."""
        return Function(self, source, name, options)

    def wait(self) -> None:
        """Returns once no background tuning is left."""
        self._call(self._native.wait)

    def close(self) -> None:
        """Ends background tuning at once. Its finished trials are kept, and the kernels still launch."""
        self._call(self._native.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_native"):
            self.close()

    def _call(self, work: Callable[[], _T]) -> _T:
        try:
            return work()
        finally:
            self._report()

    def _report(self) -> None:
        messages, misses = self._native.take_reports()
        for message in messages:
            _notify(self._on_warning, message)
        for fields in misses:
            _notify(self._on_miss, Miss(*fields))


class Kernel(_core.Kernel):
    """A tunable kernel, from a Session. `kernel(*args, stream=None, sizes=None, workspace=None)` launches it.

    The arguments are those of the spec, in its order, followed by an array for each of its `symbols`.
    `sizes` gives the problem sizes that no argument carries. `workspace` is an array to use in place of
    autotune's own memory. `misses` counts the launches that had no winner to run.
    """

    def __init__(
        self, session: Session, spec: str, source: str | None, constants: Mapping[str, Value] | None
    ) -> None:
        self._session = session
        super().__init__(session._native, spec, source, dict(constants or {}))
        session._report()

    def tune(
        self, problem: _Sizes | None = None, /, *, force: bool = False, **sizes: SupportsIndex
    ) -> Choice:
        """Tunes on the data that the spec describes, unless there is an exact winner or the mode is pinned."""
        return _choice(self._session._call(lambda: self._tune({**(problem or {}), **sizes}, force)))

    def tune_on(
        self, *args: object, stream: object = None, sizes: _Sizes | None = None, force: bool = False
    ) -> Choice:
        """Tunes on a copy of `args`, unless the winner comes from the same data. They are left untouched."""
        return _choice(self._session._call(lambda: self._tune_on(args, stream, dict(sizes or {}), force)))

    def verify(self, problem: _Sizes | None = None, /, **sizes: SupportsIndex) -> Verification:
        """Checks the winner and its fallbacks around these sizes, and times nothing."""
        choice, checks, lessons = self._session._call(lambda: self._verify({**(problem or {}), **sizes}))
        return Verification(_choice(choice), checks, lessons)

    def with_tag(self, tag: str) -> "Kernel":
        """The same kernel for one kind of data. Each tag has winners of its own."""
        tagged = Kernel.__new__(Kernel)
        tagged._session = self._session
        _core.Kernel.__init__(tagged, self, tag)
        return tagged

    def capture(self, path: _Path, *args: object, stream: object = None, sizes: _Sizes | None = None) -> None:
        """Writes the kernel and a copy of `args` to the file `path`, for `autotune tune PATH`."""
        self._session._call(lambda: self._capture(os.fspath(path), args, stream, dict(sizes or {})))

    def lookup(self, problem: _Sizes | None = None, /, **sizes: SupportsIndex) -> Choice:
        """What a launch would run. It compiles and loads that, but never tunes."""
        return _choice(self._session._call(lambda: self._lookup({**(problem or {}), **sizes})))

    def workspace_bytes(self, problem: _Sizes | None = None, /, **sizes: SupportsIndex) -> int:
        """How large a `workspace` must be for what a launch would run now."""
        return self._session._call(lambda: self._workspace_bytes({**(problem or {}), **sizes}))


class Function(_core.Function):
    """A kernel that is compiled and cached, but not tuned.

    `function(grid, block, *args, shared_bytes=0, stream=None)` queues one launch.
    """

    def __init__(self, session: Session, source: str, name: str, options: Sequence[str]) -> None:
        self._session = session
        super().__init__(session._native, source, name, options)
        session._report()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


@atexit.register
def _close_sessions() -> None:
    """Background tuning must end while CUDA is still there."""
    for session in list(_sessions):
        session.close()
