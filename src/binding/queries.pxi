# Queries of columns: the best rows overall or by labels, and the ranks of labels.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport sqrt


cdef extern from "queries.h" nogil:
    ctypedef bint flag "bool"
    ctypedef struct term:
        ColumnStruct column
        uint32_t flags
    ctypedef struct request:
        size_t n, k
        const term *terms
        size_t key_count, label_count
        const uint8_t *where
        ptrdiff_t where_stride
        bint keeps_ties, orders_groups
        uint64_t[2] seeds
        capi.ctopk_options options
    ctypedef struct numbers:
        void *at
        size_t count, width, bytes
    void release_numbers(void *at)
    capi.ctopk_status answer_request(const request *r, numbers *rows, numbers *offsets)
    capi.ctopk_status reorder_groups(const request *r, const int64_t *given_rows,
                                     const int64_t *given_offsets, numbers *rows, numbers *offsets)
    capi.ctopk_status rank_labels(const request *r, numbers *ranks, numbers *firsts)
    capi.ctopk_status number_labels(const request *r, numbers *group_of, size_t *groups,
                                    flag *in_order)

cdef enum:
    COPIED_BYTES = 1 << 16  # a shorter result is copied out of the engine's scratch
    # Texts are ranked beforehand if there are so many, with this many rows for each distinct one,
    # and fewer than this many for each result.
    FEWEST_RANKED_TEXTS = 1 << 14
    ROWS_FOR_A_TEXT = 16
    ROWS_FOR_A_RESULT = 4
    ROWS_FOR_A_DECODED = 128  # `topk` of a column with fewer for each result masks its nulls

cdef bytes label_seeds = os.urandom(16)
cdef dict dtypes_by_width = {1: uint8, 2: np.dtype(np.uint16), 4: np.dtype(np.uint32), 8: int64}


