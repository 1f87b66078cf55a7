"""An Accumulator whose calls are interrupted: by signal handlers, finalizers and forks."""

import os
import sys

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="not applicable: no fork")

SET_UP = """
    import _thread, contextlib, faulthandler, gc, itertools, operator, os, pickle, signal
    import threading, time
    import numpy as np, ctopk
    from alarms import ALARM, set_alarm
    faulthandler.dump_traceback_later(60, exit=True)

    def check(accumulator, whole):
        '''Its entries must be the best of the positions that it claims to have seen.'''
        accumulator = pickle.loads(pickle.dumps(accumulator))
        state = accumulator.__getstate__()
        if state["seen"]:
            seen = np.concatenate([np.arange(*span) for span in np.reshape(state["seen"], (-1, 2))])
            values, places = ctopk.topk(whole[seen], min(state["settings"]["k"], len(seen)), 0)
            got = accumulator.result()
            assert np.array_equal(got.values, values) and np.array_equal(got.indices, seen[places])

    def interrupt(call):
        '''Makes the call with SIGINT pending, so its handler runs at the first look for signals.'''
        return list(map(operator.methodcaller("__call__"), [_thread.interrupt_main, call]))[1]

    def keep_busy(accumulator):
        '''Leaves another thread in a push that does not end.'''
        endless = np.broadcast_to(np.float32(0), 2**50)
        threading.Thread(target=accumulator.push, args=(endless,), daemon=True).start()
        began = time.process_time()
        while time.process_time() < began + 0.05:  # until the push is well under way
            time.sleep(0.01)
"""

EVERY_USE = """
    whole = np.random.default_rng(0).random((40_000, 3)).astype(">f4")
    starts = iter((20 * np.random.default_rng(0).permutation(2000)).tolist())
    best, taken = ctopk.Accumulator(50, 0), []

    def use():
        for start in itertools.islice(starts, 2):
            into = best if start % 40 else ctopk.Accumulator(50, 0)
            into.push(whole[start : start + 20], start)
            if into is not best:
                best.merge(into)
            taken.append(start)
            with contextlib.suppress(ValueError):
                best.push(whole[:1], start)
            with contextlib.suppress(ValueError):
                best.merge(into)
            with contextlib.suppress(TypeError):
                best.push(np.ones((1, 3), "i1"))
        best.result()

    def intrude():
        use()
        check(best, whole)

    def finish():
        check(best, whole)
        assert sum(np.diff(best.__getstate__()["seen"])[::2]) == 20 * len(taken)
"""


def test_a_signal_handler_may_use_one_at_any_moment(run_python):
    script = """
    def handler(*_):
        intrude()
        runs.append(1)
        set_alarm(1e-5 * (1 + len(runs) % 20) * (len(runs) < 200))
    runs = []
    signal.signal(ALARM, handler)
    set_alarm(1e-5)
    while len(runs) < 200:
        use()
    finish()
    """
    run_python(SET_UP + EVERY_USE + script)


LONG_RESULT = """
    whole = np.random.default_rng(0).random((3_200_000 // {lanes}, {lanes}), "f4")
    k, early = len(whole) // 8, len(whole) // 8 * 3
    best = ctopk.Accumulator(k, 0)
    best._step = 100_000
    best.push(whole[:early])
"""


@pytest.mark.parametrize("lanes", [1, 500])
def test_ctrl_c_ends_a_long_result_and_loses_nothing(lanes, run_python):
    script = """
    import traceback
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        interrupt(best._result)
        raise AssertionError("the signal was lost")
    except KeyboardInterrupt:
        assert "settle_apart" in traceback.format_exc()
    check(best, whole)
    """
    run_python(SET_UP + LONG_RESULT.format(lanes=lanes) + script)


@pytest.mark.parametrize("lanes", [1, 500])
@pytest.mark.parametrize("first", ["pass", "best.result()"])
def test_a_handler_may_change_one_during_a_long_result(first, lanes, run_python):
    script = f"""
    def handler(*_):
        {first}
        for block in np.array_split(whole[early:], 5):
            best.push(block)
    signal.signal(signal.SIGINT, handler)
    assert all(map(np.array_equal, interrupt(best._result), ctopk.topk(whole[:early], k, 0)))
    assert all(map(np.array_equal, best.result(), ctopk.topk(whole, k, 0)))
    """
    run_python(SET_UP + LONG_RESULT.format(lanes=lanes) + script)


