# Columns of text and bytes, which are compared, numbered and sorted without a Python object for
# each row.

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8


cdef extern from "texts.h" nogil:
    ctypedef struct text:
        const char *at
        size_t size
    ctypedef enum text_layout:
        TEXTS_LISTED
        TEXTS_FIXED
        TEXTS_OFFSETS_32
        TEXTS_OFFSETS_64
        TEXTS_VIEWS
    ctypedef struct text_chunk:
        text_layout layout
        size_t begin, end
        const char *items
        ptrdiff_t stride
        size_t extent
        const char *const *buffers
        const char *sizes
        const uint8_t *validity
        size_t first_bit
    ctypedef struct text_column:
        const text_chunk *chunks
        size_t count
    bint read_texts(const text_column *column, size_t row, size_t end, text *to)
    bint compare_column(const text_column *column, size_t row, size_t end, text other,
                        int8_t *signs)

cdef extern from "text_sort.h" nogil:
    ctypedef struct text_range:
        pass
    ctypedef struct text_sort:
        const text *texts
        size_t count
        int64_t *order
        uint64_t *digits
        int64_t *places
        text_range *ranges
    enum:
        FEW_TEXTS
    capi.ctopk_status sort_texts(const text_sort *s, const capi.ctopk_options *options)


cdef cnp.ndarray allocate_structs(size_t count, size_t size):
    return np.empty(count, f"V{size}")


cdef int check_inside(bint is_inside) except -1:
    if not is_inside:
        raise contradiction("a text's offsets or view reach outside its buffer")
    return 0


