/* Builds batches of logits and calls the library on them; and the fuzzer's target for sampling. */
#include "sampling.h"

#include <string.h>

#include "hooks.h"
#include "targets.h"

/* The bits of about integer * 2^exponent, held to the finite numbers. */
static uint64_t encode(const format *f, int64_t integer, int exponent) {
    const uint64_t unit = f->infinity & (0 - f->infinity), sign = integer < 0 ? f->sign : 0;
    uint64_t significand = (uint64_t)(integer < 0 ? -integer : integer);
    if (!significand) return 0;
    exponent += (int)(f->infinity / unit / 2);
    for (uint64_t one = 1; one < unit; one *= 2) exponent++;
    for (; significand < unit && exponent > 1; exponent--) significand *= 2;
    for (; significand >= 2 * unit || exponent < 1; exponent++) significand /= 2;
    if ((uint64_t)exponent >= f->infinity / unit) return sign | (f->infinity - 1);
    return sign | ((uint64_t)(exponent - 1) * unit + significand);
}

static void set_double(double *to, uint64_t integer, int exponent) {
    const uint64_t bits = encode(format_of(CTOPK_F64), (int64_t)integer, exponent);
    memcpy(to, &bits, sizeof bits);
}

/* A few likely tokens over a long tail, spread over some multiples of 2^scale. The row may lie so
 * far from zero that its format has few numbers there, and its centre may be a power of two. */
static void fill_likely(lane x, size_t n, const format *f, int scale, rng *r) {
    const int64_t sign = (int64_t)rng_below(r, 3) - 1;
    const int64_t centre = sign * ((int64_t)1 << (20 + rng_scale(r, 42) - 1));
    const size_t flatness = rng_below(r, 2) ? rng_below(r, 7) : 0, banned = rng_below(r, 12);
    for (size_t i = 0; i < n; i++) {
        uint64_t draw = rng_next(r);
        int64_t above = (int64_t)(draw >> 43);
        for (; draw % 4 == 3; draw /= 4) above += 1 << 21;
        lane_set(x, i, encode(f, centre + (above >> flatness) - (1 << 20 >> flatness), scale - 20));
        if (banned < 2 && rng_below(r, banned ? 2 : 200)) lane_set(x, i, f->sign | f->infinity);
    }
}

static void choose_request(request *to, size_t n, int scale, bool limited, rng *r) {
    const uint64_t whole = (uint64_t)1 << 53;
    size_t pick = rng_below(r, 16);
    to->k = limited || pick < 5 ? (int64_t)rng_scale(r, limited ? 60 : n + 2) : 0;
    pick = rng_below(r, 16);
    const uint64_t share = rng_next(r) >> 11, slack = share >> rng_below(r, 12);
    set_double(&to->p, pick < 4 ? whole : pick == 4 ? 0 : whole - slack, -53);
    pick = rng_below(r, 16);
    const uint64_t min_p = pick < 11 ? 0 : pick == 11 ? whole : (rng_next(r) >> 11 | whole / 2);
    set_double(&to->min_p, min_p, pick == 11 ? -53 : -52 - (int)rng_scale(r, 200));
    pick = rng_below(r, 32);
    const uint64_t temperature = pick ? rng_next(r) >> 11 | whole / 2 : 0;
    set_double(&to->temperature, temperature, scale - 54 + (int)rng_below(r, 4));
    if (pick == 1) memcpy(&to->temperature, &format_of(CTOPK_F64)->infinity, 8);
    pick = rng_below(r, 16);
    set_double(&to->uniform, pick == 0 ? 0 : pick == 1 ? whole - 1 : rng_next(r) >> 11, -53);
}

/* Rows may share memory, so this comes after all are filled. */
static void mend_rows(logits *l, rng *r) {
    const format *f = format_of(l->dtype);
    const size_t axis = l->x.ndim - 1;
    for (size_t row = 0; row < l->rows; row++) {
        const lane x = tensor_lane(&l->x, axis, row);
        const size_t sure = rng_below(r, l->n);
        if (l->where.data) lane_set(tensor_lane(&l->where, axis, row), sure, 1);
        for (size_t i = 0; i < l->n; i++) {
            const uint64_t bits = lane_get(x, i);
            if ((bits & f->infinity) != f->infinity) continue;
            if (i == sure || bits != (f->sign | f->infinity)) lane_set(x, i, bits ^ f->sign / 2);
        }
    }
}

