"""Kernels as PyTorch operators."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._types import Argument, InputError, Kind

_TYPES = {
    Kind.INTEGER: "SymInt",
    Kind.BOOLEAN: "bool",
    Kind.REAL: "float",
    Kind.COMPLEX: "complex",
    Kind.NUMBER: "Scalar",
}

_libraries: dict[str, Any] = {}  # An operator lasts as long as its library.


def _declaration(index: int, argument: Argument) -> str:
    if argument.kind is Kind.OTHER:
        raise InputError(f"an operator takes only tensors and numbers, and '{argument.name}' is neither")
    tensor = f"Tensor(a{index}!)?" if argument.written else "Tensor?"
    return f"{_TYPES.get(argument.kind, tensor)} {argument.name}"


def register(name: str, kernel: Callable[..., None], arguments: Sequence[Argument]) -> Any:
    """`torch.library.custom_op` would do the same, but it doubles the cost of a launch."""
    parts = re.fullmatch(r"([A-Za-z_]\w*)::([A-Za-z_]\w*)", name, re.ASCII)
    if parts is None:
        raise InputError(f"an operator's name is like 'my::rms', and this is {name!r}")
    namespace, short = parts.groups()
    schema = f"{short}({', '.join(_declaration(*pair) for pair in enumerate(arguments))}) -> ()"
    written = [index for index, argument in enumerate(arguments) if argument.written]
    # The public function wraps this one, and would cost as much again.
    mark_changed = torch._C._increment_version

    def launch(*args: object) -> None:
        kernel(*args)
        for index in written:
            if args[index] is not None:
                mark_changed(
                    (args[index],)
                )  # Else autograd would not see that a saved tensor was overwritten.

    if name in _libraries:  # A notebook's cell has run again.
        _libraries.pop(name)._destroy()
    library = torch.library.Library(namespace, "FRAGMENT")
    library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    # For every device, so that the kernel itself names a tensor that is on a wrong one.
    library.impl(short, launch, "CompositeExplicitAutograd")
    library.impl(short, torch.library.fallthrough_kernel, "Autograd")  # It returns nothing to differentiate.
    torch.library.register_fake(name, lambda *args: None, lib=library)
    _libraries[name] = library
    return getattr(getattr(torch.ops, namespace), short).default
