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


class _Operator:
    """It stays for good, since PyTorch's handles of an operator do not outlast its library."""

    def __init__(self, name: str, schema: str, written: Sequence[int], kernel: Callable[..., None]) -> None:
        self.schema, self.kernel = schema, kernel
        # The public ways to do the same would cost as much again.
        mark_changed, requires_grad = torch._C._increment_version, torch._C._any_requires_grad

        def refuse_gradient(*args: Any) -> None:
            """Autograd does not see the kernel, so a gradient would silently leave it out."""
            if requires_grad(*args) and torch.is_grad_enabled():
                raise InputError(
                    f"{name} has no gradient, and one of its tensors requires one; call it under "
                    "torch.no_grad() or in a torch.autograd.Function"
                )

        def launch(*args: Any) -> None:
            refuse_gradient(*args)
            self.kernel(*args)
            # Else autograd would not see that a saved tensor was overwritten.
            mark_changed([args[index] for index in written if args[index] is not None])

        namespace, short = name.split("::")
        self._library = library = torch.library.Library(namespace, "FRAGMENT")
        library.define(short + schema, tags=[torch.Tag.pt2_compliant_tag])
        # For every device, so that the kernel itself names a tensor that is on a wrong one.
        library.impl(short, launch, "CompositeExplicitAutograd")
        library.impl(short, torch.library.fallthrough_kernel, "Autograd")
        torch.library.register_fake(name, refuse_gradient, lib=library)
        self.handle = getattr(getattr(torch.ops, namespace), short).default


_operators: dict[str, _Operator] = {}


def _declaration(index: int, argument: Argument) -> str:
    if argument.kind is Kind.OTHER:
        raise InputError(f"an operator takes only tensors and numbers, and '{argument.name}' is neither")
    tensor = f"Tensor(a{index}!)?" if argument.written else "Tensor?"
    return f"{_TYPES.get(argument.kind, tensor)} {argument.name}"


def register(name: str, kernel: Callable[..., None], arguments: Sequence[Argument]) -> Any:
    """`torch.library.custom_op` would do the same, but it doubles the cost of a launch."""
    if not re.fullmatch(r"[A-Za-z_]\w*::[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"an operator's name is like 'my::rms', and this is {name!r}")
    schema = f"({', '.join(_declaration(*pair) for pair in enumerate(arguments))}) -> ()"
    if name not in _operators:
        written = [index for index, argument in enumerate(arguments) if argument.written]
        _operators[name] = _Operator(name, schema, written, kernel)
    operator = _operators[name]
    if operator.schema != schema:
        raise InputError(f"{name} has the arguments {operator.schema} already; give this kernel another name")
    operator.kernel = kernel  # A notebook's cell may have run again.
    return operator.handle
