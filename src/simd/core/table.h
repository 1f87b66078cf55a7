/* The table of kernels, which is all that the rest of the library may ask of a back end, and the
 * types of their arguments. Each kernel is described where it is defined, in kernels/. A `w` here
 * is the width of a key, 4 or 8, except that copy_runs() and swap_bytes() take that of an element.
 */
#ifndef CTOPK_CORE_TABLE_H
#define CTOPK_CORE_TABLE_H

#include "bisection.h"
#include "fences.h"
#include "histogram.h"
#include "order.h"
#include "ranks.h"
#include "records.h"
#include "scale.h"
#include "slots.h"
#include "window.h"

/* What the kernels are built for. These size buffers; the planner has its own numbers. */
enum {
    MAX_VECTOR_BYTES = 64,
    MAX_SLOTS = MAX_VECTOR_BYTES / 4,
    /* The widest vector of a back end with no base, and so of scans, copies and tournaments. */
    BASE_VECTOR_BYTES = 32,
    KEY_SLOTS = BASE_VECTOR_BYTES / 4,
    STRIP = 64,          /* scans go by strips of elements, whose verdicts fill 64 bits */
    MOST_STRIPS = 128,   /* strips that the scan of a lane marks at once, in a local array */
    PANEL_STRIPS = 64,   /* the same for the scan of a panel */
    MOST_COUNTED = 32,   /* records that can be ranked by counting, whose work is quadratic */
    INSERT_MAX_K = 32,   /* places for insertion, whose work for each element grows with k */
    ARGMIN_LEAST_N = 32, /* argmin's shortest block: the verdicts of one v_bits32() */
};
_Static_assert(
    (int)RECORD_SLACK >= STRIP + 2 * BASE_VECTOR_BYTES,
    "a filter lists a strip past its room, and keys are then read two vectors at a time");
_Static_assert(MOST_COUNTED % (2 * MAX_SLOTS) == 0, "records are ranked two vectors at a time");

/* kernels/block_minima.h keeps a vector of minima for each block of this many elements. A block is
 * whole strips and at least 256 bytes, so that the minima take at most an eighth of the lane. */
FORCE_INLINE size_t block_length(size_t w) { return w == 1 ? 256 : w == 2 ? 128 : STRIP; }

/* The one distance at which a stream is prefetched into the L1 cache. */
enum { NEAR_AHEAD = 16385 };

/* For a kernel that may read one long stream, for which a distance of zero is no prefetching. Only
 * x86-64 asks for NEAR_AHEAD, so nothing else pays for testing it. */
FORCE_INLINE void prefetch_stream(const void *base, ptrdiff_t ahead, size_t bytes) {
#if defined(__x86_64__) || defined(_M_X64)
    if (SELDOM(ahead == NEAR_AHEAD)) {
        UNROLL for (size_t i = 0; i < bytes; i += CACHE_LINE)
            prefetch_near(base, NEAR_AHEAD + (ptrdiff_t)i);
        return;
    }
#endif
    if (ahead) prefetch_bytes(base, ahead, bytes);
}

/* Equal runs of elements at a fixed distance. */
struct runs {
    const char *x;
    size_t count, length;
    ptrdiff_t stride; /* in bytes */
    ptrdiff_t ahead;  /* bytes from what is read to what should be prefetched */
};

/* How the elements of a run that is to be copied follow one another. */
enum stepping { STEP_FORWARD, STEP_BACKWARD, STEP_DOUBLE, STEP_NONE, STEP_ANY };

/* The state of a scan along one contiguous lane. */
struct lane_scan {
    const char *x;
    const uint8_t *mask; /* contiguous, or NULL */
    size_t n, done;      /* the scan goes on from index `done` */
    size_t strips;       /* strips to mark at once; the filter raises it */
    char *minima;  /* NULL, or the block minima: room for a vector for each block, and four more */
    bool fused;    /* each strip is listed as it is marked; only for 4-byte elements */
    bool has_lost; /* the filter's bet that no NaN is negative */
    int64_t threshold;
    ptrdiff_t ahead;
};

