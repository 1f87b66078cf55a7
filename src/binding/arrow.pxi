# Arrow's C data interface as read-only NumPy arrays. The structs are those of its specification.

from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t
from libc.string cimport memcpy


cdef struct ArrowSchemaStruct:
    const char *format
    const char *name
    const char *metadata
    int64_t flags, n_children
    ArrowSchemaStruct **children
    ArrowSchemaStruct *dictionary
    void (*release)(ArrowSchemaStruct *) noexcept nogil
    void *private_data


cdef struct ArrowArrayStruct:
    int64_t length, null_count, offset, n_buffers, n_children
    char **buffers
    ArrowArrayStruct **children
    ArrowArrayStruct *dictionary
    void (*release)(ArrowArrayStruct *) noexcept nogil
    void *private_data


cdef struct ArrowStreamStruct:
    int (*get_schema)(ArrowStreamStruct *, ArrowSchemaStruct *) noexcept nogil
    int (*get_next)(ArrowStreamStruct *, ArrowArrayStruct *) noexcept nogil
    const char *(*get_last_error)(ArrowStreamStruct *) noexcept nogil
    void (*release)(ArrowStreamStruct *) noexcept nogil
    void *private_data


cdef enum:
    ARROW_FLAG_DICTIONARY_ORDERED = 1
    MOST_DEPTH = 64


ArrowType = collections.namedtuple(
    "ArrowType", ["format", "ordered", "extension", "children", "dictionary"], module=__name__
)


cpdef object contradiction(str detail):
    return ValueError(f"this Arrow export contradicts itself: {detail}; "
                      "copy the column in its own library, or upgrade that")


cdef str find_extension(const char *metadata):
    """Metadata is a count of pairs, and then each key and value after its length."""
    cdef int32_t pairs = 0, length, i
    cdef bint is_name = False
    if metadata != NULL:
        memcpy(&pairs, metadata, 4)
        metadata += 4
    for i in range(2 * pairs):
        memcpy(&length, metadata, 4)
        if is_name:
            return metadata[4:4 + length].decode("utf-8", "replace")
        is_name = i % 2 == 0 and metadata[4:4 + length] == b"ARROW:extension:name"
        metadata += 4 + length
    return None


cpdef int check_depth(int depth) except -1:
    """Nested input is read by recursion."""
    if depth > MOST_DEPTH:
        raise ValueError(f"structs, lists and tuples may be nested at most {MOST_DEPTH} deep; "
                         "flatten them, or pass the fields that you need")
    return 0


cdef object read_arrow_type(const ArrowSchemaStruct *schema, int depth=0):
    check_depth(depth)
    return tuple.__new__(ArrowType, (  # which spares it a constructor in Python
        schema.format.decode(),
        schema.flags & ARROW_FLAG_DICTIONARY_ORDERED != 0,
        find_extension(schema.metadata),
        [read_arrow_type(schema.children[i], depth + 1) for i in range(schema.n_children)],
        read_arrow_type(schema.dictionary, depth + 1) if schema.dictionary != NULL else None,
    ))


cdef extern from "queries.h" nogil:
    const uint8_t[256][8] spread_bits


cdef class ArrowChunk:
    """Owns one array of a stream."""
    cdef ArrowArrayStruct array

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)


