# One pass over the indices of a CSR or CSC matrix, for ctopk.sparse.

from libc.stdint cimport int32_t, uint64_t

ctypedef fused sparse_index:
    int32_t
    int64_t

cdef enum Survey:
    SURVEY_RISING
    SURVEY_DISTINCT
    SURVEY_REPEATED
    SURVEY_OUTSIDE

cdef enum:
    # A hash table this roomy seldom has to probe, but beyond the cache a tighter one is faster.
    SLOTS_PER_INDEX = 32
    CACHED_SLOTS = 1 << 16


cdef inline Survey survey_lane(const sparse_index *indices, int64_t begin, int64_t end,
                               uint64_t length, sparse_index *table, int bits,
                               bint hashed) noexcept nogil:
    """A slot holds one more than the last position that took it, so no lane needs to clear it."""
    cdef uint64_t slot, golden = 0x9E3779B97F4A7C15ULL
    cdef int64_t i = begin + 1
    while i < end and indices[i - 1] < indices[i]:
        i += 1
    if i == end:
        return SURVEY_RISING if 0 <= indices[begin] and <uint64_t>indices[end - 1] < length else (
            SURVEY_OUTSIDE
        )
    cdef sparse_index index
    for i in range(begin, end):
        index = indices[i]
        if <uint64_t>index >= length:
            return SURVEY_OUTSIDE
        slot = <uint64_t>index * golden >> (64 - bits) if hashed else <uint64_t>index
        while table[slot] > begin:
            if not hashed or indices[table[slot] - 1] == index:
                return SURVEY_REPEATED
            slot = (slot + 1) & ((<uint64_t>1 << bits) - 1)
        table[slot] = <sparse_index>(i + 1)
    return SURVEY_DISTINCT


cdef Survey survey_lanes(const int64_t *offsets, Py_ssize_t lanes, const sparse_index *indices,
                         uint64_t length, sparse_index *table, int bits) noexcept nogil:
    cdef Survey worst = SURVEY_RISING, found
    cdef Py_ssize_t i
    for i in range(lanes):
        if offsets[i] == offsets[i + 1]:
            continue
        if length > <uint64_t>1 << bits:
            found = survey_lane(indices, offsets[i], offsets[i + 1], length, table, bits, True)
        else:
            found = survey_lane(indices, offsets[i], offsets[i + 1], length, table, bits, False)
        if found > SURVEY_DISTINCT:
            return found
        worst = max(worst, found)
    return worst


def survey_indices(indptr, indices, uint64_t length):
    """Whether each lane's indices rise, and whether they are distinct and all below `length`."""
    cdef cnp.ndarray offsets = np.array(indptr, int64)  # a copy that no other thread can change
    _offsets.check_offsets(offsets, len(indices), "matrix.indptr")
    cdef bint narrow = indices.dtype == np.int32 and len(indices) < 2**31
    cdef cnp.ndarray stored = np.require(indices, np.int32 if narrow else int64, "CA")
    longest = int(np.diff(offsets).max(initial=1))
    slots = max(2 * longest, min(SLOTS_PER_INDEX * longest, <long>CACHED_SLOTS))
    cdef int bits = min(slots, <object>length).bit_length()
    cdef cnp.ndarray table = np.zeros(<object>1 << bits, stored.descr)
    cdef const int64_t *starts = <const int64_t *>cnp.PyArray_DATA(offsets)
    cdef Py_ssize_t lanes = len(offsets) - 1
    cdef void *data = cnp.PyArray_DATA(stored)
    cdef void *room = cnp.PyArray_DATA(table)
    cdef Survey found
    with nogil:
        if narrow:
            found = survey_lanes(starts, lanes, <int32_t *>data, length, <int32_t *>room, bits)
        else:
            found = survey_lanes(starts, lanes, <int64_t *>data, length, <int64_t *>room, bits)
    return found == SURVEY_RISING, found <= SURVEY_DISTINCT
