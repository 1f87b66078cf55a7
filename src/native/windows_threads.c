/* The rest of thread_pool.c on Windows. Threads start with a batch and end with it, as the C
 * library's own do. But here the caller goes on asking whether to stop while it waits for them. */
#include <process.h>
#include <stdlib.h>
#include <windows.h>

enum { MS_BETWEEN_QUESTIONS = 50 };

struct batch {
    void (*task)(void *argument, size_t i);
    void *argument;
    size_t count;
    SRWLOCK lock; /* for the rest, since MSVC's C has no atomics */
    size_t taken;
    cancel_function *cancel;
    bool cancelled;
};

static DWORD current;

static BOOL CALLBACK allocate_slot(INIT_ONCE *once, void *parameter, void **context) {
    (void)once, (void)parameter, (void)context;
    current = TlsAlloc();
    return TRUE;
}

/* If no slot was left, this is one that holds NULL and cannot be set. */
static DWORD slot_of_batch(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, allocate_slot, NULL, NULL);
    return current;
}

static struct batch *current_batch(void) { return TlsGetValue(slot_of_batch()); }

static void set_current_batch(struct batch *batch) { TlsSetValue(slot_of_batch(), batch); }

bool watch_batch(cancel_function *cancel) {
    struct batch *batch = current_batch();
    if (!batch) return false;
    AcquireSRWLockExclusive(&batch->lock);
    batch->cancel = cancel;
    const bool cancelled = batch->cancelled;
    ReleaseSRWLockExclusive(&batch->lock);
    return cancelled;
}

bool rejoin_batch(struct batch *batch) {
    set_current_batch(batch);
    return true; /* nothing forks here */
}

static unsigned __stdcall run_tasks(void *shared) {
    struct batch *batch = shared;
    set_current_batch(batch);
    for (;;) {
        AcquireSRWLockExclusive(&batch->lock);
        const size_t i = batch->taken++;
        ReleaseSRWLockExclusive(&batch->lock);
        if (i >= batch->count) return 0;
        batch->task(batch->argument, i);
    }
}

static void await_thread(struct batch *batch, HANDLE thread) {
    while (WaitForSingleObject(thread, MS_BETWEEN_QUESTIONS) == WAIT_TIMEOUT) {
        AcquireSRWLockExclusive(&batch->lock);
        cancel_function *cancel = batch->cancel;
        ReleaseSRWLockExclusive(&batch->lock);
        if (!cancel || !cancel(NULL)) continue;
        AcquireSRWLockExclusive(&batch->lock);
        batch->cancelled = true;
        ReleaseSRWLockExclusive(&batch->lock);
    }
    CloseHandle(thread);
}

/* The caller takes tasks too, so the batch finishes even if no thread starts. */
static void run_batch(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    (void)context;
    struct batch batch = {.task = task, .argument = argument, .count = count, .lock = SRWLOCK_INIT};
    HANDLE *threads = calloc(count, sizeof *threads);
    size_t started = 0;
    for (; threads && started + 1 < count; started++) {
        threads[started] = (HANDLE)_beginthreadex(NULL, 0, run_tasks, &batch, 0, NULL);
        if (!threads[started]) break;
    }
    run_tasks(&batch);
    while (started) await_thread(&batch, threads[--started]);
    free(threads);
    set_current_batch(NULL);
}

ctopk_parallel_for *const pooled_parallel_for = run_batch;
