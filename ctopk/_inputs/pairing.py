"""Pairs the entries of one call's pandas and xarray objects by their labels.

The first object that has a name or an index for one of the call's axes sets it, and later objects
are rearranged to agree. Axes count from the end, as in broadcasting.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ctopk._inputs import pandas_rows
from ctopk._inputs.libraries import is_of, is_xarray

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _Axis(NamedTuple):
    dim: Any  # xarray's name for it, or None
    labels: Any  # a pandas Index, or None
    owner: str  # the argument that has set it


_UNSET = _Axis(None, None, "")


@dataclass(slots=True)
class Argument:
    """One argument of a call. `first` makes one, and `beside` the others."""

    name: str
    last: int  # the call's axis that its own last one runs along
    only_rows: bool  # whether instead its first axis does, and the others are its own affair
    axes: dict[int, _Axis]  # this and the next are shared by all arguments of the call
    # The first labelled object. Most calls have no second, and then it need not be read.
    waiting: list[tuple[Argument, Any]]

    def beside(self, name: str, last: int = -1, only_rows: bool = False) -> Argument:
        return Argument(name, last, only_rows, self.axes, self.waiting)

    def pair(self, given: Any) -> Any:
        """The object with its entries in the order of the call's. Others come back as they are."""
        if not (is_of(given, "pandas", "Series", "DataFrame") or is_xarray(given)):
            return given
        if self.waiting:
            Argument._arrange(*self.waiting.pop())
        elif not self.axes:
            self.waiting.append((self, given))
            return given
        return self._arrange(given)

    def _arrange(self, given: Any) -> Any:
        return self._of_xarray(given) if is_xarray(given) else self._of_pandas(given)

    def _of_pandas(self, given: Any) -> Any:
        if given.ndim == 1 and not self.only_rows and self._is_for_rows(given.index):
            return self.beside(self.name, self.last - 1, True)._of_pandas(given.to_frame())
        own = given.axes[:1] if self.only_rows else given.axes
        for axis, labels in enumerate(own):
            order = self._join(self.last + 1 - len(own) + axis, None, labels)
            if order is not None:
                given = given.take(order, axis=1) if axis else pandas_rows.take(given, order)
        return given

    def _is_for_rows(self, labels: Any) -> bool:
        """Whether a Series has the labels of a frame's rows, and not those of its columns."""
        rows, columns = (self.axes.get(self.last - i, _UNSET).labels for i in (1, 0))
        if rows is None or columns is None:
            return False
        return not _compare(columns, labels)[0] and _compare(rows, labels)[0]

    def _of_xarray(self, given: Any) -> Any:
        dims = given.dims[:1] if self.only_rows else given.dims
        indexes = getattr(given, "indexes", {})  # a Variable has none
        along = {given.coords[name].dims: labels for name, labels in indexes.items()}
        named = {axis.dim: place for place, axis in self.axes.items()}
        places = [named.get(dim, self.last + 1 - len(dims) + i) for i, dim in enumerate(dims)]
        for dim, place in zip(dims, places, strict=True):
            if place > self.last or self.axes.get(place, _UNSET).dim not in (None, dim):
                known = [self.axes[i].dim for i in sorted(self.axes) if i <= self.last]
                raise ValueError(
                    f"{self.name} has the dimension {dim!r}, which is not among "
                    f"{[name for name in known if name is not None]}; rename it, "
                    "or pass .to_numpy() to pair by position"
                )
            if (order := self._join(place, dim, indexes.get(dim, along.get((dim,))))) is not None:
                given = given.isel({dim: order})
        spanned = range(min(places, default=0), self.last + 1)
        if self.only_rows or places == list(spanned):
            return given
        dim_at = dict(zip(places, dims, strict=True))
        return getattr(given, "variable", given).set_dims([dim_at.get(i, (i,)) for i in spanned])

    def _join(self, place: int, dim: Any, labels: Any) -> NDArray[Any] | None:
        """Note an axis of this argument, and return the order to take it in, unless it is right."""
        known = self.axes.get(place, _UNSET)
        dim = known.dim if dim is None else dim
        if known.labels is None:
            self.axes[place] = _Axis(dim, labels, self.name)
            return None
        self.axes[place] = known._replace(dim=dim)
        agree, order = (True, None) if labels is None else _compare(known.labels, labels)
        if not agree:
            what = "index" if dim is None else f"index of coordinates along {dim!r}"
            raise ValueError(
                f"the {what} of {self.name} is neither equal to that of {known.owner}, nor has "
                "the same unique labels in another order; align the two, or pass .to_numpy() to "
                "pair them by position"
            )
        return order


def first(name: str, only_rows: bool = False) -> Argument:
    return Argument(name, -1, only_rows, {}, [])


def _compare(wanted: Any, own: Any) -> tuple[bool, NDArray[Any] | None]:
    """Whether two indexes can be paired, and the order to take `own` in, if not as it is."""
    if len(wanted) != len(own) or wanted.nlevels != own.nlevels:
        return False, None
    if own.names != wanted.names and _are_distinct(own.names) and {*own.names} == {*wanted.names}:
        own = own.reorder_levels(wanted.names)
    if wanted.equals(own):
        return True, None
    if wanted.dtype != own.dtype:  # or else a point would be found in an interval, or text in dates
        wanted, own = wanted.astype(object), own.astype(object)
        if wanted.equals(own):
            return True, None
    if not (wanted.is_unique and own.is_unique):
        return False, None
    order = own.get_indexer_for(wanted)
    return bool((order >= 0).all()), order


def _are_distinct(names: Any) -> bool:
    return None not in names and len(set(names)) == len(names)