@cython.final
cdef class Texts:
    """A column of byte strings that lie in memory which `owner` keeps."""

    cdef object owner
    cdef cnp.ndarray chunks
    cdef text_column column
    cdef Py_ssize_t rows

    def __len__(self):
        return self.rows

    def take(self, rows):
        """Return the texts in these rows."""
        return listed_texts(self.listed(rows), self.owner)

    cdef cnp.ndarray listed(self, rows):
        cdef cnp.ndarray wanted = np.array(rows, np.intp, order="C")
        cdef const size_t *row = <const size_t *>cnp.PyArray_DATA(wanted)
        cdef size_t i = 0, count = cnp.PyArray_SIZE(wanted)
        if count and not 0 <= wanted.min() <= wanted.max() < self.rows:
            raise IndexError(f"rows must be at least 0 and below {self.rows}")
        cdef cnp.ndarray listed = allocate_structs(count, sizeof(text))
        cdef text *to = <text *>cnp.PyArray_DATA(listed)
        with nogil:
            while i < count and read_texts(&self.column, row[i], row[i] + 1, to + i):
                i += 1
        check_inside(i == count)
        return listed

    def compare(self, Py_ssize_t bound, Py_ssize_t start, cnp.ndarray signs not None):
        """Write -1, 0 or 1 for rows from `start` on: how each compares with row `bound`."""
        cdef text other = self.text_at(bound)
        cdef Py_ssize_t row, stop = min(start + len(signs), self.rows)
        cdef int8_t *to = <int8_t *>cnp.PyArray_DATA(signs)
        cdef bint is_inside
        for row in range(start, stop, ROWS_AT_ONCE):
            with nogil:
                is_inside = compare_column(&self.column, row, min(row + ROWS_AT_ONCE, stop), other,
                                           to + (row - start))
            check_inside(is_inside)
            PyErr_CheckSignals()

    def number(self, size_t start=0, stop=None):
        """Return codes by first appearance for some rows or all, and the distinct texts by code."""
        cdef size_t end = self.rows if stop is None else min(stop, self.rows)
        while True:
            numbered = try_to_number(&self.column, min(start, end), end)
            if numbered is not None:
                return numbered[0], listed_texts(numbered[1], self.owner)

    def argsort(self):
        """Return the stable ascending order of texts that `take` or `number` has listed."""
        if self.column.count != 1 or self.column.chunks.layout != TEXTS_LISTED:
            raise ValueError("only listed texts can be sorted")
        cdef size_t n = self.rows
        cdef cnp.ndarray order = np.empty(n, int64), room = np.empty(2 * n, int64)
        cdef cnp.ndarray ranges = allocate_structs(n // FEW_TEXTS + 1, sizeof(text_range))
        cdef text_sort job = text_sort(
            <const text *>self.column.chunks.items, n, <int64_t *>cnp.PyArray_DATA(order),
            <uint64_t *>cnp.PyArray_DATA(room), <int64_t *>cnp.PyArray_DATA(room) + n,
            <text_range *>cnp.PyArray_DATA(ranges)
        )
        cdef capi.ctopk_options options
        cdef capi.ctopk_status status
        set_options(&options, 0, 1, LONG_JOB)  # few texts may be long ones
        with nogil:
            status = sort_texts(&job, &options)
        check_status(status)
        return order

    def objects(self, bint as_str):
        """Return an array of the texts as bytes, or decoded from UTF-8."""
        cdef cnp.ndarray made = np.empty(self.rows, object)
        cdef Py_ssize_t row
        cdef text t
        for row in range(self.rows):
            t = self.text_at(row)
            cnp.PyArray_SETITEM(made, cnp.PyArray_GETPTR1(made, row),
                                PyUnicode_DecodeUTF8(<char *>t.at, t.size, NULL) if as_str
                                else PyBytes_FromStringAndSize(t.at, t.size))
            if row % ROWS_AT_ONCE == 0:
                PyErr_CheckSignals()
        return made

    cdef text text_at(self, Py_ssize_t row) except *:
        cdef text t
        if not 0 <= row < self.rows:
            raise IndexError(f"row {row} is not among {self.rows}")
        check_inside(read_texts(&self.column, row, row + 1, &t))
        return t


cdef Texts texts_of_chunks(cnp.ndarray chunks, object owner):
    """Takes chunks that each count their rows from 0, and puts them end to end."""
    cdef Texts texts = Texts()
    cdef text_chunk *chunk = <text_chunk *>cnp.PyArray_DATA(chunks)
    texts.owner, texts.chunks, texts.column = owner, chunks, text_column(chunk, len(chunks))
    cdef size_t i
    for i in range(texts.column.count):
        chunk[i].begin = texts.rows
        texts.rows += chunk[i].end
        chunk[i].end = texts.rows
    return texts


cdef Texts texts_of_items(text_layout layout, cnp.ndarray items, object owner):
    cdef cnp.ndarray chunks = allocate_structs(1, sizeof(text_chunk))
    (<text_chunk *>cnp.PyArray_DATA(chunks))[0] = text_chunk(
        layout, 0, len(items), cnp.PyArray_BYTES(items), cnp.PyArray_STRIDE(items, 0),
        cnp.PyArray_ITEMSIZE(items), NULL, NULL, NULL, 0
    )
    return texts_of_chunks(chunks, (items, owner))


cdef Texts listed_texts(cnp.ndarray listed, object owner):
    return texts_of_items(TEXTS_LISTED, listed, owner)


def join_texts(parts):
    """Return the texts of several columns, end to end."""
    lists = [(<Texts?>part).listed(np.arange(len(part))) for part in parts]
    return listed_texts(np.concatenate(lists), parts)


def texts_of_array(cnp.ndarray items not None):
    """Return the bytes of each element of a 1-D array as a text."""
    return texts_of_items(TEXTS_FIXED, items, None)


def texts_of_objects(cnp.ndarray items not None):
    """Return the texts of a 1-D array of str or of bytes. Any other object is an empty one."""
    cdef list kept = items.tolist()  # a copy that no other thread can change
    cdef cnp.ndarray listed = allocate_structs(len(kept), sizeof(text))
    cdef text *to = <text *>cnp.PyArray_DATA(listed)
    cdef Py_ssize_t row, size
    for row in range(len(kept)):
        if row % ROWS_AT_ONCE == 0:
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
    return listed_texts(listed, kept)


def texts_of_arrow(str format, list spans):
    """Return the texts in (ArrowArray, start, stop) spans of text or binary with this format."""
    cdef cnp.ndarray chunks = np.zeros(len(spans), f"V{sizeof(text_chunk)}"), items
    cdef text_chunk *chunk = <text_chunk *>cnp.PyArray_DATA(chunks)
    cdef ArrowArray node
    cdef int64_t start, stop, width
    for node, start, stop in spans:
        if format.startswith("w:"):
            chunk.layout, width = TEXTS_FIXED, int(format[2:])
            chunk.extent = width
        elif format.startswith("v"):
            chunk.layout, width = TEXTS_VIEWS, 16
        else:
            chunk.layout, width = (TEXTS_OFFSETS_64, 8) if format.isupper() else (
                TEXTS_OFFSETS_32, 4)
        items = node.buffer(1, start * width, stop * width)
        chunk.end, chunk.items, chunk.stride = stop - start, cnp.PyArray_BYTES(items), width
        if start < stop and chunk.layout != TEXTS_FIXED:
            find_text_buffers(node, start, chunk)
        chunk += 1
    return texts_of_chunks(chunks, spans)


cdef int find_text_buffers(ArrowArray node, int64_t start, text_chunk *chunk) except -1:
    cdef const ArrowArrayStruct *array = node.array
    if array.n_buffers < 3:
        raise contradiction(f"text has {array.n_buffers} buffers, and needs 3")
    chunk.buffers = <const char *const *>array.buffers + 2
    if chunk.layout == TEXTS_VIEWS:
        chunk.extent = array.n_buffers - 3
        chunk.sizes = cnp.PyArray_BYTES(node.buffer(array.n_buffers - 1, 0, 8 * chunk.extent))
        chunk.validity = <const uint8_t *>array.buffers[0] if node.may_have_nulls else NULL
        chunk.first_bit = start
    elif array.buffers[2] != NULL:  # only the last offset tells how many bytes there are
        end = (array.offset + array.length) * chunk.stride
        last = node.buffer(1, end, end + chunk.stride).view(f"i{chunk.stride}").item()
        chunk.extent = max(last, 0)
    return 0