void logits_build(logits *l, const logits_plan *plan, rng *r) {
    const format *f = format_of(plan->dtype);
    const size_t axis = plan->ndim - 1;
    const int bias = (int)(f->infinity / (f->infinity & (0 - f->infinity)) / 2);
    const bool limited = rng_below(r, 4) == 0;
    rng layouts = {rng_next(r)};
    *l = (logits){.dtype = plan->dtype, .rows = 1, .n = plan->shape[axis]};
    for (size_t d = 0; d < axis; d++) l->rows *= plan->shape[d];
    l->x = tensor_new(f->width, plan->ndim, plan->shape, plan->input, plan->place, &layouts);
    if (plan->with_where)
        l->where = tensor_new(1, plan->ndim, plan->shape, plan->where, plan->place, &layouts);
    l->requests = buffer_new((l->rows + 1) * sizeof(request), ON_HEAP);
    for (size_t row = 0; row < l->rows; row++) {
        const int scale =
            rng_below(r, 2) ? 0 : (int)rng_below(r, 2 * (size_t)bias + 50) - bias - 50;
        choose_request(request_of(l, row), l->n, scale, limited, r);
        if (!l->n) continue;
        const lane x = tensor_lane(&l->x, axis, row);
        if (plan->any_bits)
            pattern_fill(x, l->n, f, (pattern)rng_below(r, PATTERNS), r);
        else
            fill_likely(x, l->n, f, scale, r);
        if (l->where.data) pattern_fill_mask(tensor_lane(&l->where, axis, row), l->n, r);
    }
    if (!plan->with_bad && l->n) mend_rows(l, r);

    const request *first = request_of(l, 0);
    const ptrdiff_t stride = sizeof *first;
    l->array = (ctopk_array){l->x.data, l->dtype, plan->ndim, l->x.shape, tensor_strides(&l->x)};
    l->sampling = (ctopk_sampling){sizeof l->sampling,
                                   &first->k,
                                   stride,
                                   &first->p,
                                   stride,
                                   &first->min_p,
                                   stride,
                                   &first->temperature,
                                   stride,
                                   l->where.data,
                                   tensor_strides(&l->where)};
}

void logits_free(logits *l) {
    buffer_free(&l->x.memory);
    buffer_free(&l->where.memory);
    buffer_free(&l->requests);
}

results results_new(const logits *l, size_t capacity, placement place) {
    return (results){.capacity = capacity,
                     .tokens = buffer_new(l->rows * 8, place),
                     .offsets = buffer_new((l->rows + 1) * 8, place),
                     .indices = buffer_new(capacity * 8, place),
                     .values = buffer_new(capacity * l->x.width, place)};
}

ctopk_status call_top_p(const logits *l, const ctopk_options *options, results *to) {
    const ctopk_output out = {.values = to->values.bytes, .indices = (void *)to->indices.bytes};
    return to->status = ctopk_top_p(&l->array, &l->sampling, to->capacity ? &out : NULL,
                                    to->capacity, (void *)to->offsets.bytes, &to->detail, options);
}

ctopk_status call_sample(const logits *l, const ctopk_options *options, results *to) {
    return to->status =
               ctopk_sample(&l->array, &l->sampling, &request_of(l, 0)->uniform, sizeof(request),
                            (void *)to->tokens.bytes, &to->detail, options);
}

bool results_equal(const results *a, const results *b) {
    return a->status == b->status && a->detail == b->detail &&
           buffer_equal(&a->tokens, &b->tokens) && buffer_equal(&a->offsets, &b->offsets) &&
           buffer_equal(&a->indices, &b->indices) && buffer_equal(&a->values, &b->values);
}

bool results_are_poison(const results *r) {
    return buffer_is_poison(&r->tokens) && buffer_is_poison(&r->offsets) &&
           buffer_is_poison(&r->indices) && buffer_is_poison(&r->values);
}

