# NumPy arrays in and out: conversion, dtypes, descriptors and allocation.

cdef extern from "numpy/arrayobject.h":
    """
    static PyObject *new_array(int ndim, npy_intp *shape, npy_intp *strides, void *data,
                               PyObject *dtype) {
        Py_INCREF(dtype); /* the call steals a reference */
        return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)dtype, ndim, shape, strides,
                                    data, 0, NULL);
    }
    """
    # Allocates if `data` is NULL, and is otherwise a read-only view of it.
    object new_array(int ndim, cnp.npy_intp *shape, cnp.npy_intp *strides, void *data, object dtype)
    enum:
        NPY_HALF

cdef cnp.dtype int64 = np.dtype(np.int64), uint8 = np.dtype(np.uint8)
# bfloat16 without ml_dtypes. As a record it cannot be taken for the integers that its bits spell.
cdef cnp.dtype bfloat16_bits = np.dtype([("bfloat16", np.uint16)])
BFLOAT16_BITS = bfloat16_bits


cdef bint holds_small_numbers(object sequence, int depth) except -1:
    """Whether nested lists hold only Python's floats, and integers that float64 is sure to hold."""
    cdef int overflow
    cdef long long number
    for item in sequence:
        if type(item) is int:
            number = PyLong_AsLongLongAndOverflow(item, &overflow)
            if overflow or not -(1LL << 53) <= number <= 1LL << 53:
                return False
        elif type(item) is list or type(item) is tuple:
            if depth == 0 or not holds_small_numbers(item, depth - 1):
                return False
        elif type(item) is not float and type(item) is not bool:
            return False
    return True


cpdef cnp.ndarray as_plain(object a):
    """The input as an exact ndarray if NumPy's own conversion cannot lose anything, else None."""
    if cnp.PyArray_CheckExact(a):
        return <cnp.ndarray>a
    if cnp.PyArray_Check(a):  # numpy.ma.getmask goes by the first, and _inputs/units.py by the rest
        has_more = hasattr(a, "_mask") or hasattr(a, "unit") or hasattr(a, "units")
        return None if has_more else np.asarray(a)
    if (type(a) is list or type(a) is tuple) and holds_small_numbers(a, capi.CTOPK_MAX_DIMS):
        try:
            return np.array(a)
        except ValueError:  # its rows differ in length
            pass
    return None


cdef inline bint is_rankable(cnp.ndarray array) except -1:
    """Whether `as_plain` has given an array that the kernels can take."""
    return array is not None and find_dtype_code(array.descr) != 0


cdef inline bint is_plain_mask(object where) noexcept:
    return where is None or (cnp.PyArray_CheckExact(where)
                             and cnp.PyArray_TYPE(<cnp.ndarray>where) == cnp.NPY_BOOL)


cpdef cnp.ndarray broadcast_mask(cnp.ndarray where, tuple shape):
    if where is None or shape_of(where) == shape:
        return where
    try:
        return np.broadcast_to(where, shape)
    except ValueError:
        raise ValueError(
            f"where must broadcast to the input's shape, {shape}, but has shape {shape_of(where)}"
        ) from None


cdef capi.ctopk_mask describe_mask(cnp.ndarray where) noexcept:
    cdef capi.ctopk_mask mask
    memset(&mask, 0, sizeof(mask))
    if where is not None:
        mask.where = <const uint8_t *>cnp.PyArray_DATA(where)
        mask.where_strides = strides_of(where)
    return mask


cdef cnp.ndarray flatten(cnp.ndarray array):
    """The elements in C order, as a view if the strides allow it."""
    return np.asarray(array).reshape(-1)


cdef capi.ctopk_dtype by_width(cnp.npy_intp size, capi.ctopk_dtype one_byte) noexcept:
    # ctopk.h numbers the integer types of one signedness by width.
    return one_byte + (size >= 2) + (size >= 4) + (size >= 8)


cpdef capi.ctopk_dtype find_dtype_code(cnp.dtype dtype) except -1:
    """Returns the C name of a dtype, or 0 if there is none."""
    cdef int number = dtype.type_num
    # C's long has a type number of its own, whatever its width, so integers go by their size.
    if cnp.PyTypeNum_ISINTEGER(number):
        return by_width(dtype.itemsize,
                        capi.CTOPK_I8 if cnp.PyTypeNum_ISSIGNED(number) else capi.CTOPK_U8)
    if number == cnp.NPY_FLOAT:
        return capi.CTOPK_F32
    if number == cnp.NPY_DOUBLE:
        return capi.CTOPK_F64
    if number == NPY_HALF:
        return capi.CTOPK_F16
    if number == cnp.NPY_BOOL:
        return capi.CTOPK_BOOL
    if number == cnp.NPY_DATETIME or number == cnp.NPY_TIMEDELTA:
        return capi.CTOPK_TIME
    if cnp.PyTypeNum_ISUSERDEF(number) and dtype.itemsize == 2:
        if (<object>dtype).type.__name__ == "bfloat16":
            return capi.CTOPK_BF16
    if number == cnp.NPY_VOID and dtype == bfloat16_bits:
        return capi.CTOPK_BF16
    return 0


