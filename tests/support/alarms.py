"""A timer that sends this process a signal. Windows has no such timer, so a thread stands in."""

import _thread
import signal
import threading

if hasattr(signal, "setitimer"):
    ALARM = signal.SIGALRM

    def set_alarm(delay, interval=0):
        """Replaces the earlier alarm. A delay of 0 only cancels that."""
        signal.setitimer(signal.ITIMER_REAL, delay, interval)

else:
    ALARM = signal.SIGBREAK
    cancelled = threading.Event()

    def ring(cancelled, delay, interval):
        # A wait may time out, and the alarm be cancelled, before this thread has the GIL again.
        while delay and not cancelled.wait(delay) and not cancelled.is_set():
            signal.raise_signal(ALARM)
            delay = interval

    def set_alarm(delay, interval=0):
        global cancelled
        cancelled.set()
        cancelled = threading.Event()
        # Thread.start would wait for the thread, and so might run the handler too early.
        _thread.start_new_thread(ring, (cancelled, delay, interval))
