/* Results whose number is known only after selecting: under a mask, without NaN, or with ties.
 *
 * Each segment or group first gets a list of candidates in scratch, best first. NaN is ranked last,
 * so leaving it out only shortens the list. To keep ties the list has k + 1 entries: only if the
 * last two are equal can there be more, and those follow the last in the order of the input. */
#ifndef CTOPK_GROUPS_CANDIDATES_H
#define CTOPK_GROUPS_CANDIDATES_H

#include "../core/cancel.h"
#include "../driver/validate.h"
#include "../io/results.h"

enum {
    RAGGED_FLAGS = TOPK_FLAGS | CTOPK_NAN_OMIT | CTOPK_KEEP_TIES,
    /* Steps of a scalar loop from one question to the caller's cancel function to the next. */
    POLL_STEPS = 1 << 17,
};

/* What the caller wants, and where. */
struct results {
    const struct job *job;
    struct view values, indices;
    size_t capacity, k;
    int64_t *offsets;
    bool keeps_ties;
    shared_counter stops;
    /* If not NULL, it sets the outputs and their capacity once the lists of candidates have been
     * counted. */
    ctopk_status (*provide)(struct results *results, size_t count);
    const void *provider;
};

/* Describes a vector, its mask and the outputs to a job that has begun. */
static ctopk_status read_ragged(struct job *job, const ctopk_array *x, size_t k,
                                const ctopk_mask *mask, const ctopk_output *out, size_t capacity,
                                struct results *results) {
    if (x->ndim != 1) return CTOPK_ERROR_SHAPE;
    CHECK(read_mask(job, mask));
    results->capacity = min_size(capacity, x->shape[0]);
    CHECK(read_operands(job, x, 0, results->capacity, out ? out : &no_output));
    results->job = job;
    results->values = job->whole.view[VALUES];
    results->indices = job->whole.view[INDICES];
    results->k = min_size(k, x->shape[0]);
    results->keeps_ties = job->options.flags & CTOPK_KEEP_TIES && k > 0;
    results->offsets = NULL;
    results->stops = 0;
    results->provide = NULL;
    return CTOPK_OK;
}

FORCE_INLINE bool has_outputs(const struct results *results) {
    return results->values.at || results->indices.at;
}

/* Entries in a list of candidates. */
FORCE_INLINE size_t list_length(const struct results *results) {
    return results->k + results->keeps_ties;
}

static bool asks_to_stop(struct results *results) {
    return is_cancelled(&results->job->options, &results->stops);
}

FORCE_INLINE bool stops_at(struct results *results, size_t step) {
    return step % POLL_STEPS == POLL_STEPS - 1 && asks_to_stop(results);
}

FORCE_INLINE ctopk_status stop_status(struct results *results) {
    return counter_is_set(&results->stops) ? CTOPK_ERROR_CANCELLED : CTOPK_OK;
}

/* Positions among n elements, `width` bytes each. Those at the end may be padding: n or more. */
struct candidates {
    const char *at;
    size_t width, count;
    size_t begin, n; /* where those elements are in the job's source */
};

/* An entry as a position in the source. If the input changed, padding may be anywhere. */
FORCE_INLINE size_t listed(const struct candidates *list, size_t rank) {
    const uint64_t entry = (uint64_t)load_int(list->width, list->at + rank * list->width);
    return list->begin + (entry < list->n ? (size_t)entry : list->n - 1);
}

/* How many entries are results. More than k means that further ties may follow. */
FORCE_INLINE size_t count_listed(const struct results *results, const struct candidates *list) {
    const struct order *o = &results->job->order;
    const struct view *x = &results->job->whole.view[SOURCE];
    size_t count = list->count;
    while (count &&
           (uint64_t)load_int(list->width, list->at + (count - 1) * list->width) >= list->n)
        count--;
    while (count && results->job->omits_nan &&
           read_key(o, element_at(x, 0, listed(list, count - 1))) >= o->ceiling)
        count--;
    if (count <= results->k) return count;
    return results->k +
           (results->keeps_ties && read_key(o, element_at(x, 0, listed(list, count - 1))) ==
                                       read_key(o, element_at(x, 0, listed(list, count - 2))));
}

/* Turns the counts of `lists` into their offsets, in scratch and for the caller: the first
 * write. */
static ctopk_status publish_offsets(struct results *results, size_t *counts, size_t lists) {
    size_t total = 0;
    CHECK(stop_status(results));
    for (size_t i = 0; i <= lists; i++) {
        const size_t count = i < lists ? counts[i] : 0;
        counts[i] = total;
        total = add_sizes(total, count);
    }
    if (results->provide && total) CHECK(results->provide(results, total));
    if (has_outputs(results) && total > results->capacity) return CTOPK_ERROR_CAPACITY;
    for (size_t i = 0; i <= lists; i++)
        store_int(8, (char *)results->offsets + i * 8, (int64_t)counts[i]);
    return CTOPK_OK;
}

FORCE_INLINE void copy_result_as(size_t w, const struct results *results, size_t place,
                                 const char *element, int64_t index) {
    const struct result r = {load_int(w, element), index};
    store_result(w, &results->values, &results->indices, 0, place, r);
}

static void copy_result(const struct results *results, size_t place, const char *element,
                        int64_t index) {
    BY_WIDTH(results->job->order.width, copy_result_as, results, place, element, index);
}

#endif
