# The state of an Accumulator, and all that changes it. The rest is in ctopk/_ops/accumulator.py.
#
# Merging into k results costs up to k moves in each lane. A block that is not much longer than k
# therefore only passes the lane's bound into spare room. That is thinned when it is full, and
# merged if thinning does not help or a result is wanted.
#
# No Python code runs while the state changes, so Ctrl-C waits for the change.

cimport cython

include "spans.pxi"

cdef extern from "stream.h" nogil:
    struct stream_rows:
        char *values
        int64_t *indices
        size_t room

    struct stream:
        capi.ctopk_dtype dtype
        size_t lanes, k, held
        stream_rows best, spare
        size_t *waiting
        int64_t *bounds

    size_t stream_offer(const stream *s, const capi.ctopk_array *block, int axis, int64_t start,
                        const int64_t *indices, size_t *counts, const capi.ctopk_options *options)
    size_t stream_thin(stream *s, const capi.ctopk_options *options)
    capi.ctopk_status stream_settle(stream *s, size_t most, bint in_order,
                                    const capi.ctopk_options *options)
    capi.ctopk_status stream_update(stream *s, const capi.ctopk_array *block, int axis,
                                    int64_t start, const capi.ctopk_options *options)
    void stream_merge(stream *s, const stream_rows *other, int64_t padding,
                      const capi.ctopk_options *options)

cdef enum:
    # The spare room, in multiples of k. On random input each filling covers this many times what
    # came before it, so more room saves less and less.
    SPARE_ROOM = 3
    LEAST_SPARE_ROOM = 64  # for stream_thin
    # A block is merged at once if k is at most this, or the block this many times k: the moves
    # then cost less than its scan. But on a brief block of few lanes, planning costs more still.
    SMALL_K = 16
    LONG_BLOCK = 32
    FEW_LANES = 8
    # Likewise another result, if it has at least one entry for this many that are held.
    LONG_RESULT = 8

cdef size_t forks = 0  # that led to this process


def _count_fork():
    global forks
    forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


cdef bint is_taken(object lock) except -1:
    """`locked()` misses a thread that has the lock and is still waiting for the GIL."""
    if not lock.acquire(False):
        return True
    lock.release()
    return False


cdef stream_rows rows_of(cnp.ndarray values, cnp.ndarray indices) noexcept:
    """Both must be in C order, with the lanes along the last axis."""
    return stream_rows(<char *>cnp.PyArray_DATA(values), <int64_t *>cnp.PyArray_DATA(indices),
                       cnp.PyArray_DIM(values, cnp.PyArray_NDIM(values) - 1))


cdef cnp.ndarray axis_last(cnp.ndarray array, int axis):
    return array.transpose([*range(axis), *range(axis + 1, cnp.PyArray_NDIM(array)), axis])


cdef tuple widened(tuple rows, Py_ssize_t used, Py_ssize_t room):
    """A copy of (values, indices), which have the lanes along the last axis, with more room."""
    cdef cnp.ndarray old, new
    cdef list copies = []
    for old in rows:
        new = allocate(old, cnp.PyArray_NDIM(old) - 1, room, old.descr)
        if used:
            new[..., :used] = old[..., :used]
        copies.append(new)
    return tuple(copies)


def merge_results(list parts, Py_ssize_t k, int axis, largest, nan, int64_t padding):
    """The best k of several results whose indices are positions in one whole. For ctopk.dask.

    A lane may end in entries with the index `padding`.
    """
    cdef cnp.ndarray like = parts[0][0], values, indices
    cdef capi.ctopk_options options
    set_options(&options, order_flags(largest, nan), 1, 0, False)
    cdef stream s
    s.dtype, s.held = dtype_code(like), 0
    s.k = min(k, sum([part[0].shape[axis] for part in parts]))
    cdef tuple best = widened(empty_rows(like, axis), 0, s.k)
    s.best = rows_of(best[0], best[1])
    s.lanes = count_lanes(like, axis)
    cdef stream_rows other
    for values, indices in parts:
        check_fit(values, like, axis)
        values, indices = as_rows(values, indices, axis)
        other = rows_of(values, indices)
        with nogil:
            stream_merge(&s, &other, padding, &options)
    return as_result(best, s.k, like, axis)