/* The settings and outputs of kernels/sieve.h, the filter for short lanes. */
struct sieve {
    size_t k, most;       /* the threshold may have any rank from k to `most` among the minima */
    size_t subsets;       /* k or more: 8, 16, 32 or a multiple of 64 */
    size_t flood;         /* candidates, k or more, after which ties are no longer taken */
    struct records first; /* where the first lane's candidates go */
    size_t pitch;         /* records to those of the next lane */
    size_t *counts;       /* gets the number of each lane's candidates */
    char *copy;           /* scratch for a lane and a strip */
    char *minima;         /* and for the keys of the subsets, with RECORD_SLACK */
};

/* The state of kernels/packed.h: the best k so far of adjacent lanes, as rows of words in `keys`,
 * and in the end as rows of indices. */
struct standings {
    char *keys, *indices;
    size_t k, lanes; /* rows are `lanes` long, a multiple of the vector */
    /* For packing: the bits that an index needs, and those that a widened key leaves free. */
    unsigned index_bits, free_bits;
};

/* The kernels whose callers must know the size of a gang. Only a back end with vectors has them. */
struct slot_kernels {
    size_t vector_bytes;
    void (*select_directly)(const struct order *o, const struct lanes *in, size_t k,
                            const struct layers *layers, const struct outputs *out);
    void (*hold_contests)(const struct order *o, const struct lanes *in, struct bet *bet,
                          const struct outputs *out);
    void (*rank_lanes)(const struct order *o, const struct lanes *in, size_t k,
                       const struct columns *c, const struct outputs *out);
    void (*fold_leaders)(const struct order *o, const struct lanes *in, size_t k, size_t first,
                         bool fresh, char *leaders);
    void (*rank_leaders)(const struct order *o, const char *leaders, size_t pitch, size_t blocks,
                         size_t k, const struct columns *c);
    void (*pack_rows)(const struct order *o, const struct standings *s, const struct runs *in,
                      size_t first);
    size_t (*unpack_standings)(const struct order *o, const struct standings *s, size_t length,
                               size_t real, uint32_t *doubts);
    /* NULL under CTOPK_NO_QUANTILES. */
    bool (*rank_stack)(const struct question *q, const struct stack *s, const struct sheet *sheet);
    void (*bisect_lanes)(const struct question *q, const struct bisection *b,
                         const struct sheet *sheet);
};

