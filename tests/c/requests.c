/* Jobs for the extension's queries: numbers, codes, wide integers and texts, in chunks. */
#ifdef WITH_EXTENSION
#include "../../src/native/queries.h"
#undef CHECK /* the library's */
#endif

#include "targets.h"

#ifdef WITH_EXTENSION
#include <stdlib.h>

#include "table.h"

enum { LONGEST_TEXT = 112, MOST_DISTINCT = 20000, VIEW = 16, INLINE = 12, MOST_BUFFERS = 3 };

/* A column as the engine gets it. */
typedef struct source {
    field *f;
    struct column *column;
    size_t width;
    /* Each row's bytes, for a text. For a wide integer, bytes that rank as it does. */
    text *texts;
    uint32_t *codes;
    bool is_corrupt;
    bool is_usual; /* views of a few brief texts, the label that has ways of its own */
} source;

typedef struct request_call {
    table t;
    enum { ANSWER, REORDER, RANK } function;
    request r;
    term terms[MOST_KEYS + MOST_LABELS];
    source sources[MOST_KEYS + MOST_LABELS];
    size_t *group_of;                    /* each row that is a result, among those of the answer */
    int64_t *given_rows, *given_offsets; /* for REORDER */
} request_call;

/* ---- Values ---- */

static char awkward_byte(table *t) { return "\0\0\0\1a\x7f\x80\xff"[rng_below(&t->r, 8)]; }

/* They all follow one stem, and differ in their sizes or in a few bytes, mostly late ones. */
static void draw_texts(table *t, text *pool, size_t count, bool is_fixed, bool is_brief) {
    static const size_t sizes[] = {0, 1, 4, 6, 7, 8, 11, 12, 13, 14, 16, 20, 28, 59, 60, 61, 90};
    const size_t least = sizes[rng_below(&t->r, is_brief ? 10 : COUNT(sizes))];
    const size_t spread = is_fixed ? 1 : rng_scale(&t->r, is_brief ? 4 : 20),
                 rarity = rng_scale(&t->r, 300);
    char stem[LONGEST_TEXT], *at = table_memory(t, count, LONGEST_TEXT);
    for (size_t i = 0, zeros = rng_scale(&t->r, LONGEST_TEXT); i < LONGEST_TEXT; i++)
        stem[i] = i < zeros ? awkward_byte(t) : 0;
    for (size_t i = 0; i < count; i++, at += LONGEST_TEXT) {
        const size_t size = !is_fixed && one_in(t, rarity) ? rng_below(&t->r, LONGEST_TEXT)
                                                           : least + rng_below(&t->r, spread);
        memcpy(at, stem, LONGEST_TEXT);
        for (size_t changes = size ? rng_below(&t->r, 3) : 0; changes--;)
            at[size - rng_scale(&t->r, size)] =
                one_in(t, 2) ? awkward_byte(t) : (char)rng_next(&t->r);
        pool[i] = (text){at, size};
    }
    /* Each begins with the size of the other, and a view holds only the first. */
    const text twins[] = {{"\15\0\0\0", 4}, {"\4\0\0\0\0\0\0\0\0\0\0\0\0", 13}};
    if (!is_fixed && count >= COUNT(twins) && one_in(t, 3)) memcpy(pool, twins, sizeof twins);
}

/* The most significant byte comes first, and a sign is flipped. */
static void draw_words(table *t, text *pool, size_t count, size_t width, bool is_signed) {
    char *at = table_memory(t, count, width);
    for (size_t i = 0, rarity = rng_scale(&t->r, 50); i < count; i++, at += width) {
        const uint64_t sign = is_signed && one_in(t, 2) ? UINT64_MAX : 0;
        for (size_t b = 0; b < width; b += 8) {
            const uint64_t words[] = {0, 1, INT64_MAX, INT64_MAX - 1, rng_next(&t->r)};
            uint64_t word = words[rng_below(&t->r, COUNT(words))] ^ (one_in(t, 2) ? UINT64_MAX : 0);
            if (b + 8 < width && !one_in(t, rarity)) word = sign;
            for (size_t j = 0; j < 8; j++) at[b + j] = (char)(word >> (56 - 8 * j));
        }
        if (is_signed) at[0] ^= (char)0x80;
        pool[i] = (text){at, width};
    }
}

