# Columns as the query engine reads them: where they lie, in chunks and with their nulls.

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8


cdef extern from "queries.h" nogil:
    cdef enum validity:
        VALID_BITS
        VALID_BYTES
        NULL_BYTES
    struct column_chunk:
        size_t begin, end
        const char *items
        ptrdiff_t stride
        const uint8_t *flags
        validity validity
        ptrdiff_t flag_stride
        size_t first_bit
        const char *const *buffers
        const char *sizes
        size_t extent
    struct ColumnKind "kind":
        pass
    struct ColumnStruct "column":
        const ColumnKind *kind
        int format
        const column_chunk *chunks
        size_t count
        bint has_nulls
        const char *table
        size_t table_length, code_width
    const ColumnKind *kind_of_numbers
    const ColumnKind *kind_of_words
    const ColumnKind *kind_of_texts
    ctypedef struct text:
        const char *at
        size_t size
    enum:
        TEXTS_LISTED
        TEXTS_FIXED
        TEXTS_OFFSETS_32
        TEXTS_OFFSETS_64
        TEXTS_VIEWS
    capi.ctopk_status copy_rows(const ColumnStruct *column, size_t width, const int64_t *list,
                                size_t count, char *items, uint8_t *valid,
                                const capi.ctopk_options *options)

cdef enum:
    OBJECTS_AT_ONCE = 1 << 19  # between two looks for Ctrl-C

cdef cnp.dtype bool_ = np.dtype(np.bool_), object_ = np.dtype(object)
cdef cnp.dtype text_dtype = np.dtype(f"V{sizeof(text)}")
cdef cnp.dtype chunk_dtype = np.dtype(f"V{sizeof(column_chunk)}")


cdef int check_column_status(capi.ctopk_status status) except -1:
    if status == capi.CTOPK_ERROR_OFFSETS:
        check_interrupt()
        raise contradiction("a text's offsets or view reach outside its buffer")
    return check_status(status)