struct kernels {
    size_t vector_bytes; /* at most BASE_VECTOR_BYTES */
    /* For vectors of that size, and for the widest of this back end, which may be the same. */
    const struct slot_kernels *in_slots, *in_most_slots;
    void (*map_keys)(const struct order *o, const struct runs *in, char *keys, size_t pitch);
    void (*copy_runs)(size_t w, const struct runs *in, ptrdiff_t step, char *to, size_t pitch);
    void (*unzip)(size_t w, const char *x, size_t length, char *to);
    bool (*write_sentinels)(const struct order *o, const struct runs *in, const struct runs *mask,
                            char *to);
    void (*fold_minima)(const struct order *o, const struct runs *in, size_t slots, bool fresh,
                        char *minima);
    void (*find_argmin)(const struct order *o, const struct runs *in, ptrdiff_t step,
                        const struct runs *mask, struct bet *bet, uint32_t *best);
    size_t (*filter_lane)(const struct order *o, struct lane_scan *scan, uint32_t *found,
                          size_t room);
    void (*filter_compressing)(const struct order *o, struct lane_scan *scan, uint32_t start,
                               struct records *r, size_t capacity);
    size_t (*filter_panel)(const struct order *o, const struct runs *in, const char *thresholds,
                           size_t columns, const uint8_t *mask, uint32_t *found);
    void (*fold_block_minima)(const struct order *o, const struct lane_scan *scan, size_t subsets,
                              char *best);
    size_t (*filter_blocks)(const struct order *o, struct lane_scan *scan, uint32_t *found,
                            size_t room);
    void (*sieve_lanes)(const struct order *o, const struct runs *in, const struct sieve *s);
    int64_t (*find_kth)(size_t w, const char *keys, size_t count, size_t *k, size_t most,
                        char *spare);
    int64_t (*introselect)(size_t w, struct records *r, bool positions, size_t k, size_t most,
                           char *spare);
    struct key_range (*find_range)(size_t w, const char *keys, size_t count);
    size_t (*list_breaks)(size_t w, const char *keys, size_t count, bool falling, uint32_t start,
                          uint32_t *breaks);
    struct radix (*fit_radix)(size_t w, const char *keys, size_t count, struct key_range range,
                              size_t most);
    void (*count_bins)(size_t w, const struct radix *radix, const char *keys, size_t count,
                       uint32_t *counts);
    void (*scatter_records)(size_t w, const struct radix *radix, uint32_t *next,
                            struct records from, size_t begin, struct records to);
    void (*scatter_pairs)(size_t w, const struct radix *radix, uint32_t *next, struct records from,
                          size_t begin, char *to);
    void (*sort_pairs)(size_t w, const struct sorter *s, const struct pairs *scattered,
                       size_t first, size_t end);
    bool (*are_monotonic)(size_t w, const char *keys, size_t count);
    void (*sort_monotonic)(size_t w, struct records *r, bool positions);
    void (*sort_few)(size_t w, const struct records *r, bool positions);
    void (*stable_sort)(size_t w, const struct sorter *s, struct records r, bool positions,
                        size_t k, char *spare);
    void (*transpose_keys)(size_t w, const char *from, size_t from_pitch, size_t rows,
                           size_t columns, char *to, size_t to_pitch);
    void (*hold_tournament)(const struct order *o, const struct lanes *in,
                            const struct tournament *t, const struct outputs *out);
    /* NULL if both CTOPK_NO_ROWS and CTOPK_NO_GROUPS are set. */
    void (*mark_lane)(const struct order *o, int64_t threshold, const char *x, size_t strips,
                      ptrdiff_t ahead, uint64_t *bits);
    size_t (*count_marks)(const uint64_t *bits, size_t strips);
    uint64_t (*mark_nonzero)(const uint8_t *bytes);
    /* NULL under CTOPK_NO_SAMPLING. */
    uint64_t (*sum_weights)(const struct scale *s, char *keys, size_t count);
    int64_t (*least_of_keys)(size_t w, char *keys, size_t count);
    int64_t (*load_logits)(const struct order *o, const struct runs *in, char *keys);
    size_t (*list_between)(size_t w, const char *keys, size_t count, struct key_range range,
                           uint32_t *found);
    size_t (*copy_side)(size_t w, const char *keys, size_t count, int64_t pivot, bool above,
                        char *out);
    /* NULL under CTOPK_NO_QUANTILES. */
    struct key_range (*load_keys)(const struct question *q, const struct stretch *in, char *keys,
                                  char *shorts);
    size_t (*count_lower)(size_t w, const char *keys, size_t count, int64_t top);
    void (*swap_bytes)(size_t w, char *x, size_t count);
    size_t (*filter_by_fences)(const struct question *q, const struct stretch *in,
                               struct fences *fences, char *kept);
    size_t (*find_tie)(const struct question *q, const struct stretch *in, int64_t key,
                       size_t *ties);
    void (*find_picks)(size_t w, char *keys, size_t count, char *spare, size_t base,
                       struct pick *picks, size_t wanted);
    void (*count_keys)(const struct question *q, const struct stretch *in, struct histogram *h);
    size_t (*keep_wanted)(const struct question *q, const struct stretch *in,
                          const struct histogram *h);
    size_t (*keep_competitors)(const struct question *q, const uint8_t *mask, struct records r);
    void (*slide_window)(const struct slide *s);
};

/* The widest vectors that so many slots of w bytes fill, or else the narrowest. */
FORCE_INLINE const struct slot_kernels *slots_for(const struct kernels *kernels, size_t w,
                                                  size_t slots) {
    return slots >= MAX_VECTOR_BYTES / w ? kernels->in_most_slots : kernels->in_slots;
}

#endif
