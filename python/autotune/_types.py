"""The package's exceptions and plain values."""

import enum
import html
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, SupportsIndex, TypeAlias

Mode: TypeAlias = Literal["best-known", "tune", "background", "pinned", "strict"]
Value: TypeAlias = int | float | bool | str
FilePath: TypeAlias = str | os.PathLike[str]
Sizes: TypeAlias = Mapping[str, SupportsIndex]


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


@dataclass(frozen=True)
class Progress:
    """How far a tuning run or a check has come. The search may end before `total`."""

    kernel: str
    problem: dict[str, int]
    trials: int
    total: int | None
    best_ms: float | None
    finished: bool

    def __str__(self) -> str:
        sizes = "".join(f" {name}={value}" for name, value in self.problem.items())
        trials = f": {self.trials} of {self.total or 'many'} configurations" if self.trials else ""
        best = "" if self.best_ms is None else f", the best {self.best_ms:.4g} ms"
        return f"autotune: {self.kernel}{sizes}{trials}{best}"


class Report(str):
    """The text of an HTML page, which a notebook shows inline."""

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 80vh; border: 0" '
            f'title="autotune report" srcdoc="{html.escape(self)}"></iframe>'
        )


class Kind(enum.Enum):
    """As ArgumentInfo::Kind in autotune.hpp."""

    BUFFER, INTEGER, BOOLEAN, REAL, COMPLEX, NUMBER, OTHER = range(7)


class Argument(NamedTuple):
    name: str
    kind: Kind
    written: bool
    output: bool
