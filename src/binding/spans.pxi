# The positions that an Accumulator has seen: half-open spans, of which those that touch are joined.
# A set of them is a treap, or None if it is empty. A node never changes, so accumulators share
# their nodes, and a merge costs only what its smaller side does.

from libc.stdint cimport uint64_t


@cython.final
@cython.no_gc  # so that making one starts no collection
@cython.freelist(64)
cdef class Spans:
    cdef int64_t start, stop
    cdef Spans earlier, later
    cdef uint64_t priority  # none below is higher
    cdef Py_ssize_t count


cdef inline Py_ssize_t count_spans(Spans spans) noexcept:
    return 0 if spans is None else spans.count


cdef Spans new_spans(Spans earlier, int64_t start, int64_t stop, Spans later, uint64_t priority):
    cdef Spans spans = Spans.__new__(Spans)
    spans.earlier, spans.start, spans.stop, spans.later = earlier, start, stop, later
    spans.priority = priority
    spans.count = count_spans(earlier) + 1 + count_spans(later)
    return spans


cdef int64_t start_of(Spans spans) noexcept:
    return spans.start if spans.earlier is None else start_of(spans.earlier)


cdef int64_t end_of(Spans spans) noexcept:
    if spans is None:
        return 0
    return spans.stop if spans.later is None else end_of(spans.later)


cdef Spans first_overlap(Spans spans, int64_t start, int64_t stop):
    """The node of the earliest span that has a position in start:stop, or None."""
    cdef Spans found = None
    while spans is not None and start < stop:
        if spans.stop <= start:
            spans = spans.later
        else:
            if spans.start < stop:
                found = spans
            spans = spans.earlier
    return found


cdef bint are_apart(Spans a, Spans b) except -1:
    if count_spans(a) < count_spans(b):
        a, b = b, a
    return b is None or (first_overlap(a, b.start, b.stop) is None
                         and are_apart(a, b.earlier) and are_apart(a, b.later))


cdef int check_unseen(Spans seen, int64_t start, int64_t stop) except -1:
    cdef Spans found = first_overlap(seen, start, stop)
    if found is not None:
        raise ValueError(
            f"positions {start}:{stop} overlap {found.start}:{found.stop}, which were seen "
            "before; push each block once, with its position in the whole as start="
        )
    return 0


cdef Spans spans_before(Spans spans, int64_t *start):
    """Those that end before `start`. It is moved back over a span that ends there."""
    if spans is None:
        return None
    if spans.stop == start[0]:
        start[0] = spans.start
        return spans.earlier
    if spans.stop > start[0]:
        return spans_before(spans.earlier, start)
    return new_spans(spans.earlier, spans.start, spans.stop, spans_before(spans.later, start),
                     spans.priority)


cdef Spans spans_after(Spans spans, int64_t *stop):
    """Those that begin after `stop`. It is moved on over a span that begins there."""
    if spans is None:
        return None
    if spans.start == stop[0]:
        stop[0] = spans.stop
        return spans.later
    if spans.start < stop[0]:
        return spans_after(spans.later, stop)
    return new_spans(spans_after(spans.earlier, stop), spans.start, spans.stop, spans.later,
                     spans.priority)


cdef inline uint64_t priority_of(uint64_t start) noexcept:
    """The mixer of SplitMix64."""
    start = (start ^ start >> 30) * 0xBF58476D1CE4E5B9ULL
    start = (start ^ start >> 27) * 0x94D049BB133111EBULL
    return start ^ start >> 31


cdef Spans with_span(Spans spans, int64_t start, int64_t stop):
    """The set with one more span, which overlaps none of it."""
    if start == stop:
        return spans
    cdef uint64_t priority = priority_of(start)
    if spans is not None and spans.priority > priority:
        priority = spans.priority
        if stop < spans.start:
            return new_spans(with_span(spans.earlier, start, stop), spans.start, spans.stop,
                             spans.later, priority)
        if start > spans.stop:
            return new_spans(spans.earlier, spans.start, spans.stop,
                             with_span(spans.later, start, stop), priority)
    cdef Spans earlier = spans_before(spans, &start), later = spans_after(spans, &stop)
    return new_spans(earlier, start, stop, later, priority)


cdef Spans united(Spans a, Spans b):
    """Both sets, which are apart."""
    if count_spans(a) < count_spans(b):
        a, b = b, a
    if b is None:
        return a
    return united(united(with_span(a, b.start, b.stop), b.earlier), b.later)


cdef list append_bounds(list bounds, Spans spans):
    """Appends start, stop, start, stop and so on, rising."""
    if spans is not None:
        append_bounds(bounds, spans.earlier)
        bounds.append(spans.start)
        bounds.append(spans.stop)
        append_bounds(bounds, spans.later)
    return bounds
