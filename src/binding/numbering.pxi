# Numbers labels by first appearance, a stretch of rows at a time, so that Ctrl-C is heard.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint16_t, uint64_t


cdef extern from "label_table.h" nogil:
    ctypedef struct label_slot:
        pass
    ctypedef struct label_table:
        void *slots
        unsigned bits
        uint64_t[3] seeds
        size_t count, most
    ctypedef struct label_rows:
        const char *labels
        ptrdiff_t stride
        char *codes
        size_t width, code_width
    size_t code_labels(label_table *table, const label_rows *rows, size_t row, size_t end)
    void move_labels(const label_table *table, const void *slots, size_t count)
    ctypedef struct range_table:
        uint32_t *numbers
        uint64_t least
        size_t size, count, most
    size_t code_range(range_table *table, const label_rows *rows, size_t row, size_t end)

ctypedef void slot_mover(const label_table *table, const void *slots, size_t count) noexcept nogil

ctypedef fused label_code:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    FIRST_SLOT_BITS = 11
    SPARSE_SLOT_BITS = 16
    ROOMY_SLOT_BITS = 19
    ROOMY_ROWS_FOR_A_SLOT = 4
    # Rows or slots between two looks for Ctrl-C, even if each misses the cache.
    ROWS_AT_ONCE = 1 << 19


cdef size_t slots_for_each_label(unsigned bits, size_t rows) noexcept:
    """Empty slots spare second probes. A larger table has them only if many rows repay them."""
    if bits <= SPARSE_SLOT_BITS:
        return 8
    return 4 if bits <= ROOMY_SLOT_BITS and rows >> bits >= ROOMY_ROWS_FOR_A_SLOT else 2


@cython.final
cdef class Numbering:
    """A label table, and the codes that it has given to the first of n rows."""

    cdef label_table table
    cdef cnp.ndarray slots, codes

    def __cinit__(self, n, size_t slot_size):
        cdef bytes seeds = os.urandom(sizeof(self.table.seeds))
        memcpy(self.table.seeds, <const char *>seeds, sizeof(self.table.seeds))
        self.codes, self.slots = np.empty(n, uint8), np.empty((0, slot_size), uint8)

    cdef int grow(self, size_t coded, slot_mover *move) except -1:
        """Makes room for more labels, once so many rows have their codes."""
        cdef label_table *table = &self.table
        cdef size_t n = cnp.PyArray_SIZE(self.codes), moved = 0, some
        if table.count >= 1u << 31:
            raise ValueError(f"a column must have at most {table.count} distinct values")
        # Growing fourfold halves the moves, while it cannot outgrow the n rows.
        # It doubles where it is kept a quarter full, to stay small enough for a cache.
        table.bits += 1 + (4 * table.count <= n and slots_for_each_label(table.bits + 1, n) != 4)
        table.bits = max(table.bits, <unsigned>FIRST_SLOT_BITS)
        table.most = (<size_t>1 << table.bits) // slots_for_each_label(table.bits, n)
        cdef cnp.ndarray old = self.slots
        cdef size_t slot_size = cnp.PyArray_DIM(old, 1)
        # No slot lies across two cache lines.
        room = np.zeros((slot_size << table.bits) + slot_size, uint8)
        skipped = -<size_t>cnp.PyArray_DATA(room) % slot_size
        self.slots = room[skipped:][: slot_size << table.bits].reshape(-1, slot_size)
        table.slots = cnp.PyArray_DATA(self.slots)
        while moved < <size_t>len(old):
            some = min(<size_t>len(old) - moved, <size_t>ROWS_AT_ONCE)
            with nogil:
                move(table, cnp.PyArray_BYTES(old) + moved * slot_size, some)
            moved += some
            PyErr_CheckSignals()
        # Fresh memory for the codes costs as much as hashing, so they are as narrow as can be.
        dtype = np.min_scalar_type(table.most - 1)
        if dtype != self.codes.descr:
            done, self.codes = self.codes[:coded], np.empty(n, dtype)
            self.codes[:coded] = done
        return 0


cdef label_rows rows_to_code(cnp.ndarray labels, cnp.ndarray codes) noexcept:
    return label_rows(cnp.PyArray_BYTES(labels), cnp.PyArray_STRIDE(labels, 0),
                      cnp.PyArray_BYTES(codes), cnp.PyArray_ITEMSIZE(labels),
                      cnp.PyArray_ITEMSIZE(codes))


