# The checks of `out`: its dtype and shape, and that it shares no memory with anything else.

cdef enum:
    # The exact question is NP-complete. Slices need a few steps; what needs more counts as overlap.
    MOST_OVERLAP_STEPS = 1_000_000


cpdef int check_pair(object out) except -1:
    if not isinstance(out, (tuple, list)) or len(out) != 2:
        raise TypeError(f"out must be a pair (values, indices), not {describe_object(out)}")
    return 0


def check_like(out, str name, cnp.ndarray result not None, list others):
    """Returns `out` if it can take a copy of `result` and overlaps none of the named `others`."""
    cdef cnp.ndarray array = check_out(out, name, result, 0, len(result), result.descr)
    for other_name, other in others:
        if other is not None:
            check_apart(array, name, other, other_name)
    return array


cdef cnp.ndarray check_out(object out, str name, cnp.ndarray like, int axis, Py_ssize_t k,
                           cnp.dtype dtype):
    """Returns `out` if it can stand in for what `allocate` would return."""
    if not cnp.PyArray_Check(out):
        raise TypeError(f"{name} must be a NumPy array, not {describe_object(out)}")
    cdef cnp.ndarray array = <cnp.ndarray>out
    if not cnp.PyArray_CheckExact(array) and np.asarray(np.ma.getmask(array)).any():
        raise TypeError(f"{name} has masked entries, which would hide the result")
    if array.descr is not dtype and array.descr != dtype:
        raise TypeError(f"{name} must have dtype {dtype}, not {array.descr}")
    if not has_result_shape(array, like, axis, k):
        raise ValueError(
            f"{name} must have shape {result_shape(like, axis, k)}, not {shape_of(array)}"
        )
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError(f"{name} must be writable, but it is read-only")
    if not cnp.PyArray_ISONESEGMENT(array) and overlaps_itself(array):
        raise ValueError(f"{name} must not overlap itself, as it does with strides {out.strides}")
    return array


cdef (uintptr_t, uintptr_t) byte_bounds(cnp.ndarray array) noexcept:
    cdef uintptr_t low = <uintptr_t>cnp.PyArray_DATA(array)
    cdef uintptr_t high = low + cnp.PyArray_ITEMSIZE(array)
    cdef uintptr_t reach
    cdef int i
    for i in range(cnp.PyArray_NDIM(array)):
        reach = <uintptr_t>cnp.PyArray_STRIDE(array, i) * (cnp.PyArray_DIM(array, i) - 1)
        if cnp.PyArray_STRIDE(array, i) < 0:
            low += reach
        else:
            high += reach
    return low, high


cdef int check_apart(cnp.ndarray out, str name, cnp.ndarray other, str other_name) except -1:
    cdef uintptr_t low, high, other_low, other_high
    low, high = byte_bounds(out)
    other_low, other_high = byte_bounds(other)
    if low < other_high and other_low < high and overlap(out, other):
        raise ValueError(f"{name} must not overlap {other_name}")
    return 0


cdef int check_inputs_apart(cnp.ndarray values, cnp.ndarray indices, cnp.ndarray source,
                            str name) except -1:
    check_apart(values, "out[0]", source, name)
    return check_apart(indices, "out[1]", source, name)


cdef bint overlap(object a, object b) except -1:
    try:
        return bool(np.shares_memory(np.asarray(a), np.asarray(b), MOST_OVERLAP_STEPS))
    except (np.exceptions.TooHardError, OverflowError):
        return True


cdef bint overlaps_itself(object array) except -1:
    if array.size == 0:
        return False
    axes = sorted([(abs(step), n) for step, n in zip(array.strides, array.shape)])
    extent, nested = array.itemsize, True
    for step, n in axes:
        nested = nested and (n == 1 or step >= extent)
        extent += step * (n - 1)
    if nested:  # each axis steps over all the finer ones, as in every slice and transpose
        return False
    if extent < array.nbytes:
        return True
    addresses = np.zeros(1, np.int64)
    for step, n in axes:
        addresses = np.add.outer(np.arange(n, dtype=np.int64) * step, addresses).ravel()
    return bool((np.diff(np.sort(addresses)) < array.itemsize).any())
