# Integers that are rows of int64 words, with the least significant first.

cdef extern from "../simd/core/base.h" nogil:
    void prefetch(const void *base, ptrdiff_t offset)

cdef enum:
    WORDS_AHEAD = 4096  # bytes


def fit_one_word(cnp.ndarray words not None):
    """Whether, in each row of int64s, all after the first only repeat its sign."""
    cdef const char *row = cnp.PyArray_BYTES(words)
    cdef Py_ssize_t _row, j, rows = cnp.PyArray_DIM(words, 0), count = cnp.PyArray_DIM(words, 1)
    cdef Py_ssize_t pitch = cnp.PyArray_STRIDE(words, 0), step = cnp.PyArray_STRIDE(words, 1)
    cdef int64_t lowest, word, differences = 0
    with nogil:
        for _row in range(rows):
            prefetch(row, WORDS_AHEAD)
            memcpy(&lowest, row, 8)
            for j in range(1, count):
                memcpy(&word, row + j * step, 8)
                differences |= word ^ (lowest >> 63)
            if differences:
                break
            row += pitch
    return differences == 0


def compare_words(cnp.ndarray words not None, Py_ssize_t bound, bint is_signed):
    """Return -1, 0 or 1 for each row: how its integer compares with that in row `bound`."""
    cdef cnp.ndarray other = words[bound].astype(np.uint64), signs = np.empty(len(words), np.int8)
    cdef const uint64_t *theirs = <const uint64_t *>cnp.PyArray_DATA(other)
    cdef int8_t *sign = <int8_t *>cnp.PyArray_DATA(signs)
    cdef const char *row = cnp.PyArray_BYTES(words)
    cdef Py_ssize_t i, j, rows = cnp.PyArray_DIM(words, 0), top = cnp.PyArray_DIM(words, 1) - 1
    cdef Py_ssize_t pitch = cnp.PyArray_STRIDE(words, 0), step = cnp.PyArray_STRIDE(words, 1)
    cdef uint64_t word, flip = <uint64_t>is_signed << 63
    cdef int order
    with nogil:
        for i in range(rows):
            prefetch(row, WORDS_AHEAD)
            # Each word's verdict outweighs those of all below it.
            order = 0
            for j in range(top):
                memcpy(&word, row + j * step, 8)
                order += ((word > theirs[j]) - (word < theirs[j])) * (1 << j)
            memcpy(&word, row + top * step, 8)
            word ^= flip
            order += ((word > theirs[top] ^ flip) - (word < theirs[top] ^ flip)) * (1 << top)
            sign[i] = (order > 0) - (order < 0)
            row += pitch
    return signs