def number_labels(cnp.ndarray labels not None):
    """Return codes for the bit patterns of a 1-D array, by first appearance, and their count."""
    cdef size_t n = cnp.PyArray_SIZE(labels), row = 0
    cdef Numbering numbering = Numbering(n, sizeof(label_slot))
    cdef label_table *table = &numbering.table
    cdef label_rows rows
    while row < n:
        if table.count == table.most:
            numbering.grow(row, move_labels)
            rows = rows_to_code(labels, numbering.codes)
        with nogil:
            row = code_labels(table, &rows, row, min(n, row + ROWS_AT_ONCE))
        PyErr_CheckSignals()
    return numbering.codes, table.count


def number_in_range(cnp.ndarray labels not None, least, size_t size, uint32_t most):
    """The same for `size` integers from `least` on, or None if more than `most` of them occur.

    Any other label gets a code that is not below the count.
    """
    cdef size_t n = cnp.PyArray_SIZE(labels), row = 0, end
    cdef cnp.ndarray numbers = np.zeros(size, np.uint32)
    cdef cnp.ndarray codes = np.empty(n, np.min_scalar_type(most))
    cdef range_table table = range_table(<uint32_t *>cnp.PyArray_DATA(numbers),
                                         least % (<object>1 << 64), size, 0, most)
    cdef label_rows rows = rows_to_code(labels, codes)
    while row < n:
        end = min(n, row + ROWS_AT_ONCE)
        with nogil:
            row = code_range(&table, &rows, row, end)
        if row < end:
            return None
        PyErr_CheckSignals()
    return codes, table.count


cdef void find_first_rows(const label_code *codes, size_t n, int64_t *rows,
                          size_t count) noexcept nogil:
    cdef size_t row = 0, found = 0
    while found < count and row < n:
        rows[found] = row
        found += codes[row] == found
        row += 1


def first_rows(cnp.ndarray codes not None, size_t count):
    """Return the row in which each of the codes of `number_labels` first appears."""
    cdef cnp.ndarray rows = np.empty(count, int64)
    cdef int64_t *to = <int64_t *>cnp.PyArray_DATA(rows)
    cdef void *data = cnp.PyArray_DATA(codes)
    cdef size_t n = cnp.PyArray_SIZE(codes), width = cnp.PyArray_ITEMSIZE(codes)
    with nogil:
        if width == 1:
            find_first_rows(<uint8_t *>data, n, to, count)
        elif width == 2:
            find_first_rows(<uint16_t *>data, n, to, count)
        else:
            find_first_rows(<uint32_t *>data, n, to, count)
    return rows


cdef void replace_codes(label_code *codes, size_t n, const label_code *table) noexcept nogil:
    cdef size_t row
    for row in range(n):
        codes[row] = table[codes[row]]


def renumber(cnp.ndarray codes not None, places):
    """Replace each code of `number_labels` by its entry in `places`, and return the codes.

    NumPy's `take` would first widen them all to 8 bytes.
    """
    cdef cnp.ndarray table = np.ascontiguousarray(places, codes.descr)
    cdef void *data = cnp.PyArray_DATA(codes)
    cdef void *entries = cnp.PyArray_DATA(table)
    cdef size_t n = cnp.PyArray_SIZE(codes), width = cnp.PyArray_ITEMSIZE(codes)
    with nogil:
        if width == 1:
            replace_codes(<uint8_t *>data, n, <uint8_t *>entries)
        elif width == 2:
            replace_codes(<uint16_t *>data, n, <uint16_t *>entries)
        else:
            replace_codes(<uint32_t *>data, n, <uint32_t *>entries)
    return codes


cdef inline object item_at(cnp.ndarray items, Py_ssize_t row):
    return cnp.PyArray_GETITEM(items, cnp.PyArray_GETPTR1(items, row))


def number_types(cnp.ndarray items not None):
    """Return a code for the class of each object in a 1-D array, and the classes by code."""
    cdef dict seen = {}
    cdef cnp.ndarray codes = np.empty(len(items), np.uint32)
    cdef uint32_t *to = <uint32_t *>cnp.PyArray_DATA(codes)
    cdef uint32_t code = 0
    cdef Py_ssize_t row
    last = None
    for row in range(len(items)):
        cls = type(item_at(items, row))
        if cls is not last:
            last, code = cls, seen.setdefault(cls, len(seen))
        to[row] = code
    return codes, list(seen)
