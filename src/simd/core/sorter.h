/* The settings and scratch of the stable sort, and where its results go. */
#ifndef CTOPK_CORE_SORTER_H
#define CTOPK_CORE_SORTER_H

#include "arena.h"
#include "cancel.h"
#include "radix.h"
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
    /* A bucket of pairs is one, so there can be more, for this many bytes of keys. */
    PAIR_BUCKET_BYTES = 4096,
    WIDE_PAIRS_MOST = 1 << 23,
    /* Keys sampled to fit a scale. */
    SAMPLED_KEYS = 256,
    /* A run or a bin of up to this many words is sorted by insertion. */
    INSERTED_WORDS = 12,
    /* Records that go through a step together, and that are handed over together. */
    SORT_BATCH = 256,
    DELIVERY = 1024,
    SORT_AHEAD = 4096, /* bytes to prefetch */
    MOST_PICKS = 512,  /* a selection's largest sample for a pivot */
};

/* The ways to put records in order. The keys decide among most, so they are chosen as the sort
 * goes, and again for each bucket. */
enum sort_method {
    SORT_FEW,          /* each is placed by counting the better ones */
    SORT_MONOTONIC,    /* they are in order, or in reverse */
    SORT_WORDS,        /* one network */
    SORT_BINNED_WORDS, /* words are scattered into bins, with a network for each */
    SORT_COUNTING,     /* a bin for each key */
    SORT_PAIRS,        /* pairs are scattered into the output, with a network for each bucket */
    SORT_LUMPY_PAIRS,  /* the same, but each bucket chooses its method */
    SORT_SPLIT         /* records are scattered into buckets, each of which chooses */
};

/* The sort selects among its words as among keys, so those kernels take 4 bytes in any build. */
enum { KEY_OR_WORD_WIDTHS = KEY_WIDTHS | 4 };
#define BY_KEY_OR_WORD_WIDTH(w, f, ...)                                                            \
    (IS_WIDTH(KEY_OR_WORD_WIDTHS, w, 8) ? f(8, __VA_ARGS__) : f(4, __VA_ARGS__))

/* Takes sorted records piece by piece, while they are in the cache. Their keys may be NULL. */
struct sink {
    void (*take)(const struct sink *sink, size_t rank, struct records sorted);
    const uint32_t *first; /* the indices of the records being sorted */
    size_t first_rank;     /* and the rank of the best of them */
    /* NULL, or 8 bytes for each record, which the sort may use until it delivers that rank. They
     * are the caller's memory, so what is read back from there is not to be trusted. */
    char *loan;
    bool loan_is_all; /* delivering is no more than putting each index there */
    bool wants_keys;
    bool has_elements; /* near at hand, so that records which are positions need no keys */
};

struct sorter {
    uint32_t *work; /* for the network, and for a delivery */
    uint32_t *room; /* for sorted words, or for indices that are being split */
    size_t room_count;
    uint32_t *counts;              /* of the bins */
    uint32_t *ends;                /* of the first split, if it scatters pairs or is a team's */
    struct sink *sink;             /* NULL leaves the sorted indices where the records' were */
    const struct key_range *range; /* NULL, or one that holds the records that are positions */
    struct watch watch;            /* a long sort that is cancelled ends between two buckets */
};

/* Memory for a network to prefetch while it runs. */
struct ahead {
    uintptr_t at;
    size_t bytes;
};
static const struct ahead nothing_ahead = {0, 0};

FORCE_INLINE void prefetch_share(struct ahead *ahead, size_t bytes) {
    for (size_t i = 0; i < bytes; i += CACHE_LINE) prefetch((const void *)ahead->at, (ptrdiff_t)i);
    ahead->at += bytes;
}

/* The least size of the network that holds `count` words: 4, 5 or 6 times a power of two. */
NO_INLINE size_t network_size(size_t count) {
    if (count <= 8) return 8;
    const unsigned shift = bit_length(count - 1) - 3;
    const size_t eighths = ((count - 1) >> shift) + 1;
    return (eighths == 7 ? 8 : eighths) << shift;
}

FORCE_INLINE size_t most_words(bool positions) { return positions ? WORDS_MOST : FETCHED_MOST; }

FORCE_INLINE size_t bucket_count(size_t count) {
    return min_size(max_size(count / BUCKET_SIZE, LEAST_BUCKETS), MOST_BUCKETS);
}

FORCE_INLINE size_t pair_buckets(size_t w, size_t count) {
    return min_size(count / (PAIR_BUCKET_BYTES / w), RADIX_BINS);
}

/* A pair has no room for all of an 8-byte key, so it cannot give the value, and it needs buckets
 * that the network takes whole. */
FORCE_INLINE bool may_borrow(size_t w, const struct sorter *s, bool positions, size_t count) {
    return s->sink && s->sink->loan &&
           (w == 4 || (positions && !s->sink->wants_keys && count <= WIDE_PAIRS_MOST));
}

/* For records that may borrow. With 8-byte keys a bucket must fit a quarter of the spare room,
 * which then holds all that its sort needs. */
FORCE_INLINE enum sort_method choose_split(size_t w, size_t count, bool lumpy,
                                           struct crowding crowding) {
    if (w == 8) return lumpy || crowding.records > count / 4 ? SORT_SPLIT : SORT_PAIRS;
    return crowding.fullest > count / 2 ? SORT_SPLIT : lumpy ? SORT_LUMPY_PAIRS : SORT_PAIRS;
}

/* Records that have been scattered as pairs, and the room to sort one bucket of them at a time. */
struct pairs {
    char *at;
    const struct radix *radix;
    const uint32_t *ends; /* of the buckets */
    uint32_t last;        /* the greatest index */
    bool lumpy;
    char *keys; /* room for 4-byte ones, or else all the 8-byte ones */
    uint32_t *indices;
    char *spare; /* for more than FETCHED_MOST keys */
};

FORCE_INLINE uint32_t last_index(struct records r, bool positions) {
    return positions ? (uint32_t)r.count - 1 : r.indices[r.count - 1];
}

/* Can the words of a bin's `count` records be made on the scale that chose it, and be exact? If it
 * has few keys for so many records, a counting sort is faster. */
FORCE_INLINE bool makes_exact_words(const struct radix *radix, size_t bin, size_t count) {
    return count > INSERTED_WORDS && count <= NETWORK_MOST && radix->shift > 0 &&
           (count <= SORT_LEAF || (uint64_t)1 << radix->shift > RADIX_BINS) &&
           is_exact_bin(radix, bin, 32 - bit_length(count - 1));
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
    /* Not on the stack, where a bucket's own sort needs the room. */
    const size_t buckets = max_size(bucket_count(most), pair_buckets(w, most));
    s->ends = (uint32_t *)carve(arena, most > SORT_LEAF ? buckets : 0, 4);
    s->sink = NULL;
    s->range = NULL;
}

FORCE_INLINE size_t rank_at(const struct sink *sink, const uint32_t *indices) {
    return sink->first_rank + (size_t)(indices - sink->first);
}

/* Hands over records that are sorted in place. */
FORCE_INLINE void deliver(const struct sink *sink, struct records sorted) {
    if (sink) sink->take(sink, rank_at(sink, sorted.indices), sorted);
}

#endif
