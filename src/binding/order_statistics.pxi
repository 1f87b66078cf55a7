# The public functions `kth`, `quantile`, `median` and `rolling_quantile`. Like those in ctopk.pyx,
# they take plain arrays and columns themselves, and hand any other call to `general`.

cdef inline bint holds_its_values(cnp.ndarray array) except -1:
    """Whether the kernels can take it, and it is not a record that stands for bfloat16."""
    return is_rankable(array) and cnp.PyArray_TYPE(array) != cnp.NPY_VOID


def kth(a, k, axis=-1, largest=True, *, nan="greatest", where=None, threads=None):
    """Return the k-th largest or smallest element along an axis, and its index.

    This is the last entry of `topk` with the same arguments. It takes time in proportion to the
    input, whatever k is, and does not copy it.

    Parameters
    ----------
    a, axis, largest, nan, where, threads
        As for `topk`.
    k : int
        From 1, for the best, to the lane's length n.

    Returns
    -------
    TopK
        The named tuple ``(values, indices)``, without the axis; scalars for a single lane. A lane
        with fewer than k competitors gives the padding of `topk`, with the index n.

    Raises
    ------
    ValueError, TypeError, numpy.exceptions.AxisError, MemoryError
        As `topk` does.

    Examples
    --------
    >>> values, indices = ctopk.kth([[4, 1, 6, 4], [2, 8, 5, 7]], 3)
    >>> values.tolist(), indices.tolist()
    ([4, 5], [3, 2])
    """
    cdef cnp.ndarray array = plain_array(a)
    if holds_its_values(array) and is_plain_mask(where):
        return kth_of_array(array, where, k, axis, largest, nan, threads)
    cdef Column column = open_column(a) if array is None and is_plain_mask(where) else None
    if column is not None and is_bare(column):
        return kth_of_array(column.items(), where, k, axis, largest, nan_rule_of(column, nan),
                            threads)
    return general.kth(a if array is None else array, k, axis, largest, nan, where, threads)


def quantile(a, q, axis=None, *, method="linear", nan="propagate", where=None, keepdims=False,
             threads=None):
    """Return quantiles along some axes, as ``np.quantile`` does, without copying the input.

    Among the c elements of a lane that count, in ascending order, q stands at a position that the
    method gives: by default ``q * (c - 1)``. That is a whole number if it is within rounding of
    one. The elements on both sides of it are found exactly.

    Parameters
    ----------
    a : array_like
        Numbers or times, in any container that `topk` takes, or ordered categories if the method
        picks an element. Nulls and masked entries do not count. In a pandas or xarray object, NaN
        and NaT are nulls.
    q : float or 1-D array_like of float
        From 0 to 1, in any order.
    axis : int, sequence of int or None, default None
        The axes that a lane runs along. None is all of them.
    method : str, default "linear"
        Any of NumPy's thirteen. "lower", "higher", "nearest", "inverted_cdf" and
        "closest_observation" pick an element.
    nan : {"propagate", "omit"}, default "propagate"
        Whether NaN and NaT become their lane's result, or do not count, as in ``np.nanquantile``.
    where : array_like of bool, optional
        Only elements where this is True count. It is broadcast to the shape of `a`.
    keepdims : bool, default False
        True leaves the axes in the result, with length 1.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    ndarray or scalar
        With NumPy's shape and dtype: the axis of a 1-D `q` comes first, and integers give floats
        unless the method only picks an element. A lane in which nothing counts gives NaN or NaT.
        It has the unit of an astropy Quantity.

    Raises
    ------
    ValueError
        If q is out of range, an option is unknown, or nothing counts in a lane whose result would
        be an integer or a bool.
    TypeError
        If `a` holds neither numbers nor times.
    numpy.exceptions.AxisError
        If an axis is out of range.

    Examples
    --------
    >>> ctopk.quantile([[10, 7, 4], [3, 2, 1]], [0.25, 0.5], axis=1).tolist()
    [[5.5, 1.5], [7.0, 2.0]]
    >>> float(ctopk.quantile([1.0, float("nan"), 3.0, 4.0], 0.3, method="higher", nan="omit"))
    3.0
    """
    return quantile_of_any(a, parse_fractions(q, method), axis, nan, where, keepdims, threads)


