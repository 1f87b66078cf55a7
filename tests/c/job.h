/* A job describes one use of the library in a few numbers. Running it builds the input, makes the
 * call on every back end that this CPU has, and compares each result with the oracle. */
#ifndef JOB_H
#define JOB_H

#include "ctopk.h"
#include "patterns.h"
#include "tensor.h"

typedef enum function {
    TOPK,
    MASKED,
    ARGSORT,
    UPDATE,   /* the axis is cut into blocks, which are pushed in a shuffled order */
    SEGMENTS, /* 1-D */
    ONE_LINE, /* 1-D, dense, and a dtype that C has */
    FUNCTIONS
} function;

typedef enum scratch {
    ALLOCATED,
    WORKSPACE,
    FAILING_ALLOCATIONS, /* each allocation fails in turn, and then none */
    SHORT_WORKSPACE,     /* one byte short, and then whole */
    SCRATCHES
} scratch;

typedef enum executor { BUILT_IN, BACKWARDS_LOOP, OWN_THREADS, EXECUTORS } executor;

/* Most jobs run their tasks in a loop, which takes the same paths as threads and starts faster.
 * Under qemu-user a thread takes so long to start that all of them do. */
#ifndef EMULATED
#define EMULATED 0
#endif

typedef struct job {
    function function;
    ctopk_dtype dtype;
    size_t ndim, shape[TENSOR_MAX_DIMS];
    int axis;
    size_t k;
    uint32_t flags; /* those of top-k; for ARGSORT they are translated */
    pattern pattern;
    uint64_t seed; /* decides everything that is not listed here */
    layout input, values, indices, where;
    bool with_where, with_exclude; /* MASKED; exclude needs 2-D input along its last axis */
    bool no_values, no_indices;
    placement place;
    bool every_kind; /* else CTOPK_KIND_AUTO only */
    scratch scratch;
    uint32_t threads;
    executor executor;
    uint64_t refuse_threads; /* bit i fails the i-th thread start of each call */
    bool rewritten;          /* another thread writes the input meanwhile */
    size_t cancel_at; /* the question, from 1, at which each call is first cancelled; 0 for none */
    bool old_options; /* the options end before `cancel` */
    const uint8_t *literal; /* bytes that replace the start of the input's memory */
    size_t literal_size;
} job;

enum { LAST_ISA = CTOPK_ISA_AVX512 };

/* What happened during a job, so that a test can show that it met the case that it is about. */
typedef struct tally {
    size_t failed_allocations, short_workspaces, most_threads, most_tasks, cancellations;
    uint64_t ways[LAST_ISA + 1], turns[LAST_ISA + 1]; /* on each back end: see ways.h */
} tally;

tally job_run(const job *j);

static inline size_t job_elements(const job *j) {
    size_t elements = 1;
    for (size_t d = 0; d < j->ndim; d++) elements *= j->shape[d];
    return elements;
}

/* A valid job of about `elements` elements at most. */
job job_decode(const uint8_t *bytes, size_t size, size_t elements);
job job_random(rng *r, size_t elements);
/* A random job along the middle axis of an outer x n x inner array, with dimensions of 1 left out.
 * SEGMENTS takes a single lane, and ONE_LINE is not offered. */
job job_of_shape(rng *r, function f, size_t outer, size_t n, size_t inner);

/* Starts a thread for each task, and waits for them. */
void run_on_own_threads(size_t count, void (*task)(void *, size_t), void *argument);

/* Prints the calling thread's job and the options that it is trying, if any. */
void report_job(void);
extern _Thread_local const job *current_job;
extern _Thread_local const ctopk_options *current_options;

#endif