cdef Py_ssize_t count_lanes(cnp.ndarray array, int axis) noexcept:
    cdef Py_ssize_t lanes = 1
    cdef int i
    for i in range(cnp.PyArray_NDIM(array)):
        lanes *= 1 if i == axis else cnp.PyArray_DIM(array, i)
    return lanes


cdef int check_fit(cnp.ndarray block, cnp.ndarray like, int axis) except -1:
    if block.descr is not like.descr and block.descr != like.descr:
        raise TypeError(f"earlier blocks have dtype {like.descr}, not {block.descr}")
    if not has_result_shape(like, block, axis, cnp.PyArray_DIM(like, axis)):
        sizes = [str(size) for size in shape_of(like)]
        sizes[axis] = "n"
        raise ValueError(f"earlier blocks have shape ({', '.join(sizes)}), not {shape_of(block)}")
    return 0


cdef tuple empty_rows(cnp.ndarray like, int axis):
    """Rows hold values as bits in native byte order, whatever their dtype."""
    cdef cnp.ndarray lanes = axis_last(like, axis)
    cdef int last = cnp.PyArray_NDIM(like) - 1
    return allocate(lanes, last, 0, bits_of(lanes).dtype), allocate(lanes, last, 0, int64)


cdef tuple as_rows(cnp.ndarray values, cnp.ndarray indices, int axis):
    if shape_of(indices) != shape_of(values):
        raise ValueError("the indices do not match the values")
    return (np.ascontiguousarray(axis_last(in_native_order(values), axis)),
            np.ascontiguousarray(axis_last(indices, axis), int64))


cdef object as_result(tuple rows, Py_ssize_t count, cnp.ndarray like, int axis):
    """The first entries of the rows, as new arrays with the dtype and the axis of `like`."""
    cdef cnp.ndarray values = allocate(like, axis, count, like.descr)
    cdef cnp.ndarray indices = allocate(like, axis, count, int64)
    axis_last(bits_of(values), axis)[...] = rows[0][..., :count]
    axis_last(indices, axis)[...] = rows[1][..., :count]
    restore_byte_order(values)
    return result_type(values, indices)


