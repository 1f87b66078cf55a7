# From the neighbours of quantiles to the nearer one, or to a value between them.

cdef extern from "between.h" nogil:
    struct NeighbourRows "neighbour_rows":
        const char *lower
        const char *upper
        char *found
        size_t width, rows, lanes
        const double *fractions
        const int64_t *counts
        int64_t n
    void pick_nearest(const NeighbourRows *rows)
    void interpolate_floats(const NeighbourRows *rows)
    void interpolate_integers(const NeighbourRows *rows, capi.ctopk_dtype dtype, bint for_narrower)
    void interpolate_times(const NeighbourRows *rows)
    void narrow_floats(const char *floats, size_t width, size_t count, char *to,
                       capi.ctopk_dtype dtype)

cdef extern from "numpy/arrayobject.h":
    cnp.dtype PyArray_PromoteTypes(cnp.dtype one, cnp.dtype other)


cdef inline cnp.ndarray allocate_like(cnp.ndarray like, dtype):
    return <cnp.ndarray>new_array(cnp.PyArray_NDIM(like), cnp.PyArray_DIMS(like), NULL, NULL, dtype)


cdef inline cnp.ndarray dense_as(cnp.ndarray array, cnp.dtype dtype):
    if array.descr is dtype and cnp.PyArray_ISCARRAY_RO(array):
        return array
    return array.astype(dtype, "C")


cdef NeighbourRows describe_rows(Neighbours of, cnp.ndarray lower, cnp.ndarray upper,
                                 cnp.ndarray found) noexcept:
    cdef NeighbourRows rows
    rows.lower, rows.upper = cnp.PyArray_BYTES(lower), cnp.PyArray_BYTES(upper)
    rows.found, rows.width = cnp.PyArray_BYTES(found), cnp.PyArray_ITEMSIZE(lower)
    rows.rows, rows.n = cnp.PyArray_SIZE(of.fractions.rising), of.n
    rows.lanes = cnp.PyArray_SIZE(lower) // max(rows.rows, <size_t>1)
    rows.fractions, rows.counts = NULL, NULL
    if of.fractions.method != MIDPOINT:
        rows.fractions = <const double *>cnp.PyArray_DATA(of.fractions.rising)
        if of.counts is not None:
            rows.counts = <const int64_t *>cnp.PyArray_DATA(of.counts)
    return rows


cdef cnp.ndarray nearest_neighbours(Neighbours of):
    """They take the place of the lower ones."""
    cdef NeighbourRows rows = describe_rows(of, of.lower, of.upper, of.lower)
    with nogil:
        pick_nearest(&rows)
    return of.lower


cdef cnp.dtype dtype_between(cnp.ndarray neighbours, capi.ctopk_dtype code, cnp.dtype least):
    if code == capi.CTOPK_TIME or least is None:
        return float64 if is_whole(neighbours) else neighbours.descr
    return PyArray_PromoteTypes(float32 if code == capi.CTOPK_BF16 else neighbours.descr, least)


cdef void fill_rows(const NeighbourRows *rows, capi.ctopk_dtype code, bint is_float,
                    bint for_narrower) noexcept nogil:
    if is_float:
        interpolate_floats(rows)
    elif code == capi.CTOPK_TIME:
        interpolate_times(rows)
    else:
        interpolate_integers(rows, code, for_narrower)


cdef cnp.ndarray interpolate(Neighbours of, cnp.ndarray lower, cnp.ndarray upper):
    """Between numbers or times in native byte order, one for each of the neighbours."""
    cdef capi.ctopk_dtype code = dtype_code(lower)
    cdef cnp.dtype dtype = dtype_between(lower, code, of.fractions.least)
    if of.n % 2 and not of.may_vary and of.fractions is one_half:
        return dense_as(lower, dtype)
    # Integers give doubles, and floats are worked on in the result's dtype, or in float32.
    cdef bint is_float = code != capi.CTOPK_TIME and not is_whole(lower)
    cdef cnp.dtype work = float64 if is_whole(lower) else float32 if dtype.itemsize < 4 else dtype
    lower = dense_as(lower, work if is_float else uint8 if code == capi.CTOPK_BOOL else lower.descr)
    upper = dense_as(upper, lower.descr)
    cdef cnp.ndarray found = allocate_like(lower, work)
    cdef NeighbourRows rows = describe_rows(of, lower, upper, found)
    cdef bint narrows = dtype.itemsize < work.itemsize
    cdef size_t size = cnp.PyArray_SIZE(found), width = work.itemsize
    if size <= BRIEF_INPUT:
        fill_rows(&rows, code, is_float, narrows)
    else:
        with nogil:
            fill_rows(&rows, code, is_float, narrows)
    if not narrows:
        return dense_as(found, dtype)
    cdef cnp.ndarray narrow = allocate_like(found, dtype)
    code = dtype_code(narrow)
    with nogil:
        narrow_floats(rows.found, width, size, cnp.PyArray_BYTES(narrow), code)
    return narrow