def test_a_handler_may_change_one_while_a_result_is_copied(run_python):
    script = """
    ones, best = np.ones((2, 2_200_000), "u1"), ctopk.Accumulator(2, 0)
    best.push(ones)
    signal.signal(signal.SIGINT, lambda *_: best.push(2 * ones[:1]))
    assert (interrupt(best._result).values == 1).all()
    assert (best.result().values == [[2], [1]]).all()
    """
    run_python(SET_UP + script)


def test_a_handler_that_keeps_interrupting_its_own_result_gets_it_settled(run_python):
    script = """
    from memory import peak_memory
    def ask(*_):
        runs.append(1)
        if len(runs) <= 3:
            interrupt(best._result)
        else:
            assert peak_memory(best.result) < 1.1 * 12 * k, "it is more than a copy"
    runs = []
    signal.signal(signal.SIGINT, ask)
    ask()
    assert len(runs) == 4
    """
    run_python(SET_UP + LONG_RESULT.format(lanes=1) + script)


def test_a_collection_never_starts_inside_a_change(run_python):
    script = """
    def collected(phase, _):
        best.result()
        kept.append([[] for _ in range(3)])  # so that the next allocation starts another
    kept = []
    gc.callbacks.append(collected)
    gc.set_threshold(1, 10**9, 10**9)
    for _ in range(30):
        use()
    gc.callbacks.clear()
    finish()
    """
    assert run_python(SET_UP + EVERY_USE + script).stderr == ""


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="not applicable: collections wait")
def test_a_finalizer_inside_a_change_that_fails_is_refused(run_python):
    script = """
    def collected(phase, _):
        try:
            best.push([np.int8(1)])
        except RuntimeError as error:
            print(error)
        kept.append([[] for _ in range(3)])
    best, kept, vast = ctopk.Accumulator(10**18), [], np.broadcast_to(np.int8(0), 2**59)
    gc.callbacks.append(collected)
    gc.set_threshold(1, 10**9, 10**9)
    with contextlib.suppress(MemoryError):
        best.push(vast)
    gc.callbacks.clear()
    assert best.result().values.all()
    """
    assert "interrupted a change" in run_python(SET_UP + script).stdout


@needs_fork
def test_a_wait_for_another_thread_ends_on_ctrl_c_and_in_a_forked_child(run_python):
    script = """
    def fork(*_):
        if os.fork():
            os.wait()
            raise KeyboardInterrupt
    best = ctopk.Accumulator(2)
    keep_busy(best)
    signal.signal(ALARM, fork)
    set_alarm(0.05)
    try:
        best.push([1.0])
    except (KeyboardInterrupt, RuntimeError) as error:
        print(type(error).__name__, flush=True)
    os._exit(0)
    """
    outcomes = run_python(SET_UP + script, CTOPK_NUM_THREADS="1").stdout.split()
    assert outcomes == ["RuntimeError", "KeyboardInterrupt"]


@needs_fork
def test_a_child_forked_during_a_push_raises_and_any_other_works(run_python):
    script = """
    busy, idle = ctopk.Accumulator(2), ctopk.Accumulator(2)
    keep_busy(busy)
    if os.fork() == 0:
        signal.alarm(20)
        for accumulator in (busy, idle):
            for call in (lambda: accumulator.push([1.0]), accumulator.result):
                try:
                    call()
                    print("works", flush=True)
                except RuntimeError:
                    print("raises", flush=True)
        os._exit(0)
    os._exit(os.wait()[1] != 0)
    """
    outcomes = run_python(SET_UP + script, CTOPK_NUM_THREADS="1").stdout.split()
    assert outcomes == ["raises", "raises", "works", "works"]


@pytest.mark.parametrize("length", [1000, 1_000_000])
def test_a_push_is_whole_whenever_ctrl_c_comes(length, run_python):
    script = f"""
    import signal
    import numpy as np, ctopk
    from alarms import ALARM, set_alarm

    signal.signal(ALARM, signal.default_int_handler)
    block, best = np.arange({length}, dtype="f4") % 977, ctopk.Accumulator(5000)
    for _ in range(20):
        try:
            set_alarm(0.001)
            while True:
                best.push(block)
        except KeyboardInterrupt:
            pass
    pushes, rest = divmod(best.__getstate__()["seen"][1], len(block))
    again = ctopk.Accumulator(5000)
    for _ in range(pushes):
        again.push(block)
    print(rest, np.array_equal(best.result().indices, again.result().indices))
    """
    assert run_python(script).stdout.split() == ["0", "True"]
