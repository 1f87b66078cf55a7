/* Bytes to a life of the extension's stream: blocks that arrive in any order, each by one of the
 * ways in, with the waiting entries thinned and settled in between. */
#include "targets.h"

#ifdef WITH_EXTENSION
#include <stdlib.h>

#include "../../src/native/stream.h"
#include "hooks.h"
#include "job.h"

enum { MOST_BLOCKS = 12 };

typedef struct life {
    struct stream s;
    tensor x;
    size_t axis, *counts;
    size_t most, end; /* the most that wait in a lane, and where the last of them came from */
    bool in_order;
    ctopk_options options;
} life;

static void settle(life *l) {
    if (l->most) CHECK_STATUS(stream_settle(&l->s, l->most, l->in_order, &l->options), CTOPK_OK);
    l->most = 0;
}

/* As Accumulator does: if it does not fit, thin and offer again, and then settle. */
static bool defer(life *l, const ctopk_array *block, size_t start) {
    struct stream *s = &l->s;
    const int axis = (int)l->axis;
    size_t most = stream_offer(s, block, axis, (int64_t)start, NULL, l->counts, &l->options);
    if (most > s->spare.room) {
        l->most = stream_thin(s, &l->options);
        most = stream_offer(s, block, axis, (int64_t)start, NULL, l->counts, &l->options);
    }
    if (most > s->spare.room) return settle(l), false;
    l->in_order = !l->most || (l->in_order && start >= l->end);
    l->most = most;
    l->end = start + block->shape[axis];
    memcpy(s->waiting, l->counts, s->lanes * sizeof *l->counts);
    return true;
}

static void merge_result(life *l, const ctopk_array *block, size_t start) {
    struct stream other = {.dtype = l->s.dtype, .lanes = l->s.lanes, .k = l->s.k};
    other.best = stream_new_rows(&other, smaller(other.k, block->shape[l->axis]));
    CHECK_STATUS(stream_update(&other, block, (int)l->axis, (int64_t)start, &l->options), CTOPK_OK);
    stream_merge(&l->s, &other.best, INT64_MAX, &l->options);
    stream_free_rows(&other.best);
}

static void push_block(life *l, size_t start, size_t length, size_t way) {
    size_t shape[TENSOR_MAX_DIMS];
    memcpy(shape, l->x.shape, sizeof shape);
    shape[l->axis] = length;
    const ctopk_array block = {lane_skip(tensor_lane(&l->x, l->axis, 0), start).first, l->s.dtype,
                               l->x.ndim, shape, l->x.strides};
    if (way == 0)
        merge_result(l, &block, start);
    else if (way == 1 || !defer(l, &block, start))
        CHECK_STATUS(stream_update(&l->s, &block, (int)l->axis, (int64_t)start, &l->options),
                     CTOPK_OK);
    if (way == 2) settle(l);
}

static void check_rows(const life *l, const struct stream_rows *rows) {
    const format *f = format_of(l->s.dtype);
    const size_t n = l->x.shape[l->axis];
    entry *entries = allocate(n, sizeof *entries);
    for (size_t number = 0; number < l->s.lanes; number++) {
        const lane from = tensor_lane(&l->x, l->axis, number);
        const lane values = {(unsigned char *)rows->values, (ptrdiff_t)f->width, f->width};
        for (size_t i = 0; i < n; i++) entries[i] = (entry){lane_get(from, i), (int64_t)i};
        oracle_sort(entries, n, f, !(l->options.flags & CTOPK_SMALLEST),
                    l->options.flags & CTOPK_NAN_LAST);
        for (size_t i = 0, at = number * rows->room; i < l->s.k; i++, at++)
            CHECK(rows->indices[at] == entries[i].index && lane_get(values, at) == entries[i].bits);
    }
    free(entries);
}

void check_stream(const uint8_t *bytes, size_t size, size_t elements) {
    reader in = {bytes, size, 0};
    life l = {.s.dtype = (ctopk_dtype)(1 + read_choice(&in, DTYPES)), .axis = read_choice(&in, 3)};
    const format *f = format_of(l.s.dtype);
    const size_t n = read_extent(&in, elements), wide = read_extent(&in, elements / n);
    size_t shape[TENSOR_MAX_DIMS] = {0};
    shape[l.axis] = n;
    shape[(l.axis + 1) % 3] = wide;
    shape[(l.axis + 2) % 3] = read_extent(&in, smaller(elements / n / wide, 3));
    l.s.lanes = shape[0] * shape[1] * shape[2] / n;
    l.s.k = read_extent(&in, n);
    l.options.size = sizeof l.options;
    l.options.flags =
        (read_choice(&in, 2) ? CTOPK_SMALLEST : 0) | (read_choice(&in, 2) ? CTOPK_NAN_LAST : 0);
    l.options.isa = read_choice(&in, 4) ? ctopk_best_isa() : CTOPK_ISA_SCALAR;
    rng r = {read_pair(&in)};
    const layout order = read_choice(&in, 2) ? C_ORDER : (layout)read_choice(&in, BROADCAST);
    const pattern p = (pattern)read_choice(&in, PATTERNS);
    l.x = tensor_new(f->width, 3, shape, order, (placement)read_choice(&in, PLACEMENTS), &r);
    for (size_t i = 0; i < l.s.lanes; i++) pattern_fill(tensor_lane(&l.x, l.axis, i), n, f, p, &r);

    l.s.best = stream_new_rows(&l.s, l.s.k);
    l.s.spare = stream_new_rows(&l.s, 64 + l.s.k * read_choice(&in, 5));
    l.s.waiting = allocate(l.s.lanes, sizeof *l.s.waiting);
    l.s.thresholds = allocate(l.s.lanes, sizeof *l.s.thresholds);
    l.counts = allocate(l.s.lanes, sizeof *l.counts);
    for (size_t i = 0; i < l.s.lanes; i++) l.s.waiting[i] = 0, l.s.thresholds[i] = INT64_MAX;

    const size_t blocks = 1 + read_choice(&in, smaller(n, MOST_BLOCKS)),
                 shuffles = read_choice(&in, 2);
    size_t turns[MOST_BLOCKS] = {0};
    for (size_t i = 0; i < blocks; i++) {
        const size_t other = shuffles ? rng_below(&r, i + 1) : i;
        turns[i] = turns[other];
        turns[other] = i;
    }
    hook = (hooks){0};
    for (size_t i = 0; i < blocks; i++) {
        const size_t start = n * turns[i] / blocks;
        push_block(&l, start, n * (turns[i] + 1) / blocks - start, read_choice(&in, 8));
    }

    const struct stream_rows result = stream_new_rows(&l.s, l.s.k);
    if (l.most) {
        CHECK_STATUS(stream_settle_into(&l.s, l.most, l.in_order, read_extent(&in, elements),
                                        &result, &l.options),
                     CTOPK_OK);
        check_rows(&l, &result);
    }
    settle(&l);
    check_rows(&l, &l.s.best);
    stream_free_rows(&result), stream_free_rows(&l.s.best), stream_free_rows(&l.s.spare);
    free(l.s.waiting), free(l.s.thresholds), free(l.counts);
    buffer_free(&l.x.memory);
}
#endif
