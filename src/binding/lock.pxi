# An Accumulator's lock, which knows of signals, of forks and of its own holder.

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    NOWAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)

cdef extern from "pythread.h" nogil:
    bint PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds,
                                     bint ends_on_a_signal)
    unsigned long this_thread "PyThread_get_thread_ident"()

cdef enum:
    LOCK_WAIT_MICROSECONDS = 50_000  # from one look for signals to the next

cdef size_t forks = 0  # that led to this process


def _count_fork():
    global forks
    forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


@cython.final
cdef class Lock:
    """Raises where waiting would never end. It runs signal handlers only while it is not held."""

    cdef PyThread_type_lock lock
    cdef unsigned long holder  # or 0
    cdef size_t forks_at_last_use

    def __cinit__(self):
        self.forks_at_last_use = forks
        self.lock = PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef int acquire(self) except -1:
        self.check_fork()
        cdef bint acquired = PyThread_acquire_lock(self.lock, NOWAIT_LOCK)
        while not acquired:
            if self.holder == this_thread():
                raise RuntimeError(
                    "the Accumulator cannot be used by code that has interrupted a change to it, "
                    "such as a finalizer"
                )
            PyErr_CheckSignals()
            self.check_fork()  # a handler may have forked
            with nogil:
                acquired = PyThread_acquire_lock_timed(self.lock, LOCK_WAIT_MICROSECONDS, False)
        self.holder = this_thread()
        return 0

    cdef void release(self) noexcept:
        self.holder = 0
        PyThread_release_lock(self.lock)

    cdef int check_fork(self) except -1:
        """Raises if the holder was left behind by a fork, with the state half changed."""
        with cython.critical_section(self):
            if self.forks_at_last_use != forks:
                if not PyThread_acquire_lock(self.lock, NOWAIT_LOCK):
                    raise RuntimeError(
                        "this process was forked while another thread was using the Accumulator, "
                        "so its copy is incomplete; fork between calls, or make a new Accumulator"
                    )
                PyThread_release_lock(self.lock)
                self.forks_at_last_use = forks
        return 0