@cython.final
cdef class Column:
    """Numbers, wide integers or texts, in memory that `owner` keeps."""

    cdef ColumnStruct column
    cdef column_chunk only
    cdef object owner, chunks
    cdef Py_ssize_t rows
    cdef readonly cnp.dtype dtype  # of an item
    cdef public bint nan_is_null
    cdef bint is_plain  # its items are the caller's values, or as `is_str` says their bytes
    cdef bint is_str
    cdef bint is_copy  # its items are nobody else's, so they may become a result

    def __len__(self):
        return self.rows

    cdef column_chunk *open(self, const ColumnKind *kind, int format, cnp.dtype dtype, size_t count,
                            object owner) except NULL:
        """Returns room for `count` chunks, which `add` then takes in turn."""
        self.column.kind, self.column.format, self.dtype, self.owner = kind, format, dtype, owner
        self.column.chunks = &self.only
        if count > 1:
            self.chunks = np.zeros(count, chunk_dtype)
            self.column.chunks = <column_chunk *>cnp.PyArray_DATA(<cnp.ndarray>self.chunks)
        return <column_chunk *>self.column.chunks

    cdef void add(self, column_chunk *chunk, size_t rows) noexcept:
        chunk.begin, chunk.end = self.rows, self.rows + rows
        self.rows += rows
        self.column.count += 1
        self.column.has_nulls |= chunk.flags != NULL

    cdef bint is_array(self) noexcept:
        """Whether `items` is a view."""
        return (self.column.count == 1 and self.column.table == NULL
                and (self.column.kind != kind_of_texts or self.column.format == TEXTS_LISTED))

    cdef cnp.ndarray copy(self, cnp.ndarray rows, bint of_items, threads=1):
        """The items, or else the validity, of all rows or of those in dense int64s."""
        cdef size_t count = self.rows if rows is None else cnp.PyArray_SIZE(rows)
        cdef const int64_t *listed = NULL if rows is None else <int64_t *>cnp.PyArray_DATA(rows)
        cdef cnp.ndarray made = allocate_vector(count, self.dtype if of_items else bool_)
        cdef char *items = cnp.PyArray_BYTES(made) if of_items else NULL
        cdef uint8_t *valid = NULL if of_items else <uint8_t *>cnp.PyArray_DATA(made)
        cdef size_t width = cnp.PyArray_ITEMSIZE(made)
        cdef capi.ctopk_options options
        cdef capi.ctopk_status status
        set_options(&options, 0, threads, count)
        if count <= BRIEF_INPUT:
            status = copy_rows(&self.column, width, listed, count, items, valid, &options)
        else:
            with nogil:
                status = copy_rows(&self.column, width, listed, count, items, valid, &options)
        if status == capi.CTOPK_ERROR_OFFSETS and rows is not None:
            if not 0 <= rows.min() <= rows.max() < self.rows:
                raise IndexError(f"rows must be at least 0 and below {self.rows}")
        check_column_status(status)
        return made

    cpdef cnp.ndarray items(self):
        """Return all items, as a view if they lie in one array."""
        cdef cnp.npy_intp length = self.rows, stride = self.only.stride
        if not self.is_array():
            return self.copy(None, True)
        view = borrow(self, <void *>self.only.items, self.dtype, 1, &length, &stride)
        if self.is_copy:
            cnp.PyArray_ENABLEFLAGS(view, cnp.NPY_ARRAY_WRITEABLE)
        return view

    cpdef cnp.ndarray valid(self):
        """Return False for each null, or None if it is known to have none."""
        return self.copy(None, False) if self.column.has_nulls else None

    cpdef Column take(self, rows, threads=1):
        """Return a column of these rows, or for None this one."""
        if rows is None:
            return self
        cdef cnp.ndarray listed = np.ascontiguousarray(rows, int64)
        cdef int format = TEXTS_LISTED if self.column.kind == kind_of_texts else self.column.format
        cdef cnp.ndarray items = self.copy(listed, True, threads)
        cdef Column some = column_of_items(self.column.kind, format, items, self)
        some.nan_is_null, some.is_str, some.is_copy = self.nan_is_null, self.is_str, True
        return some.masked(self.copy(listed, False, threads)) if self.column.has_nulls else some

    cpdef Column masked(self, cnp.ndarray flags, bint are_nulls=False):
        """Return the same with a null wherever a bool is False, or if `are_nulls` True."""
        if flags is None:
            return self
        if shape_of(flags) != (self.rows,) or cnp.PyArray_TYPE(flags) != cnp.NPY_BOOL:
            raise ValueError(f"a column of {self.rows} rows needs a bool for each")
        if self.column.has_nulls:
            flags, are_nulls = self.valid() & (~flags if are_nulls else flags), False
        cdef Column made = Column.__new__(Column)
        cdef column_chunk *chunks = made.open(self.column.kind, self.column.format, self.dtype,
                                              self.column.count, (self, flags))
        made.column, made.rows, made.is_copy = self.column, self.rows, self.is_copy
        made.column.chunks, made.column.has_nulls = chunks, True
        made.nan_is_null, made.is_plain, made.is_str = self.nan_is_null, self.is_plain, self.is_str
        cdef size_t i
        for i in range(self.column.count):
            chunks[i] = self.column.chunks[i]
            chunks[i].flags = <const uint8_t *>cnp.PyArray_GETPTR1(flags, chunks[i].begin)
            chunks[i].flag_stride = cnp.PyArray_STRIDE(flags, 0)
            chunks[i].validity = NULL_BYTES if are_nulls else VALID_BYTES
        return made

    def objects(self):
        """Return the texts as an array of str or of bytes. A null is an empty one."""
        return self.as_objects(self.copy(None, True), self.is_str)

    def bytes(self):
        """The same, but always as bytes."""
        return self.as_objects(self.copy(None, True), False)

    cdef cnp.ndarray as_objects(self, cnp.ndarray texts, bint as_str):
        if self.column.kind != kind_of_texts:
            raise TypeError("this column holds no texts")
        cdef cnp.ndarray made = allocate_vector(cnp.PyArray_SIZE(texts), object_)
        cdef const text *t = <const text *>cnp.PyArray_DATA(texts)
        cdef Py_ssize_t row
        for row in range(cnp.PyArray_SIZE(texts)):
            cnp.PyArray_SETITEM(made, cnp.PyArray_GETPTR1(made, row),
                                PyUnicode_DecodeUTF8(<char *>t[row].at, t[row].size, NULL) if as_str
                                else PyBytes_FromStringAndSize(t[row].at, t[row].size))
            if (row + 1) % OBJECTS_AT_ONCE == 0:
                PyErr_CheckSignals()
        return made


