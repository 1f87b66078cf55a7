from collections.abc import Sequence
from types import ModuleType
from typing import (
    Any,
    Generic,
    Literal,
    NamedTuple,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    overload,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import TypeVar

_Values = TypeVar("_Values", default=NDArray[Any])
_Indices = TypeVar("_Indices", default=NDArray[np.int64])

_Count: TypeAlias = SupportsIndex | NDArray[np.integer[Any]]
_Flag: TypeAlias = bool | np.bool_ | int
_Nan: TypeAlias = Literal["greatest", "last"]
_NanOrOmit: TypeAlias = Literal["greatest", "last", "omit"]
_Kind: TypeAlias = Literal["auto", "heap", "introselect", "sort"]
_Seed: TypeAlias = int | Sequence[int] | NDArray[np.integer[Any]] | np.random.SeedSequence
_Generators: TypeAlias = (
    np.random.BitGenerator | np.random.Generator | Sequence[np.random.Generator]
)
_Setting: TypeAlias = ArrayLike | Sequence[float | None] | None
_Mask: TypeAlias = NDArray[np.bool_] | None

class _Info(TypedDict):
    version: str
    isa: str
    threads: int

class GroupQuantile(NamedTuple):
    values: NDArray[Any]
    labels: NDArray[Any]

class GroupTopK(NamedTuple):
    values: NDArray[Any]
    indices: NDArray[np.int64]
    offsets: NDArray[np.int64]
    labels: NDArray[Any]

class RaggedTopK(NamedTuple):
    values: NDArray[Any]
    indices: NDArray[np.int64]
    offsets: NDArray[np.int64]

class TopK(NamedTuple, Generic[_Values, _Indices]):
    values: _Values
    indices: _Indices

__version__: str

def topk(
    a: ArrayLike,
    k: _Count,
    axis: SupportsIndex | None = -1,
    largest: _Flag = True,
    sorted: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    kind: _Kind = "auto",
    where: ArrayLike | None = None,
    exclude: object | None = None,
    out: tuple[NDArray[Any], NDArray[np.int64]] | None = None,
    threads: SupportsIndex | None = None,
) -> TopK: ...
def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    descending: _Flag = False,
    *,
    nan: _Nan = "greatest",
    out: NDArray[np.int64] | None = None,
    threads: SupportsIndex | None = None,
) -> NDArray[np.int64]: ...
def segment_topk(
    values: ArrayLike,
    offsets: ArrayLike,
    k: _Count,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    keep_ties: _Flag = False,
    threads: SupportsIndex | None = None,
) -> RaggedTopK: ...
def top_p(
    logits: ArrayLike,
    p: _Setting,
    *,
    k: ArrayLike | Sequence[int | None] | None = None,
    min_p: _Setting = 0.0,
    temperature: _Setting = 1.0,
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> RaggedTopK: ...
def sample(
    logits: ArrayLike,
    *,
    k: ArrayLike | Sequence[int | None] | None = None,
    p: _Setting = 1.0,
    min_p: _Setting = 0.0,
    temperature: _Setting = 1.0,
    where: ArrayLike | None = None,
    rng: _Seed | _Generators | None = None,
    uniform: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> NDArray[np.int64]: ...
def info() -> _Info: ...

_Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_Picking: TypeAlias = Literal["lower", "higher", "nearest", "inverted_cdf", "closest_observation"]
_Interpolating: TypeAlias = Literal[
    "linear",
    "midpoint",
    "averaged_inverted_cdf",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
]
_Method: TypeAlias = _Picking | _Interpolating
_NanRule: TypeAlias = Literal["propagate", "omit"]

# As in NumPy's stubs, a call with an axis counts as giving arrays, and a scalar is Any if the
# input's type does not tell its dtype. A column, for one, may give a Decimal or a time of day.
_Element = TypeVar("_Element", bound=np.number[Any] | np.bool_ | np.datetime64 | np.timedelta64)
_FloatOrTime = TypeVar("_FloatOrTime", bound=np.floating[Any] | np.datetime64 | np.timedelta64)
_GivesFloat64: TypeAlias = (
    NDArray[np.integer[Any] | np.bool_] | Sequence[float] | Sequence[Sequence[float]]
)

class _Quantity(Protocol):
    """Astropy's, whose unit the result keeps."""

    def to_value(self) -> Any: ...

@overload
def kth(
    a: _Quantity,
    k: _Count,
    axis: SupportsIndex | None = -1,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> TopK[Any, Any]: ...
@overload
def kth(
    a: NDArray[_Element],
    k: _Count,
    axis: None,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> TopK[_Element, np.int64]: ...
@overload
def kth(
    a: ArrayLike,
    k: _Count,
    axis: None,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> TopK[Any, np.int64]: ...
@overload
def kth(
    a: ArrayLike,
    k: _Count,
    axis: SupportsIndex,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> TopK: ...

# Without an axis, a vector gives scalars and any other input arrays.
@overload
def kth(
    a: ArrayLike,
    k: _Count,
    axis: SupportsIndex | None = -1,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> TopK[Any, NDArray[np.int64] | Any]: ...
@overload
def quantile(
    a: _Quantity,
    q: ArrayLike,
    axis: _Axes = None,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: _Flag = False,
    threads: SupportsIndex | None = None,
) -> Any: ...
@overload
def quantile(
    a: NDArray[_FloatOrTime],
    q: float,
    axis: None = None,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> _FloatOrTime: ...
@overload
def quantile(
    a: NDArray[_Element],
    q: float,
    axis: None = None,
    *,
    method: _Picking,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> _Element: ...
@overload
def quantile(
    a: _GivesFloat64,
    q: float,
    axis: None = None,
    *,
    method: _Interpolating = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> np.float64: ...
@overload
def quantile(
    a: ArrayLike,
    q: float | np.number[Any],
    axis: None = None,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> Any: ...
@overload
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: _Axes = None,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: _Flag = False,
    threads: SupportsIndex | None = None,
) -> NDArray[Any]: ...
@overload
def median(
    a: _Quantity,
    axis: _Axes = None,
    *,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: _Flag = False,
    threads: SupportsIndex | None = None,
) -> Any: ...
@overload
def median(
    a: NDArray[_FloatOrTime],
    axis: None = None,
    *,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> _FloatOrTime: ...
@overload
def median(  # type: ignore[overload-overlap]
    a: _GivesFloat64,
    axis: None = None,
    *,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> np.float64: ...
@overload
def median(
    a: ArrayLike,
    axis: None = None,
    *,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    threads: SupportsIndex | None = None,
) -> Any: ...
@overload
def median(
    a: ArrayLike,
    axis: _Axes = None,
    *,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: _Flag = False,
    threads: SupportsIndex | None = None,
) -> NDArray[Any]: ...
def rolling_quantile(
    a: ArrayLike,
    window: SupportsIndex,
    q: ArrayLike = 0.5,
    axis: SupportsIndex = -1,
    *,
    method: _Method = "linear",
    min_count: SupportsIndex | None = None,
    center: _Flag = False,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> NDArray[Any]: ...

# The rest is for ctopk's own modules and tests.

class Fractions:
    rising: NDArray[np.float64]
    def __init__(self, q: NDArray[Any], method: _Method, least: np.dtype[Any] | None) -> None: ...
    def picks(self) -> bool: ...
    def formula(self) -> tuple[int, int, int] | None: ...

class Quantiles:
    fractions: Fractions
    # Each of these is None unless the call needs it.
    found: NDArray[Any]
    lower: NDArray[Any]
    upper: NDArray[Any]
    counts: NDArray[np.int64]
    def __init__(self, fractions: Fractions, omits: bool, neighbours: bool) -> None: ...
    def of_lanes(
        self,
        given: NDArray[Any],
        where: _Mask,
        axis: _Axes,
        keepdims: _Flag,
        threads: SupportsIndex | None,
    ) -> Quantiles: ...
    def of_windows(
        self,
        given: NDArray[Any],
        where: _Mask,
        window: SupportsIndex,
        axis: SupportsIndex,
        min_count: SupportsIndex | None,
        center: _Flag,
        threads: SupportsIndex | None,
    ) -> Quantiles: ...
    def of_groups(
        self,
        given: NDArray[Any],
        group_of: NDArray[np.uint32],
        groups: int,
        threads: SupportsIndex | None,
    ) -> NDArray[np.int64]: ...
    def keep(self, lanes: NDArray[Any]) -> None: ...
    def between(self, lower: NDArray[Any], upper: NDArray[Any]) -> NDArray[Any]: ...
    def finish(self, found: NDArray[Any], has_empty: bool = False) -> Any: ...

def parse_fractions(q: ArrayLike, method: _Method) -> Fractions: ...
def quantiles_omit(nan: _NanRule) -> bool: ...
def number_groups(
    labels: list[Column], where: _Mask, threads: SupportsIndex | None
) -> tuple[NDArray[np.uint32], int, bool]: ...
def check_fractions(q: NDArray[Any]) -> int: ...
def parse_rank(k: _Count, n: int) -> int: ...
def kth_of_array(
    given: NDArray[Any],
    where: _Mask,
    k: _Count,
    axis: SupportsIndex | None,
    largest: _Flag,
    nan: _NanOrOmit,
    threads: SupportsIndex | None,
) -> TopK[Any, Any]: ...
def hand_over_to(module: ModuleType) -> None: ...
def topk_of_array(
    given: NDArray[Any],
    k: _Count,
    axis: SupportsIndex | None,
    largest: _Flag,
    sorted: _Flag,
    nan: _NanOrOmit,
    kind: _Kind,
    where: _Mask,
    excluded: tuple[NDArray[Any], NDArray[Any]] | None,
    out: object,
    threads: SupportsIndex | None,
) -> TopK: ...
def argsort_of_array(
    given: NDArray[Any],
    axis: SupportsIndex | None,
    descending: _Flag,
    nan: _Nan,
    out: object,
    threads: SupportsIndex | None,
) -> NDArray[np.int64]: ...
def topk_of_segments(
    values: NDArray[Any],
    offsets: NDArray[Any],
    k: _Count,
    largest: _Flag,
    nan: _NanOrOmit,
    where: _Mask,
    keep_ties: _Flag,
    threads: SupportsIndex | None,
) -> RaggedTopK: ...
def top_p_of_array(*arguments: Any) -> RaggedTopK: ...
def sample_of_array(*arguments: Any) -> NDArray[np.int64]: ...

class Stream:
    _k: int
    _axis: int | None
    _largest: bool
    _nan: _Nan
    _step: int
    _like: NDArray[Any] | None
    def __init__(
        self,
        k: _Count,
        axis: SupportsIndex | None = -1,
        largest: _Flag = True,
        *,
        nan: _Nan = "greatest",
    ) -> None: ...
    def push(self, block: ArrayLike, start: SupportsIndex | None = None) -> None: ...
    def _merge(self, other: Stream) -> None: ...
    def _absorb(
        self, values: NDArray[Any], indices: NDArray[np.int64], bounds: list[int]
    ) -> None: ...
    def _snapshot(self) -> tuple[TopK | None, list[int]]: ...
    def _result(self) -> TopK | None: ...

def merge_results(
    parts: list[TopK], k: int, axis: int, largest: _Flag, nan: _Nan, padding: int
) -> TopK: ...
def is_autograd_zeros(tensor: object) -> bool: ...
def is_unwatched(tensor: object) -> bool: ...
def topk_tensor(
    tensor: object, k: _Count, dim: SupportsIndex, largest: _Flag, sorted: _Flag
) -> tuple[Any, Any]: ...
def argsort_tensor(tensor: object, dim: SupportsIndex, descending: bool) -> Any: ...
def topk_small_tensor(
    tensor: object, k: _Count, dim: SupportsIndex, largest: _Flag, sorted: _Flag
) -> tuple[Any, Any] | None: ...
def survey_indices(
    indptr: NDArray[Any], indices: NDArray[Any], length: int
) -> tuple[bool, bool]: ...
def offsets_of(lengths: NDArray[np.int64]) -> NDArray[np.int64]: ...
def prune_segments(
    values: NDArray[Any], offsets: NDArray[Any], k: int, largest: _Flag, nan: _Nan
) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64]]: ...

BFLOAT16_BITS: np.dtype[np.void]

class ArrowType(NamedTuple):
    format: str
    ordered: bool
    extension: str | None
    children: list[ArrowType]
    dictionary: ArrowType | None

class ArrowArray:
    length: int
    offset: int
    may_have_nulls: bool
    identity: tuple[object, ...]
    children: list[ArrowArray]
    dictionary: ArrowArray  # None unless the type has one
    def bits(self, i: int, start: int, stop: int) -> NDArray[np.bool_]: ...
    def buffer(self, i: int, start: int, stop: int) -> NDArray[np.uint8]: ...

class Column:
    dtype: np.dtype[Any]
    nan_is_null: bool
    def __len__(self) -> int: ...
    def items(self) -> NDArray[Any]: ...
    def valid(self) -> _Mask: ...
    def take(self, rows: NDArray[Any] | None, threads: SupportsIndex | None = 1) -> Column: ...
    def masked(self, flags: _Mask, are_nulls: bool = False) -> Column: ...
    def objects(self) -> NDArray[Any]: ...
    def bytes(self) -> NDArray[Any]: ...

def column_of_numbers(data: NDArray[Any]) -> Column: ...
def column_of_codes(codes: NDArray[Any], table: NDArray[Any]) -> Column: ...
def column_of_bytes(items: NDArray[Any]) -> Column: ...
def column_of_objects(items: NDArray[Any]) -> Column: ...
def column_of_arrow(format: str, spans: Sequence[tuple[ArrowArray, int, int]]) -> Column | None: ...
def open_column(a: object) -> Column | None: ...
def open_numbers(a: object) -> Column | None: ...
def open_named(frame: object, names: object) -> list[Column] | None: ...
def best_rows(
    keys: list[Column],
    largest: tuple[_Flag, ...],
    labels: list[Column],
    k: _Count,
    nan: _NanOrOmit,
    where: _Mask,
    keep_ties: _Flag,
    threads: SupportsIndex | None,
    needs_labels: bool = False,
    orders_groups: bool = True,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def order_groups(
    rows: NDArray[np.int64],
    offsets: NDArray[np.int64],
    labels: list[Column],
    threads: SupportsIndex | None,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def ranks_of(labels: list[Column]) -> tuple[NDArray[Any], NDArray[np.int64]]: ...
def rows_of_column(column: Column, *arguments: Any) -> NDArray[np.int64]: ...
def argsort_of_column(column: Column, *arguments: Any) -> NDArray[np.int64]: ...
def check_depth(depth: int) -> int: ...
def contradiction(detail: str) -> ValueError: ...
def import_arrow(carrier: object) -> tuple[ArrowType, list[ArrowArray]]: ...
def view_tensor(tensor: object) -> NDArray[Any]: ...
def as_plain(a: object) -> NDArray[Any] | None: ...
def broadcast_mask(where: _Mask, shape: tuple[int, ...]) -> _Mask: ...
def check_compressed(
    indptr: NDArray[Any], indices: NDArray[Any], length: int, name: str
) -> int: ...
def check_integer_vector(array: NDArray[Any], name: str) -> int: ...
def check_range(array: NDArray[Any], highest: int, name: str) -> int: ...
def check_vector(array: NDArray[Any], name: str) -> int: ...
def check_like(
    out: object, name: str, result: NDArray[Any], others: list[tuple[str, NDArray[Any] | None]]
) -> NDArray[Any]: ...
def check_pair(out: object) -> int: ...
def number_types(items: NDArray[Any]) -> tuple[NDArray[np.uint32], list[type]]: ...
def omits_nan(nan: _NanOrOmit) -> bool: ...
def parse_flag(value: _Flag, name: str) -> bool: ...
def available_isas() -> list[str]: ...
def default_threads() -> int: ...
def find_dtype_code(dtype: np.dtype[Any]) -> int: ...
def order_flags(largest: _Flag, nan: _Nan) -> int: ...
def parse_axis(axis: SupportsIndex, ndim: int) -> int: ...
def parse_axis_number(axis: SupportsIndex) -> int: ...
def parse_dtype(dtype: np.dtype[Any]) -> int: ...
def parse_integer(value: SupportsIndex, name: str) -> int: ...
def parse_k(k: _Count, n: int = ...) -> int: ...
def parse_threads(threads: SupportsIndex) -> int: ...
def _set_cpu_quota(cpus: int) -> None: ...
def _set_isa(name: str) -> None: ...
