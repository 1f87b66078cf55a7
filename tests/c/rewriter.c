/* A deliberate data race: changes the input between and during the library's passes over it. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "scene.h"

struct rewriter {
    uint64_t seed;
    size_t count;
    buffer *targets[4], originals[4];
    atomic_bool started, stopping;
    pthread_t thread;
};

/* Uniform bytes make every element beat a threshold found earlier, or none. */
static void overwrite(buffer *target, const buffer *original, rng *r) {
    static const unsigned char fills[] = {0x00, 0x01, 0x7b, 0x7f, 0x80, 0xfb, 0xff};
    if (!target->size) return;
    if (rng_below(r, 2))
        memcpy(target->bytes, original->bytes, target->size);
    else
        memset(target->bytes, fills[rng_below(r, COUNT(fills))], target->size);
}

static void *rewrite(void *argument) {
    rewriter *w = argument;
    rng r = {w->seed};
    atomic_store(&w->started, true);
    while (!atomic_load(&w->stopping)) {
        for (size_t i = 0; i < w->count; i++) overwrite(w->targets[i], &w->originals[i], &r);
        /* Waking from a sleep interrupts the call even when both threads share one core. */
        if (rng_below(&r, 4) == 0) nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    }
    return NULL;
}

rewriter *rewriter_start(scene *s) {
    buffer *targets[] = {&s->x.memory, &s->where.memory, &s->offsets, &s->excluded};
    return rewriter_start_on(targets, s->job->with_exclude ? 4 : 2, s->job->seed);
}

rewriter *rewriter_start_on(buffer *const *targets, size_t count, uint64_t seed) {
    rewriter *w = allocate(1, sizeof *w);
    *w = (rewriter){.seed = seed, .count = count};
    CHECK(count <= COUNT(w->targets));
    for (size_t i = 0; i < count; i++) w->targets[i] = targets[i];
    for (size_t i = 0; i < w->count; i++) w->originals[i] = buffer_copy(w->targets[i]);
    CHECK(pthread_create(&w->thread, NULL, rewrite, w) == 0);
    while (!atomic_load(&w->started)) sched_yield();
    return w;
}

void rewriter_stop(rewriter *w) {
    atomic_store(&w->stopping, true);
    CHECK(pthread_join(w->thread, NULL) == 0);
    for (size_t i = 0; i < w->count; i++) buffer_free(&w->originals[i]);
    free(w);
}
