/* Where the items and the nulls of a column lie. */
#ifndef CTOPK_ROWS_CHUNKS_H
#define CTOPK_ROWS_CHUNKS_H

#include "../core/base.h"

enum validity { VALID_BITS, VALID_BYTES, NULL_BYTES };

/* Rows [begin, end) of a column, one or more. */
struct column_chunk {
    size_t begin, end;
    const char *items;
    ptrdiff_t stride;
    const uint8_t *flags; /* NULL if it has no nulls */
    enum validity validity;
    ptrdiff_t flag_stride; /* for bytes */
    size_t first_bit;      /* for bits */
    /* For the kinds whose items point elsewhere. */
    const char *const *buffers;
    const char *sizes;
    size_t extent;
};

struct column {
    const struct kind *kind;
    int format; /* for numbers, their dtype */
    const struct column_chunk *chunks;
    size_t count;
    bool has_nulls;
    /* NULL, or numbers that the items name by their places, in `code_width` bytes. */
    const char *table;
    size_t table_length, code_width;
};

#endif