static void store_words(const source *s, size_t row, unsigned char *to) {
    const bool is_little = *(const char *)&(uint16_t){1};
    for (size_t b = 0; b < s->width; b++)
        to[is_little ? s->width - 1 - b : b] =
            (unsigned char)(s->texts[row].at[b] ^ (!b && s->column->format < 0 ? 0x80 : 0));
}

static int by_bytes(const void *left, const void *right) {
    const text *a = left, *b = right;
    const int sign = memcmp(a->at, b->at, smaller(a->size, b->size));
    return sign ? sign : (a->size > b->size) - (a->size < b->size);
}

/* Gives each row one of some texts or wide integers, and its rank. */
static void fill_texts(table *t, source *s) {
    const size_t count =
        rng_scale(&t->r, s->is_usual || one_in(t, 3) ? 8 : smaller(2 * t->n + 1, MOST_DISTINCT));
    text *pool = table_memory(t, count, sizeof *pool);
    uint32_t *ranks = table_memory(t, count, sizeof *ranks);
    const uint32_t *drawn = table_draw(t, count);
    if (s->column->kind == kind_of_words)
        draw_words(t, pool, count, s->width, s->column->format < 0);
    else
        draw_texts(t, pool, count, s->column->format == TEXTS_FIXED, s->is_usual);
    qsort(pool, count, sizeof *pool, by_bytes);
    for (size_t i = 0; i < count; i++)
        ranks[i] = i ? ranks[i - 1] + (by_bytes(&pool[i - 1], &pool[i]) != 0) : 0;
    s->texts = table_memory(t, t->n, sizeof *s->texts);
    for (size_t i = 0, is_reversed = one_in(t, 2); i < t->n; i++) {
        const size_t pick = is_reversed ? count - 1 - drawn[i] : drawn[i];
        s->texts[i] = pool[pick];
        s->f->ranks[i] = is_null(s->f, i)               ? LAST_RANK
                         : s->f->flags & CTOPK_SMALLEST ? ranks[pick]
                                                        : (uint32_t)count - ranks[pick];
    }
}

/* The first values become a table, and each row then has the one that it names. */
static void encode_numbers(table *t, source *s) {
    struct column *column = s->column;
    column->code_width = (size_t)1 << rng_below(&t->r, 4);
    column->table_length = rng_scale(&t->r, smaller(t->n, column->code_width > 1 ? 65000 : 250));
    const tensor entries = table_vector(t, s->width, column->table_length, DENSE);
    for (size_t i = 0; i < column->table_length; i++)
        lane_set(lane_of(&entries), i, lane_get(lane_of(&s->f->values), i));
    column->table = (const char *)entries.data;
    s->codes = table_draw(t, column->table_length + 2);
    s->f->values = table_vector(t, s->width, t->n, DENSE);
    for (size_t i = 0; i < t->n; i++)
        lane_set(lane_of(&s->f->values), i,
                 lane_get(lane_of(&entries), s->codes[i] < column->table_length ? s->codes[i] : 0));
}

/* ---- Layouts ---- */

static lane new_items(table *t, struct column_chunk *c, size_t width, size_t count, bool is_dense) {
    const layout order = is_dense || one_in(t, 2) ? (one_in(t, 4) ? SHIFTED : DENSE)
                                                  : (layout)rng_below(&t->r, BROADCAST);
    const tensor items = table_vector(t, width, count, order);
    c->items = (const char *)items.data;
    c->stride = items.strides[0];
    return lane_of(&items);
}

static void lay_offsets(table *t, source *s, struct column_chunk *c, bool corrupts) {
    const size_t count = c->end - c->begin;
    const lane offsets =
        new_items(t, c, s->column->format == TEXTS_OFFSETS_32 ? 4 : 8, count + 1, true);
    lane_set(offsets, 0, c->extent = rng_below(&t->r, 3));
    for (size_t i = 0; i < count; i++)
        lane_set(offsets, i + 1, c->extent += s->texts[c->begin + i].size);
    char *bytes = table_memory(t, c->extent, 1), **buffers = table_memory(t, 1, sizeof *buffers);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + lane_get(offsets, i), s->texts[c->begin + i].at,
               s->texts[c->begin + i].size);
    buffers[0] = bytes;
    c->buffers = (const char *const *)buffers;
    const uint64_t bad[] = {c->extent + 1, UINT64_MAX, INT32_MAX, (uint64_t)INT64_MIN | 1u << 31};
    if (corrupts) lane_set(offsets, rng_below(&t->r, count + 1), bad[rng_below(&t->r, COUNT(bad))]);
    s->is_corrupt |= corrupts;
}

