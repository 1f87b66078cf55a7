# The state of an Accumulator, and all that changes it. The rest is in ctopk/_ops/accumulator.py.
#
# Merging into k results costs up to k moves in each lane. A block that is not much longer than k
# therefore only passes the lane's threshold into spare room. That is thinned when it is full, and
# merged if thinning does not help or a result is wanted.
#
# No Python code runs while the lock is held, so Ctrl-C waits for a change, and a signal handler may
# use the accumulator. That rules out formatting, NumPy's methods, and making a tuple, a list or an
# exception, which can start a collection before Python 3.12. So arguments are prepared before the
# lock is taken, and refusals and results are made after it is released. A result that takes long
# is worked out from rows that are on loan, so that signals are heard meanwhile.

include "lock.pxi"
include "rows.pxi"
include "spans.pxi"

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
    # A timer's handler that asks for a long result would be interrupted by itself without end.
    MOST_NESTED_LISTENERS = 2


cdef int check_end(object start, Py_ssize_t n) except -1:
    if start > INT64_MAX - n:
        raise ValueError(f"a block of {n} at start={start} has indices too large for int64")
    return 0


@cython.final
cdef class Snapshot:
    """A Stream's state at one moment. It has spare rows only if entries were waiting."""

    cdef stream state
    cdef Spans seen
    cdef Loan best, spare
    cdef cnp.ndarray waiting
    cdef size_t most_waiting
    cdef bint in_order