void results_free(results *r) {
    buffer_free(&r->tokens);
    buffer_free(&r->offsets);
    buffer_free(&r->indices);
    buffer_free(&r->values);
}

results run_both(const logits *l, const ctopk_options *options, placement place) {
    results counted = results_new(l, 0, ON_HEAP);
    const bool ok = call_top_p(l, options, &counted) == CTOPK_OK;
    results got = results_new(l, ok ? (size_t)entry_of(&counted.offsets, l->rows) : 3, place);
    CHECK_STATUS(call_top_p(l, options, &got), counted.status);
    CHECK(got.detail == counted.detail && buffer_equal(&got.offsets, &counted.offsets));
    CHECK_STATUS(call_sample(l, options, &got), counted.status);
    CHECK(got.detail == counted.detail);
    results_free(&counted);
    return got;
}

/* Threads start slowly under emulation, so here the tasks take turns. */
static void run_backwards(void *unused, size_t count, void (*task)(void *, size_t),
                          void *argument) {
    for ((void)unused; count--;) task(argument, count);
}

/* The scalar back end is checked against the definition, and the best one, with threads and
 * perhaps a workspace, against that. */
void check_sampling(const uint8_t *bytes, size_t size, size_t elements) {
    reader in = {bytes, size, 0};
    logits_plan plan = {.dtype = CTOPK_F16 + (ctopk_dtype)read_choice(&in, 4)};
    plan.ndim = 1 + read_choice(&in, 3);
    elements /= 2;
    for (size_t d = COUNT(plan.shape); d-- > 0;) {
        const size_t extent = read_extent(&in, d == 2 ? elements : smaller(elements, 6));
        const size_t skipped = COUNT(plan.shape) - plan.ndim, empty = read_byte(&in) == 255;
        if (d >= skipped) plan.shape[d - skipped] = empty ? 0 : extent;
        elements /= extent;
    }
    const size_t input = read_choice(&in, 2 * LAYOUTS), where = read_choice(&in, 2 * LAYOUTS);
    plan.input = input < LAYOUTS ? (layout)input : DENSE;
    plan.where = where < LAYOUTS ? (layout)where : DENSE;
    plan.place = (placement)read_choice(&in, PLACEMENTS);
    plan.with_where = read_choice(&in, 4) == 1;
    plan.any_bits = read_choice(&in, 3) == 1;
    plan.with_bad = read_choice(&in, 6) == 1;
    rng r = {read_pair(&in)};
    logits l;
    logits_build(&l, &plan, &r);
    if (size > CHOICE_BYTES && l.x.memory.size)
        memcpy(l.x.memory.bytes, bytes + CHOICE_BYTES,
               smaller(size - CHOICE_BYTES, l.x.memory.size));

    hook = (hooks){.place = plan.place};
    ctopk_options options = {.size = sizeof options, .isa = CTOPK_ISA_SCALAR};
    results expected = run_both(&l, &options, ON_HEAP);
    CHECK(hook.allocations <= 3 && !hook.held.bytes);
    check_results(&l, &expected);

    options.isa = CTOPK_ISA_AUTO;
    options.threads = (uint32_t)read_choice(&in, 5);
    options.parallel_for = run_backwards;
    buffer workspace = {0};
    if (read_choice(&in, 2)) {
        ctopk_sampling sampling = l.sampling;
        if (read_choice(&in, 2)) sampling.k = NULL;
        CHECK_STATUS(ctopk_sampling_workspace_size(&l.array, &sampling, expected.capacity, &options,
                                                   &options.workspace_size),
                     CTOPK_OK);
        workspace = buffer_new(options.workspace_size, plan.place);
        options.workspace = workspace.bytes;
        hook.refuse_allocations = UINT64_MAX;
    }
    results got = run_both(&l, &options, plan.place);
    CHECK(results_equal(&got, &expected));
    hook = (hooks){0};
    buffer_free(&workspace);
    results_free(&got);
    results_free(&expected);
    logits_free(&l);
}
