/* Makes one call of the C library between two marks, for suites/instructions.py to count.
 *
 *     counted_call CALL DTYPE WIDTH ROWS COLUMNS AXIS K GROUPS IS_MASKED <inputs >outputs
 *
 * The inputs are the array, and then an int32_t code and a byte of mask for each element. Only the
 * library runs between the marks, and only libc's reading and writing outside them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctopk.h"

enum { MOST_FRACTIONS = 128 };

struct request {
    ctopk_array x, codes;
    const ctopk_mask *mask;
    int axis;
    size_t n, k, groups;
    double fractions[MOST_FRACTIONS];
    ctopk_output out;
    int64_t *numbers; /* counts or offsets */
};

static ctopk_status call_topk(const struct request *r) {
    return ctopk_topk_masked(&r->x, r->axis, r->k, r->mask, &r->out, NULL);
}

static ctopk_status call_argsort(const struct request *r) {
    return ctopk_argsort(&r->x, r->axis, r->out.indices, NULL, NULL);
}

static ctopk_status call_kth(const struct request *r) {
    return ctopk_kth(&r->x, &r->axis, 1, r->k, r->mask, r->out.values, r->out.indices, NULL);
}

/* For k fractions, evenly spaced. */
static ctopk_status call_quantiles(const struct request *r) {
    return ctopk_quantiles(&r->x, &r->axis, 1, r->fractions, r->k, r->mask, r->out.values,
                           r->out.indices, r->numbers, NULL);
}

/* The medians of windows of k elements. */
static ctopk_status call_rolling(const struct request *r) {
    const ctopk_window window = {r->k, 0, 1};
    const double half = 0.5;
    return ctopk_rolling_quantiles(&r->x, r->axis, &window, &half, 1, r->mask, r->out.values,
                                   r->out.indices, r->numbers, NULL);
}

static ctopk_status call_group_quantiles(const struct request *r) {
    return ctopk_group_quantiles(&r->x, &r->codes, r->groups, r->fractions, r->k, r->mask,
                                 r->out.values, r->out.indices, r->numbers, NULL);
}

static ctopk_status call_group_topk(const struct request *r) {
    return ctopk_group_topk(&r->x, &r->codes, r->groups, r->k, r->mask, &r->out, r->n, r->numbers,
                            NULL);
}

/* The codes are the first key. */
static ctopk_status call_two_keys(const struct request *r) {
    const ctopk_key keys[] = {{r->codes, 0, NULL, 0}, {r->x, 0, NULL, 0}};
    return ctopk_topk_rows(keys, 2, NULL, 0, r->k, r->mask, r->out.indices, r->n, r->numbers, NULL);
}

/* With top-p at 0.9. */
static ctopk_status call_sample(const struct request *r) {
    const double p = 0.9, uniform = 0.5;
    const ctopk_sampling sampling = {.size = sizeof sampling, .p = &p};
    return ctopk_sample(&r->x, &sampling, &uniform, 0, r->out.indices, NULL, NULL);
}

#define CALL(name) {#name, call_##name}
static const struct call {
    const char *name;
    ctopk_status (*make)(const struct request *);
} calls[] = {CALL(topk),    CALL(argsort),         CALL(kth),        CALL(quantiles),
             CALL(rolling), CALL(group_quantiles), CALL(group_topk), CALL(two_keys),
             CALL(sample),  {NULL, NULL}};

/* The emulator's log shows its name. */
__attribute__((noinline)) void counting_mark(void) { __asm__ volatile(""); }

static void *read_input(size_t bytes) {
    void *input = aligned_alloc(64, bytes / 64 * 64 + 64);
    if (!input || fread(input, 1, bytes, stdin) != bytes) exit(EXIT_FAILURE);
    return input;
}

int main(int argc, char **argv) {
    const struct call *call = calls;
    if (argc != 10) return EXIT_FAILURE;
    while (call->name && strcmp(call->name, argv[1])) call++;
    const size_t shape[] = {(size_t)atol(argv[4]), (size_t)atol(argv[5])}, n = shape[0] * shape[1];
    const int is_flat = shape[0] == 1;
    struct request r = {.axis = atoi(argv[6]), .n = n};
    r.k = (size_t)atol(argv[7]);
    r.groups = (size_t)atol(argv[8]);
    r.x = (ctopk_array){read_input(n * (size_t)atol(argv[3])), atoi(argv[2]), is_flat ? 1 : 2,
                        shape + is_flat, NULL};
    r.codes = (ctopk_array){read_input(n * 4), CTOPK_I32, 1, &n, NULL};
    const ctopk_mask mask = {.where = read_input(n)};
    r.mask = atoi(argv[9]) ? &mask : NULL;
    for (size_t i = 0; i < MOST_FRACTIONS; i++)
        r.fractions[i] = (double)(i + 1) / (double)(r.k + 1);
    int64_t *outputs = calloc(3 * n, sizeof *outputs);
    if (!outputs || !call->name) return EXIT_FAILURE;
    r.out = (ctopk_output){.values = outputs, .indices = outputs + n};
    r.numbers = outputs + 2 * n;

    counting_mark();
    const ctopk_status status = call->make(&r);
    counting_mark();
    if (status != CTOPK_OK) fprintf(stderr, "%s\n", ctopk_status_string(status));
    return status != CTOPK_OK || fwrite(outputs, sizeof *outputs, 3 * n, stdout) != 3 * n;
}
