/* Batches of logits with their settings, and the checks of ctopk_top_p and ctopk_sample. */
#ifndef SAMPLING_H
#define SAMPLING_H

#include "job.h"

/* One row's settings. The library reads them through strides, as from a server's requests. */
typedef struct request {
    int64_t k;
    double p, min_p, temperature, uniform;
} request;

typedef struct logits {
    ctopk_dtype dtype;
    size_t rows, n;
    tensor x, where; /* `where` has no data if nothing is hidden */
    buffer requests;
    ctopk_array array;
    ctopk_sampling sampling;
} logits;

/* What both calls gave. Their outputs start as poison. */
typedef struct results {
    ctopk_status status;
    size_t detail, capacity;
    buffer tokens, offsets, indices, values;
} results;

typedef struct logits_plan {
    ctopk_dtype dtype;
    size_t ndim, shape[3];
    layout input, where;
    placement place;
    bool with_where;
    bool any_bits; /* the patterns of top-k in place of likely logits */
    bool with_bad; /* NaN and +inf stay in, as do rows with no competitor */
} logits_plan;

/* Only integers go into it, so a seed gives the same bits on every platform. */
void logits_build(logits *l, const logits_plan *plan, rng *r);
void logits_free(logits *l);

static inline request *request_of(const logits *l, size_t row) {
    return (request *)(void *)l->requests.bytes + row;
}

static inline int64_t entry_of(const buffer *b, size_t i) {
    return ((const int64_t *)(const void *)b->bytes)[i];
}

results results_new(const logits *l, size_t capacity, placement place);
ctopk_status call_top_p(const logits *l, const ctopk_options *options, results *to);
ctopk_status call_sample(const logits *l, const ctopk_options *options, results *to);
bool results_equal(const results *a, const results *b);
bool results_are_poison(const results *r);
void results_free(results *r);

/* Makes both calls, which must agree on the status, with exactly the capacity that is needed. */
results run_both(const logits *l, const ctopk_options *options, placement place);
/* Compares results with the definition, worked out in doubles. */
void check_results(const logits *l, const results *got);

#endif