cdef object unsupported_dtype(object dtype):
    return TypeError(
        f"dtype {dtype} is not supported; use bool, an integer type, float16, bfloat16, "
        "float32, float64, datetime64 or timedelta64"
    )


cpdef capi.ctopk_dtype parse_dtype(cnp.dtype dtype) except -1:
    """Returns the C name of a dtype that must have one."""
    cdef capi.ctopk_dtype code = find_dtype_code(dtype)
    if code == 0:
        raise unsupported_dtype(dtype)
    return code


cdef inline capi.ctopk_dtype dtype_code(cnp.ndarray array) except -1:
    return parse_dtype(array.descr)


cdef inline object bits_of(cnp.ndarray array):
    return np.asarray(array).view(f"u{cnp.PyArray_ITEMSIZE(array)}")


cdef inline cnp.ndarray in_native_order(cnp.ndarray array):
    """The array itself or, if it is byte-swapped, a copy of its bits that the kernels can read."""
    return bits_of(array).byteswap() if cnp.PyArray_ISBYTESWAPPED(array) else array


cdef inline int restore_byte_order(cnp.ndarray values) except -1:
    """Turns the native values that a kernel wrote into those of the array's own dtype."""
    if cnp.PyArray_ISBYTESWAPPED(values):
        bits_of(values).byteswap(inplace=True)
    return 0


cdef inline const ptrdiff_t *strides_of(cnp.ndarray array) noexcept:
    return <const ptrdiff_t *>cnp.PyArray_STRIDES(array)


cdef inline tuple shape_of(cnp.ndarray array):
    return (<object>array).shape


cdef inline capi.ctopk_array describe(cnp.ndarray array, capi.ctopk_dtype code) noexcept:
    """The descriptor borrows from the array, which must outlive it."""
    cdef capi.ctopk_array x
    x.data = cnp.PyArray_DATA(array)
    x.dtype = code
    x.ndim = cnp.PyArray_NDIM(array)
    x.shape = <const size_t *>cnp.PyArray_DIMS(array)
    x.strides = strides_of(array)
    return x


cdef inline capi.ctopk_output describe_output(cnp.ndarray values, cnp.ndarray indices) noexcept:
    cdef capi.ctopk_output output
    output.values = cnp.PyArray_DATA(values)
    output.indices = <int64_t *>cnp.PyArray_DATA(indices)
    output.value_strides = strides_of(values)
    output.index_strides = strides_of(indices)
    return output


cdef cnp.ndarray borrow(object owner, void *data, cnp.dtype dtype, int ndim, cnp.npy_intp *shape,
                        cnp.npy_intp *strides):
    cdef cnp.ndarray array = <cnp.ndarray>new_array(ndim, shape, strides, data, dtype)
    cnp.set_array_base(array, owner)
    return array


cdef tuple result_shape(cnp.ndarray like, int axis, Py_ssize_t k):
    cdef tuple shape = shape_of(like)
    return shape[:axis] + (k,) + shape[axis + 1:]


cdef bint has_result_shape(cnp.ndarray array, cnp.ndarray like, int axis, Py_ssize_t k) noexcept:
    if cnp.PyArray_NDIM(array) != cnp.PyArray_NDIM(like):
        return False
    cdef int i
    for i in range(cnp.PyArray_NDIM(like)):
        if cnp.PyArray_DIM(array, i) != (k if i == axis else cnp.PyArray_DIM(like, i)):
            return False
    return True


cdef cnp.ndarray allocate(cnp.ndarray like, int axis, Py_ssize_t k, cnp.dtype dtype):
    """An uninitialized array in C order, with the shape of `like` but k along the axis."""
    cdef cnp.npy_intp[capi.CTOPK_MAX_DIMS] shape
    cdef int i, ndim = cnp.PyArray_NDIM(like)
    for i in range(ndim):
        shape[i] = cnp.PyArray_DIM(like, i)
    shape[axis] = k
    try:
        return <cnp.ndarray>new_array(ndim, shape, NULL, NULL, dtype)
    except ValueError:  # NumPy's answer when the number of bytes overflows
        raise MemoryError(f"unable to allocate an array with shape "
                          f"{result_shape(like, axis, k)} and data type {dtype}") from None


cdef cnp.ndarray allocate_vector(cnp.npy_intp length, cnp.dtype dtype):
    return <cnp.ndarray>new_array(1, &length, NULL, NULL, dtype)
