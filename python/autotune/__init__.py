"""Tuned CUDA kernels on PyTorch tensors and CuPy arrays. docs/python.md is the manual."""

from . import _core
from ._jit import jit
from ._kernel import Function, Kernel
from ._session import Session, tuning
from ._types import (
    AutotuneWarning,
    BadEnvironmentError,
    CancelledError,
    Choice,
    Error,
    InputError,
    Miss,
    Mode,
    NoConfigurationError,
    Origin,
    Progress,
    Report,
    Value,
    Verification,
)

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
    "Progress",
    "Report",
    "Session",
    "Value",
    "Verification",
    "jit",
    "tuning",
]
__version__ = _core.version

# Tracebacks and pickles then show the public names.
for _name in set(__all__) - {"Mode", "Value"}:
    globals()[_name].__module__ = __name__
