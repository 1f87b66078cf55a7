# Ctrl-C during a call. Python runs signal handlers on its main thread only, so that thread takes
# the GIL back for a moment, a few times a second. What a handler raises stops the call.

from cpython.exc cimport PyErr_Occurred
from cpython.time cimport monotonic_ns

import threading

cdef extern from "thread_pool.h" nogil:
    bint watch_batch(int (*cancel)(void *unused) noexcept nogil)

cdef extern from * nogil:
    """
    /* In C, because Cython would not let the exception stay pending. */
    static int run_signal_handlers(void) {
        const PyGILState_STATE state = PyGILState_Ensure();
        struct batch *batch = leave_batch();
        int raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
        if (!rejoin_batch(batch) && !raised) {
            PyErr_SetString(PyExc_RuntimeError,
                            "a signal handler forked during this call, and the child lacks the "
                            "threads that shared its work; call again, or pass threads=1");
            raised = 1;
        }
        PyGILState_Release(state);
        return raised;
    }
    """
    bint run_signal_handlers()
    unsigned long PyThread_get_thread_ident()

cdef enum:
    # Another thread that is running Python keeps the GIL for 5 ms, which this makes 2.5%.
    NS_BETWEEN_SIGNAL_CHECKS = 200_000_000

cdef unsigned long main_thread = threading.main_thread().ident
# Only the main thread uses this. It outlives a call, so that a call has nothing to set up.
cdef int64_t next_signal_check = 0


def _become_main_thread():
    global main_thread
    main_thread = PyThread_get_thread_ident()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_become_main_thread)


cdef int is_interrupted(void *unused) noexcept nogil:
    """For options.cancel. It leaves a handler's exception pending, for check_interrupt."""
    global next_signal_check
    cdef bint raised
    if watch_batch(is_interrupted):
        return True
    if PyThread_get_thread_ident() != main_thread or monotonic_ns() < next_signal_check:
        return False
    raised = run_signal_handlers()
    # While an exception is pending, every question must get a yes.
    next_signal_check = 0 if raised else monotonic_ns() + NS_BETWEEN_SIGNAL_CHECKS
    return raised


cdef inline int check_interrupt() except -1:
    """Raises what a signal handler raised during the C call that has just returned."""
    return 0 if PyErr_Occurred() == NULL else -1
