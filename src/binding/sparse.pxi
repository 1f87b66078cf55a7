# Checks the indices of a CSR or CSC matrix, for ctopk.sparse.

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

cdef extern from "core/base.h" nogil:
    void prefetch_near(const void *base, Py_ssize_t offset)

ctypedef fused sparse_index:
    int32_t
    int64_t

cdef enum Survey:
    SURVEY_RISING
    SURVEY_DISTINCT
    SURVEY_REPEATED_OR_OUTSIDE

cdef enum:
    # A hash table this roomy seldom has to probe, but beyond the cache a tighter one is faster.
    SLOTS_PER_INDEX = 32
    CACHED_SLOTS = 1 << 16
    # Marks are counted this many at a time, which pays for a lane with an index for every eighth.
    MARKS_AT_ONCE = 128
    MARKS_PER_INDEX = 8
    INDICES_AHEAD = 2048  # bytes; the scattered marks keep the hardware from reading ahead


cdef inline bint mark_four(const sparse_index *indices, uint64_t room,
                           uint8_t *marks) noexcept nogil:
    """Refuses them if one is beyond the room, and never if all are in its first half."""
    cdef uint64_t a = indices[0], b = indices[1], c = indices[2], d = indices[3]
    if a | b | c | d >= room:
        return False
    marks[a] = marks[b] = marks[c] = marks[d] = 1
    return True


cdef inline uint8_t count_some_marks(const uint8_t *marks) noexcept nogil:
    """Counts MARKS_AT_ONCE of them, in a loop that compiles to eight loads of a vector."""
    cdef uint8_t some = 0
    cdef Py_ssize_t i
    for i in range(16):
        some += (marks[i] + marks[i + 16] + marks[i + 32] + marks[i + 48] + marks[i + 64]
                 + marks[i + 80] + marks[i + 96] + marks[i + 112])
    return some


cdef bint are_distinct_by_marks(const sparse_index *indices, int64_t count, uint64_t length,
                                uint8_t *marks) noexcept nogil:
    """Marks a byte for each of four indices or more, and counts them: no read waits for a write.

    There is room for twice `length` marks. Those beyond it are not counted.
    """
    cdef const sparse_index *last = indices + count - 4  # these overlap those before
    cdef uint64_t first = 0
    cdef int64_t marked = 0
    while indices < last:
        prefetch_near(indices, INDICES_AHEAD)
        if not mark_four(indices, 2 * length, marks):
            return False
        indices += 4
    if not mark_four(last, 2 * length, marks):
        return False
    memset(marks + length, 0, MARKS_AT_ONCE)
    while first < length:
        marked += count_some_marks(marks + first)
        first += MARKS_AT_ONCE
    memset(marks, 0, length)
    return marked == count


# In both tables a slot holds one more than the last position that took it, so that no lane needs
# to clear it.

cdef bint are_distinct(const sparse_index *indices, int64_t begin, int64_t end, uint64_t length,
                       sparse_index *table) noexcept nogil:
    """For a table with a slot for each index."""
    cdef uint64_t index
    cdef int64_t i
    for i in range(begin, end):
        index = indices[i]
        if index >= length or table[index] > begin:
            return False
        table[index] = <sparse_index>(i + 1)
    return True


cdef bint are_distinct_by_hash(const sparse_index *indices, int64_t begin, int64_t end,
                               uint64_t length, sparse_index *table, int bits) noexcept nogil:
    cdef uint64_t index, slot, golden = 0x9E3779B97F4A7C15ULL
    cdef int64_t i
    for i in range(begin, end):
        index = indices[i]
        if index >= length:
            return False
        slot = index * golden >> (64 - bits)
        while table[slot] > begin:
            if <uint64_t>indices[table[slot] - 1] == index:
                return False
            slot = (slot + 1) & ((<uint64_t>1 << bits) - 1)
        table[slot] = <sparse_index>(i + 1)
    return True


cdef Survey survey_lanes(const int64_t *offsets, Py_ssize_t lanes, const sparse_index *indices,
                         uint64_t length, sparse_index *table, int bits,
                         uint8_t *marks) noexcept nogil:
    cdef Survey found = SURVEY_RISING
    cdef int64_t begin, end, i
    cdef bint sound
    cdef Py_ssize_t lane
    for lane in range(lanes):
        begin, end = offsets[lane], offsets[lane + 1]
        i = begin + 1
        while i < end and indices[i - 1] < indices[i]:
            i += 1
        if i >= end:
            sound = begin == end or 0 <= indices[begin] and <uint64_t>indices[end - 1] < length
        else:
            found = SURVEY_DISTINCT
            if end - begin >= 4 and length <= <uint64_t>(end - begin) * MARKS_PER_INDEX:
                sound = are_distinct_by_marks(indices + begin, end - begin, length, marks)
            elif length <= <uint64_t>1 << bits:
                sound = are_distinct(indices, begin, end, length, table)
            else:
                sound = are_distinct_by_hash(indices, begin, end, length, table, bits)
        if not sound:
            return SURVEY_REPEATED_OR_OUTSIDE
    return found


def survey_indices(indptr, indices, uint64_t length):
    """Whether each lane's indices rise, and whether they are distinct and all below `length`."""
    cdef cnp.ndarray offsets = np.array(indptr, int64)  # a copy that no other thread can change
    check_offsets(offsets, len(indices), "matrix.indptr")
    cdef bint narrow = indices.dtype == np.int32 and len(indices) < 2**31
    cdef cnp.ndarray stored = np.require(indices, np.int32 if narrow else int64, ["C", "A"])
    longest = int(np.diff(offsets).max(initial=1))
    slots = max(2 * longest, min(SLOTS_PER_INDEX * longest, <long>CACHED_SLOTS))
    cdef int bits = min(slots, <object>length).bit_length()
    cdef cnp.ndarray table = np.zeros(<object>1 << bits, stored.descr)
    marked = length if length <= longest * MARKS_PER_INDEX else 0
    cdef cnp.ndarray cleared = np.zeros(2 * marked + MARKS_AT_ONCE, np.uint8)
    cdef uint8_t *marks = <uint8_t *>cnp.PyArray_DATA(cleared)
    cdef const int64_t *starts = <const int64_t *>cnp.PyArray_DATA(offsets)
    cdef Py_ssize_t lanes = len(offsets) - 1
    cdef void *data = cnp.PyArray_DATA(stored)
    cdef void *room = cnp.PyArray_DATA(table)
    cdef Survey found
    with nogil:
        if narrow:
            found = survey_lanes(starts, lanes, <int32_t *>data, length, <int32_t *>room, bits,
                                 marks)
        else:
            found = survey_lanes(starts, lanes, <int64_t *>data, length, <int64_t *>room, bits,
                                 marks)
    return found == SURVEY_RISING, found <= SURVEY_DISTINCT