@cython.final
cdef class Numbers:
    """Owns one of the engine's results."""

    cdef numbers held

    def __dealloc__(self):
        if self.held.at != NULL:
            release_numbers(self.held.at)

    cdef cnp.ndarray as_array(self):
        cdef cnp.npy_intp count = self.held.count
        cdef size_t used = count * self.held.width
        cdef cnp.ndarray array
        if used >= max(self.held.bytes // 2, <size_t>COPIED_BYTES):
            array = borrow(self, self.held.at, dtypes_by_width[self.held.width], 1, &count, NULL)
            cnp.PyArray_ENABLEFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
        else:
            array = allocate_vector(count, dtypes_by_width[self.held.width])
            memcpy(cnp.PyArray_DATA(array), self.held.at, used)
        return array


@cython.final
cdef class Asking:
    """One request, and its two results."""

    cdef request r
    cdef term *terms
    cdef list columns
    cdef Numbers first, second

    def __dealloc__(self):
        PyMem_Free(self.terms)

    cdef tuple results(self, capi.ctopk_status status):
        check_column_status(status)
        return self.first.as_array(), self.second.as_array()


cdef Asking ask(list keys, list labels, uint32_t label_flags, object threads):
    """A request for all rows. The keys' flags are left to the caller."""
    cdef Asking asking = Asking.__new__(Asking)
    cdef request *r = &asking.r
    cdef Column column
    cdef bint has_texts = False
    cdef Py_ssize_t i
    asking.columns = keys + labels
    asking.first, asking.second = Numbers.__new__(Numbers), Numbers.__new__(Numbers)
    r.terms = asking.terms = <term *>PyMem_Malloc(len(asking.columns) * sizeof(term))
    if asking.terms == NULL:
        raise MemoryError
    r.k = r.n = len(asking.columns[0])
    r.key_count, r.label_count = len(keys), len(labels)
    for i in range(len(asking.columns)):
        column = <Column?>asking.columns[i]
        if <size_t>column.rows != r.n:
            raise ValueError(f"one column has {r.n} rows, and another {column.rows}")
        asking.terms[i] = term(column.column, label_flags | capi.CTOPK_SMALLEST)
        has_texts |= column.column.kind == kind_of_texts
    memcpy(r.seeds, <const char *>label_seeds, sizeof(r.seeds))
    set_options(&r.options, 0, threads, r.n * len(asking.columns))
    if has_texts:  # few may be long ones
        r.options.cancel = is_interrupted
    return asking


cdef cnp.ndarray set_where(request *r, cnp.ndarray where):
    """The request borrows what is returned."""
    if where is not None:
        where = broadcast_mask(where, (r.n,))
        r.where = <const uint8_t *>cnp.PyArray_DATA(where)
        r.where_stride = cnp.PyArray_STRIDE(where, 0)
    return where


cdef bint repeat_often(list columns) except -1:
    """Among g equally likely rows, a sample of 4 sqrt(n) has about 8 n / g repeats."""
    cdef size_t n = len(columns[0]), size = 4 * <size_t>sqrt(n)
    sample = np.arange(size) * n // size
    distinct = len(ranks_of([column.take(sample) for column in columns])[1])
    return size - distinct > 8 * ROWS_FOR_A_TEXT


cdef Column with_ranks(list earlier, Column key, threads):
    """For a sort of most rows. If texts repeat, it pays to sort only the distinct ones."""
    if not (key.column.kind == kind_of_texts and repeat_often([key])
            and (not earlier or repeat_often(earlier))):
        return key
    return column_of_numbers(ranks_of([key], threads)[0]).masked(key.valid())


cpdef tuple best_rows(list keys, tuple largest, list labels, k, nan, cnp.ndarray where, keep_ties,
                      threads, bint needs_labels=False, bint orders_groups=True):
    """Return the first k rows of each group that has a competitor, end to end, and their offsets.

    Without labels all rows are one group. A missing label is one more, unless it `needs_labels`.
    """
    cdef size_t i
    if not keys:
        raise ValueError("a query needs a key")
    k = parse_k(k)
    if len(keys[0]) >= FEWEST_RANKED_TEXTS and k > len(keys[0]) // ROWS_FOR_A_RESULT:
        keys = [with_ranks(keys[:i], key, threads) for i, key in enumerate(keys)]
    cdef Asking asking = ask(keys, labels, capi.CTOPK_NAN_OMIT if needs_labels else 0, threads)
    cdef request *r = &asking.r
    for i in range(r.key_count):
        asking.terms[i].flags = selection_flags(largest[i], nan)
        if (<Column>asking.columns[i]).nan_is_null:
            asking.terms[i].flags |= capi.CTOPK_NAN_LAST
    r.k, r.keeps_ties, r.orders_groups = k, parse_flag(keep_ties, "keep_ties"), orders_groups
    where = set_where(r, where)
    cdef numbers *rows = &asking.first.held
    cdef numbers *offsets = &asking.second.held
    cdef capi.ctopk_status status
    with nogil:
        status = answer_request(r, rows, offsets)
    return asking.results(status)


def order_groups(cnp.ndarray rows not None, cnp.ndarray offsets not None, list labels, threads):
    """Put what `best_rows` has returned in the order of labels that have a row for each group."""
    cdef Asking asking = ask([], labels, 0, threads)
    if <size_t>len(offsets) != asking.r.n + 1:
        raise ValueError("the labels must have a row for each group")
    cdef numbers *ordered = &asking.first.held
    cdef numbers *bounds = &asking.second.held
    cdef capi.ctopk_status status
    with nogil:
        status = reorder_groups(&asking.r, <const int64_t *>cnp.PyArray_DATA(rows),
                                <const int64_t *>cnp.PyArray_DATA(offsets), ordered, bounds)
    return asking.results(status)


def ranks_of(list labels, threads=1):
    """Return the rank of each row's labels among the distinct ones, and the first row of each."""
    cdef Asking asking = ask([], labels, 0, threads)
    cdef numbers *ranks = &asking.first.held
    cdef numbers *firsts = &asking.second.held
    cdef capi.ctopk_status status
    with nogil:
        status = rank_labels(&asking.r, ranks, firsts)
    return asking.results(status)


def number_groups(list labels, cnp.ndarray where, threads):
    """Return each row's group, how many there are, and whether they are in the labels' order.

    A row that `where` leaves out, or that lacks a label, has none.
    """
    cdef Asking asking = ask([], labels, capi.CTOPK_NAN_OMIT, threads)
    cdef numbers *group_of = &asking.first.held
    cdef size_t groups
    cdef flag in_order
    cdef capi.ctopk_status status
    where = set_where(&asking.r, where)
    with nogil:
        status = number_labels(&asking.r, group_of, &groups, &in_order)
    check_column_status(status)
    return asking.first.as_array(), groups, in_order


cpdef cnp.ndarray rows_of_column(Column column, k, axis, largest, sorted, nan, kind,
                                 cnp.ndarray where, threads):
    """The indices of `topk`, without padding."""
    selection_flags(largest, nan)
    parse_flag(sorted, "sorted")
    if axis is not None:
        parse_axis(axis, 1)
    k = parse_k(k, column.rows)
    if kind is not default_kind:
        parse_kind(kind)
    return best_rows([column], (largest,), [], k, nan, where, False, threads)[0]


cdef object nan_rule_of(Column column, object nan):
    return "last" if column.nan_is_null and isinstance(nan, str) and nan == "greatest" else nan


cdef inline bint is_bare(Column column) noexcept:
    """Whether it is as good as an array of the caller's values."""
    return (column.is_plain and column.column.kind == kind_of_numbers and column.is_array()
            and not column.column.has_nulls)


cdef object topk_without_nulls(Column column, k, axis, largest, sorted, nan, kind,
                               cnp.ndarray where, threads):
    """The kernels make many values from their keys, where a query would fetch each at random."""
    if selection_flags(largest, nan_rule_of(column, nan)):  # so any NaN ties with the nulls
        nan = "omit"
    valid = column.valid()
    if where is not None:
        valid &= broadcast_mask(where, (column.rows,))
    return topk_of_array(column.items(), k, axis, largest, sorted, nan, kind, valid, None, None,
                         threads)


cdef object topk_of_column(Column column, k, axis, largest, sorted, nan, kind, cnp.ndarray where,
                           threads):
    """`topk` of a plain column, or None if the result has a null or padding."""
    if is_bare(column):
        return topk_of_array(column.items(), k, axis, largest, sorted, nan_rule_of(column, nan),
                             kind, where, None, None, threads)
    if (column.column.kind == kind_of_numbers and column.is_array()
            and parse_k(k, column.rows) > max(column.rows // ROWS_FOR_A_DECODED, BRIEF_INPUT)):
        best = topk_without_nulls(column, k, axis, largest, sorted, nan, kind, where, threads)
        if best[1][-1] < column.rows:
            return best
    cdef cnp.ndarray rows = rows_of_column(column, k, axis, largest, sorted, nan, kind, where,
                                           threads)
    cdef Py_ssize_t count = cnp.PyArray_SIZE(rows)
    if count < parse_k(k) or (column.column.has_nulls and memchr(
            cnp.PyArray_DATA(column.copy(rows, False)), 0, count) != NULL):
        return None
    cdef cnp.ndarray values = column.copy(rows, True, threads)
    if column.column.kind == kind_of_texts:
        values = column.as_objects(values, column.is_str)
    return new_named_tuple(result_type, 2, values, rows, None)


cpdef object argsort_of_column(Column column, axis, descending, nan, threads):
    if is_bare(column):
        return argsort_of_array(column.items(), axis, descending, nan_rule_of(column, nan), None,
                                threads)
    nan_flag(nan)
    return rows_of_column(column, column.rows, axis, parse_flag(descending, "descending"), True,
                          nan, default_kind, None, threads)
