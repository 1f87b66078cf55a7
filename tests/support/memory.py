"""Measures a call's memory. tracemalloc sees NumPy's arrays and the C library's scratch."""

import tracemalloc


def peak_memory(function, *args, **kwargs):
    tracemalloc.start()
    try:
        function(*args, **kwargs)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