cdef class Stream:
    # The settings, fixed at construction. The axis is as given: an int of either sign, or None.
    cdef readonly Py_ssize_t _k
    cdef readonly object _axis
    cdef readonly bint _largest
    cdef readonly str _nan
    cdef uint32_t flags
    cdef public size_t _step  # STEP, unless a test lowers it
    cdef list settlers  # the thread of each call of settle_apart that is under way

    # Guards all that follows, because the work releases the GIL.
    cdef Lock lock
    cdef Spans seen
    # None until the first block; then an empty array with its dtype and its other dimensions.
    cdef readonly cnp.ndarray _like
    # The memory behind `state`. It grows with what is seen, so a huge k costs nothing by itself.
    cdef stream state
    cdef Rows best, spare
    cdef cnp.ndarray waiting, counts, thresholds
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
        self._step, self.settlers = STEP, []
        self.lock = Lock()

    def push(self, block, start=None):
        """Take in one block.

        Parameters
        ----------
        block : array_like
            A slice of the whole along the axis, without masked entries or categories in an
            order of their own, and without a unit. It may have nulls only among floats or times
            where NaN ranks last; in a pandas or xarray object, NaN and NaT are nulls. Its dtype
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
        cdef object best = None
        if not is_rankable(array):
            array, best = self._read(block)  # the subclass knows all other input
        if self._axis is None:
            array = flatten(array)
        if start is not None:
            start = parse_integer(start, "start")
            if start < 0:
                raise ValueError(f"start must be at least 0, not {start}")
        self.push_block(array, start, best)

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
        return self.snapshot()[0]

    cdef int push_block(self, cnp.ndarray block, object start, object best) except -1:
        """`best` is None, or a new result of `topk` that is taken in place of the block."""
        cdef cnp.ndarray like = self.check_block(block)
        cdef int axis = self.axis_of(like)
        cdef Py_ssize_t n = cnp.PyArray_DIM(block, axis)
        if start is not None:
            check_end(start, n)
        cdef capi.ctopk_dtype code = dtype_code(block)
        cdef cnp.ndarray native = None, values = None, indices = None
        if best is None:
            native = in_native_order(block)
        else:
            values, indices = as_rows(best[0], best[1], axis)
        cdef int64_t first
        cdef Py_ssize_t i
        cdef Spans seen
        self.acquire_for(like, block)
        try:
            seen = self.seen
            first = end_of(seen) if start is None else start
            if first <= INT64_MAX - n and first_overlap(seen, first, first + n) is None:
                seen = with_span(seen, first, first + n)
                self.begin(like, axis, code)
                if best is None:
                    self.take_block(native, axis, first)
                else:
                    for i in range(cnp.PyArray_SIZE(indices)):
                        (<int64_t *>cnp.PyArray_DATA(indices))[i] += first
                    self.take_result(values, indices, first, first + n)
                self.commit(like, seen)
                return 0
        finally:
            self.lock.release()
        check_end(first, n)
        return check_unseen(seen, first, first + n)

    cdef int absorb(self, cnp.ndarray values, cnp.ndarray indices, Spans theirs) except -1:
        cdef cnp.ndarray like = self.check_block(values)
        cdef int axis = self.axis_of(like)
        cdef capi.ctopk_dtype code = dtype_code(values)
        value_rows, index_rows = as_rows(values, indices, axis)
        cdef Spans seen
        self.acquire_for(like, values)
        try:
            seen = self.seen
            if are_apart(seen, theirs):
                seen = united(seen, theirs)
                self.begin(like, axis, code)
                if theirs is not None:
                    self.take_result(value_rows, index_rows, start_of(theirs), end_of(theirs))
                self.commit(like, seen)
                return 0
        finally:
            self.lock.release()
        cdef list bounds = append_bounds([], theirs)
        for start, stop in zip(bounds[::2], bounds[1::2]):
            check_unseen(seen, start, stop)
        return 0

    cdef tuple snapshot(self):
        """Returns the best so far as new arrays, or None, and the spans that it was chosen from."""
        cdef cnp.ndarray like = self.known_like()
        if like is None:
            return None, None
        cdef Snapshot taken = Snapshot.__new__(Snapshot)
        self.lock.acquire()
        try:
            if self.state.lanes * self.most_waiting <= self._step:
                self.settle()
            taken.state, taken.seen, taken.best = self.state, self.seen, self.best.lend()
            if self.most_waiting:
                taken.spare = self.spare.lend()
                taken.waiting = cnp.PyArray_NewCopy(self.waiting, cnp.NPY_CORDER)
                taken.state.waiting = <size_t *>cnp.PyArray_DATA(taken.waiting)
                taken.most_waiting, taken.in_order = self.most_waiting, self.in_order
        finally:
            self.lock.release()
        if taken.most_waiting:
            self.settle_apart(taken)
            self.adopt(taken)
        return as_result(taken.best.lender, taken.state.held, like, self.axis_of(like)), taken.seen

    cdef int settle_apart(self, Snapshot taken) except -1:
        """Replaces a snapshot's rows by new ones that take in its waiting entries."""
        cdef stream *s = &taken.state
        cdef Rows best = new_rows(s, min(s.k, s.held + taken.most_waiting))
        cdef capi.ctopk_options options
        cdef capi.ctopk_status status
        thread = this_thread()
        set_options(&options, self.flags, None, s.lanes * taken.most_waiting,
                    self.settlers.count(thread) < MOST_NESTED_LISTENERS)
        self.settlers.append(thread)
        try:
            with nogil:
                status = stream_settle_into(s, taken.most_waiting, taken.in_order, self._step,
                                            &best.rows, &options)
            check_status(status)
        finally:
            self.settlers.remove(thread)
        taken.best, taken.spare, s.held = best.lend(), None, best.rows.room
        return 0

    cdef int adopt(self, Snapshot settled) except -1:
        """Spares later calls the work of settle_apart, unless more has come in meanwhile."""
        cdef Rows empty = new_rows(&settled.state, 0)  # the spare room may still be on loan
        self.lock.acquire()
        if self.seen is settled.seen and self.most_waiting:
            self.best, self.spare = settled.best.lender, empty
            self.state.best, self.state.spare = self.best.rows, self.spare.rows
            self.state.held, self.most_waiting = settled.state.held, 0
            memset(self.state.waiting, 0, self.state.lanes * sizeof(size_t))
        self.lock.release()
        return 0

    cdef cnp.ndarray known_like(self):
        """`_like`, for code that does not hold the lock. Once it is set, it stays as it is."""
        if self.lock is None:
            raise TypeError("this Accumulator has not been initialized")
        self.lock.check_fork()
        with cython.critical_section(self):
            return self._like

    cdef int axis_of(self, cnp.ndarray block) except -1:
        return 0 if self._axis is None else parse_axis(self._axis, cnp.PyArray_NDIM(block))

    cdef cnp.ndarray check_block(self, cnp.ndarray block):
        """Returns what `_like` is once the block is taken."""
        cdef cnp.ndarray like = self.known_like()
        if like is None:
            return allocate(block, self.axis_of(block), 0, block.descr)
        check_fit(block, like, self.axis_of(like))
        return like

    cdef int acquire_for(self, cnp.ndarray like, cnp.ndarray block) except -1:
        """Takes the lock. Another call may have brought a first block since check_block."""
        self.lock.acquire()
        if self._like is not None and self._like is not like:
            self.lock.release()
            self.check_block(block)
            self.lock.acquire()
        return 0

    # The rest is called with the lock held.

    cdef int begin(self, cnp.ndarray like, int axis, capi.ctopk_dtype code) except -1:
        """Shapes the state, if this is the first block."""
        if self._like is None:
            self.state.dtype, self.state.lanes = code, count_lanes(like, axis)
            self.best, self.spare = new_rows(&self.state, 0), new_rows(&self.state, 0)
            self.state.best, self.state.spare = self.best.rows, self.spare.rows
            self.waiting = None
        return 0

    cdef void commit(self, cnp.ndarray like, Spans seen) noexcept:
        self.seen = seen
        if self._like is None:
            with cython.critical_section(self):
                self._like = like

    cdef int take_block(self, cnp.ndarray block, int axis, int64_t start) except -1:
        cdef Py_ssize_t n = cnp.PyArray_DIM(block, axis)
        cdef capi.ctopk_array x = describe(block, self.state.dtype)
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
        """Puts what passes the thresholds into the spare room, or returns False if it is full."""
        cdef Py_ssize_t n = x.shape[axis], most
        if self._k == 0 or n == 0 or self.state.lanes == 0:
            return False
        cdef Py_ssize_t limit = min(self._k, PY_SSIZE_T_MAX // SPARE_ROOM) * SPARE_ROOM
        limit = max(limit, <Py_ssize_t>LEAST_SPARE_ROOM)
        if n > limit and self.state.held < self.state.k and self.most_waiting < self._k:
            return False  # there is no threshold yet, so all would pass
        self.make_spare_room(self.most_waiting + min(n, limit - self.most_waiting), limit)
        cdef size_t *counts = <size_t *>cnp.PyArray_DATA(self.counts)
        with nogil:
            most = stream_offer(&self.state, x, axis, start, indices, counts, options)
        if most > limit:
            self.own_spare()
            with nogil:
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
        self.own_spare()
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
        if needed > room or self.best.is_lent():
            room = max(needed, min(2 * room, self._k)) if needed > room else room
            self.best = self.best.copy(&self.state, held, room)
            self.state.best = self.best.rows
        return 0

    cdef int make_spare_room(self, Py_ssize_t needed, Py_ssize_t limit) except -1:
        if <size_t>needed > self.state.spare.room:
            self.move_spare(4 * needed if needed < limit // 4 else limit)
        cdef cnp.npy_intp lanes = self.state.lanes, lane
        if self.waiting is None:
            self.thresholds = cnp.PyArray_EMPTY(1, &lanes, cnp.NPY_INT64, False)
            self.counts = cnp.PyArray_EMPTY(1, &lanes, cnp.NPY_INTP, False)
            self.waiting = cnp.PyArray_ZEROS(1, &lanes, cnp.NPY_INTP, False)
            self.state.thresholds = <int64_t *>cnp.PyArray_DATA(self.thresholds)
            self.state.waiting = <size_t *>cnp.PyArray_DATA(self.waiting)
            for lane in range(lanes):
                self.state.thresholds[lane] = INT64_MAX
        return 0

    cdef int own_spare(self) except -1:
        """Comes before any change to the waiting entries. More may be added without it."""
        return self.move_spare(self.state.spare.room) if self.spare.is_lent() else 0

    cdef int move_spare(self, size_t room) except -1:
        self.spare = self.spare.copy(&self.state, self.most_waiting, room)
        self.state.spare = self.spare.rows
        return 0
