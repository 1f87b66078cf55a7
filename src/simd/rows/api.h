/* The functions of ctopk.h for rows and for groups: each turns its arguments into a query. */
#ifndef CTOPK_ROWS_API_H
#define CTOPK_ROWS_API_H

#include "group_quantiles.h"
#include "grouped.h"
#include "shortlist.h"

#ifdef CTOPK_NO_ROWS
enum { HAS_ROWS = 0 };
#else
enum { HAS_ROWS = (WIDTHS & 8) != 0 }; /* digits are sorted as 8-byte integers */
#endif

struct coded_groups {
    struct grouping grouping;
    struct codes codes;
    /* Only competitors reach refuse_codes(). If a key omits rows, their bad codes count here. */
    shared_counter *strays;
    const struct column_chunk *where;
};

FORCE_INLINE void find_codes_as(size_t w, struct codes codes, struct rows rows, uint32_t *groups) {
    const char *at = element_at(&codes.view, 0, rows.first);
    for (size_t i = 0; i < rows.count; i++, at += codes.view.along) {
        if (i % 8 == 0) prefetch(at, ROWS_AHEAD * (ptrdiff_t)w);
        groups[i] = (uint32_t)group_at(w, &codes, at);
    }
}

static void find_codes(const struct grouping *self, size_t worker, struct rows rows,
                       uint32_t *groups) {
    const struct coded_groups *g = (const struct coded_groups *)self;
    struct codes codes = g->codes;
    (void)worker;
    codes.none = NO_GROUP;
    BY_CODE_WIDTH(codes.width, find_codes_as, codes, rows, groups);
    for (size_t i = 0; g->strays && i < rows.count; i++)
        if (groups[i] == NO_GROUP && is_valid(g->where, rows.first + i)) fetch_increment(g->strays);
}

static void compare_codes(const struct grouping *self, size_t worker, struct rows rows,
                          uint64_t *differences) {
    uint32_t groups[ROW_BLOCK];
    find_codes(self, worker, rows, groups);
    for (size_t i = 1; i < rows.count; i++) differences[i - 1] = groups[i - 1] ^ groups[i];
}

static void refuse_codes(struct grouping *self, struct query *q, struct rows rows,
                         uint32_t *groups) {
    (void)self, (void)rows, (void)groups;
    note_status(q, CTOPK_ERROR_CODE);
}

struct row_call {
    struct query query;
    const ctopk_key *keys;
    bool is_grouped;
    struct coded_groups groups;
    struct byte_mask where;
};

/* Checks all arguments but the codes and the outputs. */
static ctopk_status read_row_call(struct row_call *call, const ctopk_key *keys, size_t key_count,
                                  size_t k, const ctopk_mask *mask, const ctopk_options *options,
                                  uint32_t flags) {
    struct job job;
    if (!key_count) return CTOPK_ERROR_SHAPE;
    if (!keys) return CTOPK_ERROR_NULL;
    for (size_t i = 0; i < key_count; i++) {
        const ctopk_array *x = &keys[i].values;
        CHECK(begin_job(&job, x, options, flags));
        if (keys[i].flags & ~(uint32_t)KEY_FLAGS) return CTOPK_ERROR_FLAGS;
        if (x->ndim != 1 || x->shape[0] != keys->values.shape[0]) return CTOPK_ERROR_SHAPE;
        CHECK(read_mask(&job, mask));
        CHECK(read_operands(&job, x, 0, 0, &no_output));
        if (keys[i].validity && keys[i].first_bit > SIZE_MAX - x->shape[0])
            return CTOPK_ERROR_OVERFLOW;
    }
    const size_t n = job.whole.n;
    const struct view where = job.whole.view[MASK];
    *call = (struct row_call){.keys = keys};
    call->query = (struct query){.options = job.options,
                                 .kernels = job.kernels,
                                 .n = n,
                                 .k = min_size(k, n),
                                 .keeps_ties = job.options.flags & CTOPK_KEEP_TIES,
                                 .key_count = key_count,
                                 .all_keys = key_count};
    set_where(&call->query, &call->where, (const uint8_t *)where.at, where.along);
    return CTOPK_OK;
}

