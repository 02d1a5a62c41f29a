"""Kernels that need no spec."""

import os
import re
from collections.abc import Callable

from . import _core
from ._kernel import Kernel
from ._session import Session
from ._types import FilePath, InputError

# The tables of a spec whose keys may be given as keywords.
_TABLES = dict.fromkeys(("block", "grid", "shared", "cluster", "cooperative"), "launch") | dict.fromkeys(
    ("rtol", "atol"), "verify"
)


def jit(
    source: FilePath,
    kernel: str | None = None,
    *,
    reference: Callable[..., object] | str | None = None,
    judge: Callable[..., object] | None = None,
    session: Session | None = None,
    **keys: object,
) -> Kernel:
    """A kernel from CUDA text or a file, which tunes at its first call.

    `keys` are those of a spec, such as `params`, `block`, `grid` and `constraints`. What they leave out comes from
    the kernel's declaration and from the call. `reference` is a function that writes the right outputs, or the
    name of a kernel that does. `judge` is a function that says whether outputs are right.
    """
    if callable(reference) and judge is not None:
        raise InputError("give a reference or a judge, not both")
    if kernel is not None:
        keys["kernel"] = kernel
    # The keys of a table go last, since the table itself would replace them.
    spec = {key: value for key, value in keys.items() if key not in _TABLES and value is not None}
    spec |= {
        f"{_TABLES[key]}.{key}": value for key, value in keys.items() if key in _TABLES and value is not None
    }
    if isinstance(reference, str):
        spec["verify.reference"] = reference
    is_file = isinstance(source, os.PathLike) or re.fullmatch(r'[^\n{#"]+\.\w+', source) is not None
    session = session or Session()
    made = Kernel(session, _core.Kernel._build, session._native, os.fspath(source), is_file, spec)
    if reference is not None and not isinstance(reference, str):
        made = made.with_reference(reference)
    return made if judge is None else made.with_judge(judge)
