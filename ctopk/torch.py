"""`torch.topk`, `torch.sort` and `torch.argsort` for CPU tensors.

A plain eager call goes straight to the kernels. Where torch is watching (a compiler, a tracer, a
transform, a subclass), the indices come from an operator and the values from torch's own
indexing. The operator then has no derivative of any kind to get wrong.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

from ctopk import _core
from ctopk._optional import needs

with needs("torch", "ctopk.torch"):
    import torch
    from torch import Tensor
    from torch.compiler import is_dynamo_compiling

if TYPE_CHECKING:
    from collections.abc import Callable

    from ctopk._core import _Count, _Flag

__all__ = ["argsort", "sort", "topk"]


class _Unset:
    """The default of `dim`, which has to be told from an explicit -1 that `axis` contradicts."""

    def __repr__(self) -> str:
        return "-1"


_LAST: Any = _Unset()
_DTYPES = frozenset(
    [torch.bool, torch.float16, torch.bfloat16, torch.float32, torch.float64]
    + [getattr(torch, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
)


def topk(
    input: Tensor,
    k: _Count,
    dim: SupportsIndex = _LAST,
    largest: _Flag = True,
    sorted: _Flag = True,
    *,
    axis: SupportsIndex | None = None,
    out: tuple[Tensor, Tensor] | None = None,
) -> torch.return_types.topk:
    """Return the k largest or smallest elements of a CPU tensor, as `torch.topk` does.

    The tensor is read in place, whatever its strides. NaN ranks above infinity, and among equal
    values the lower index wins. At most ``torch.get_num_threads()`` threads are used.

    Parameters
    ----------
    input : torch.Tensor
        A dense CPU or meta tensor of bools, integers, float16, bfloat16, float32 or float64.
    k : int
        How many to take from each lane, from 0 to the size of `dim`.
    dim : int, default -1
        The dimension that the lanes run along.
    largest : bool, default True
        False takes the smallest.
    sorted : bool, default True
        True puts the best first. False gives the same elements in an unspecified order.
    axis : int, optional
        Another name for `dim`.
    out : (torch.Tensor, torch.Tensor), optional
        Tensors to receive a copy of the result. They are resized to fit.

    Returns
    -------
    torch.return_types.topk
        ``(values, indices)``. Gradients flow through the values.

    Raises
    ------
    ValueError
        If the tensor is on another device, or k is out of range.
    TypeError
        If `input` is not a dense tensor of a supported dtype.
    IndexError
        If `dim` is out of range.

    Examples
    --------
    >>> import torch
    >>> ctopk.torch.topk(torch.tensor([1.0, 4.0, 2.0, 4.0]), 2).indices
    tensor([1, 3])
    """
    dim = -1 if dim is _LAST and axis is None else _one_dim(dim, axis)
    best = (
        None if is_dynamo_compiling() else _core.topk_small_tensor(input, k, dim, largest, sorted)
    )
    if best is None:
        if k is None:
            raise TypeError("k must be an integer, not None")
        best = _select(input, k, dim, largest, sorted)
    return torch.return_types.topk(best if out is None else _copy_out(best, out))


def sort(
    input: Tensor,
    dim: SupportsIndex = _LAST,
    descending: _Flag = False,
    *,
    stable: _Flag | None = False,
    axis: SupportsIndex | None = None,
    out: tuple[Tensor, Tensor] | None = None,
) -> torch.return_types.sort:
    """Sort a CPU tensor along a dimension, as ``torch.sort(..., stable=True)`` does.

    Parameters
    ----------
    input, dim, axis, out
        As for `topk`.
    descending : bool, default False
        True puts the largest first.
    stable : bool, optional
        Has no effect: equal values always keep their order, in both directions.

    Returns
    -------
    torch.return_types.sort
        ``(values, indices)``. Gradients flow through the values.

    Examples
    --------
    >>> import torch
    >>> ctopk.torch.sort(torch.tensor([5, 2, 5, 1])).values
    tensor([1, 2, 5, 5])
    """
    ranked = _select(input, None, _one_dim(dim, axis), _flag(descending, "descending"), True)
    return torch.return_types.sort(ranked if out is None else _copy_out(ranked, out))


def argsort(
    input: Tensor,
    dim: SupportsIndex = _LAST,
    descending: _Flag = False,
    *,
    stable: _Flag = False,
    axis: SupportsIndex | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the indices of `sort`, without its values.

    Examples
    --------
    >>> import torch
    >>> ctopk.torch.argsort(torch.tensor([5, 2, 5, 1]), descending=True)
    tensor([0, 2, 1, 3])
    """
    indices: Tensor
    dim, descending = _one_dim(dim, axis), _flag(descending, "descending")
    _check_tensor(input)
    if input.dim() == 0:
        indices = argsort(input.reshape(1), dim, descending)[0]
    elif not is_dynamo_compiling() and _core.is_unwatched(input):
        indices = _argsort_kernel(input, dim, descending)
    else:
        indices = _call_operator(input, None, dim, descending, True)
    if out is not None:
        (indices,) = _copy_out((indices,), (out,))
    return indices