static void open_key(const struct query *q, const ctopk_key *given, struct column_chunk *chunk,
                     struct key *key) {
    const ctopk_array *x = &given->values;
    *chunk = (struct column_chunk){.end = q->n,
                                   .items = (const char *)x->data,
                                   .stride = x->strides && q->n > 1 ? x->strides[0]
                                                                    : dtype_traits[x->dtype].width,
                                   .flags = given->validity,
                                   .first_bit = given->first_bit};
    key->column = (struct column){&numbers_kind, x->dtype, chunk, 1, given->validity, NULL, 0, 0};
    key->kernels = q->kernels;
    order_key(key, given->flags);
}

static void open_keys(struct row_call *call) {
    struct query *q = &call->query;
    struct key *keys = (struct key *)take(q, q->key_count, sizeof *keys);
    struct column_chunk *chunks = (struct column_chunk *)take(q, q->key_count, sizeof *chunks);
    for (size_t i = 0; chunks && i < q->key_count; i++)
        open_key(q, &call->keys[i], &chunks[i], &keys[i]);
    q->keys = keys;
}

static ctopk_status run_stages(struct row_call *call) {
    struct query *q = &call->query;
    if (q->status != CTOPK_OK) return q->status;
    if (call->is_grouped) return run_in_groups(q, &call->groups.grouping);
    return HAS_ROWS ? run_overall(q) : CTOPK_ERROR_LEFT_OUT;
}

/* A query with no rows to give needs no scratch. In groups, it still has to check the codes. */
FORCE_INLINE bool is_idle(const struct row_call *call) {
    return !call->query.n || (!call->query.k && !call->is_grouped);
}