/* The first of a chunk's early rows that was given the same text as its row i, or else i. */
static size_t first_alike(const text *texts, size_t i, size_t early) {
    size_t first = 0;
    while (first < smaller(i, early) && texts[first].at != texts[i].at) first++;
    return first < early ? first : i;
}

/* What follows an inline text may be noise, as much of a null's view is. Rows may share bytes. */
static void lay_views(table *t, source *s, struct column_chunk *c, bool corrupts) {
    const size_t count = c->end - c->begin, buffer_count = 1 + rng_below(&t->r, MOST_BUFFERS);
    const lane views = new_items(t, c, VIEW, count, true);
    const text *texts = s->texts + c->begin;
    const size_t early = one_in(t, 3) ? 0 : 32;
    const bool has_noise = one_in(t, 2);
    int64_t *sizes = table_memory(t, buffer_count, sizeof *sizes);
    char **buffers = table_memory(t, buffer_count, sizeof *buffers);
    for (size_t b = 0; b < buffer_count; b++) {
        size_t size = 0;
        for (size_t i = b; i < count; i += buffer_count)
            if (texts[i].size > INLINE && first_alike(texts, i, early) == i) size += texts[i].size;
        buffers[b] = size ? table_memory(t, size, 1) : NULL;
        sizes[b] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        const text own = texts[i];
        const lane view = {lane_skip(views, i).first, 4, 4};
        const size_t b = i % buffer_count, first = first_alike(texts, i, early);
        for (size_t j = 0; j < 4; j++) lane_set(view, j, has_noise ? rng_next(&t->r) : 0);
        lane_set(view, 0, own.size);
        memcpy(view.first + 4, own.at, own.size > INLINE ? 4 : own.size);
        if (first < i) {
            memcpy(view.first, lane_skip(views, first).first, VIEW);
        } else if (own.size > INLINE) {
            lane_set(view, 2, b);
            lane_set(view, 3, (uint64_t)sizes[b]);
            memcpy(buffers[b] + sizes[b], own.at, own.size);
            sizes[b] += (int64_t)own.size;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (is_null(s->f, c->begin + i))
            lane_set((lane){lane_skip(views, i).first, 4, 4}, rng_below(&t->r, 4),
                     rng_next(&t->r) >> rng_below(&t->r, 64));
    c->buffers = (const char *const *)buffers;
    c->sizes = (const char *)sizes;
    c->extent = buffer_count;

    const size_t victim = rng_below(&t->r, count), all = (size_t)sizes[0];
    if (!corrupts || is_null(s->f, c->begin + victim)) return;
    const size_t bad[][3] = {{13, buffer_count, 0}, {13, UINT32_MAX, 0},
                             {13, 0, UINT32_MAX},   {13, 0, all > 12 ? all - 12 : 0},
                             {UINT32_MAX, 0, 1},    {INT32_MAX, 0, INT32_MAX}};
    const size_t *parts = bad[rng_below(&t->r, COUNT(bad))];
    for (size_t j = 0; j < 3; j++)
        lane_set((lane){lane_skip(views, victim).first, 4, 4}, j + (j > 0), parts[j]);
    s->is_corrupt = true;
}

static void lay_items(table *t, source *s, struct column_chunk *c) {
    const struct column *column = s->column;
    const bool is_text = column->kind == kind_of_texts;
    const bool is_fixed = is_text && column->format == TEXTS_FIXED;
    c->extent = is_fixed ? s->texts->size : column->table ? column->code_width : s->width;
    const lane items = new_items(t, c, c->extent, c->end - c->begin, false);
    char *bytes = NULL; /* of the listed texts, which end where it does */
    if (is_text && !is_fixed) {
        size_t size = 0;
        for (size_t row = c->begin; row < c->end; row++) size += s->texts[row].size;
        bytes = table_memory(t, size, 1);
    }
    for (size_t row = c->begin, i = 0; row < c->end; row++, i++) {
        unsigned char *to = lane_skip(items, i).first;
        if (column->table) {
            lane_set(items, i, s->codes[row] > column->table_length ? UINT64_MAX : s->codes[row]);
        } else if (column->kind == kind_of_numbers) {
            lane_set(items, i, lane_get(lane_of(&s->f->values), row));
        } else if (!is_text) {
            store_words(s, row, to);
        } else if (is_fixed) {
            memcpy(to, s->texts[row].at, c->extent);
        } else {
            const size_t size = s->texts[row].size;
            memcpy(to, &(text){memcpy(bytes, s->texts[row].at, size), size}, sizeof(text));
            bytes += size;
        }
    }
    if (!bytes) table_may_rewrite(t, t->buffers[t->buffer_count - 1]);
}

static void lay_nulls(table *t, const field *f, struct column_chunk *c) {
    bool is_needed = f->nulls && one_in(t, 2);
    for (size_t row = c->begin; row < c->end; row++) is_needed |= is_null(f, row);
    if (!is_needed) return;
    c->validity = (enum validity)rng_below(&t->r, 3);
    if (c->validity == VALID_BITS) {
        c->flags = table_bitmap(t, f, c->begin, c->end, &c->first_bit);
        return;
    }
    const tensor flags = table_vector(t, 1, c->end - c->begin, one_in(t, 2) ? DENSE : STEPPED);
    table_may_rewrite(t, flags.memory);
    for (size_t row = c->begin; row < c->end; row++)
        lane_set(lane_of(&flags), row - c->begin,
                 f->nulls[row] == (c->validity == NULL_BYTES) ? 1 + rng_below(&t->r, 255) : 0);
    c->flags = flags.data;
    c->flag_stride = flags.strides[0];
}

static void lay_chunks(table *t, source *s) {
    struct column *column = s->column;
    const int form = column->kind == kind_of_texts ? column->format : TEXTS_LISTED;
    const size_t count = !t->n ? 0 : one_in(t, 2) ? 1 : rng_scale(&t->r, smaller(t->n, 60));
    const bool corrupts = one_in(t, 10);
    struct column_chunk *chunks = table_memory(t, count + !count, sizeof *chunks);
    chunks[0] = (struct column_chunk){0};
    for (size_t i = 0, begin = 0; i < count; begin = chunks[i++].end) {
        const size_t left = count - i, most = t->n - begin - (left - 1);
        const size_t size = one_in(t, 4) ? rng_scale(&t->r, most) : (t->n - begin) / left;
        struct column_chunk *c = &chunks[i];
        *c = (struct column_chunk){.begin = begin, .end = left > 1 ? begin + size : t->n};
        const size_t items = t->buffer_count;
        if (form < TEXTS_OFFSETS_32) {
            lay_items(t, s, c);
        } else {
            (form == TEXTS_VIEWS ? lay_views : lay_offsets)(t, s, c, corrupts && i == count / 2);
            table_may_rewrite(t, t->buffers[items]);
        }
        lay_nulls(t, s->f, c);
        column->has_nulls |= c->flags != NULL;
    }
    column->chunks = chunks;
    column->count = count;
}

static void build_term(request_call *c, size_t number) {
    table *t = &c->t;
    source *s = &c->sources[number];
    struct column *column = s->column = &c->terms[number].column;
    s->is_usual = number == t->keys && one_in(t, 4);
    const size_t kind = s->is_usual ? 7 : rng_below(&t->r, 8);
    s->f = table_field(t, number);
    if (s->is_usual && one_in(t, 2)) s->f->nulls = NULL;
    c->terms[number].flags = s->f->flags;
    if (kind < 3) {
        table_fill_numbers(t, s->f);
        *column = (struct column){.kind = kind_of_numbers, .format = s->f->dtype};
        s->width = s->f->values.width;
        if (!kind && t->n) encode_numbers(t, s);
        table_rank_numbers(t, s->f);
    } else if (kind == 3) {
        const int words = one_in(t, 2) ? 2 : 4;
        *column = (struct column){.kind = kind_of_words, .format = one_in(t, 3) ? words : -words};
        s->width = 8 * (size_t)words;
        fill_texts(t, s);
    } else {
        const size_t form =
            s->is_usual ? TEXTS_VIEWS : smaller(rng_below(&t->r, TEXTS_VIEWS + 2), TEXTS_VIEWS);
        *column = (struct column){.kind = kind_of_texts, .format = (int)form};
        s->width = sizeof(text);
        fill_texts(t, s);
    }
    lay_chunks(t, s);
    if (s->is_corrupt || t->job.rewritten) t->excused = CTOPK_ERROR_OFFSETS;
}

/* ---- Calls ---- */

static void check_answer(const request_call *c, const numbers *rows, const numbers *offsets) {
    const table *t = &c->t;
    const int64_t *got = rows->at, *ends = offsets->at;
    const size_t groups = offsets->count - 1;
    CHECK(rows->width == 8 && offsets->width == 8);
    CHECK(ends[0] == 0 && (size_t)ends[groups] == rows->count);
    for (size_t i = 0; i < rows->count; i++) CHECK((uint64_t)got[i] < t->n);
    for (size_t i = 0; i < groups; i++) CHECK(ends[i] + (t->labels > 0) <= ends[i + 1]);
    if (t->excused) return;
    CHECK(groups == t->groups);
    bool *seen = allocate(groups, sizeof *seen);
    for (size_t i = 0; i < groups; i++) {
        const size_t g = c->r.orders_groups || !t->labels ? i : c->group_of[got[ends[i]]];
        const int64_t count = ends[i + 1] - ends[i];
        CHECK(g < groups && !seen[g] && count == t->offsets[g + 1] - t->offsets[g]);
        CHECK(!memcmp(got + ends[i], t->rows + t->offsets[g], (size_t)count * 8));
        seen[g] = true;
    }
    free(seen);
}

static void check_order(const request_call *c, const numbers *rows, const numbers *offsets) {
    const table *t = &c->t;
    const int64_t *got = rows->at, *ends = offsets->at, *given = c->given_offsets;
    CHECK(offsets->count == t->n + 1 && ends[0] == 0);
    if (t->excused) return;
    CHECK(rows->count == (size_t)given[t->n]);
    for (size_t i = 0; i < t->n; i++) {
        const int64_t g = t->rows[i], count = given[g + 1] - given[g];
        CHECK(ends[i + 1] - ends[i] == count);
        CHECK(!memcmp(got + ends[i], c->given_rows + given[g], (size_t)count * 8));
    }
}

static void check_ranks(const request_call *c, const numbers *ranks, const numbers *firsts) {
    const table *t = &c->t;
    const lane got = {ranks->at, (ptrdiff_t)ranks->width, ranks->width};
    const int64_t *rows = firsts->at;
    CHECK(ranks->count == t->n && (t->excused || firsts->count == t->groups));
    CHECK(ranks->width == (firsts->count > 65536 ? 4u : firsts->count > 256 ? 2u : 1u));
    for (size_t i = 0; i < t->n; i++)
        CHECK(t->excused ? lane_get(got, i) < firsts->count : lane_get(got, i) == c->group_of[i]);
    for (size_t g = 0; g < firsts->count; g++)
        CHECK(t->excused ? (uint64_t)rows[g] < t->n : rows[g] == t->rows[t->offsets[g]]);
}

static ctopk_status call_request(table *t) {
    request_call *c = (request_call *)t;
    numbers out[2] = {{0}};
    c->r.options = t->options;
    const ctopk_status status =
        c->function == ANSWER ? answer_request(&c->r, &out[0], &out[1])
        : c->function == RANK
            ? rank_labels(&c->r, &out[0], &out[1])
            : reorder_groups(&c->r, c->given_rows, c->given_offsets, &out[0], &out[1]);
    if (status != CTOPK_OK) {
        CHECK(!out[0].at && !out[1].at);
        return status;
    }
    (c->function == ANSWER ? check_answer
     : c->function == RANK ? check_ranks
                           : check_order)(c, &out[0], &out[1]);
    for (size_t i = 0; i < COUNT(out); i++) {
        CHECK(out[i].count * out[i].width <= out[i].bytes);
        release_numbers(out[i].at);
    }
    return status;
}

/* A copy of all rows reads every text, so it must find one that is corrupt. */
static void check_copy(table *t, const source *s) {
    t->options.isa = one_in(t, 3) ? CTOPK_ISA_SCALAR : ctopk_best_isa();
    const bool is_listed = t->n && !s->is_corrupt && one_in(t, 2);
    const size_t count = is_listed ? rng_scale(&t->r, 2 * t->n) - 1 : t->n;
    int64_t *list = is_listed ? table_memory(t, count, sizeof *list) : NULL;
    char *items = s->is_corrupt || !one_in(t, 4) ? table_memory(t, count, s->width) : NULL;
    uint8_t *valid = one_in(t, 4) ? NULL : table_memory(t, count, 1);
    for (size_t i = 0; list && i < count; i++) list[i] = (int64_t)rng_below(&t->r, t->n);
    CHECK_STATUS(copy_rows(s->column, s->width, list, count, items, valid, &t->options),
                 s->is_corrupt ? CTOPK_ERROR_OFFSETS : CTOPK_OK);
    t->tally->bad_texts += s->is_corrupt;
    for (size_t i = 0; !s->is_corrupt && i < count; i++) {
        const size_t row = list ? (size_t)list[i] : i;
        unsigned char words[32];
        CHECK(!valid || valid[i] == !is_null(s->f, row));
        if (!items) continue;
        const void *item = items + i * s->width;
        if (s->column->kind == kind_of_numbers)
            CHECK(!memcmp(item, lane_skip(lane_of(&s->f->values), row).first, s->width));
        else if (s->column->kind == kind_of_words)
            store_words(s, row, words), CHECK(!memcmp(item, words, s->width));
        else
            CHECK(!by_bytes(item, is_null(s->f, row) ? &(text){"", 0} : &s->texts[row]));
    }
    if (!list || !count) return;
    list[rng_below(&t->r, count)] = one_in(t, 2) ? (int64_t)t->n : -1;
    CHECK_STATUS(copy_rows(s->column, s->width, list, count, items, valid, &t->options),
                 CTOPK_ERROR_OFFSETS);
}

static void build_given_groups(request_call *c) {
    table *t = &c->t;
    int64_t *offsets = c->given_offsets = table_memory(t, t->n + 1, 8);
    offsets[0] = 0;
    for (size_t i = 0; i < t->n; i++)
        offsets[i + 1] = offsets[i] + (int64_t)rng_scale(&t->r, one_in(t, 99) ? 300 : 3);
    c->given_rows = table_memory(t, (size_t)offsets[t->n], 8);
    for (int64_t i = 0; i < offsets[t->n]; i++) c->given_rows[i] = ~i;
}

void request_run(const job *given, table_tally *tally) {
    request_call c = {.function = ANSWER};
    table *t = &c.t;
    table_open(t, given, tally);
    t->labels = one_in(t, 3) ? 0 : rng_scale(&t->r, MOST_LABELS);
    if (t->labels && one_in(t, 3)) {
        c.function = one_in(t, 2) ? RANK : REORDER;
        t->keys = 0, t->job.k = t->n, t->keeps_ties = t->job.with_where = false;
    }
    for (size_t i = 0; i < t->keys + t->labels; i++) build_term(&c, i);
    if (c.function == REORDER) build_given_groups(&c);
    table_solve(t);
    c.group_of = table_memory(t, t->n, sizeof *c.group_of);
    for (size_t g = 0; g < t->groups; g++)
        for (int64_t i = t->offsets[g]; i < t->offsets[g + 1]; i++) c.group_of[t->rows[i]] = g;
    c.r = (request){.n = t->n,
                    .k = t->job.k,
                    .terms = c.terms,
                    .key_count = t->keys,
                    .label_count = t->labels,
                    .where = t->job.with_where ? t->where.data : NULL,
                    .where_stride = t->where.strides[0],
                    .keeps_ties = t->keeps_ties,
                    .orders_groups = !one_in(t, 3)};
    for (size_t i = 0; i < COUNT(c.r.seeds); i++) c.r.seeds[i] = rng_next(&t->r);
    for (size_t i = 0; i < t->keys + t->labels; i++) check_copy(t, &c.sources[i]);
    t->call = call_request;
    table_run(t, table_try);
    table_close(t);
}

void check_request(const uint8_t *bytes, size_t size, size_t elements) {
    const job j = job_decode(bytes, size, elements);
    request_run(&j, &(table_tally){0});
}
#endif
