/* The C side of Accumulator, and of the merge that ctopk.dask shares with it. This is private to
 * the extension: library.c compiles stream.c after the library, whose insides it uses. */
#ifndef CTOPK_STREAM_H
#define CTOPK_STREAM_H

#include "../simd/ctopk.h"

/* A dense row of `room` entries for each lane, with the lanes in C order. */
struct stream_rows {
    char *values;
    int64_t *indices;
    size_t room;
};

struct stream {
    ctopk_dtype dtype;
    size_t lanes, k;
    /* Each lane's first `held` are a result, best first. Once that is k, the last is its
     * threshold. */
    struct stream_rows best;
    size_t held;
    /* What has passed the threshold since, in order of arrival: waiting[lane] entries. */
    struct stream_rows spare;
    size_t *waiting;
    int64_t *thresholds; /* for each lane, what stream_thin found; INT64_MAX at first */
};

/* Rows for the stream's lanes and dtype. Their `indices` are NULL if there is no memory. */
struct stream_rows stream_new_rows(const struct stream *s, size_t room);
void stream_free_rows(const struct stream_rows *rows);

/* Copies the first `count` entries of each lane. */
void stream_copy_rows(const struct stream *s, const struct stream_rows *to,
                      const struct stream_rows *from, size_t count);

/* Writes what passes of a block after each lane's waiting entries, and the new counts to `counts`.
 * The stream is as it was until the caller adopts those. Returns the highest, which is above
 * spare.room if the block did not fit. The elements' indices count from `start`, or else are
 * `indices`, which is dense, has the lanes in its rows, and holds none below `start`. */
size_t stream_offer(const struct stream *s, const ctopk_array *block, int axis, int64_t start,
                    const int64_t *indices, size_t *counts, const ctopk_options *options);

/* Drops most of the waiting entries that k others beat, without sorting, and returns the highest
 * count. Ties and bad luck can leave it as high as it was. The spare room must be 64 or more. */
size_t stream_thin(struct stream *s, const ctopk_options *options);

/* The next three bring more entries into `best`, which must have the room for them. They update
 * `held`, and change nothing that matters if they fail. */

/* The waiting entries, of which a lane has at most `most`. They are `in_order` if, of two equal
 * values, the one with the lower index arrived first. */
ctopk_status stream_settle(struct stream *s, size_t most, int in_order,
                           const ctopk_options *options);

/* A whole block. */
ctopk_status stream_update(struct stream *s, const ctopk_array *block, int axis, int64_t start,
                           const ctopk_options *options);

/* Another result, which fills its rows. A lane of either may end in entries with the index
 * `padding`. Those lose to all others, and pad the merged lane in turn. */
void stream_merge(struct stream *s, const struct stream_rows *other, int64_t padding,
                  const ctopk_options *options);

/* Writes to `to` what stream_settle would leave in `best`, and only reads the stream. The room of
 * `to` must be that result's length. It takes lanes with about `step` entries at a time, and may
 * be cancelled, which stream_settle must not be. */
ctopk_status stream_settle_into(const struct stream *s, size_t most, int in_order, size_t step,
                                const struct stream_rows *to, const ctopk_options *options);

#endif