# ---- Arguments. Dynamo reads this code, and cannot follow it into the extension. ----


def _one_dim(dim: SupportsIndex, axis: SupportsIndex | None) -> SupportsIndex:
    if dim is _LAST:
        return -1 if axis is None else axis
    if axis is not None:
        raise TypeError(f"give dim or axis, not both (dim={dim}, axis={axis})")
    return dim


def _flag(value: _Flag, name: str) -> bool:
    return bool(value) if is_dynamo_compiling() else _core.parse_flag(value, name)


def _check_tensor(input: Tensor) -> None:
    if not isinstance(input, Tensor):
        raise TypeError(f"input must be a torch.Tensor, not {type(input).__name__}")
    if not (input.is_cpu or input.is_meta):
        raise ValueError(f"input must be on the CPU, not on {input.device}; use torch's own there")
    if input.layout != torch.strided or input.is_nested:
        raise TypeError("input must be a dense tensor, not a sparse, nested or MKL-DNN one")
    if input.dtype not in _DTYPES:
        raise TypeError(
            f"dtype {input.dtype} is not supported; "
            "use bool, an integer type, float16, bfloat16, float32 or float64"
        )


def _copy_out(results: tuple[Tensor, ...], out: tuple[Tensor, ...]) -> Any:
    if not isinstance(out, tuple | list) or len(out) != len(results):
        raise TypeError(f"out must be a pair (values, indices), not {type(out).__name__}")
    for result, target in zip(results, out, strict=True):
        if not isinstance(target, Tensor):
            raise TypeError(f"out must hold tensors, not {type(target).__name__}")
        if target.dtype != result.dtype or target.device != result.device:
            raise TypeError(
                f"out must have dtype {result.dtype} on {result.device}, "
                f"not {target.dtype} on {target.device}"
            )
        if target.layout != torch.strided or target.is_nested:
            raise TypeError("out must be dense, not a sparse, nested or MKL-DNN tensor")
        if torch.is_grad_enabled() and (result.requires_grad or target.requires_grad):
            raise ValueError("out cannot carry gradients; leave it out, or use torch.no_grad()")
        if not is_dynamo_compiling() and _core.is_unwatched(target):
            _check_writable(target, result)
    for result, target in zip(results, out, strict=True):
        if target.shape != result.shape:
            target.resize_(result.shape)
    return tuple(target.copy_(result) for result, target in zip(results, out, strict=True))


def _check_writable(target: Tensor, result: Tensor) -> None:
    """Torch finds these faults too late: a `resize_` that fails has changed the shape already."""
    if target._is_zerotensor():
        raise ValueError("out is one of autograd's zeros, which have no memory; clone() it")
    if target.is_inference() and not torch.is_inference_mode_enabled():
        raise ValueError("out was made in inference mode, and is read-only outside it; clone() it")
    if target.shape == result.shape:
        if not target.numel():
            return
        _core.view_tensor(target)  # raises if its memory is gone
        if any(n > 1 and not step for n, step in zip(target.shape, target.stride(), strict=True)):
            raise ValueError("out is expanded, so its elements share memory; clone() it")
        return
    storage = target.untyped_storage()
    needed = (target.storage_offset() + result.numel()) * target.element_size()
    if target.requires_grad or (needed > storage.nbytes() and not storage.resizable()):
        cause = "requires gradients" if target.requires_grad else "has memory that cannot grow"
        raise ValueError(
            f"out has shape {tuple(target.shape)} and {cause}; "
            f"give a tensor of shape {tuple(result.shape)}, or a new empty one"
        )


