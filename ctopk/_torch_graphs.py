"""The operators behind `ctopk.torch`, and what torch's compilers and tracers need to know of them.

Only `ctopk.torch` imports this, once it has found torch.
"""

from __future__ import annotations

import traceback
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ctopk import _core

if TYPE_CHECKING:
    from ctopk._core import _Flag

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
_FLAGS_DYNAMO_EXPORT = torch.__version__ >= "2.8"
_INDEXES_UNSIGNED = torch.__version__ >= "2.13"


class Pair(NamedTuple):
    """Stands in for `torch.return_types` where a graph cannot build those."""

    values: Tensor
    indices: Tensor


# ---- Calling the operators. Dynamo reads this code, and cannot follow it into the extension. ----


def flag(value: _Flag, name: str) -> bool:
    return bool(value) if is_dynamo_compiling() else _core.parse_flag(value, name)


def call_operator(
    input: Tensor, k: Any, dim: SupportsIndex, largest: _Flag, sorted: _Flag
) -> Tensor:
    """The indices of the best k of each lane, or with a k of None of all of it."""
    largest, sorted = flag(largest, "largest"), flag(sorted, "sorted")
    along = int(dim) if is_dynamo_compiling() else _core.parse_axis(dim, input.dim())
    indices: Tensor
    if torch.onnx.is_in_onnx_export():
        indices = _onnx_indices(input, k, along, largest, sorted)
    elif k is None or (isinstance(k, Tensor) and torch.jit.is_tracing()):  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        indices = torch.ops.ctopk.argsort(input.detach(), along, largest)
        if k is not None:  # a trace would turn an operator's integer into a constant
            indices = indices.narrow(along, 0, k)
    else:
        if isinstance(k, Tensor):
            k = k.item()
        elif not (is_dynamo_compiling() or isinstance(k, torch.SymInt)):
            k = _core.parse_k(k)
        indices = torch.ops.ctopk.argtopk(input.detach(), k, along, largest, sorted)
    return indices


def take(input: Tensor, dim: int, indices: Tensor) -> Tensor:
    """``input.gather(dim, indices)``, without saving all of `input` for the backward pass."""
    ndim = input.dim()
    if torch.onnx.is_in_onnx_export():
        return input.gather(dim % ndim, indices)
    if input.dtype in _SIGNED and not _INDEXES_UNSIGNED:  # the conversions keep every bit
        return take(input.to(_SIGNED[input.dtype]), dim, indices).to(input.dtype)
    grid = [
        indices
        if d == dim % ndim
        else torch.arange(input.size(d), device=input.device)[(..., *[None] * (ndim - 1 - d))]
        for d in range(ndim)
    ]
    return input[tuple(grid)]


def _onnx_indices(input: Tensor, k: Any, dim: int, largest: bool, sorted: bool) -> Tensor:
    """torch's own functions. Both become ONNX's TopK, which has our rule for ties."""
    if k is None:
        return input.sort(dim, largest)[1]
    if isinstance(k, torch.SymInt):  # the exporter translates topk for a constant k only
        return input.sort(dim, largest)[1].narrow(dim, 0, k)
    return input.topk(k, dim, largest, sorted)[1]


# ---- TorchScript compiles these in place of the functions of ctopk.torch. ----


def scripted_topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Pair:
    if input.dim() == 0:
        indices = torch.ops.ctopk.argtopk(
            input.detach()[None], 1 if k == 0 else k, dim, largest, sorted
        )[0]
    else:
        indices = torch.ops.ctopk.argtopk(input.detach(), k, dim, largest, sorted)
    return Pair(input.gather(dim, indices), indices)


def scripted_sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False
) -> Pair:
    indices = scripted_argsort(input, dim, descending)
    return Pair(input.gather(dim, indices), indices)


def scripted_argsort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False
) -> Tensor:
    lanes = input[None] if input.dim() == 0 else input
    indices: Tensor = torch.ops.ctopk.argsort(lanes.detach(), dim, descending)
    return indices.reshape_as(input)


# ---- The operators ----


def _argtopk_kernel(input: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> Tensor:
    indices: Tensor = _core.topk_tensor(input, k, dim, largest, sorted)[1]
    return indices


def _argtopk_fake(input: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> Tensor:
    shape = list(input.shape)
    n, shape[dim] = shape[dim], k
    for holds in (k >= 0, k <= n):  # apart, so that the compiler learns both of a symbolic k
        torch._check_value(  # type: ignore[no-untyped-call, unused-ignore]
            holds, lambda: f"k must be between 0 and {n}, the length of the axis, not {k}"
        )
    return input.new_empty(shape, dtype=torch.int64)


def _argsort_fake(input: Tensor, dim: int, descending: bool) -> Tensor:
    return _argtopk_fake(input, input.shape[dim], dim, descending, True)


def _argsort_onnx(input: Tensor, dim: int, descending: bool) -> Tensor:
    return _onnx_indices(input, None, dim, descending, True)


def _batch_first(input: Tensor, batch_dim: int, dim: int) -> tuple[Tensor, int]:
    return input.movedim(batch_dim, 0), dim if dim < 0 else dim + 1


def _argtopk_vmap(
    _: Any, in_dims: tuple[int, ...], input: Tensor, k: int, dim: int, largest: bool, sorted: bool
) -> tuple[Tensor, int]:
    input, dim = _batch_first(input, in_dims[0], dim)
    return torch.ops.ctopk.argtopk(input, k, dim, largest, sorted), 0


def _argsort_vmap(
    _: Any, in_dims: tuple[int, ...], input: Tensor, dim: int, descending: bool
) -> tuple[Tensor, int]:
    return torch.ops.ctopk.argsort(*_batch_first(input, in_dims[0], dim), descending), 0


def _is_in_onnx_exporter() -> bool:
    if _FLAGS_DYNAMO_EXPORT:
        return bool(torch.onnx.is_in_onnx_export())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("torch.onnx.") for name in modules)


def _functionalize(onnx: Any, mode: Any, operator: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """The ONNX exporter traces a finished graph again, which is the chance to swap the operator.

    An entry in torch's table of decompositions would also reach the compilers.
    """
    if not _is_in_onnx_exporter():
        return mode.__torch_dispatch__(operator, types, args, kwargs)
    with mode:
        return onnx(*args, **kwargs)


def _define(name: str, parameters: str, kernel: Any, fake: Any, vmap: Any, onnx: Any) -> None:
    operator = f"ctopk::{name}"
    schema = f"(Tensor input, {parameters}) -> Tensor"
    torch.library.define(operator, schema, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(operator, "cpu", kernel, lib=_library)
    torch.library.register_fake(operator, fake, lib=_library)
    torch.library.register_vmap(operator, vmap, lib=_library)
    with suppress(ImportError):  # only the export of a finished graph to ONNX needs this
        from torch._subclasses.functional_tensor import FunctionalTensorMode

        rule = partial(_functionalize, onnx)
        torch.library.register_torch_dispatch(operator, FunctionalTensorMode, rule, lib=_library)


_library = torch.library.Library("ctopk", "FRAGMENT")  # type: ignore[no-untyped-call, unused-ignore]
_define(
    "argsort",
    "int dim, bool descending",
    _core.argsort_tensor,
    _argsort_fake,
    _argsort_vmap,
    _argsort_onnx,
)
_define(
    "argtopk",
    "SymInt k, int dim, bool largest, bool sorted",
    _argtopk_kernel,
    _argtopk_fake,
    _argtopk_vmap,
    _onnx_indices,
)
