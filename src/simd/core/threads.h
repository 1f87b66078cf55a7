/* Runs a task once for each worker. The built-in threads start with the task and end with it, so
 * nothing idles between calls and fork() has nothing to break. The caller works too, and takes over
 * from any thread that fails to start. */
#ifndef CTOPK_CORE_THREADS_H
#define CTOPK_CORE_THREADS_H

#include "base.h"

#if defined(CTOPK_NO_THREADS)
#elif defined(_WIN32)
#include <process.h>
/* Declared as <windows.h> does, which would claim a great many other names. */
__declspec(dllimport) unsigned long __stdcall WaitForSingleObject(void *handle,
                                                                  unsigned long milliseconds);
__declspec(dllimport) int __stdcall CloseHandle(void *handle);
#else
#include <pthread.h>
#endif

typedef void task_function(void *argument, size_t worker);

struct thread {
    task_function *task;
    void *argument;
    size_t worker;
    bool started;
#if defined(CTOPK_NO_THREADS)
#elif defined(_WIN32)
    void *handle;
#else
    pthread_t handle;
#endif
};

#if defined(CTOPK_NO_THREADS)
static bool start_thread(struct thread *thread) { return (void)thread, false; }
static void join_thread(struct thread *thread) { (void)thread; }
#elif defined(_WIN32)
static unsigned __stdcall enter_thread(void *self) {
    struct thread *thread = (struct thread *)self;
    thread->task(thread->argument, thread->worker);
    return 0;
}
static bool start_thread(struct thread *thread) {
    thread->handle = (void *)_beginthreadex(NULL, 0, enter_thread, thread, 0, NULL);
    return thread->handle != NULL;
}
static void join_thread(struct thread *thread) {
    WaitForSingleObject(thread->handle, 0xffffffff /* for ever */);
    CloseHandle(thread->handle);
}
#else
static void *enter_thread(void *self) {
    struct thread *thread = (struct thread *)self;
    thread->task(thread->argument, thread->worker);
    return NULL;
}
static bool start_thread(struct thread *thread) {
    return pthread_create(&thread->handle, NULL, enter_thread, thread) == 0;
}
static void join_thread(struct thread *thread) { pthread_join(thread->handle, NULL); }
#endif

/* Calls the task with 0 to count - 1. `threads` has that many entries. */
static void run_tasks(const ctopk_options *options, struct thread *threads, size_t count,
                      task_function *task, void *argument) {
    if (count > 1 && options->parallel_for) {
        options->parallel_for(options->parallel_context, count, task, argument);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        threads[i].task = task;
        threads[i].argument = argument;
        threads[i].worker = i;
        threads[i].started = start_thread(&threads[i]);
    }
    task(argument, 0);
    for (size_t i = 1; i < count; i++) {
        if (threads[i].started)
            join_thread(&threads[i]);
        else
            task(argument, i);
    }
}

#endif
