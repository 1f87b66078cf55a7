/* The settings and scratch of the stable sort, and where its results go. */
#ifndef CTOPK_CORE_SORTER_H
#define CTOPK_CORE_SORTER_H

#include "arena.h"
#include "radix.h"
#include "tickets.h"
#include "widths.h"

enum {
    /* A short sort: not worth a counting sort, a team, or any other preparation. */
    SORT_LEAF = 2048,
    /* The network's cost for each word grows with log^2, and with the misses of the L1 cache. */
    NETWORK_MOST = 12288,
    NETWORK_LEAST = 64, /* it pads to 8 vectors, which are at most this many words */
    /* It sorts this many in the time that it takes to select among them. */
    SELECTED_LEAST = 256,
    /* The positions of more records would leave a word too few bits for the key. */
    WORDS_MOST = 1 << 19,
    /* And words that are not positions name records, which must then be in the cache. */
    FETCHED_MOST = 1 << 16,
    /* More are split into buckets of about this size. Each bucket is two streams of writes. */
    BUCKET_SIZE = 2048,
    LEAST_BUCKETS = 64,
    MOST_BUCKETS = 1024,
    /* Keys sampled to fit a scale. */
    SAMPLED_KEYS = 256,
    /* A run or a bin of up to this many words is sorted by insertion. */
    INSERTED_WORDS = 12,
    /* Records that go through a step together, and that are handed over together. */
    SORT_BATCH = 256,
    DELIVERY = 1024,
    SORT_AHEAD = 4096, /* bytes to prefetch */
    /* A selection's largest sample for a pivot, and the count from which it brackets its rank. */
    MOST_PICKS = 512,
    BRACKET_LEAST = 1 << 14,
};

/* The sort selects among its words as among keys, so those kernels take 4 bytes in any build. */
enum { KEY_OR_WORD_WIDTHS = KEY_WIDTHS | 4 };
#define BY_KEY_OR_WORD_WIDTH(w, f, ...)                                                            \
    (IS_WIDTH(KEY_OR_WORD_WIDTHS, w, 8) ? f(8, __VA_ARGS__) : f(4, __VA_ARGS__))

/* Takes sorted records piece by piece, while they are in the cache. Their keys may be NULL. */
struct outlet {
    void (*take)(const struct outlet *outlet, size_t rank, struct records sorted);
    const uint32_t *first; /* the indices of the records being sorted */
    size_t first_rank;     /* and the rank of the best of them */
    /* NULL, or 8 bytes for each record, which the sort may use until it delivers that rank. They
     * are the caller's memory, so what is read back from there is not to be trusted. */
    char *loan;
    bool wants_keys;
    bool has_elements; /* near at hand, so that records which are positions need no keys */
};

struct sorter {
    uint32_t *work; /* for the network, and for a delivery */
    uint32_t *room; /* for sorted words, or for indices that are being split */
    size_t room_count;
    uint32_t *counts;      /* of the bins */
    struct outlet *outlet; /* NULL leaves the sorted indices where the records' were */
    struct watch watch;    /* a long sort that is cancelled ends between two buckets */
};

/* The least size of the network that holds `count` words: 4, 5 or 6 times a power of two. */
FORCE_INLINE size_t network_size(size_t count) {
    if (count <= 8) return 8;
    const unsigned shift = bit_length(count - 1) - 3;
    const size_t eighths = ((count - 1) >> shift) + 1;
    return (eighths == 7 ? 8 : eighths) << shift;
}

FORCE_INLINE size_t most_words(bool positions) { return positions ? WORDS_MOST : FETCHED_MOST; }

FORCE_INLINE size_t bucket_count(size_t count) {
    return min_size(max_size(count / BUCKET_SIZE, LEAST_BUCKETS), MOST_BUCKETS);
}

/* Scratch to sort up to `most` records, with about `room` entries of 4 bytes beyond a fixed few.
 * Any number will do, but a long sort of indices that are not positions is faster with `most`. */
FORCE_INLINE void carve_sorter(struct arena *arena, struct sorter *s, size_t w, size_t most,
                               size_t room) {
    const size_t words = max_size(network_size(min_size(most, NETWORK_MOST)), NETWORK_LEAST);
    const size_t work = max_size(words + CACHE_LINE / 4, min_size(words, DELIVERY) * (1 + w / 4));
    s->work = (uint32_t *)carve(arena, work, 4);
    /* A short sort has room for its padding too, which saves the network some checks. */
    s->room_count = words <= 2 * SORT_LEAF ? max_size(room, words) : max_size(room, work) - work;
    s->room = (uint32_t *)carve(arena, s->room_count, 4);
    s->counts = (uint32_t *)carve(arena, min_size(most, RADIX_BINS), 4);
    s->outlet = NULL;
}

FORCE_INLINE size_t rank_at(const struct outlet *outlet, const uint32_t *indices) {
    return outlet->first_rank + (size_t)(indices - outlet->first);
}

/* Hands over records that are sorted in place. */
FORCE_INLINE void deliver(const struct outlet *outlet, struct records sorted) {
    if (outlet) outlet->take(outlet, rank_at(outlet, sorted.indices), sorted);
}

#endif
