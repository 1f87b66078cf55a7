# Opens the columns of Arrow, Polars and pandas without running Python code, where their buffers
# rank as they are. What any other column means is for ctopk/_inputs to find.

# By an Arrow format, up to any colon: the dtype that is stored.
cdef dict arrow_dtypes = {
    format: np.dtype(dtype)
    for format, dtype in [
        *zip("csilCSILefg", "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()),
        *[(f"{form}{unit[0]}", f"{kind}8[{unit}]") for form, kind in [("ts", "M"), ("tD", "m")]
          for unit in ["s", "ms", "us", "ns"]],
        ("tdm", "M8[ms]"), ("tdD", "i4"),
        ("tts", "i4"), ("ttm", "i4"), ("ttu", "i8"), ("ttn", "i8"),
    ]
}
# The layout, and the bytes of an item.
cdef dict arrow_texts = {
    "u": (TEXTS_OFFSETS_32, 4), "U": (TEXTS_OFFSETS_64, 8), "vu": (TEXTS_VIEWS, 16),
    "z": (TEXTS_OFFSETS_32, 4), "Z": (TEXTS_OFFSETS_64, 8), "vz": (TEXTS_VIEWS, 16),
}
# Polars' own formats, with those of their words.
cdef dict arrow_words = {"_pli128": -2, "_plu128": 2}
cdef const char *no_bytes = ""


cpdef Column column_of_arrow(str format, list spans):
    """The rows in (ArrowArray, start, stop) spans, or None if their format is not read so."""
    cdef Column made = Column.__new__(Column)
    cdef const ColumnKind *kind = kind_of_numbers
    cdef int64_t start, stop, width = 0
    cdef int code = 0
    cdef str name = format, parameter = ""
    if ":" in format:
        name, _, parameter = format.partition(":")
    dtype = arrow_dtypes.get(name)
    if name == "d":
        bits = int([*parameter.split(","), 128][2])
        if bits not in (32, 64, 128, 256):
            return None
        dtype, code = (np.dtype(f"i{bits // 8}"), 0) if bits <= 64 else (None, bits // -64)
    if dtype is not None:
        code, width = parse_dtype(dtype), (<cnp.dtype>dtype).itemsize
        made.is_plain = not (name == "d" or name == "tdD" or name.startswith("tt"))
    elif code or name in arrow_words:
        kind, code = kind_of_words, code or arrow_words[name]
        width = 8 * abs(code)
        dtype = np.dtype(f"V{width}")
    elif name == "w" or name in arrow_texts:
        code, width = (TEXTS_FIXED, int(parameter)) if name == "w" else arrow_texts[name]
        kind, dtype = kind_of_texts, text_dtype
        made.is_plain, made.is_str = True, name == "u" or name == "U" or name == "vu"
    else:
        return None

    cdef column_chunk *chunk = made.open(kind, code, dtype, len(spans), spans)
    cdef ArrowArray node
    for node, start, stop in spans:
        if start >= stop:
            continue
        chunk.items = <const char *>node.address(1) + start * width if width else no_bytes
        chunk.stride = chunk.extent = width
        if node.may_have_nulls:
            chunk.flags, chunk.first_bit = <const uint8_t *>node.address(0), start
        if kind == kind_of_texts and code != TEXTS_FIXED:
            find_text_buffers(node, code == TEXTS_VIEWS, chunk)
        made.add(chunk, stop - start)
        chunk += 1
    if made.column.count == 1:
        made.only = made.column.chunks[0]
    return made


cdef int find_text_buffers(ArrowArray node, bint are_views, column_chunk *chunk) except -1:
    cdef const ArrowArrayStruct *array = node.array
    cdef int32_t narrow
    cdef int64_t last
    if array.n_buffers < 3:
        raise contradiction(f"text has {array.n_buffers} buffers, and needs 3")
    chunk.buffers = <const char *const *>array.buffers + 2
    if are_views:
        chunk.extent = array.n_buffers - 3
        chunk.sizes = node.address(array.n_buffers - 1) if chunk.extent else NULL
    elif array.buffers[2] == NULL:
        chunk.buffers, chunk.extent = &no_bytes, 0
    else:  # only the last offset tells how many bytes there are
        memcpy(<void *>&last if chunk.stride == 8 else <void *>&narrow,
               array.buffers[1] + (array.offset + array.length) * chunk.stride, chunk.stride)
        chunk.extent = max(last if chunk.stride == 8 else narrow, 0)
    return 0


cdef enum Carrier:
    UNKNOWN_CARRIER
    ARROW_COLUMN
    POLARS_SERIES
    PANDAS_SERIES
    TORCH_TENSOR
    ARROW_TABLE
    POLARS_FRAME

cdef list carrier_classes = [
    ("pyarrow", "Array", ARROW_COLUMN), ("pyarrow", "ChunkedArray", ARROW_COLUMN),
    ("polars", "Series", POLARS_SERIES), ("pandas", "Series", PANDAS_SERIES),
    ("torch", "Tensor", TORCH_TENSOR), ("polars", "DataFrame", POLARS_FRAME),
    ("pyarrow", "Table", ARROW_TABLE), ("pyarrow", "RecordBatch", ARROW_TABLE),
]
cdef dict carriers = {}  # by the libraries' own classes, which live as long as those do
# The export of any other is costly or unsound, or has a meaning.
cdef frozenset polars_dtypes = frozenset(
    "Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Float16 Float32 Float64 "
    "Date Datetime Duration Time Decimal String Binary".split()
)


cdef Carrier carrier_of(object a) except *:
    known = carriers.get(type(a))
    if known is not None:
        return known
    package = str(type(a).__module__).partition(".")[0]
    for library, name, carrier in carrier_classes:
        if package == library and isinstance(a, getattr(sys.modules.get(library), name, ())):
            return carriers.setdefault(type(a), carrier)
    return UNKNOWN_CARRIER


cpdef Column open_column(object a):
    """A 1-D array or a library's column, or None if it has to be read in Python."""
    cdef Carrier carrier = UNKNOWN_CARRIER if cnp.PyArray_CheckExact(a) else carrier_of(a)
    cdef ArrowArray node
    cdef Column column
    if carrier == ARROW_COLUMN or (carrier == POLARS_SERIES
                                   and type(a.dtype).__name__ in polars_dtypes):
        try:
            arrow_type, nodes = import_arrow(a)
        except OSError:  # early Polars cannot export every dtype
            return None
        format, _, extension, _, dictionary = arrow_type
        if extension is not None or dictionary is not None:
            return None
        return column_of_arrow(format, [(node, node.offset, node.offset + node.length)
                                        for node in nodes])
    if carrier == PANDAS_SERIES and cnp.PyArray_DescrCheck(a.dtype):
        a = a.values
    if not (cnp.PyArray_CheckExact(a) and cnp.PyArray_NDIM(a) == 1 and is_rankable(a)):
        return None
    column = column_of_numbers(a)
    column.nan_is_null = carrier == PANDAS_SERIES
    return column


def open_numbers(a):
    """A column whose items are the caller's numbers or times, and that has no index, or None."""
    cdef Column column = open_column(a)
    if column is None or column.nan_is_null or column.column.kind != kind_of_numbers:
        return None
    return column if column.is_plain else None


def open_named(frame, names):
    """The columns of Arrow or Polars that a str or a list of those names, if all can be opened."""
    cdef Carrier carrier = carrier_of(frame)
    if carrier != ARROW_TABLE and carrier != POLARS_FRAME:
        return None
    columns = []
    for name in names if type(names) is list else [names]:
        if type(name) is not str:
            return None
        try:
            held = frame.column(name) if carrier == ARROW_TABLE else frame.get_column(name)
        except Exception:  # no column has the name, or several do
            return None
        columns.append(open_column(held))
        if columns[-1] is None:
            return None
    return columns


cdef inline cnp.ndarray plain_array(object a):
    """As `as_plain`, but also the elements of a tensor whose dtype NumPy has too."""
    cdef cnp.ndarray array = as_plain(a)
    if array is not None or carrier_of(a) != TORCH_TENSOR:
        return array
    array = view_tensor(a)
    return None if cnp.PyArray_TYPE(array) == cnp.NPY_VOID else array
