"""Ctrl-C, and other signals, during a long call."""

import os

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="not applicable: no fork")

SET_UP = """
    import _thread, functools, operator, os, signal, sys, threading, time
    import numpy as np, ctopk
    from alarms import ALARM, set_alarm
    row = np.random.default_rng(0).random(1_100_000)
    rows = np.lib.stride_tricks.sliding_window_view(row, 1_000_000)
    endless = np.broadcast_to(np.float32(1), 10**13)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def in_a_row(*calls):
        '''Runs no Python between the calls, so a signal from one is pending in the next.'''
        return list(map(operator.methodcaller("__call__"), calls))

    def interrupt(call):
        '''Sends Ctrl-C on a handler's third run in the call; returns the time since the second.'''
        runs = []
        def handler(number, frame):
            while frame and frame.f_code is not call.__code__:
                frame = frame.f_back
            if frame:
                runs.append(time.monotonic())
            if frame and len(runs) == 3:
                set_alarm(0)
                signal.raise_signal(signal.SIGINT)
        signal.signal(ALARM, handler)
        set_alarm(0.05, 0.05)
        try:
            call()
        except KeyboardInterrupt:
            return runs[2] - runs[1]
        raise AssertionError("the call was not interrupted")
"""

# These take little memory, and most would run for many minutes.
LONG_CALLS = {
    "many lanes": "ctopk.topk(rows, 100, kind='sort', threads={})",
    "one lane": "ctopk.topk(endless, 5, threads={})",
    "columns": "ctopk.topk(np.broadcast_to(row[:64], (10**11, 64)), 20, 0, threads={})",
    "masked": "ctopk.topk(endless, 5, where=True, threads={})",
    "argsort": "ctopk.argsort(rows[:4000, :100_000], threads={})",
    "segments": "ctopk.segment_topk(endless, np.arange(10**5) * 10**8, 2, threads={})",
    "groups": "ctopk.group_topk(endless[:2**31], np.broadcast_to(0, 2**31), 2, threads={})",
    "kth": "ctopk.kth(rows, 5000, threads={})",
    "median": "ctopk.median(endless[: 5 * 10**10], threads={})",
    "top_p": "ctopk.top_p(rows[:1600], 1e-6, threads={})",
    "sample": "ctopk.sample(rows, p=0.9, rng=0, threads={})",
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends_a_long_call(name, threads, run_python):
    script = f"""
    between_runs = interrupt(lambda: {LONG_CALLS[name].format(threads)})
    assert between_runs > 0.15, "the GIL is taken back too often"
    assert ctopk.topk(row, 1, threads={threads}).indices == row.argmax()
    """
    run_python(SET_UP + script)


def test_ctrl_c_ends_a_long_query(run_python):
    script = """
    frame, texts = {"a": endless[: 2**30]}, np.broadcast_to(b"x" * 2000, 10**8)
    interrupt(lambda: ctopk.frame.argtopk(frame, 5, ["a"] * 300, threads=3))
    interrupt(lambda: ctopk.topk(texts, 5, threads=1))
    assert ctopk.frame.argtopk({"a": row}, 1, "a", threads=3) == row.argmax()
    """
    run_python(SET_UP + script)


def test_ctrl_c_ends_quantiles_of_windows_and_groups(run_python):
    script = """
    lanes, labels = np.broadcast_to(row, (100, row.size)), np.broadcast_to(0, 2**30)
    interrupt(lambda: ctopk.rolling_quantile(lanes, 9999, threads=2))
    interrupt(lambda: ctopk.group_quantile(endless[: 2**30], labels, threads=1))
    assert ctopk.rolling_quantile(row, 99, 1, threads=2)[-1] == row[-99:].max()
    """
    run_python(SET_UP + script)


@pytest.mark.parametrize(("lanes", "threads"), [(1, 1), (1, 3), (4, 1)])
def test_ctrl_c_ends_a_large_heap(lanes, threads, run_python):
    script = f"""
    a = np.random.default_rng(0).random((20_000_000 // {lanes}, {lanes}), np.float32)
    interrupt(lambda: ctopk.topk(a, len(a) // 3, 0, kind="heap", threads={threads}))
    """
    run_python(SET_UP + script)


def test_ctrl_c_while_the_main_thread_waits_for_another(run_python):
    # Nothing can beat the first NaNs, so their row is soon done.
    script = """
    a = np.broadcast_to(np.float32([[np.nan], [1]]), (2, 10**12))
    interrupt(lambda: ctopk.topk(a, 5, threads=2))
    """
    run_python(SET_UP + script)


@needs_fork
@pytest.mark.parametrize("threads", [1, 3])
def test_a_handler_that_forks(threads, run_python):
    script = f"""
    a, children = rows[:300], []
    def check_new_calls():
        for threads in 1, 3:
            assert ctopk.topk(row, 1, threads=threads).indices == row.argmax()
    def fork(*_):
        children.append(os.fork())
        signal.alarm(60)
        check_new_calls()
    signal.signal(signal.SIGINT, fork)
    call = functools.partial(ctopk.topk, a, 1, threads={threads})
    try:
        found = in_a_row(_thread.interrupt_main, call)[1].indices[:, 0]
    except RuntimeError as error:
        assert children == [0] and {threads} > 1 and "forked during this call" in str(error)
    else:
        assert children != [0] or {threads} == 1
        assert np.array_equal(found, [lane.argmax() for lane in a])
    check_new_calls()
    if children == [0]:
        os._exit(7)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    run_python(SET_UP + script)


def test_a_handler_that_returns_and_calls_ctopk_leaves_the_result_right(run_python):
    script = """
    a, found = rows[:20, :100_000], []
    signal.signal(signal.SIGINT, lambda *_: found.append(ctopk.topk(row, 1, threads=2).indices))
    order = in_a_row(_thread.interrupt_main, functools.partial(ctopk.argsort, a, threads=2))[1]
    assert found == [row.argmax()] and np.array_equal(order, ctopk.argsort(a))
    """
    run_python(SET_UP + script)


@needs_fork
def test_ctrl_c_in_a_child_that_another_thread_forked(run_python):
    script = """
    def fork():
        if os.fork() == 0:
            interrupt(lambda: ctopk.topk(endless, 5))
            os._exit(7)
    thread = threading.Thread(target=fork)
    thread.start()
    thread.join()
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    run_python(SET_UP + script)


WRITERS = {
    "topk": (
        "out = np.zeros((20, 9)), np.zeros((20, 9), 'i8')",
        "ctopk.topk, a, 9, out=out",
        "out[1], ctopk.topk(a, 9).indices",
    ),
    "argsort": (
        "out = np.zeros(a.shape, 'i8')",
        "ctopk.argsort, a, out=out",
        "out, ctopk.argsort(a)",
    ),
    "push": (
        "best = ctopk.Accumulator(9); best.push(a[:, :1])",
        "best.push, a[:, 1:]",
        "best.result().indices, ctopk.topk(a, 9).indices",
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_call_that_writes_the_callers_state_finishes_first(name, run_python):
    state, call, pair = WRITERS[name]
    script = f"""
    a = rows[:20, :100_000].copy()
    {state}
    try:
        in_a_row(_thread.interrupt_main, functools.partial({call}))
        time.sleep(1)
        sys.exit("the signal was lost")
    except KeyboardInterrupt:
        assert np.array_equal({pair})
    """
    run_python(SET_UP + script)


def test_ctrl_c_ends_the_reading_of_a_stream(run_python):
    pytest.importorskip("pyarrow")
    script = """
    import itertools, pyarrow as pa, pytest
    from carriers import StreamExporter
    batch = pa.record_batch({"x": [1.0]})

    def reader(*calls):
        '''Its source runs no Python code, and fails if it is read to its end.'''
        steps = [*calls, functools.partial(int, "the end")]
        done = map(operator.not_, map(operator.methodcaller("__call__"), steps))
        batches = itertools.compress(itertools.repeat(batch), done)
        return pa.RecordBatchReader.from_batches(batch.schema, batches)

    def in_python():
        signal.raise_signal(signal.SIGINT)

    holders = (lambda reader: reader, StreamExporter)
    for hold, call in itertools.product(holders, (in_python, _thread.interrupt_main)):
        with pytest.raises(KeyboardInterrupt):
            ctopk.topk(hold(reader(call)), 1)
    signal.signal(signal.SIGINT, lambda *_: sys.exit(3))
    with pytest.raises(SystemExit):
        ctopk.topk(reader(in_python), 1)
    """
    run_python(SET_UP + script)
