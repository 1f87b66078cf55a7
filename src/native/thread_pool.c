/* The extension's ctopk_parallel_for. Waking a parked thread takes a fraction of
 * the time that the C library needs to start and join one.
 *
 * Threads start on demand, sleep while idle and leave after a second of that.
 * Callers work on their own batch too, so one finishes even if no thread starts. */
#include "thread_pool.h"

typedef int cancel_function(void *unused);

/* The batch that this thread is working on or waiting for. It is not _Thread_local: in a loaded
 * library that is allocated on first use, and the process ends if there is no memory then. */
static struct batch *current_batch(void);
static void set_current_batch(struct batch *batch);

struct batch *leave_batch(void) {
    struct batch *batch = current_batch();
    set_current_batch(NULL);
    return batch;
}

#ifdef _WIN32
#include "windows_threads.c"
#else
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* A thread that runs out of tasks looks this many times, some tens of microseconds, before it
 * sleeps: the others are usually about to finish, and the call's next step about to begin. */
enum { IDLE_SECONDS = 1, LOOKS_BEFORE_SLEEP = 100000, NS_BETWEEN_QUESTIONS = 50000000 };

struct batch {
    void (*task)(void *argument, size_t i);
    void *argument;
    size_t count, taken;
    atomic_size_t unfinished;
    struct batch *next;
    size_t generation;
    _Atomic(cancel_function *) cancel;
    atomic_bool cancelled;
};

/* How many forks lie behind this process. */
static size_t generation;

static bool is_orphaned(const struct batch *batch) { return batch->generation != generation; }

bool watch_batch(cancel_function *cancel) {
    struct batch *batch = current_batch();
    if (!batch) return false;
    if (!atomic_load(&batch->cancel)) atomic_store(&batch->cancel, cancel);
    return atomic_load(&batch->cancelled);
}

bool rejoin_batch(struct batch *batch) {
    set_current_batch(batch);
    return !batch || !is_orphaned(batch);
}

static struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_finished;
    struct batch *waiting; /* those with tasks that nobody has taken */
    atomic_size_t batches; /* that there have been */
    size_t threads, busy;  /* those that are not busy are idle, or about to start */
    bool dismissing;
    /* A thread that leaves joins the one that left before it, so at most one is unjoined. */
    bool has_leaver;
    pthread_t leaver;
} pool;

/* A forked child has none of the threads, and maybe a lock that one of them held. */
static void reset_pool(void) {
    static const struct pool empty = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .has_work = PTHREAD_COND_INITIALIZER,
                                      .has_finished = PTHREAD_COND_INITIALIZER};
    pool = empty;
    generation++;
}

/* Needs the lock, which the leaver has given up for good. */
static void join_leaver(void) {
    if (pool.has_leaver) pthread_join(pool.leaver, NULL);
    pool.has_leaver = false;
}

/* Python warns about a fork in a process with threads, so the idle ones leave first. */
static void dismiss_idle_threads(void) {
    pthread_mutex_lock(&pool.lock);
    while (pool.threads > pool.busy) {
        pool.dismissing = true;
        pthread_cond_broadcast(&pool.has_work);
        pthread_cond_wait(&pool.has_finished, &pool.lock);
    }
    pool.dismissing = false;
    join_leaver();
    pthread_mutex_unlock(&pool.lock);
}

static pthread_key_t current;
static bool usable;
static void set_up_pool(void) {
    reset_pool();
    usable = pthread_key_create(&current, NULL) == 0 &&
             pthread_atfork(dismiss_idle_threads, NULL, reset_pool) == 0;
}

static bool has_pool(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_pool);
    return usable;
}

static struct batch *current_batch(void) {
    return has_pool() ? pthread_getspecific(current) : NULL;
}

static void set_current_batch(struct batch *batch) {
    if (has_pool()) pthread_setspecific(current, batch);
}

/* Runs a batch's next task. The lock is held before and after, but not meanwhile. */
static void run_task(struct batch *batch) {
    const size_t i = batch->taken++;
    if (batch->taken == batch->count) {
        struct batch **link = &pool.waiting;
        while (*link != batch) link = &(*link)->next;
        *link = batch->next;
    }
    pthread_mutex_unlock(&pool.lock);
    batch->task(batch->argument, i);
    pthread_mutex_lock(&pool.lock);
    /* The batch lives on its caller's stack, and may be gone right after this. */
    if (atomic_fetch_sub(&batch->unfinished, 1) == 1) pthread_cond_broadcast(&pool.has_finished);
}

/* The lock is held before and after. */
static void look_for_batch(void) {
    const size_t seen = atomic_load(&pool.batches);
    pthread_mutex_unlock(&pool.lock);
    for (int look = 0; look < LOOKS_BEFORE_SLEEP && atomic_load(&pool.batches) == seen;) look++;
    pthread_mutex_lock(&pool.lock);
}

static void *serve(void *unused) {
    pthread_mutex_lock(&pool.lock);
    for (int timed_out = 0; !pool.dismissing && (pool.waiting || !timed_out);) {
        if (pool.waiting) {
            pool.busy++;
            set_current_batch(pool.waiting);
            run_task(pool.waiting);
            pool.busy--;
            timed_out = 0;
            if (!pool.waiting) look_for_batch();
            continue;
        }
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += IDLE_SECONDS;
        timed_out = pthread_cond_timedwait(&pool.has_work, &pool.lock, &deadline);
    }
    join_leaver();
    pool.leaver = pthread_self();
    pool.has_leaver = true;
    pool.threads--;
    pthread_cond_broadcast(&pool.has_finished);
    pthread_mutex_unlock(&pool.lock);
    return unused;
}

/* Signals are for the application's own threads. */
static bool start_server(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&thread, NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

/* Only the caller's thread may be able to hear of a reason to stop, so it goes on asking. */
static void await_batch(struct batch *batch) {
    for (int look = 0; look < LOOKS_BEFORE_SLEEP; look++)
        if (!atomic_load(&batch->unfinished)) return;
    while (!is_orphaned(batch)) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_nsec += NS_BETWEEN_QUESTIONS;
        deadline.tv_sec += deadline.tv_nsec / 1000000000;
        deadline.tv_nsec %= 1000000000;
        pthread_mutex_lock(&pool.lock);
        if (atomic_load(&batch->unfinished))
            pthread_cond_timedwait(&pool.has_finished, &pool.lock, &deadline);
        pthread_mutex_unlock(&pool.lock);
        if (!atomic_load(&batch->unfinished)) return;
        cancel_function *cancel = atomic_load(&batch->cancel);
        if (cancel && cancel(NULL)) atomic_store(&batch->cancelled, true);
    }
}

static void run_batch(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    (void)context;
    const bool may_share = has_pool();
    struct batch batch = {.task = task,
                          .argument = argument,
                          .count = count,
                          .unfinished = count,
                          .generation = generation};
    set_current_batch(&batch);
    pthread_mutex_lock(&pool.lock);
    batch.next = pool.waiting;
    pool.waiting = &batch;
    while (may_share && !pool.dismissing && pool.threads < count - 1 && start_server())
        pool.threads++;
    for (size_t i = 1; i < count; i++) pthread_cond_signal(&pool.has_work);
    atomic_fetch_add(&pool.batches, 1);
    while (batch.taken < count && !is_orphaned(&batch)) run_task(&batch);
    pthread_mutex_unlock(&pool.lock);
    await_batch(&batch);
    set_current_batch(NULL);
}

ctopk_parallel_for *const pooled_parallel_for = run_batch;
#endif
