# Checks of offsets and indices that name the first fault, which a status of the C library cannot.


cpdef int check_integer_vector(object array, str name) except -1:
    if array.ndim != 1:
        raise ValueError(f"{name} must be 1-D, not of shape {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must have an integer dtype, not {array.dtype}")
    return 0


cpdef int check_range(object array, object highest, str name) except -1:
    if array.size > 0 and (int(array.min()) < 0 or int(array.max()) > highest):
        at = int(np.argmax((array < 0) | (array > highest)))
        raise ValueError(f"{name} must be between 0 and {highest}, but entry {at} is {array[at]}")
    return 0


cdef int check_offsets(object offsets, object length, str name) except -1:
    check_range(offsets, length, name)
    falls = offsets[1:] < offsets[:-1]
    if falls.any():
        at = int(falls.argmax()) + 1
        raise ValueError(
            f"{name} must not decrease, but entry {at} is {offsets[at]}, after {offsets[at - 1]}"
        )
    return 0


cpdef int check_compressed(object indptr, object indices, object length, str name) except -1:
    """Checks the contents of a sparse matrix that is compressed into lanes of `length`."""
    check_offsets(indptr, len(indices), f"{name}.indptr")
    return check_range(indices[:indptr[-1]], length - 1, f"{name}.indices")


cdef cnp.ndarray copy_offsets(cnp.ndarray offsets, Py_ssize_t length):
    """Returns offsets into an array of `length` as new int64s, for the C library to check."""
    if cnp.PyArray_SIZE(offsets) == 0:
        raise ValueError("offsets must have one entry more than there are segments, not none")
    check_integer_vector(offsets, "offsets")
    if not cnp.PyArray_CanCastTo(offsets.descr, int64):
        check_range(offsets, length, "offsets")
    return offsets.astype(int64)


def offsets_of(lengths):
    """The offsets of segments of these lengths. NumPy's cumsum can outgrow a small stack."""
    cdef cnp.ndarray sizes = np.ascontiguousarray(lengths, np.int64)
    cdef cnp.ndarray offsets = allocate_vector(cnp.PyArray_SIZE(sizes) + 1, int64)
    cdef const int64_t *size = <const int64_t *>cnp.PyArray_DATA(sizes)
    cdef int64_t *offset = <int64_t *>cnp.PyArray_DATA(offsets)
    cdef Py_ssize_t i
    offset[0] = 0
    for i in range(cnp.PyArray_SIZE(sizes)):
        offset[i + 1] = offset[i] + size[i]
    return offsets
