# Integers that are rows of int64 words, with the least significant first.

cdef extern from "words.h" nogil:
    ctypedef struct word_rows:
        const char *at
        size_t rows, count
        ptrdiff_t pitch, step
    bint rows_fit_one_word(const word_rows *rows)
    void compare_rows(const word_rows *rows, const uint64_t *bound, bint is_signed, int8_t *signs)


cdef word_rows describe_words(cnp.ndarray words) noexcept:
    return word_rows(cnp.PyArray_BYTES(words), cnp.PyArray_DIM(words, 0), cnp.PyArray_DIM(words, 1),
                     cnp.PyArray_STRIDE(words, 0), cnp.PyArray_STRIDE(words, 1))


def fit_one_word(cnp.ndarray words not None):
    """Whether, in each row, all words after the first only repeat its sign."""
    cdef word_rows rows = describe_words(words)
    cdef bint fit
    with nogil:
        fit = rows_fit_one_word(&rows)
    return fit


def compare_words(cnp.ndarray words not None, bound, bint is_signed, cnp.ndarray signs not None):
    """Write -1, 0 or 1 for each row: how its integer compares with the one in `bound`."""
    cdef cnp.ndarray other = bound.astype(np.uint64)
    cdef word_rows rows = describe_words(words)
    rows.rows = min(rows.rows, <size_t>len(signs))
    with nogil:
        compare_rows(&rows, <const uint64_t *>cnp.PyArray_DATA(other), is_signed,
                     <int8_t *>cnp.PyArray_DATA(signs))