def median(a, axis=None, *, nan="propagate", where=None, keepdims=False, threads=None):
    """Return the median along some axes, as ``np.median`` does, without copying the input.

    It is the middle element of a lane, or the mean of the middle two, and so equals `quantile` at
    0.5, whose arguments, results and errors it shares. ``nan="omit"`` replaces ``np.nanmedian``.

    Examples
    --------
    >>> ctopk.median([[10, 7, 4], [3, 2, 1]], axis=0).tolist()
    [6.5, 4.5, 2.5]
    >>> float(ctopk.median([5, None, 1, 2]))
    2.0
    """
    return quantile_of_any(a, one_half, axis, nan, where, keepdims, threads)


def rolling_quantile(a, window, q=0.5, axis=-1, *, method="linear", min_count=None, center=False,
                     nan="propagate", where=None, threads=None):
    """Return a quantile, by default the median, of a window that moves along an axis.

    Each entry is what `quantile` gives for the elements of its window. The time is linear in the
    size of `a`, however long the window is.

    Parameters
    ----------
    a, q, method, nan, where, threads
        As for `quantile`.
    window : int
        Entry i covers so many elements that end at i, less any that lie outside the axis.
    axis : int, default -1
        The axis that the window moves along. Pass 0 to move down the rows of a frame.
    min_count : int, optional
        From 1 to `window`, the default. A window in which fewer count gives NaN or NaT.
    center : bool, default False
        True centres the window on i. An even one has one more before it than after, as in pandas.

    Returns
    -------
    ndarray
        With the shape of `a`, after the axis of a 1-D `q`, and the dtype that `quantile` gives.

    Raises
    ------
    ValueError
        If `window` or `min_count` is out of range, or too few count in a window whose result would
        be an integer or a bool.
    TypeError, numpy.exceptions.AxisError
        As `quantile` does.

    Examples
    --------
    >>> ctopk.rolling_quantile([3, 9, 1, 7, 8], 3).tolist()
    [nan, nan, 3.0, 7.0, 7.0]
    >>> ctopk.rolling_quantile([3, 9, 1, 7, 8], 3, center=True, min_count=1).tolist()
    [6.0, 3.0, 7.0, 7.0, 7.5]
    """
    window = parse_window_length(window)
    cdef Fractions fractions = parse_fractions(q, method)
    cdef Quantiles made = Quantiles.__new__(Quantiles, fractions, quantiles_omit(nan), False)
    array, where, is_read = counting_elements(a, where, made)
    if not is_read:
        return general.rolling_quantile(array, window, fractions, axis, min_count, center,
                                        made.omits, where, threads)
    made.of_windows(array, where, window, axis, min_count, center, threads)
    return made.finish(made.found)


cdef tuple counting_elements(a, where, Quantiles made):
    """An array, its mask and True, if it takes no Python code to read them."""
    cdef cnp.ndarray array = plain_array(a)
    if array is not None:
        return array, where, holds_its_values(array) and is_plain_mask(where)
    cdef Column column = open_column(a) if where is None else None
    if column is None or not column.is_plain or column.column.kind != kind_of_numbers:
        return a, where, False
    made.omits |= column.nan_is_null
    return column.items(), column.valid(), True


cdef object quantile_of_any(a, Fractions fractions, axis, nan, where, keepdims, threads):
    cdef Quantiles made = Quantiles.__new__(Quantiles, fractions, quantiles_omit(nan), False)
    array, where, is_read = counting_elements(a, where, made)
    if not is_read:
        return general.quantile(array, fractions, axis, made.omits, where, keepdims, threads)
    made.of_lanes(array, where, axis, keepdims, threads)
    return made.finish(made.found)