cdef class ArrowArray:
    """One node of an exported array. It and its buffers keep the whole array alive."""
    cdef object owner
    cdef const ArrowArrayStruct *array
    cdef int64_t lasting_buffers  # the sizes of a view's are listed anew by each export
    cdef readonly int64_t length, offset
    cdef readonly bint may_have_nulls
    cdef readonly list children
    cdef readonly ArrowArray dictionary

    @property
    def identity(self):
        """Equal for nodes that show the same memory in the same way."""
        below = self.children if self.dictionary is None else [self.dictionary]
        return (self.length, self.offset, self.may_have_nulls, *[node.identity for node in below],
                *[<uintptr_t>self.array.buffers[i] for i in range(self.lasting_buffers)])

    def buffer(self, int64_t i, cnp.npy_intp start, cnp.npy_intp stop):
        """Bytes `start` to `stop` of buffer i. Only the array's type says how many there are."""
        cdef cnp.npy_intp size = stop - start
        if size == 0:
            return np.empty(0, uint8)
        return borrow(self.owner, self.address(i) + start, uint8, 1, &size, NULL)

    cdef char *address(self, int64_t i) except NULL:
        if self.array == NULL or not 0 <= i < self.array.n_buffers or not self.array.buffers[i]:
            raise contradiction(f"it lacks buffer {i}, which its type calls for")
        return self.array.buffers[i]

    def bits(self, int64_t i, cnp.npy_intp start, cnp.npy_intp stop):
        """Bits `start` to `stop` of buffer i, as bools. np.unpackbits is several times slower."""
        cdef cnp.ndarray packed = self.buffer(i, start // 8, (stop + 7) // 8)
        cdef cnp.ndarray bools = np.empty(8 * len(packed), np.bool_)
        cdef uint8_t *to = <uint8_t *>cnp.PyArray_DATA(bools)
        cdef size_t at, count = len(packed)
        cdef const uint8_t *source = <const uint8_t *>cnp.PyArray_DATA(packed)
        with nogil:
            for at in range(count):
                memcpy(to + 8 * at, spread_bits[source[at]], 8)
        return bools[start % 8:start % 8 + stop - start]


cdef ArrowArray wrap_arrow_array(object owner, const ArrowArrayStruct *array, object arrow_type):
    """Checks that the array has the parts of its type, and that they are as long as it says."""
    cdef str format = arrow_type.format
    # No buffer is so long, and below that no product with an element's width overflows.
    if not (0 <= array.length < 1LL << 55 and 0 <= array.offset < 1LL << 55
            and array.null_count <= array.length):
        raise contradiction(f"it has the length {array.length}, the offset {array.offset} "
                            f"and {array.null_count} nulls")
    if (array.n_children != len(arrow_type.children)
            or (array.dictionary == NULL) != (arrow_type.dictionary is None)):
        raise contradiction("its children or its dictionary are not those of its type")
    cdef ArrowArray node = ArrowArray.__new__(ArrowArray), child
    node.owner, node.array, node.length, node.offset = owner, array, array.length, array.offset
    node.lasting_buffers = array.n_buffers - format.startswith("v")
    node.may_have_nulls = array.null_count != 0 and array.n_buffers > 0 and array.buffers[0] != NULL
    if array.null_count > 0 and not node.may_have_nulls and format != "n":
        raise contradiction(f"it has {array.null_count} nulls, and no validity to mark them")
    node.children = [wrap_arrow_array(owner, array.children[i], arrow_type.children[i])
                     for i in range(array.n_children)]
    if array.dictionary != NULL:
        node.dictionary = wrap_arrow_array(owner, array.dictionary, arrow_type.dictionary)
    if format == "+s" or format.startswith("+w:"):
        needed = (array.offset + array.length) * int(format[3:] or 1)
        for child in node.children:
            if array.length and child.length < needed:
                raise contradiction(f"a child has the length {child.length}, and needs {needed}")
    return node


cdef int check_stream(ArrowStreamStruct *stream, int code) except -1:
    if code == 0:
        return 0
    cdef const char *message = stream.get_last_error(stream)
    reason = message.decode(errors="replace") if message else os.strerror(code)
    PyErr_CheckSignals()
    # A producer that runs Python code has caught the exception, and only its name is left.
    if reason.split()[-1:] == ["KeyboardInterrupt"]:
        raise KeyboardInterrupt
    raise OSError(code, reason)


cpdef tuple import_arrow(carrier):
    """Returns the ArrowType of an object that exports Arrow data, and its chunks."""
    # What has both may hold several chunks, which only the stream can give.
    export = getattr(carrier, "__arrow_c_stream__", None)
    if export is None and hasattr(carrier, "__arrow_c_array__"):
        schema_capsule, capsule = carrier.__arrow_c_array__()
        arrow_type = read_arrow_type(
            <ArrowSchemaStruct *>PyCapsule_GetPointer(schema_capsule, "arrow_schema")
        )
        return arrow_type, [wrap_arrow_array(
            capsule, <ArrowArrayStruct *>PyCapsule_GetPointer(capsule, "arrow_array"), arrow_type
        )]
    if export is None:
        raise TypeError(f"this {type(carrier).__name__} does not export Arrow data in capsules; "
                        "upgrade its library")
    capsule = export(None)  # early Polars has no default for the schema
    cdef ArrowStreamStruct *stream = (
        <ArrowStreamStruct *>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    )
    cdef ArrowSchemaStruct schema
    cdef ArrowChunk chunk
    cdef int code
    with nogil:  # a producer may compute on threads that need it
        code = stream.get_schema(stream, &schema)
    check_stream(stream, code)
    try:
        arrow_type = read_arrow_type(&schema)
    finally:
        schema.release(&schema)
    chunks = []
    while True:
        PyErr_CheckSignals()
        chunk = ArrowChunk.__new__(ArrowChunk)
        with nogil:
            code = stream.get_next(stream, &chunk.array)
        check_stream(stream, code)
        if chunk.array.release == NULL:
            return arrow_type, chunks
        chunks.append(wrap_arrow_array(chunk, &chunk.array, arrow_type))