/* Of the keys, the stages look only at the first. Any may omit rows. */
static ctopk_status measure_row_call(struct row_call call, size_t *bytes) {
    struct query *q = &call.query;
    struct column_chunk chunk;
    struct key first;
    q->is_measuring = true;
    if (!is_idle(&call)) {
        open_query(q);
        open_keys(&call);
        open_key(q, call.keys, &chunk, &first);
        q->keys = q->where = &first;
        q->all_keys = 1;
        CHECK(run_stages(&call));
    }
    if (measured_size(&q->arena) == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = is_idle(&call) ? 0 : measured_size(&q->arena);
    return CTOPK_OK;
}

FORCE_INLINE void write_rows_as(size_t w, const struct query *q, const struct results *to) {
    const struct column_chunk c = *q->keys->column.chunks;
    for (size_t i = 0; i < (size_t)q->offsets[q->groups]; i++) {
        const int64_t value = to->values.at ? load_int(w, item_of(&c, (size_t)q->rows[i])) : 0;
        store_result(w, &to->values, &to->indices, 0, i, (struct result){value, q->rows[i]});
    }
}

/* The values that `to` may ask for are those of the first key. */
static ctopk_status run_row_call(struct row_call *call, const struct results *to,
                                 bool in_one_block) {
    struct query *q = &call->query;
    for (size_t i = 0; i < q->key_count; i++)
        if (q->n && !call->keys[i].values.data) return CTOPK_ERROR_NULL;
    if (is_idle(call)) {
        memset(to->offsets, 0, ((call->is_grouped ? call->groups.grouping.count : 1) + 1) * 8);
        return CTOPK_OK;
    }
    if (q->options.workspace || in_one_block) {
        size_t size;
        CHECK(measure_row_call(*call, &size));
        CHECK(open_arena(&q->arena, &q->options, size));
    }
    open_query(q);
    open_keys(call);
    shared_counter strays = 0;
    if (q->status == CTOPK_OK && omits_rows(q)) call->groups.strays = &strays;
    ctopk_status status = run_stages(call);
    if (status == CTOPK_OK && counter_is_set(&strays)) status = CTOPK_ERROR_CODE;
    if (status == CTOPK_OK && has_outputs(to) && (size_t)q->offsets[q->groups] > to->capacity)
        status = CTOPK_ERROR_CAPACITY;
    if (status == CTOPK_OK) {
        memcpy(to->offsets, q->offsets, (q->groups + 1) * 8);
        if (has_outputs(to)) BY_WIDTH(q->keys->order.width, write_rows_as, q, to);
    }
    close_query(q);
    close_arena(&q->arena);
    return status;
}

static void set_groups(struct row_call *call, const struct groups *g) {
    call->is_grouped = true;
    call->groups = (struct coded_groups){
        {g->count, find_codes, refuse_codes, compare_codes}, g->codes, NULL, &call->where.chunk};
}

/* ---- Rows ---- */

static ctopk_status read_rows(struct row_call *call, const ctopk_key *keys, size_t key_count,
                              const ctopk_array *codes, size_t groups, size_t k,
                              const ctopk_mask *mask, const ctopk_options *options) {
    struct group_call g;
    if (!HAS_ROWS) return CTOPK_ERROR_LEFT_OUT;
    CHECK(read_row_call(call, keys, key_count, k, mask, options, CTOPK_KEEP_TIES));
    if (!codes) return CTOPK_OK;
    CHECK(read_groups(&g, &keys->values, groups, k, NULL, NULL, 0, options));
    CHECK(describe_codes(&g.groups, codes));
    set_groups(call, &g.groups);
    return CTOPK_OK;
}

CTOPK_API ctopk_status ctopk_topk_rows(const ctopk_key *keys, size_t key_count,
                                       const ctopk_array *codes, size_t groups, size_t k,
                                       const ctopk_mask *mask, int64_t *rows, size_t capacity,
                                       int64_t *out_offsets, const ctopk_options *options) {
    const struct results to = {
        .indices = {(char *)rows, 8, 0}, .capacity = capacity, .offsets = out_offsets};
    struct row_call call;
    if (!out_offsets) return CTOPK_ERROR_NULL;
    CHECK(read_rows(&call, keys, key_count, codes, groups, k, mask, options));
    if (codes && call.query.n && !codes->data) return CTOPK_ERROR_NULL;
    return run_row_call(&call, &to, false);
}

CTOPK_API ctopk_status ctopk_rows_workspace_size(const ctopk_key *keys, size_t key_count,
                                                 const ctopk_array *codes, size_t groups, size_t k,
                                                 const ctopk_options *options, size_t *bytes) {
    struct row_call call;
    if (!bytes) return CTOPK_ERROR_NULL;
    CHECK(read_rows(&call, keys, key_count, codes, groups, k, NULL, options));
    return measure_row_call(call, bytes);
}

/* ---- Groups ---- */

/* Heaps are a query by one key. Buckets need none, and take the caller's arrays as they are. */
static bool has_heaps(const struct groups *g) {
    const size_t most = most_heaps(&g->job.options, g->n, g->results.k);
    return most && g->count <= most && (WIDTHS & 8 || !g->results.keeps_ties);
}

static ctopk_status read_as_rows(struct row_call *call, const struct groups *g, ctopk_key *key,
                                 const ctopk_array *x, const ctopk_mask *mask) {
    *key = (ctopk_key){*x, g->job.options.flags & KEY_FLAGS, NULL, 0};
    CHECK(read_row_call(call, key, 1, g->results.k, mask, &g->job.options, RAGGED_FLAGS));
    set_groups(call, g);
    return CTOPK_OK;
}

CTOPK_API ctopk_status ctopk_group_topk(const ctopk_array *x, const ctopk_array *codes,
                                        size_t groups, size_t k, const ctopk_mask *mask,
                                        const ctopk_output *out, size_t capacity,
                                        int64_t *out_offsets, const ctopk_options *options) {
    struct group_call g;
    struct row_call call;
    ctopk_key key;
    if (!out_offsets) return CTOPK_ERROR_NULL;
    CHECK(read_groups(&g, x, groups, k, mask, out, capacity, options));
    CHECK(read_codes(&g.groups, codes));
    if (!has_heaps(&g.groups)) return run_bucket_call(&g, out_offsets);
    CHECK(read_as_rows(&call, &g.groups, &key, x, mask));
    g.groups.results.offsets = out_offsets;
    return run_row_call(&call, &g.groups.results, true);
}

CTOPK_API ctopk_status ctopk_group_workspace_size(const ctopk_array *x, size_t groups, size_t k,
                                                  const ctopk_options *options, size_t *bytes) {
    struct group_call g;
    struct row_call call;
    ctopk_key key;
    if (!bytes) return CTOPK_ERROR_NULL;
    CHECK(read_groups(&g, x, groups, k, NULL, NULL, 0, options));
    if (!has_heaps(&g.groups)) return measure_buckets(&g, bytes);
    CHECK(read_as_rows(&call, &g.groups, &key, x, NULL));
    return measure_row_call(call, bytes);
}

/* ---- Quantiles of groups ---- */

/* A query without keys. */
struct group_quantile_call {
    struct row_call rows;
    struct group_inquiry in;
};

/* Without `codes`, there is only enough to measure the call. */
static ctopk_status read_group_quantile_call(struct group_quantile_call *call, const ctopk_array *x,
                                             const ctopk_array *codes, size_t groups, size_t count,
                                             const ctopk_mask *mask, const ctopk_options *options) {
    struct groups g = {.count = groups};
    CHECK(begin_group_inquiry(&call->in, &g.job, x, groups, count, mask, options));
    g.n = g.job.whole.n, g.values = call->in.partition.values, g.mask = g.job.whole.view[MASK];
    if (codes) CHECK(read_codes(&g, codes));
    call->rows =
        (struct row_call){.query = {.options = g.job.options, .kernels = g.job.kernels, .n = g.n}};
    set_where(&call->rows.query, &call->rows.where, (const uint8_t *)g.mask.at, g.mask.along);
    set_groups(&call->rows, &g);
    return CTOPK_OK;
}

static ctopk_status run_group_quantile_call(struct group_quantile_call *call,
                                            const double *fractions, struct neighbour_arrays *to) {
    struct query *q = &call->rows.query;
    open_query(q);
    open_group_inquiry(&call->in, q, fractions, to);
    call->in.partition.group_of = number_competitors(q, &call->rows.groups.grouping);
    return answer_groups(&call->in);
}

static size_t group_quantile_call_size(struct group_quantile_call call) {
    call.rows.query.is_measuring = true;
    call.rows.query.where = &call.rows.where.key;
    run_group_quantile_call(&call, NULL, NULL);
    return measured_size(&call.rows.query.arena);
}

CTOPK_API ctopk_status ctopk_group_quantiles(const ctopk_array *x, const ctopk_array *codes,
                                             size_t groups, const double *fractions, size_t count,
                                             const ctopk_mask *mask, void *lower, void *upper,
                                             int64_t *counts, const ctopk_options *options) {
    struct neighbour_arrays to = arrays_at(lower, upper, counts);
    struct group_quantile_call call;
    struct query *q = &call.rows.query;
    CHECK(read_group_quantile_call(&call, x, codes, groups, count, mask, options));
    if (!codes) return CTOPK_ERROR_NULL;
    if (q->options.workspace)
        CHECK(open_arena(&q->arena, &q->options, group_quantile_call_size(call)));
    const ctopk_status status = run_group_quantile_call(&call, fractions, &to);
    close_query(q);
    close_arena(&q->arena);
    return status;
}

CTOPK_API ctopk_status ctopk_group_quantile_workspace_size(const ctopk_array *x, size_t groups,
                                                           size_t count,
                                                           const ctopk_options *options,
                                                           size_t *bytes) {
    struct group_quantile_call call;
    CHECK(read_group_quantile_call(&call, x, NULL, groups, count, NULL, options));
    return report_size(group_quantile_call_size(call), bytes);
}

#endif
