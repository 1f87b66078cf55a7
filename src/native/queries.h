/* The query engine (simd/rows) as the extension uses it: with text and wide integers among the
 * keys, and with labels of any kind in place of group codes. */
#ifndef QUERIES_H
#define QUERIES_H

#include "../simd/rows/chunks.h"

/* The kinds of column. The format of wide integers is their number of 64-bit words, 2 or 4, which
 * is negative if they have a sign. That of texts is their layout. */
extern const struct kind *const kind_of_numbers, *const kind_of_words, *const kind_of_texts;

typedef struct text {
    const char *at;
    size_t size;
} text;

typedef enum text_layout {
    TEXTS_LISTED,     /* an item is a `text` */
    TEXTS_FIXED,      /* it is the `extent` bytes themselves */
    TEXTS_OFFSETS_32, /* it and the next delimit some of the `extent` bytes of buffers[0] */
    TEXTS_OFFSETS_64,
    /* It is a size, and up to 12 bytes or else a place in one of `extent` buffers, whose `sizes`
     * are an int64 each. */
    TEXTS_VIEWS
} text_layout;

typedef struct term {
    struct column column;
    uint32_t flags; /* as for a ctopk_key */
} term;

typedef struct request {
    size_t n, k;
    const term *terms; /* the keys, and then the labels */
    size_t key_count, label_count;
    const uint8_t *where; /* NULL, or a byte for each row */
    ptrdiff_t where_stride;
    bool keeps_ties;
    bool orders_groups; /* by their labels; or else they come in any order */
    uint64_t seeds[2];  /* for the labels' hashes. No result depends on them. */
    ctopk_options options;
} request;

/* Numbers in a block of scratch, which the receiver hands to release_numbers(). */
typedef struct numbers {
    void *at;
    size_t count, width;
    size_t bytes; /* of the whole block */
} numbers;

void release_numbers(void *at);

/* Each of these returns CTOPK_ERROR_OFFSETS if a text claims bytes outside its buffer. */

/* The rows of the groups that have a competitor, end to end, and their offsets. Without labels
 * there is one group, even if it is empty. */
ctopk_status answer_request(const request *r, numbers *rows, numbers *offsets);

/* Puts such groups, of which there are r->n, in the order of labels that have a row for each. */
ctopk_status reorder_groups(const request *r, const int64_t *given_rows,
                            const int64_t *given_offsets, numbers *rows, numbers *offsets);

/* The rank of each row's labels among the distinct ones, unsigned and as narrow as can be, and the
 * first row that has each rank. */
ctopk_status rank_labels(const request *r, numbers *ranks, numbers *firsts);

/* The group of each row, as 4 bytes that are all ones if it does not compete. Some of the `groups`
 * may have no row, and their numbers rise with their labels if they are `in_order`. */
ctopk_status number_labels(const request *r, numbers *group_of, size_t *groups, bool *in_order);

/* A bool for each bit of a byte, the least significant first. */
extern const uint8_t spread_bits[256][8];

/* Copies the items of `count` rows, which are those in a list or else all, and unless `valid` is
 * NULL a bool for each. A text becomes a `text`, and any other item has `width` bytes. A row
 * that the column lacks gives CTOPK_ERROR_OFFSETS too. */
ctopk_status copy_rows(const struct column *column, size_t width, const int64_t *list, size_t count,
                       char *items, uint8_t *valid, const ctopk_options *options);

#endif
