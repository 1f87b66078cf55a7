/* Numbers views that share their bytes, without reading those bytes again.
 *
 * After a join or a gather, or when read from a Parquet dictionary, many views point to the same
 * place. A memo has a cell for every few bytes of a chunk's buffers, which holds the code of the
 * text that begins there. Only the views that are not in it go to the text table. */
#ifndef TEXT_MEMO_H
#define TEXT_MEMO_H

#include "text_table.h"

/* Of the buffers for each cell. Texts in them are longer, so few cells are wanted by two. */
enum { MEMO_BYTES = 8 };

typedef struct memo_cell {
    uint32_t tag; /* the text's size and its place in the cell; zero in an empty one */
    uint32_t code;
} memo_cell;

typedef struct text_memo {
    const uint64_t *starts; /* of each buffer and of one more, if they lay end to end */
    memo_cell *cells;
    size_t count; /* of the cells: one more than the buffers fill, or zero for no memo */
} text_memo;

/* The cell for a row's view, and in `tag` what that holds once it has the view's code. A view that
 * has no place in the buffers, or is too long, gets the spare cell and a tag that none holds. */
FORCE_INLINE memo_cell *cell_of(const text_memo *memo, const text_chunk *c, size_t row,
                                uint32_t *tag) {
    const char *view = c->items + (row - c->begin) * VIEW_BYTES;
    const uint32_t size = size_of_view(c, view, row), buffer = (uint32_t)load_int(4, view + 8);
    prefetch(view, ITEMS_AHEAD);
    if (size > INLINE_BYTES && size < UINT32_MAX / MEMO_BYTES && buffer < c->extent) {
        const uint64_t place = memo->starts[buffer] + (uint32_t)load_int(4, view + 12);
        *tag = size * MEMO_BYTES + (uint32_t)(place % MEMO_BYTES);
        if (place + size <= memo->starts[buffer + 1]) return &memo->cells[place / MEMO_BYTES];
    }
    *tag = 1;
    return &memo->cells[memo->count - 1];
}

FORCE_INLINE text_outcome recall_rows_as(size_t w, const text_table *t, text_memo memo,
                                         text_chunk c, size_t row, size_t *count, char *codes) {
    uint16_t missed[TEXT_BLOCK];
    uint32_t found[TEXT_BLOCK], tag;
    size_t left = 0;
    for (size_t i = 0, rows = *count; i < rows; i++) {
        const memo_cell cell = *cell_of(&memo, &c, row + i, &tag);
        store_code(w, codes, i, cell.code);
        missed[left] = (uint16_t)i;
        left += cell.tag != tag;
    }
    if (!make_keys_as(TEXTS_VIEWS, *t->labels, c, row, missed, left, t->block))
        return TEXTS_OUTSIDE;
    size_t coded = left;
    const text_outcome outcome = code_block_as(4, *t, &coded, (char *)found);
    if (coded < left) *count = missed[coded];
    for (size_t j = 0; j < coded; j++) {
        memo_cell *cell = cell_of(&memo, &c, row + missed[j], &tag);
        if (tag > 1) *cell = (memo_cell){tag, found[j]};
        store_code(w, codes, missed[j], found[j]);
    }
    return outcome;
}

/* Codes `*count` rows of a chunk from `row` on, by its memo if it has one. It stops early if the
 * table gets full, and leaves in `*count` how many it has coded. */
static text_outcome code_texts(const text_table *t, const text_memo *memo, const text_chunk *c,
                               size_t row, size_t *count, char *codes, size_t w) {
    text_outcome outcome = TEXTS_NUMBERED;
    size_t done = 0;
    while (done < *count && outcome == TEXTS_NUMBERED && t->labels->count < t->labels->most) {
        size_t some = min_size(*count - done, TEXT_BLOCK);
        char *to = codes + done * w;
        outcome = memo->count ? BY_WIDTH_IN(1 | 2 | 4, w, recall_rows_as, t, *memo, *c, row + done,
                                            &some, to)
                              : code_rows(t, c, row + done, &some, to, w);
        done += some;
    }
    *count = done;
    return outcome;
}

#endif
