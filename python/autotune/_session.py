"""Sessions, and what they tell the program."""

import atexit
import contextlib
import json
import os
import shutil
import sys
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

from . import _core
from ._kernel import Function, Kernel
from ._types import AutotuneWarning, FilePath, InputError, Miss, Mode, Progress, Value

_T = TypeVar("_T")


def _warn(message: str) -> None:
    """Warns in the name of the nearest caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_globals.get("__package__") == __package__ and frame.f_back:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, AutotuneWarning, stacklevel=level)


def _plain(value: Any) -> object:
    """Gives NumPy's numbers and arrays in an objective a form that JSON takes."""
    if not hasattr(value, "tolist"):
        raise InputError(f"the objective holds {value!r}; expected numbers, texts, lists and dicts")
    return value.tolist()


def _notify(handler: Callable[[_T], object] | None, report: _T) -> None:
    try:
        if handler is not None:
            handler(report)
    except Exception:  # The kernel is queued by now, so a caller that tried again would run it twice.
        traceback.print_exc()


def _print_progress(progress: Progress) -> None:
    """Keeps one line up to date where a person is watching."""
    if sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        width = shutil.get_terminal_size().columns - 1
        line = "" if progress.finished else str(progress)
        print(line[:width].ljust(width), end="\r", file=sys.stderr, flush=True)


class Session:
    """A cache, a policy and any background tuning. Thread-safe. It touches no GPU until a kernel needs one.

    `objective` is a meter such as "graph", or keys that replace those of each spec's objective.
    `on_warning` gets each warning once, on a Python thread, as a call of the session or its kernels ends.
    `on_miss` gets the first miss of each kind in each class of sizes in the same way.
    `on_progress` gets each step of a tuning run that a call waits for, and stops that run if it raises.
    """

    def __init__(
        self,
        *,
        cache: FilePath | None = None,
        shared_caches: FilePath | Sequence[FilePath] = (),
        worker: FilePath | None = None,
        mode: Mode | None = None,
        objective: str | Mapping[str, object] | None = None,
        budget: int | str | None = None,
        jobs: int = 0,
        on_warning: Callable[[str], object] | None = None,
        on_miss: Callable[[Miss], object] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self._on_miss = on_miss
        self._on_progress = _print_progress if on_progress is None else on_progress
        self._shown: Progress | None = None
        self._on_warning = _warn if on_warning is None else on_warning
        limit = "" if budget is None else str(budget)
        files = [shared_caches] if isinstance(shared_caches, str | os.PathLike) else shared_caches
        shared = [os.fspath(file) for file in files]
        native = _core.Session()
        native.open(
            os.fspath(cache or ""),
            os.fspath(worker or ""),
            mode or None,
            limit,
            jobs,
            shared,
            on_miss is not None,
            json.dumps(dict(objective), default=_plain) if isinstance(objective, Mapping) else objective,
        )
        self._native = native
        _sessions.add(self)
        for scopes in list(_tuning_blocks.values()):
            self._join(scopes)
        self._report()

    def kernel(self, spec: FilePath, constants: Mapping[str, Value] | None = None) -> Kernel:
        """From a .toml or .json spec, a T1 file or a bundled kernel's name. The files are read now."""
        return Kernel(self, _core.Kernel._load, self._native, os.fspath(spec), None, dict(constants or {}))

    def kernel_from_text(
        self, spec: str, source: str, constants: Mapping[str, Value] | None = None
    ) -> Kernel:
        """From the text of a spec, which needs no `source` key, and the text of its source."""
        return Kernel(self, _core.Kernel._load, self._native, spec, source, dict(constants or {}))

    def compile(self, source: str, name: str, options: Sequence[str] = ()) -> Function:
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

    def _join(self, scopes: list[object]) -> None:
        with contextlib.suppress(InputError):  # It is closed.
            scopes.append(self._native.tune_every_launch())

    def _show(self, fields: tuple[Any, ...]) -> None:
        progress = Progress(*fields)
        if progress != self._shown:
            self._shown = progress
            self._on_progress(progress)

    def _report(self) -> None:
        messages, misses = self._native.take_reports()
        for message in messages:
            _notify(self._on_warning, message)
        for fields in misses:
            _notify(self._on_miss, Miss(*fields))


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()
_tuning_blocks: dict[int, list[object]] = {}  # Each open block keeps a scope of every session alive.


@contextlib.contextmanager
def tuning() -> Iterator[None]:
    """Every launch tunes first while this block is open, on any thread, unless its session is pinned or strict."""
    scopes: list[object] = []
    _tuning_blocks[id(scopes)] = scopes
    try:
        for session in list(_sessions):
            session._join(scopes)
        yield
    finally:
        _tuning_blocks.pop(id(scopes)).clear()


@atexit.register
def _close_sessions() -> None:
    """Background tuning must end while CUDA is still there."""
    for session in list(_sessions):
        session.close()
