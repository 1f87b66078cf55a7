/* The libFuzzer entry: a byte chooses the size, a byte the target, and the target has the rest. */
#include "job.h"
#include "targets.h"

#define TARGET_ROW(name, function, share) {function, share},
static const struct {
    target *check;
    size_t share;
} targets[] = {TARGETS(TARGET_ROW)};

static target *choose_target(size_t ticket) {
    size_t i = 0;
    for (; ticket >= targets[i].share; i = (i + 1) % COUNT(targets)) ticket -= targets[i].share;
    return targets[i].check;
}

/* Some kernels need a shape that few bytes decode to, so `number` gives one to a plain job. */
static void check_in_rare_shape(size_t number, const uint8_t *bytes, size_t size) {
    static const ctopk_dtype dtypes[] = {CTOPK_F32, CTOPK_F64, CTOPK_I32, CTOPK_I64};
    static const struct {
        size_t outer, n, inner, most_k;
    } shapes[] = {
        {1, 9, 40, 5},    {1, 20, 40, 5},   {20, 200, 1, 1},   {20, 300, 1, 20},
        {1, 700, 20, 12}, {1, 900, 20, 32}, {20, 100, 1, 100}, {1, 140000, 1, 0},
    };
    job j = job_decode(bytes, size, 1);
    const size_t i = number % COUNT(shapes), most_k = shapes[i].most_k;
    if (j.function != TOPK && j.function != ARGSORT) return;
    if (!most_k && number >= 128) return; /* the long sort is slow */
    j.dtype = dtypes[number / COUNT(shapes) % COUNT(dtypes)];
    j.ndim = 3;
    j.axis = 1;
    j.shape[0] = shapes[i].outer;
    j.shape[1] = shapes[i].n;
    j.shape[2] = shapes[i].inner;
    j.k = most_k && j.function == TOPK ? most_k - j.seed % most_k : shapes[i].n;
    j.every_kind = false;
    if (number < 192) j.input = j.values = j.indices = DENSE;
    if (!most_k) j.threads = 2; /* two workers use pairs from a quarter of the size that one does */
    job_run(&j);
}

size_t fuzz_piece;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2) return 0;
    /* Small jobs run a thousand times faster, so only some may be large. */
    size_t elements = bytes[0] >= 248 ? 300000 : bytes[0] >= 192 ? 20000 : 1500;
    fuzz_piece = bytes[0] % 4 ? 0x80000000u : elements / 10;
    if (bytes[0] % 8 == 7)
        check_in_rare_shape(bytes[1], bytes + 2, size - 2);
    else
        choose_target(bytes[1])(bytes + 2, size - 2, elements);
    return 0;
}
