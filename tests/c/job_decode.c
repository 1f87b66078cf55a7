/* Bytes to jobs, for the fuzzer and the random tests. */
#include "job.h"
#include "targets.h"

/* Half of all layouts are the plain ones, which have the most routes through the library. */
static layout choose_layout(reader *in, size_t count) {
    size_t pick = read_choice(in, 2 * count);
    return (layout)(pick < count ? pick : pick % 2);
}

/* The lane gets its length first, and the other dimensions share what is left. */
static void choose_shape(reader *in, job *j, size_t elements) {
    static const size_t ranks[] = {1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4, TENSOR_MAX_DIMS};
    j->ndim = ranks[read_choice(in, COUNT(ranks))];
    size_t axis = read_choice(in, 60), empty = read_byte(in);
    if (j->function == SEGMENTS || j->function == ONE_LINE) j->ndim = 1;
    if (j->with_exclude) j->ndim = 2, axis = 1;
    axis %= j->ndim;
    for (size_t i = 0; i < TENSOR_MAX_DIMS; i++) {
        size_t length = read_extent(in, elements);
        if (i >= j->ndim) continue;
        j->shape[(axis + i) % j->ndim] = 255 - empty == i ? 0 : length;
        elements /= length;
    }
    j->axis = (int)axis - (empty % 2 ? (int)j->ndim : 0);
}

static size_t choose_k(reader *in, size_t n, bool may_exceed) {
    size_t style = read_choice(in, 16), any = read_extent(in, n ? n : 1),
           small = read_choice(in, 34);
    size_t k = style < 2    ? 1
               : style < 6  ? small
               : style < 12 ? any
               : style < 14 ? n - smaller(n, any - 1)
               : style < 15 ? n
                            : n + small;
    return may_exceed ? k : smaller(k, n);
}

/* Bytes past the choices become literal input. */
job job_decode(const uint8_t *bytes, size_t size, size_t elements) {
    static const function functions[] = {TOPK,    TOPK,    TOPK,   TOPK,     MASKED,  MASKED,
                                         ARGSORT, ARGSORT, UPDATE, SEGMENTS, ONE_LINE};
    static const uint32_t thread_counts[] = {0, 1, 1, 1, 2, 3, 4, 7};
    reader in = {bytes, size, 0};
    job j = {.function = functions[read_choice(&in, COUNT(functions))]};
    j.dtype = (ctopk_dtype)(1 + read_choice(&in, DTYPES));
    size_t masks = read_choice(&in, 8);
    j.with_where = j.function == MASKED && masks >= 3;
    j.with_exclude = j.function == MASKED && masks >= 1 && masks < 5;
    choose_shape(&in, &j, elements);
    size_t n = j.shape[j.axis < 0 ? j.axis + (int)j.ndim : j.axis];
    j.k = choose_k(&in, n, j.function == UPDATE || j.function == SEGMENTS);
    size_t flags = read_choice(&in, 32);
    j.flags = (uint32_t)flags % 8 | (j.function == MASKED && flags >= 24 ? CTOPK_NAN_OMIT : 0);
    j.pattern = (pattern)read_choice(&in, PATTERNS);
    j.seed = read_pair(&in);
    j.seed |= (uint64_t)read_pair(&in) << 16;
    j.input = choose_layout(&in, LAYOUTS);
    j.values = choose_layout(&in, BROADCAST);
    j.indices = choose_layout(&in, BROADCAST);
    j.where = choose_layout(&in, LAYOUTS);
    size_t outputs = read_choice(&in, 16);
    j.no_values = outputs >= 14;
    j.no_indices = outputs == 12 || outputs == 13;
    j.place = (placement)read_choice(&in, PLACEMENTS);
    j.every_kind = read_choice(&in, 2);
    j.scratch = (scratch)read_choice(&in, SCRATCHES);
    j.threads = thread_counts[read_choice(&in, COUNT(thread_counts))];
    size_t runner = read_choice(&in, 16);
    j.executor = runner < EXECUTORS && !EMULATED ? (executor)runner : BACKWARDS_LOOP;
    size_t refusals = read_byte(&in);
    j.refuse_threads = refusals >= 192 ? refusals % 64 : 0;
    size_t stop = read_byte(&in);
    j.cancel_at = stop >= 224 ? 1 + stop % 4 : 0;
    j.old_options = stop / 32 == 6;
    if (size > CHOICE_BYTES) j.literal = bytes + CHOICE_BYTES, j.literal_size = size - CHOICE_BYTES;

    if (j.function == ARGSORT || j.function == UPDATE) {
        j.flags &= ~CTOPK_UNSORTED;
        j.no_values = j.no_indices = false;
    }
    if (j.function == ONE_LINE) {
        if (j.dtype == CTOPK_BOOL || j.dtype == CTOPK_TIME) j.dtype = CTOPK_F64;
        if (j.dtype == CTOPK_F16 || j.dtype == CTOPK_BF16) j.dtype = CTOPK_F32;
        j.input = j.values = j.indices = DENSE;
        j.scratch = j.scratch == FAILING_ALLOCATIONS ? j.scratch : ALLOCATED;
        j.threads = 0;
    }
    return j;
}

void check_job(const uint8_t *bytes, size_t size, size_t elements) {
    job j = job_decode(bytes, size, elements);
    job_run(&j);
}

job job_random(rng *r, size_t elements) {
    uint8_t bytes[CHOICE_BYTES];
    draw_choices(r, bytes);
    return job_decode(bytes, CHOICE_BYTES, elements);
}

job job_of_shape(rng *r, function f, size_t outer, size_t n, size_t inner) {
    job j;
    do j = job_random(r, 1);
    while (j.function != f);
    j.ndim = 0;
    if (outer != 1) j.shape[j.ndim++] = outer;
    j.axis = (int)j.ndim;
    j.shape[j.ndim++] = n;
    if (inner != 1) j.shape[j.ndim++] = inner;
    if (j.with_exclude && (j.ndim != 2 || j.axis != 1)) j.with_exclude = false, j.with_where = true;
    j.k = n ? rng_scale(r, n) : 0;
    return j;
}
