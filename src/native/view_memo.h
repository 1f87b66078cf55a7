/* Finds the group of a view that shares its bytes, without reading those bytes again.
 *
 * After a join or a gather, or when read from a Parquet dictionary, many views point to the same
 * place. A memo has a cell for every few bytes of a column's buffers, which holds the group of the
 * text that begins there. */
#ifndef VIEW_MEMO_H
#define VIEW_MEMO_H

#include "../simd/rows/grouping.h"
#include "texts.h"

enum {
    CELL_BYTES = 8, /* of the buffers. Texts in them are longer, so few cells are wanted by two. */
    /* A text in a buffer has 13 bytes or more. So with fewer bytes than this for each row, either
     * most rows share theirs, or few rows have any. */
    SHARING_BYTES = 4,
    FEWEST_MEMO_ROWS = ROW_STEP(4096, 16),
};

struct memo_cell {
    uint32_t tag; /* the text's size and its place in the cell; zero in an empty one */
    uint32_t group;
};

struct view_memo {
    const struct column *column;
    uint64_t *starts;        /* of all chunks' buffers and of one more, if they lay end to end */
    size_t *first_buffers;   /* of each chunk, among those */
    struct memo_cell *cells; /* NULL if there is no memo */
};

FORCE_INLINE bool are_views(const struct key *key) {
    return key->column.kind == &texts_kind && key->column.format == TEXTS_VIEWS;
}

static bool are_mostly_in_buffers(const struct key *key, const int64_t *sample, size_t size) {
    size_t count = 0;
    if (!are_views(key)) return false;
    for (size_t i = 0; i < size; i++) count += text_at(key, (size_t)sample[i]).size > INLINE_BYTES;
    return count > size / 2;
}

/* Makes a memo for such views, if they must share their bytes. */
static void open_memo(struct view_memo *memo, struct query *q, const struct column *column) {
    size_t buffers = 0;
    if (q->n < FEWEST_MEMO_ROWS) return;
    memo->column = column;
    memo->first_buffers = (size_t *)take(q, column->count, sizeof(size_t));
    for (size_t i = 0; memo->first_buffers && i < column->count;
         buffers += column->chunks[i++].extent)
        memo->first_buffers[i] = buffers;
    uint64_t *start = memo->starts = (uint64_t *)take(q, (uint64_t)buffers + 1, 8);
    if (!start) return;
    *start = 0;
    for (const struct column_chunk *c = column->chunks; c < column->chunks + column->count; c++) {
        for (size_t i = 0; i < c->extent; i++, start++) {
            start[1] = start[0] + capped((uint64_t)load_int(8, c->sizes + 8 * i));
            if (start[1] / SHARING_BYTES > q->n) return;
        }
    }
    memo->cells = (struct memo_cell *)take(q, *start / CELL_BYTES + 1, sizeof *memo->cells);
    if (memo->cells)
        memset(memo->cells, 0, (size_t)(*start / CELL_BYTES + 1) * sizeof *memo->cells);
}

FORCE_INLINE const uint64_t *starts_of(const struct view_memo *memo, const struct column_chunk *c) {
    return memo->starts + memo->first_buffers[c - memo->column->chunks];
}

/* The number of a row's cell. Its tag is zero if the row has no place in the buffers. */
FORCE_INLINE size_t cell_of(const struct column_chunk *c, const uint64_t *starts, size_t row,
                            uint32_t *tag) {
    const char *view = item_of(c, row);
    const uint32_t size = (uint32_t)load_int(4, view), buffer = (uint32_t)load_int(4, view + 8);
    *tag = 0;
    if (size <= INLINE_BYTES || size >= UINT32_MAX / CELL_BYTES || buffer >= c->extent) return 0;
    const uint64_t place = starts[buffer] + (uint32_t)load_int(4, view + 12);
    if (place + size > starts[buffer + 1] || !is_valid(c, row)) return 0;
    *tag = size * CELL_BYTES + (uint32_t)(place % CELL_BYTES);
    return (size_t)(place / CELL_BYTES);
}

/* A row whose cell is empty gets NO_GROUP, so that it is remembered. So do those that cannot be,
 * which are listed too. Returns their number. */
static size_t recall_groups(const struct view_memo *memo, struct rows rows, uint32_t *groups,
                            int64_t *others) {
    const struct memo_cell *cells = memo->cells, *own[ROW_BLOCK];
    const struct column_chunk *next = chunk_of(memo->column, memo->column->chunks, rows.first);
    uint32_t tags[ROW_BLOCK];
    size_t count = 0;
    TRACE(shortcut, SHORTCUT_VIEW_MEMO);
    for (size_t i = 0; i < rows.count; next++) {
        const struct column_chunk c = *next;
        const uint64_t *starts = starts_of(memo, next);
        for (const size_t end = min_size(rows.count, c.end - rows.first); i < end; i++) {
            prefetch(item_of(&c, rows.first + i), ITEMS_AHEAD);
            prefetch_near(own[i] = cells + cell_of(&c, starts, rows.first + i, &tags[i]), 0);
        }
    }
    for (size_t i = 0; i < rows.count; i++) {
        groups[i] = own[i]->group;
        if (!SELDOM(own[i]->tag != tags[i] || !tags[i])) continue;
        groups[i] = NO_GROUP;
        if (own[i]->tag || !tags[i]) others[count++] = (int64_t)(rows.first + i);
    }
    return count;
}

static void remember_groups(const struct view_memo *memo, struct rows rows,
                            const uint32_t *groups) {
    const struct column_chunk *c = memo->column->chunks;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t tag;
        c = chunk_of(memo->column, c, row_at(rows, i));
        struct memo_cell *cell =
            memo->cells + cell_of(c, starts_of(memo, c), row_at(rows, i), &tag);
        if (tag && !cell->tag) *cell = (struct memo_cell){tag, groups[i]};
    }
}

#endif