# ---- The choice between the two ways ----


def _select(
    input: Tensor, k: _Count | None, dim: SupportsIndex, largest: _Flag, sorted: _Flag
) -> tuple[Tensor, Tensor]:
    """The best k of each lane, or with a k of None all of it."""
    _check_tensor(input)
    if input.dim() == 0:  # torch takes a scalar for a lane of one, and answers with scalars
        values, indices = _select(input.reshape(1), k or None, dim, largest, sorted)
        return values[0], indices[0]
    if is_dynamo_compiling() or not _core.is_unwatched(input):
        indices = _call_operator(input, k, dim, largest, sorted)
        return _take(input, int(dim), indices), indices
    if k is None:
        k = input.shape[_core.parse_axis(dim, input.dim())]
    if input.requires_grad and torch.is_grad_enabled():
        return _Differentiable.apply(input, k, dim, largest, sorted)  # type: ignore[no-untyped-call, no-any-return, unused-ignore]
    return _topk_kernel(input, k, dim, largest, sorted)


# ---- Straight to the kernels ----

_topk_kernel: Callable[..., tuple[Tensor, Tensor]] = _core.topk_tensor  # type: ignore[attr-defined, unused-ignore]
_argsort_kernel: Callable[..., Tensor] = _core.argsort_tensor  # type: ignore[attr-defined, unused-ignore]


class _Differentiable(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Saves the indices alone, as `torch.topk` does."""

    @staticmethod
    def forward(
        ctx: Any, input: Tensor, k: _Count, dim: SupportsIndex, largest: _Flag, sorted: _Flag
    ) -> tuple[Tensor, Tensor]:
        values, indices = _topk_kernel(input, k, dim, largest, sorted)
        ctx.shape, ctx.dim = input.shape, int(dim)
        ctx.save_for_backward(indices)
        return values, indices

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        (indices,) = ctx.saved_tensors
        spread = gradient.new_zeros(ctx.shape).scatter_(ctx.dim, indices, gradient)
        return spread, None, None, None, None


# ---- Through the operators ----


def _call_operator(
    input: Tensor, k: Any, dim: SupportsIndex, largest: _Flag, sorted: _Flag
) -> Tensor:
    """The indices of `_select`."""
    largest, sorted = _flag(largest, "largest"), _flag(sorted, "sorted")
    along = int(dim) if is_dynamo_compiling() else _core.parse_axis(dim, input.dim())
    indices: Tensor
    if torch.onnx.is_in_onnx_export():  # both become ONNX's TopK, which has our rule for ties
        best = input.sort(along, largest) if k is None else input.topk(k, along, largest, sorted)
        indices = best[1]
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


def _take(input: Tensor, dim: int, indices: Tensor) -> Tensor:
    """``input.gather(dim, indices)``, without saving all of `input` for the backward pass."""
    if torch.onnx.is_in_onnx_export():
        return input.gather(dim, indices)
    ndim = input.dim()
    grid = [
        indices
        if d == dim % ndim
        else torch.arange(input.size(d), device=input.device)[(..., *[None] * (ndim - 1 - d))]
        for d in range(ndim)
    ]
    return input[tuple(grid)]


def _argtopk_kernel(input: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> Tensor:
    return _topk_kernel(input, k, dim, largest, sorted)[1]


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


def _define(name: str, parameters: str, kernel: Any, fake: Any, vmap: Any) -> None:
    operator = f"ctopk::{name}"
    schema = f"(Tensor input, {parameters}) -> Tensor"
    torch.library.define(operator, schema, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(operator, "cpu", kernel, lib=_library)
    torch.library.register_fake(operator, fake, lib=_library)
    torch.library.register_vmap(operator, vmap, lib=_library)


_library = torch.library.Library("ctopk", "FRAGMENT")  # type: ignore[no-untyped-call, unused-ignore]
_define("argsort", "int dim, bool descending", _argsort_kernel, _argsort_fake, _argsort_vmap)
_define(
    "argtopk",
    "SymInt k, int dim, bool largest, bool sorted",
    _argtopk_kernel,
    _argtopk_fake,
    _argtopk_vmap,
)