cdef class Stream:
    # The settings, fixed at construction. The axis is as given: an int of either sign, or None.
    cdef readonly Py_ssize_t _k
    cdef readonly object _axis
    cdef readonly bint _largest
    cdef readonly str _nan
    cdef uint32_t flags

    # Guards all that follows, because the work releases the GIL.
    cdef object lock
    cdef size_t forks_at_last_use
    cdef Spans seen
    # None until the first block; then an empty array with its dtype and its other dimensions.
    cdef readonly cnp.ndarray _like
    cdef int along
    # The memory behind `state`. It grows with what is seen, so a huge k costs nothing by itself.
    cdef stream state
    cdef tuple best, spare
    cdef cnp.ndarray waiting, counts, bounds
    cdef Py_ssize_t most_waiting
    # Whether the waiting blocks came in the order of their positions, and where the last ends.
    cdef bint in_order
    cdef int64_t waiting_end

    def __init__(self, k, axis=-1, largest=True, *, nan="greatest"):
        if self.lock is not None:
            raise TypeError("an Accumulator cannot be initialized twice")
        self.state.k = self._k = parse_k(k)
        self._axis = None if axis is None else parse_axis_number(axis)
        self.flags = order_flags(largest, nan)
        self._largest = not self.flags & capi.CTOPK_SMALLEST
        self._nan = "last" if self.flags & capi.CTOPK_NAN_LAST else "greatest"
        self.forks_at_last_use = forks
        self.lock = threading.Lock()

    def push(self, block, start=None):
        """Take in one block.

        Parameters
        ----------
        block : array_like
            A slice of the whole along the axis, without masked entries or categories in an
            order of their own, and with nulls only where NaN or NaT ranks as they do. Its dtype
            and its other dimensions must be those of earlier blocks. No reference to it is kept.
        start : int, optional
            The position of its first element along the axis. By default it follows the
            furthest element so far.

        Raises
        ------
        ValueError
            If the other dimensions differ, or the block overlaps an earlier one.
        TypeError
            If the dtype differs or is not supported.

        Notes
        -----
        A call that fails changes nothing.
        """
        cdef cnp.ndarray array = as_plain(block)
        if array is None:
            array = self._read(block)  # the subclass knows all other input
        if self._axis is None:
            array = flatten(array)
        if start is not None:
            start = parse_integer(start, "start")
            if start < 0:
                raise ValueError(f"start must be at least 0, not {start}")
        with self.guard():
            self.take_block(array, end_of(self.seen) if start is None else start)

    def _merge(self, Stream other not None):
        """Takes in another with the same settings."""
        # The two locks are never held together, so a.merge(b) and b.merge(a) cannot deadlock.
        best, seen = other.snapshot()
        if best is not None:
            self.absorb(best[0], best[1], seen)

    def _absorb(self, cnp.ndarray values not None, cnp.ndarray indices not None, list bounds):
        """Takes in a result, and the bounds of the spans that it was chosen from."""
        cdef Spans seen = None
        for start, stop in zip(bounds[::2], bounds[1::2]):
            seen = with_span(seen, start, stop)
        self.absorb(values, indices, seen)

    def _snapshot(self):
        """Returns the best so far as new arrays, or None, and the bounds of the spans seen."""
        best, seen = self.snapshot()
        return best, append_bounds([], seen)

    def _result(self):
        with self.guard():
            return self.copy_best()

    cdef tuple snapshot(self):
        with self.guard():
            return self.copy_best(), self.seen

    cdef int absorb(self, cnp.ndarray values, cnp.ndarray indices, Spans theirs) except -1:
        cdef int axis
        with self.guard():
            axis = self.check_block(values)
            if not are_apart(self.seen, theirs):
                bounds = append_bounds([], theirs)
                for start, stop in zip(bounds[::2], bounds[1::2]):
                    check_unseen(self.seen, start, stop)
            like, seen = self.begin(values, axis), united(self.seen, theirs)
            if theirs is not None:
                values, indices = as_rows(values, indices, axis)
                self.take_result(values, indices, start_of(theirs), end_of(theirs))
            self._like, self.seen = like, seen
        return 0

    cdef object guard(self):
        """The lock, unless its holder was left behind by a fork, with the state half changed."""
        if self.lock is None:
            raise TypeError("this Accumulator has not been initialized")
        with cython.critical_section(self):
            if self.forks_at_last_use != forks:
                if is_taken(self.lock):
                    raise RuntimeError(
                        "this process was forked while another thread was using the Accumulator, "
                        "so its copy is incomplete; fork between calls, or make a new Accumulator"
                    )
                self.forks_at_last_use = forks
        return self.lock

    cdef int check_block(self, cnp.ndarray block) except -1:
        """Returns the axis of a block that fits the earlier ones."""
        if self._like is not None:
            check_fit(block, self._like, self.along)
            return self.along
        return 0 if self._axis is None else parse_axis(self._axis, cnp.PyArray_NDIM(block))

    cdef cnp.ndarray begin(self, cnp.ndarray block, int axis):
        """Shapes the state for a first block. Returns the `_like` to set if the call succeeds."""
        if self._like is not None:
            return self._like
        self.state.dtype, self.state.lanes = dtype_code(block), count_lanes(block, axis)
        self.along = axis
        self.best = self.spare = empty_rows(block, axis)
        self.state.best = self.state.spare = rows_of(self.best[0], self.best[1])
        self.waiting = self.counts = None
        return allocate(block, axis, 0, block.descr)

    cdef int take_block(self, cnp.ndarray block, object first) except -1:
        cdef int axis = self.check_block(block)
        cdef Py_ssize_t n = cnp.PyArray_DIM(block, axis)
        if first > INT64_MAX - n:
            raise ValueError(f"a block of {n} at start={first} has indices too large for int64")
        cdef int64_t start = first
        check_unseen(self.seen, start, start + n)
        cdef Spans seen = with_span(self.seen, start, start + n)
        cdef cnp.ndarray like = self.begin(block, axis)
        cdef cnp.ndarray native = in_native_order(block)
        cdef capi.ctopk_array x = describe(native, self.state.dtype)
        cdef capi.ctopk_options options
        cdef capi.ctopk_status status
        set_options(&options, self.flags, None, cnp.PyArray_SIZE(block), False)
        cdef bint waits = self._k > SMALL_K and n // LONG_BLOCK < self._k
        waits |= self.state.lanes <= FEW_LANES and cnp.PyArray_SIZE(block) < TINY_JOB
        if not waits or not self.defer(&x, axis, start, start + n, NULL, &options):
            self.make_room(n)
            with nogil:
                status = stream_update(&self.state, &x, axis, start, &options)
            check_status(status)
        self._like, self.seen = like, seen
        return 0

    cdef int take_result(self, cnp.ndarray values, cnp.ndarray indices, int64_t start,
                         int64_t stop) except -1:
        """Takes rows whose indices lie in start:stop."""
        cdef stream_rows other = rows_of(values, indices)
        cdef capi.ctopk_array x = describe(values, self.state.dtype)
        cdef capi.ctopk_options options
        set_options(&options, self.flags, None, cnp.PyArray_SIZE(values), False)
        if (other.room >= self.state.held // LONG_RESULT
                or not self.defer(&x, x.ndim - 1, start, stop, other.indices, &options)):
            self.make_room(other.room)
            with nogil:
                stream_merge(&self.state, &other, INT64_MAX, &options)
        return 0

    cdef bint defer(self, const capi.ctopk_array *x, int axis, int64_t start, int64_t stop,
                    const int64_t *indices, const capi.ctopk_options *options) except -1:
        """Puts what passes the bounds into the spare room, or returns False if it does not fit."""
        cdef Py_ssize_t n = x.shape[axis], most
        if self._k == 0 or n == 0 or self.state.lanes == 0:
            return False
        cdef Py_ssize_t limit = min(self._k, PY_SSIZE_T_MAX // SPARE_ROOM) * SPARE_ROOM
        limit = max(limit, <Py_ssize_t>LEAST_SPARE_ROOM)
        if n > limit and self.state.held < self.state.k and self.most_waiting < self._k:
            return False  # there is no bound yet, so all would pass
        self.make_spare_room(self.most_waiting + min(n, limit - self.most_waiting), limit)
        cdef size_t *counts = <size_t *>cnp.PyArray_DATA(self.counts)
        with nogil:
            most = stream_offer(&self.state, x, axis, start, indices, counts, options)
            if most > limit:
                self.most_waiting = stream_thin(&self.state, options)
                if self.most_waiting <= limit - self._k:
                    most = stream_offer(&self.state, x, axis, start, indices, counts, options)
        if most > limit:
            self.settle()
            return False
        self.in_order = not self.most_waiting or self.in_order and start >= self.waiting_end
        self.most_waiting, self.waiting_end = most, stop
        self.waiting, self.counts = self.counts, self.waiting
        self.state.waiting = counts
        return True

    cdef int settle(self) except -1:
        """Merges the waiting entries. The result that the state stands for stays as it is."""
        if not self.most_waiting:
            return 0
        self.make_room(self.most_waiting)
        cdef capi.ctopk_options options
        cdef capi.ctopk_status status
        set_options(&options, self.flags, None, self.state.lanes * self.most_waiting, False)
        with nogil:
            status = stream_settle(&self.state, self.most_waiting, self.in_order, &options)
        check_status(status)
        self.most_waiting = 0
        return 0

    cdef int make_room(self, Py_ssize_t more) except -1:
        cdef Py_ssize_t held = self.state.held, room = self.state.best.room
        cdef Py_ssize_t needed = held + min(more, self._k - held)
        if needed > room:
            self.best = widened(self.best, held, max(needed, min(2 * room, self._k)))
            self.state.best = rows_of(self.best[0], self.best[1])
        return 0

    cdef int make_spare_room(self, Py_ssize_t needed, Py_ssize_t limit) except -1:
        if self.waiting is None:
            self.bounds = np.empty(self.state.lanes, int64)
            self.bounds.fill(INT64_MAX)
            self.waiting, self.counts = np.zeros((2, self.state.lanes), np.uintp)
            self.state.bounds = <int64_t *>cnp.PyArray_DATA(self.bounds)
            self.state.waiting = <size_t *>cnp.PyArray_DATA(self.waiting)
        if <size_t>needed > self.state.spare.room:
            room = 4 * needed if needed < limit // 4 else limit
            self.spare = widened(self.spare, self.most_waiting, room)
            self.state.spare = rows_of(self.spare[0], self.spare[1])
        return 0

    cdef object copy_best(self):
        if self._like is None:
            return None
        self.settle()
        return as_result(self.best, self.state.held, self._like, self.along)
