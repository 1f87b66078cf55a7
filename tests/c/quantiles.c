#include "quantiles.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "hooks.h"
#include "scene.h"
#include "targets.h"
#include "ways.h"

enum { LOWER, UPPER, NUMBERS, OUTPUTS }; /* the k-th goes where the lower neighbour does */

typedef struct trial {
    const rank_job *given;
    const job *j;
    const format *f;
    size_t n, lanes, k;
    tensor x, where;
    double *fractions;
    buffer got[OUTPUTS], wanted[OUTPUTS];
    ctopk_options options;
    atomic_size_t questions;
    tally tally;
} trial;

/* Element i of a lane, both counted in C order. */
static lane element_of(const trial *t, const tensor *of, size_t number, size_t i) {
    lane at = {of->data, 0, of->width};
    for (size_t d = of->ndim; d-- > 0;) {
        size_t *rest = t->given->axes >> d & 1 ? &i : &number;
        at.first += (ptrdiff_t)(*rest % of->shape[d]) * of->strides[d];
        *rest /= of->shape[d];
    }
    return at;
}

static lane dense(const buffer *b, size_t width) {
    return (lane){b->bytes, (ptrdiff_t)width, width};
}

static void fill_lanes(trial *t, rng *r) {
    const size_t w = t->f->width, count = t->given->count + !t->given->count;
    const lane own = {allocate(t->n, w), (ptrdiff_t)w, w}, other = {allocate(t->n, w), own.step, w};
    size_t *sampled = allocate(t->n, sizeof *sampled);
    const size_t misled = t->given->misleads ? list_sampled(t->j->dtype, t->n, count, sampled) : 0;
    for (size_t number = 0; t->n && number < t->lanes; number++) {
        pattern_fill(own, t->n, t->f, t->j->pattern, r);
        if (misled) pattern_fill(other, misled, t->f, (pattern)rng_below(r, PATTERNS), r);
        for (size_t i = 0; i < misled; i++) lane_set(own, sampled[i], lane_get(other, i));
        for (size_t i = 0; i < t->n; i++)
            lane_set(element_of(t, &t->x, number, i), 0, lane_get(own, i));
        if (!t->j->with_where) continue;
        const lane flags = {own.first, 1, 1};
        pattern_fill_mask(flags, t->n, r);
        for (size_t i = 0; i < t->n; i++)
            lane_set(element_of(t, &t->where, number, i), 0, lane_get(flags, i));
    }
    if (t->j->literal && t->x.memory.size)
        memcpy(t->x.memory.bytes, t->j->literal, smaller(t->j->literal_size, t->x.memory.size));
    free(own.first), free(other.first), free(sampled);
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Round ones fall on elements, and repeat. */
static void choose_fractions(trial *t, rng *r) {
    t->fractions = allocate(t->given->count, sizeof *t->fractions);
    for (size_t i = 0; i < t->given->count; i++) {
        const size_t parts = rng_below(r, 3) ? 1000003 : rng_scale(r, 10);
        t->fractions[i] = (double)rng_below(r, parts + 1) / (double)parts;
    }
    qsort(t->fractions, t->given->count, sizeof *t->fractions, rising);
}

static void expect_kth(trial *t, size_t number, entry *entries, size_t count) {
    const bool descending = !(t->options.flags & CTOPK_SMALLEST);
    const entry padding = {oracle_padding(t->f, descending), (int64_t)t->n};
    oracle_sort(entries, count, t->f, descending, t->options.flags & CTOPK_NAN_LAST);
    const entry kth = t->k <= count ? entries[t->k - 1] : padding;
    if (!t->j->no_values) lane_set(dense(&t->wanted[LOWER], t->f->width), number, kth.bits);
    if (!t->j->no_indices) lane_set(dense(&t->wanted[NUMBERS], 8), number, (uint64_t)kth.index);
}

static void expect_neighbours(trial *t, size_t number, entry *entries, size_t count) {
    const format *f = t->f;
    const uint64_t quiet_nan = f->infinity | (f->infinity & (0 - f->infinity)) >> 1;
    const uint64_t nothing = f->family == TIME ? f->sign : quiet_nan;
    for (size_t i = 0; i < count; i++)
        if (oracle_is_nan(entries[i], f)) count = 0;
    /* A stable sort by their bits first puts -0.0 before +0.0. */
    const format bits = {SIGNED, f->width, f->sign, 0};
    if (f->family == FLOATING) oracle_sort(entries, count, &bits, false, false);
    oracle_sort(entries, count, f, false, false);
    for (size_t i = 0; i < t->given->count; i++) {
        const volatile double position = t->fractions[i] * (double)(count ? count - 1 : 0);
        const size_t lower = (size_t)position, nearest = (size_t)(position + 0.5);
        const double off = position - (double)nearest;
        const bool is_whole = nearest ? (off < 0 ? -off : off) * 0x1p51 <= (double)count : off == 0;
        const size_t ranks[] = {is_whole ? nearest : lower, is_whole ? nearest : lower + 1};
        for (size_t side = LOWER; side <= UPPER; side++) {
            const uint64_t found = count ? entries[ranks[side]].bits : nothing;
            lane_set(dense(&t->wanted[side], f->width), i * t->lanes + number,
                     f->family == BOOLEAN ? found != 0 : found);
        }
    }
    if (!t->j->no_indices) lane_set(dense(&t->wanted[NUMBERS], 8), number, count);
}

static void solve(trial *t) {
    entry *entries = allocate(t->n, sizeof *entries);
    for (size_t number = 0; number < t->lanes; number++) {
        size_t count = 0;
        for (size_t i = 0; i < t->n; i++) {
            const entry e = {lane_get(element_of(t, &t->x, number, i), 0), (int64_t)i};
            const bool hidden = t->j->with_where && !*element_of(t, &t->where, number, i).first;
            if (!hidden && !(t->options.flags & CTOPK_NAN_OMIT && oracle_is_nan(e, t->f)))
                entries[count++] = e;
        }
        (t->given->count ? expect_neighbours : expect_kth)(t, number, entries, count);
    }
    free(entries);
}

static void backwards(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    trial *t = context;
    if (count > t->tally.most_tasks) t->tally.most_tasks = count;
    while (count--) task(argument, count);
}

static int cancel(void *context) {
    trial *t = context;
    return atomic_fetch_add(&t->questions, 1) + 1 == t->j->cancel_at;
}

/* With `bytes`, it only asks for the workspace. */
static ctopk_status call(trial *t, uint64_t refuse_allocations, size_t *bytes) {
    const job *j = t->j;
    int axes[CTOPK_MAX_DIMS];
    size_t listed = 0;
    for (int d = (int)j->ndim; d-- > 0;)
        if (t->given->axes >> d & 1) axes[listed++] = (j->seed >> d) % 2 ? d : d - (int)j->ndim;
    const size_t count = t->given->count;
    const ctopk_array x = {bytes ? NULL : t->x.data, j->dtype, j->ndim, j->shape,
                           tensor_strides(&t->x)};
    const ctopk_mask mask = {.where = t->where.data, .where_strides = tensor_strides(&t->where)};
    int64_t *numbers = j->no_indices ? NULL : (void *)t->got[NUMBERS].bytes;
    if (bytes)
        return ctopk_quantile_workspace_size(&x, axes, listed, count + !count, &mask, &t->options,
                                             bytes);
    hook = (hooks){refuse_allocations, j->refuse_threads, .place = j->place};
    const ctopk_status status =
        count ? ctopk_quantiles(&x, axes, listed, t->fractions, count, &mask, t->got[LOWER].bytes,
                                t->got[UPPER].bytes, numbers, &t->options)
              : ctopk_kth(&x, axes, listed, t->k, &mask, j->no_values ? NULL : t->got[LOWER].bytes,
                          numbers, &t->options);
    CHECK(!hook.held.bytes && !(t->options.workspace && hook.allocations));
    if (hook.threads > t->tally.most_threads) t->tally.most_threads = hook.threads;
    for (size_t i = 0; status != CTOPK_OK && status != CTOPK_ERROR_CANCELLED && i < OUTPUTS; i++)
        CHECK(buffer_is_poison(&t->got[i]));
    return status;
}

/* Goes through the job's faults until the call succeeds. */
static void perform(trial *t) {
    const job *j = t->j;
    buffer workspace = {0};
    atomic_store(&t->questions, 0);
    if (j->scratch == FAILING_ALLOCATIONS && t->lanes) {
        CHECK_STATUS(call(t, 1, NULL), CTOPK_ERROR_MEMORY);
        t->tally.failed_allocations++;
    } else if (j->scratch != ALLOCATED && t->lanes) {
        size_t size;
        CHECK_STATUS(call(t, 0, &size), CTOPK_OK);
        workspace = buffer_new(size + 1, j->place);
        t->options.workspace = workspace.bytes + 1;
        t->options.workspace_size = size - 1;
        CHECK_STATUS(call(t, 0, NULL), CTOPK_ERROR_WORKSPACE);
        t->tally.short_workspaces++;
        t->options.workspace_size = size;
    }
    const ctopk_status status = call(t, 0, NULL);
    const bool told = j->cancel_at && atomic_load(&t->questions) >= j->cancel_at;
    CHECK_STATUS(status, told ? CTOPK_ERROR_CANCELLED : CTOPK_OK);
    if (told) CHECK_STATUS(call(t, 0, NULL), CTOPK_OK);
    t->tally.cancellations += told;
    t->options.workspace = NULL;
    t->options.workspace_size = 0;
    buffer_free(&workspace);
}

static void compare(trial *t) {
    /* A k-th is padding, with the index n, only if some elements may not compete. */
    const bool may_be_n = t->given->count || t->j->with_where || t->options.flags & CTOPK_NAN_OMIT;
    for (size_t output = 0; output < OUTPUTS; output++) {
        const size_t w = output == NUMBERS ? 8 : t->f->width;
        for (size_t i = 0; i < t->got[output].size / w; i++) {
            const uint64_t wanted = lane_get(dense(&t->wanted[output], w), i);
            uint64_t got = lane_get(dense(&t->got[output], w), i);
            if (t->f->family == BOOLEAN && t->given->count && output != NUMBERS) got = got != 0;
            if (t->j->rewritten ? output == NUMBERS && !t->j->no_indices && got >= t->n + may_be_n
                                : got != wanted)
                FAIL("axes %" PRIx64 ", %zu fractions, output %zu, entry %zu: got %" PRIx64
                     ", not %" PRIx64,
                     t->given->axes, t->given->count, output, i, got, wanted);
        }
        if (t->got[output].size) memset(t->got[output].bytes, POISON, t->got[output].size);
    }
}

static void set_up(trial *t) {
    const job *j = t->j;
    const size_t count = t->given->count;
    rng r = {j->seed};
    t->n = t->lanes = 1;
    for (size_t d = 0; d < j->ndim; d++)
        *(t->given->axes >> d & 1 ? &t->n : &t->lanes) *= j->shape[d];
    t->k = j->k && j->k <= t->n ? j->k : t->n ? 1 + rng_below(&r, t->n) : 0;
    t->x = tensor_new(t->f->width, j->ndim, j->shape, j->input, j->place, &r);
    if (j->with_where) t->where = tensor_new(1, j->ndim, j->shape, j->where, j->place, &r);
    fill_lanes(t, &r);
    choose_fractions(t, &r);
    for (size_t i = 0; i < OUTPUTS; i++) {
        const size_t size = t->lanes * (i == NUMBERS ? 8 : (count + !count) * t->f->width);
        t->got[i] = buffer_new(size, j->place);
        t->wanted[i] = buffer_new(size, ON_HEAP);
    }
    t->options = (ctopk_options){
        .size = sizeof t->options,
        .flags = j->flags & (count ? CTOPK_NAN_OMIT : ~CTOPK_UNSORTED),
        .threads = j->threads,
        .parallel_for = j->executor == BACKWARDS_LOOP ? backwards : NULL,
        .parallel_context = t,
        .cancel = j->cancel_at ? cancel : NULL,
        .cancel_context = t,
    };
}

tally rank_job_run(const rank_job *given) {
    trial t = {.given = given, .j = &given->job, .f = format_of(given->job.dtype)};
    current_job = t.j;
    current_options = &t.options;
    set_up(&t);
    if (t.k || given->count) {
        buffer input = buffer_copy(&t.x.memory), *targets[] = {&t.x.memory, &t.where.memory};
        solve(&t);
        rewriter *writer = t.j->rewritten ? rewriter_start_on(targets, 2, t.j->seed) : NULL;
        for (t.options.isa = CTOPK_ISA_SCALAR; t.options.isa <= CTOPK_ISA_NEON; t.options.isa++) {
            if (!isa_available(t.options.isa)) continue;
            rank_ways_taken = 0;
            perform(&t);
            t.tally.ways[t.options.isa] = rank_ways_taken;
            compare(&t);
        }
        if (writer) rewriter_stop(writer);
        CHECK(writer || buffer_equal(&input, &t.x.memory));
        buffer_free(&input);
    }
    for (size_t i = 0; i < OUTPUTS; i++) buffer_free(&t.got[i]), buffer_free(&t.wanted[i]);
    buffer_free(&t.x.memory), buffer_free(&t.where.memory), free(t.fractions);
    hook = (hooks){0};
    current_job = NULL;
    current_options = NULL;
    return t.tally;
}

/* What a job's decoder leaves undecided comes from its last bytes. */
static rank_job decode(const uint8_t *bytes, size_t size, size_t elements) {
    static const size_t counts[] = {0, 0, 0, 1, 1, 1, 2, 3, 5, 9, 40};
    reader in = {bytes, size, CHOICE_BYTES - 4};
    rank_job j = {job_decode(bytes, size, elements), 0, 0, false};
    const size_t axes = read_byte(&in), options = read_byte(&in), ndim = j.job.ndim;
    j.axes = axes % 2 ? axes / 2 % ((size_t)1 << ndim)
                      : (uint64_t)1 << (j.job.axis < 0 ? j.job.axis + (int)ndim : j.job.axis);
    j.count = counts[read_choice(&in, COUNT(counts))];
    j.misleads = options % 4 == 0;
    j.job.with_where = options / 4 % 4 == 0;
    j.job.flags = (j.job.flags & ~CTOPK_NAN_OMIT) | (options / 16 % 2 ? CTOPK_NAN_OMIT : 0);
    if (options / 32 % 2) j.job.k = 0; /* the seed chooses */
    return j;
}

/* Few bytes decode to a lane that is long enough for a sample, so some are given one. */
void check_quantiles(const uint8_t *bytes, size_t size, size_t elements) {
    rank_job j = decode(bytes, size, elements);
    if (elements >= 20000 && j.job.seed % 2) {
        j.job.ndim = 2;
        j.axes = 1 + j.job.seed / 2 % 2;
        j.job.shape[j.axes - 1] = 8200 + j.job.seed / 4 % (elements / 4);
        j.job.shape[2 - j.axes] = 1 + j.job.seed / 4 % 3;
        j.count %= 4;
    }
    rank_job_run(&j);
}

rank_job rank_job_random(rng *r, size_t elements) {
    uint8_t bytes[CHOICE_BYTES];
    draw_choices(r, bytes);
    return decode(bytes, CHOICE_BYTES, elements);
}

rank_job rank_job_of_shape(rng *r, size_t outer, size_t n, size_t inner) {
    rank_job j = rank_job_random(r, 1);
    j.job.ndim = 3;
    j.job.shape[0] = outer, j.job.shape[1] = n, j.job.shape[2] = inner;
    j.job.k = 0;
    j.axes = 2;
    return j;
}
