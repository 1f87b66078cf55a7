# Top-k of each group of rows that share a label.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t


cdef extern from "label_table.h" nogil:
    ctypedef struct label_slot:
        pass
    ctypedef struct label_table:
        label_slot *slots
        unsigned bits
        uint64_t seed
        size_t count, most
    ctypedef struct label_rows:
        const char *labels
        ptrdiff_t stride
        char *codes
        size_t width, code_width
    size_t code_labels(label_table *table, const label_rows *rows, size_t row, size_t end)
    void move_labels(const label_table *table, const label_slot *old, size_t count)

cdef enum:
    FIRST_SLOT_BITS = 11
    # A table of up to this size is kept an eighth full at most, which spares it most second
    # probes. A larger one is filled to a half.
    SPARSE_SLOT_BITS = 16
    # Rows between two looks for Ctrl-C.
    ROWS_AT_ONCE = 1 << 22

GroupTopK = collections.namedtuple("GroupTopK", ["values", "indices", "offsets", "labels"],
                                   module="ctopk")
GroupTopK.__doc__ = ("The best rows of each group: group i has the label ``labels[i]``, and "
                     "``offsets[i]:offsets[i + 1]`` of the values and their int64 indices.")


def group_topk(values, labels, k, largest=True, *, nan="greatest", where=None, keep_ties=False,
               threads=None):
    """Return the k largest or smallest values for each label.

    Parameters
    ----------
    values : array_like
        1-D: any array or column that `topk` takes.
    labels : array_like
        One for each value, in any order: integers, bools, times, floats, text or categories.
        A row whose label is null, NaN or NaT belongs to no group.
    k : int
        The most to take from a group. A smaller one yields all that it has.
    largest : bool, default True
        False takes the smallest.
    nan : {"greatest", "last", "omit"}, default "greatest"
        Whether NaN and NaT rank above infinity, rank after every number in both directions,
        or do not compete. Nulls rank last, or with "omit" do not compete.
    where : array_like of bool, optional
        Only rows where this is True compete.
    keep_ties : bool, default False
        True also keeps every row that ties with its group's k-th.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    GroupTopK
        The named tuple ``(values, indices, offsets, labels)``. The groups that have a
        competitor come in ascending order of label, or in the declared order of categories.
        Group i is ``labels[i]``, and its best rows are ``indices[offsets[i]:offsets[i + 1]]``,
        best first. Among equal values the lower row wins.

    Raises
    ------
    ValueError
        If k is negative, or `values` and `labels` are not 1-D and equally long.
    TypeError
        If a dtype is not supported, or the labels cannot be put in order.

    See Also
    --------
    segment_topk : Groups whose rows are adjacent already.

    Examples
    --------
    >>> best = ctopk.group_topk([4, 9, 6, 2, 7], ["b", "a", "b", "b", "a"], 2)
    >>> best.labels.tolist(), best.offsets.tolist()
    (['a', 'b'], [0, 2, 4])
    >>> best.values.tolist(), best.indices.tolist()
    ([9, 7, 6, 4], [1, 4, 2, 0])
    """
    cdef Selection selection = Selection(values, k, largest, nan, where, keep_ties, threads)
    source = _labels.read(labels, selection.n)
    if source.valid is not None:
        selection.restrict(source.valid)
    # With k = 0 the groups are still those that have a competitor, so one row of each is found.
    cdef bint empty = selection.k == 0
    selection.k += empty
    for coding in _labels.codings(source):
        selection.codes = coding.codes
        selection.count = coding.groups
        try:
            result = selection.run()
            break
        except BadCode:  # a guess at the greatest code was too low
            pass
    else:
        raise ValueError("labels changed during the call")
    best, indices, offsets, names = _labels.arrange(source, coding, *result)
    if empty:
        best, indices, offsets = best[:0].copy(), indices[:0].copy(), np.zeros_like(offsets)
    return GroupTopK(selection.values_of(best, indices), indices, offsets, names)


cdef cnp.ndarray grow_table(label_table *table, cnp.ndarray old, size_t n):
    """Moves the table from the slots in `old` to more, which it returns."""
    if table.count >= 1u << 31:
        raise ValueError(f"labels must have at most {table.count} distinct values")
    # Growing fourfold halves the moves, while it cannot outgrow the n rows.
    table.bits = max(table.bits + 1 + (4 * table.count <= n), <unsigned>FIRST_SLOT_BITS)
    table.most = <size_t>1 << (table.bits - (3 if table.bits <= SPARSE_SLOT_BITS else 1))
    cdef cnp.ndarray slots = np.zeros((<size_t>1 << table.bits, 2), np.uint64)
    table.slots = <label_slot *>cnp.PyArray_DATA(slots)
    with nogil:
        move_labels(table, <label_slot *>cnp.PyArray_DATA(old), cnp.PyArray_DIM(old, 0))
    return slots


def number_labels(cnp.ndarray labels not None):
    """Return codes for the bit patterns of a 1-D array, by first appearance, and their count."""
    cdef size_t n = cnp.PyArray_SIZE(labels), row = 0
    cdef cnp.ndarray codes = np.empty(n, np.uint8), slots = np.empty((0, 2), np.uint64)
    cdef label_table table = label_table(NULL, 0, int.from_bytes(os.urandom(8), "little"), 0, 0)
    cdef label_rows rows = label_rows(cnp.PyArray_BYTES(labels), cnp.PyArray_STRIDE(labels, 0),
                                      NULL, cnp.PyArray_ITEMSIZE(labels), 0)
    while row < n:
        if table.count == table.most:
            slots = grow_table(&table, slots, n)
            # Fresh memory for the codes costs as much as hashing, so they are as narrow as can be.
            dtype = np.min_scalar_type(table.most - 1)
            if dtype != codes.descr:
                done, codes = codes[:row], np.empty(n, dtype)
                codes[:row] = done
            rows.codes, rows.code_width = cnp.PyArray_BYTES(codes), cnp.PyArray_ITEMSIZE(codes)
        with nogil:
            row = code_labels(&table, &rows, row, min(n, row + ROWS_AT_ONCE))
        PyErr_CheckSignals()
    return codes, table.count
