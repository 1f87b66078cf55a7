"""`torch.topk`, `torch.sort` and `torch.argsort` for CPU tensors.

A plain eager call goes straight to the kernels. Where torch is watching (a compiler, a tracer, a
transform, a subclass), the indices come from an operator and the values from torch's own
indexing. The operator then has no derivative of any kind to get wrong.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, cast

from ctopk import _core
from ctopk._optional import needs

with needs("torch", "ctopk.torch"):
    import torch
    from torch import Tensor
    from torch.compiler import is_dynamo_compiling
    from torch.fx import Proxy

    import ctopk._torch_graphs as _graphs

if TYPE_CHECKING:
    from collections.abc import Callable

    from ctopk._core import _Count, _Flag

__all__ = ["argsort", "sort", "topk"]


class _Unset:
    """The default of `dim`, which has to be told from an explicit -1 that `axis` contradicts."""

    def __repr__(self) -> str:
        return "-1"


_Result = TypeVar("_Result")
_LAST: Any = _Unset()
_TopK, _Sort = torch.return_types.topk, torch.return_types.sort
# Dynamo in torch 2.5 builds those with the whole pair as their first field.
_DYNAMO_NEEDS_PAIR = torch.__version__ < "2.6"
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
    if not is_dynamo_compiling():
        best = _core.topk_small_tensor(input, k, dim, largest, sorted)
        if best is not None:
            return _TopK(best if out is None else _copy_out(best, out))
    if isinstance(input, Proxy) or isinstance(k, Proxy):
        return _record(topk, input, k, dim, largest, sorted, out=out)
    if k is None:
        raise TypeError("k must be an integer, not None")
    return _finish(_TopK, _select(input, k, dim, largest, sorted), out)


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
    dim = _one_dim(dim, axis)
    if isinstance(input, Proxy):
        return _record(sort, input, dim, descending, out=out)
    descending = _graphs.flag(descending, "descending")
    return _finish(_Sort, _select(input, None, dim, descending, True), out)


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
    dim = _one_dim(dim, axis)
    if isinstance(input, Proxy):
        return _record(argsort, input, dim, descending, out=out)
    descending = _graphs.flag(descending, "descending")
    _check_tensor(input)
    if input.dim() == 0:
        indices = argsort(input.reshape(1), dim, descending)[0]
    elif not is_dynamo_compiling() and _core.is_unwatched(input):
        indices = _core.argsort_tensor(input, dim, descending)
    else:
        indices = _graphs.call_operator(input, None, dim, descending, True)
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


def _record(function: Callable[..., _Result], *arguments: Any, **options: Any) -> _Result:
    """Makes the call one node of the graph that `torch.fx.symbolic_trace` is building."""
    node = Proxy.__torch_function__(function, (), arguments, options)  # type: ignore[no-untyped-call, unused-ignore]
    return cast("_Result", node)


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


def _finish(cls: Callable[[Any], _Result], pair: Any, out: Any) -> _Result:
    if out is not None:
        pair = _copy_out(pair, out)
    if _DYNAMO_NEEDS_PAIR and is_dynamo_compiling():
        return _graphs.Pair(*pair)  # type: ignore[return-value]
    return cls(pair)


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
    """torch finds these faults too late: a `resize_` that fails has changed the shape already."""
    if _core.is_autograd_zeros(target):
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
        indices = _graphs.call_operator(input, k, dim, largest, sorted)
        return _graphs.take(input, int(dim), indices), indices
    if k is None:
        k = input.shape[_core.parse_axis(dim, input.dim())]
    if input.requires_grad and torch.is_grad_enabled():
        return _Differentiable.apply(input, k, dim, largest, sorted)  # type: ignore[no-untyped-call, no-any-return, unused-ignore]
    return _core.topk_tensor(input, k, dim, largest, sorted)


class _Differentiable(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Saves the indices alone, as `torch.topk` does."""

    @staticmethod
    def forward(
        ctx: Any, input: Tensor, k: _Count, dim: SupportsIndex, largest: _Flag, sorted: _Flag
    ) -> tuple[Tensor, Tensor]:
        values, indices = _core.topk_tensor(input, k, dim, largest, sorted)
        ctx.shape, ctx.dim = input.shape, int(dim)
        ctx.save_for_backward(indices)
        return values, indices

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        (indices,) = ctx.saved_tensors
        spread = gradient.new_zeros(ctx.shape).scatter_(ctx.dim, indices, gradient)
        return spread, None, None, None, None


# TorchScript cannot compile the public functions, and asks each for a substitute.
vars(topk)["__prepare_scriptable__"] = lambda: _graphs.scripted_topk
vars(sort)["__prepare_scriptable__"] = lambda: _graphs.scripted_sort
vars(argsort)["__prepare_scriptable__"] = lambda: _graphs.scripted_argsort
