# Checks of the scalar arguments, and statuses as exceptions. The cpdef functions also serve the
# integrations, so that a mistake reads the same everywhere.

# Literals are interned, so a default is known by its address.
cdef object default_nan = "greatest", default_kind = "auto"


cdef str describe_object(object value):
    """Names a wrong argument in a few words, however large it is."""
    if cnp.PyArray_Check(value):
        return f"an array of dtype {value.dtype} and shape {value.shape}"
    if isinstance(value, (tuple, list)):
        return f"a {type(value).__name__} of length {len(value)}"
    if value is None or isinstance(value, (str, int, float, np.generic)):
        return repr(value)
    return f"a {type(value).__name__}"


cpdef object parse_integer(object value, str name):
    """Returns `value` as a Python int, which may be of any size."""
    if type(value) is int:
        return value
    try:
        return PyNumber_Index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {describe_object(value)}") from None


cpdef Py_ssize_t parse_k(object k, Py_ssize_t n=-1) except -1:
    """Returns k, which must not exceed the lane length n. Without n, any k >= 0 will do."""
    if type(k) is not int:
        if cnp.PyArray_Check(k) and k.size == 1 and k.dtype.kind in "iu":
            k = k.item()
        k = parse_integer(k, "k")
    cdef Py_ssize_t count
    try:
        count = PyLong_AsSsize_t(k)
    except OverflowError:
        count = PY_SSIZE_T_MAX if k > 0 else -1
    if n < 0 and count < 0:
        raise ValueError(f"k must be at least 0, not {k}")
    if n >= 0 and not 0 <= count <= n:
        advice = "; ctopk.frame.topk takes a frame's top rows, and any k" if count > n else ""
        raise ValueError(f"k must be between 0 and {n}, the length of the axis, not {k}{advice}")
    return count


cpdef object parse_axis_number(object axis):
    """Returns the axis as a Python int, before the number of dimensions is known."""
    # topk(a, k, False) is a misplaced `largest`, and axis 0 would be a silent wrong answer.
    if axis is True or axis is False:
        raise TypeError(f"axis must be an integer, not {axis}")
    return parse_integer(axis, "axis")


cpdef int parse_axis(object axis, int ndim) except -1:
    """Returns the axis counted from the front."""
    axis = parse_axis_number(axis)
    cdef int overflow
    cdef long along = PyLong_AsLongAndOverflow(axis, &overflow)
    if overflow or not -ndim <= along < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return along + ndim if along < 0 else along


cpdef inline bint parse_flag(object value, str name) except -1:
    if value is True or value is False:
        return value is True
    if isinstance(value, np.bool_):
        return value
    try:
        number = PyNumber_Index(value)
    except TypeError:
        raise TypeError(f"{name} must be a bool, 0 or 1, not {describe_object(value)}") from None
    if number != 0 and number != 1:
        raise ValueError(f"{name} must be a bool, 0 or 1, not {number}")
    return number


cdef inline int nan_flag(object nan) except -1:
    if isinstance(nan, str):
        if nan == "greatest":
            return 0
        if nan == "last":
            return capi.CTOPK_NAN_LAST
    raise ValueError(f"nan must be 'greatest' or 'last', not {describe_object(nan)}")


cpdef bint omits_nan(object nan) except -1:
    """Checks `nan` for the functions that can also leave NaN out, and says whether to."""
    if isinstance(nan, str):
        if nan == "greatest" or nan == "last":
            return False
        if nan == "omit":
            return True
    raise ValueError(f"nan must be 'omit', 'greatest' or 'last', not {describe_object(nan)}")


cpdef int order_flags(object largest, object nan) except -1:
    """Returns the C flags for a direction and a NaN rule."""
    return nan_flag(nan) | (0 if parse_flag(largest, "largest") else capi.CTOPK_SMALLEST)


cdef int selection_flags(object largest, object nan) except -1:
    """The same for the functions that can also leave NaN out."""
    if nan is not default_nan and omits_nan(nan):
        return order_flags(largest, "last") | capi.CTOPK_NAN_OMIT
    return order_flags(largest, nan)


cdef capi.ctopk_kind parse_kind(object kind) except -1:
    if isinstance(kind, str):
        if kind == "auto":
            return capi.CTOPK_KIND_AUTO
        if kind == "heap":
            return capi.CTOPK_KIND_HEAP
        if kind == "introselect":
            return capi.CTOPK_KIND_INTROSELECT
        if kind == "sort":
            return capi.CTOPK_KIND_SORT
    raise ValueError(
        f"kind must be 'auto', 'heap', 'introselect' or 'sort', not {describe_object(kind)}"
    )


cdef int check_status(capi.ctopk_status status) except -1:
    check_interrupt()
    if status == capi.CTOPK_OK:
        return 0
    # NumPy vouches for the shapes, so the only size that can overflow is that of the scratch.
    if status == capi.CTOPK_ERROR_MEMORY or status == capi.CTOPK_ERROR_OVERFLOW:
        raise MemoryError("unable to allocate the scratch memory for this selection or sort")
    raise ValueError(capi.ctopk_status_string(status).decode())
