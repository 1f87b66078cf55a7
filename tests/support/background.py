"""Keeps a second thread busy during a test."""

import threading
from contextlib import contextmanager


@contextmanager
def in_the_background(step):
    """Repeats `step` on another thread until the block ends."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