cdef Column column_of_items(const ColumnKind *kind, int format, cnp.ndarray items, object owner):
    cdef Column made = Column.__new__(Column)
    cdef column_chunk *chunk = made.open(kind, format, items.descr, 1, (items, owner))
    if check_vector(items, "a column"):
        chunk.items, chunk.stride = cnp.PyArray_BYTES(items), cnp.PyArray_STRIDE(items, 0)
        chunk.extent = cnp.PyArray_ITEMSIZE(items)
        made.add(chunk, cnp.PyArray_DIM(items, 0))
    return made


cpdef Column column_of_numbers(cnp.ndarray data):
    """The elements of a 1-D array that the kernels can take."""
    cdef Column made = column_of_items(kind_of_numbers, dtype_code(data), in_native_order(data),
                                       None)
    made.is_plain = cnp.PyArray_TYPE(data) != cnp.NPY_VOID and not cnp.PyArray_ISBYTESWAPPED(data)
    return made


def column_of_codes(cnp.ndarray codes not None, cnp.ndarray table not None):
    """The entries of a table that some integers name. A code outside it names the first."""
    check_integer_vector(codes, "codes")
    if not cnp.PyArray_SIZE(table):
        raise ValueError("a table must have an entry")
    cdef cnp.ndarray entries = np.ascontiguousarray(in_native_order(table))
    cdef Column made = column_of_items(kind_of_numbers, dtype_code(table), in_native_order(codes),
                                       entries)
    made.dtype = entries.descr
    made.column.table, made.column.table_length = cnp.PyArray_BYTES(entries), len(entries)
    made.column.code_width = cnp.PyArray_ITEMSIZE(codes)
    return made


def column_of_bytes(cnp.ndarray items not None):
    """The bytes of each element of a 1-D array, as a text."""
    cdef Column made = column_of_items(kind_of_texts, TEXTS_FIXED, items, None)
    made.dtype = text_dtype
    return made


def column_of_objects(cnp.ndarray items not None):
    """The texts of a 1-D array of str or of bytes. Any other object is an empty one."""
    cdef list kept = items.tolist()  # a copy that no other thread can change
    cdef cnp.ndarray listed = allocate_vector(len(kept), text_dtype)
    cdef text *to = <text *>cnp.PyArray_DATA(listed)
    cdef Py_ssize_t row, size
    for row in range(len(kept)):
        if row % OBJECTS_AT_ONCE == 0:
            PyErr_CheckSignals()
        item = kept[row]
        if isinstance(item, str):
            try:
                to[row].at = PyUnicode_AsUTF8AndSize(item, &size)
                to[row].size = size
                continue
            except UnicodeEncodeError:  # a lone surrogate, which still has a code point
                item = kept[row] = str.encode(item, "utf-8", "surrogatepass")
        if isinstance(item, bytes):
            to[row] = text(PyBytes_AS_STRING(item), PyBytes_GET_SIZE(item))
        else:
            to[row] = text("", 0)
    return column_of_items(kind_of_texts, TEXTS_LISTED, listed, kept)


def number_types(cnp.ndarray items not None):
    """Return a code for the class of each object in a 1-D array, and the classes by code."""
    cdef dict seen = {}
    cdef cnp.ndarray codes = np.empty(len(items), np.uint32)
    cdef uint32_t *to = <uint32_t *>cnp.PyArray_DATA(codes)
    cdef uint32_t code = 0
    cdef Py_ssize_t row
    last = None
    for row in range(len(items)):
        cls = type(cnp.PyArray_GETITEM(items, cnp.PyArray_GETPTR1(items, row)))
        if cls is not last:
            last, code = cls, seen.setdefault(cls, len(seen))
        to[row] = code
    return codes, list(seen)
