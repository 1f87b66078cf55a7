# Numbers texts by first appearance, as numbering.pxi does labels.

cdef extern from "text_memo.h" nogil:
    ctypedef struct text_slot:
        pass
    ctypedef struct text_block:
        pass
    ctypedef struct memo_cell:
        pass
    ctypedef struct text_memo:
        const uint64_t *starts
        memo_cell *cells
        size_t count
    enum:
        MEMO_BYTES
    ctypedef struct text_table:
        label_table *labels
        text *distinct
        text_block *block
    ctypedef enum text_outcome:
        TEXTS_NUMBERED
        TEXTS_COLLIDE
        TEXTS_OUTSIDE
    void move_texts(const label_table *table, const void *slots, size_t count)
    text_outcome code_texts(const text_table *t, const text_memo *memo, const text_chunk *c,
                            size_t row, size_t *count, char *codes, size_t code_width)

cdef enum:
    # A text in a buffer has 13 bytes or more. So with fewer bytes than this for each row, either
    # most rows share theirs, or few rows have any.
    SHARING_BYTES = 4
    FEWEST_MEMO_ROWS = 4096


cdef object make_memo(const text_chunk *chunk, size_t rows, text_memo *memo):
    """Returns the owner of the memo for so many of a chunk's rows, if they are to have one."""
    memo.count = 0
    if chunk.layout != TEXTS_VIEWS or rows < FEWEST_MEMO_ROWS or not chunk.extent:
        return None
    sizes = np.frombuffer(chunk.sizes[:8 * chunk.extent], int64).clip(0, 1 << 31)
    cdef cnp.ndarray starts = np.append(0, sizes.cumsum())
    if starts[-1] > SHARING_BYTES * rows:
        return None
    cdef cnp.ndarray cells = np.zeros(starts[-1] // MEMO_BYTES + 1, f"V{sizeof(memo_cell)}")
    memo[0] = text_memo(<const uint64_t *>cnp.PyArray_DATA(starts),
                        <memo_cell *>cnp.PyArray_DATA(cells), len(cells))
    return starts, cells


cdef tuple try_to_number(const text_column *column, size_t start, size_t stop):
    """Returns the codes of some rows and a list of the distinct texts, or None if two collide."""
    cdef Numbering numbering = Numbering(stop - start, sizeof(text_slot))
    cdef cnp.ndarray block = allocate_structs(1, sizeof(text_block))
    cdef cnp.ndarray distinct = allocate_structs(0, sizeof(text))
    cdef label_table *labels = &numbering.table
    cdef text_table table = text_table(labels, NULL, <text_block *>cnp.PyArray_DATA(block))
    cdef const text_chunk *chunk = column.chunks
    cdef size_t row = start, end = start, count, width
    cdef char *codes
    cdef text_memo memo
    cdef text_outcome outcome
    while row < stop:
        if row == end:
            while chunk.end <= row:
                chunk += 1
            end = min(chunk.end, stop)
            _owner = make_memo(chunk, end - row, &memo)
        if labels.count == labels.most:
            numbering.grow(row - start, move_texts)
            known = distinct
            distinct = allocate_structs(min(labels.most, stop - start), sizeof(text))
            distinct[:len(known)] = known
            table.distinct = <text *>cnp.PyArray_DATA(distinct)
        count, width = min(end - row, <size_t>ROWS_AT_ONCE), cnp.PyArray_ITEMSIZE(numbering.codes)
        codes = cnp.PyArray_BYTES(numbering.codes) + (row - start) * width
        with nogil:
            outcome = code_texts(&table, &memo, chunk, row, &count, codes, width)
        check_inside(outcome != TEXTS_OUTSIDE)
        PyErr_CheckSignals()
        if outcome == TEXTS_COLLIDE:
            return None
        row += count
    return numbering.codes, distinct[:labels.count]
