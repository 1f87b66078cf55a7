/* The settings and scratch of the stable sort, and where its results go. kernels/sort.h describes
 * the sort itself. */
#ifndef CTOPK_CORE_SORTER_H
#define CTOPK_CORE_SORTER_H

#include "arena.h"
#include "cancel.h"
#include "radix.h"
#include "widths.h"

enum {
    /* A sort of up to this many records is short. It does not repay a counting sort, several
     * workers, or any other preparation. */
    SHORT_SORT = 2048,
    /* The most words for one network, which take 48 KiB. Its cost for each word grows with the
     * square of log2(count), and with the misses of the L1 cache. Beyond this size it is no faster
     * than scattering the words into bins first, and would need more scratch. */
    NETWORK_MOST = 12288,
    /* The network pads its input to 8 vectors, which are at most this many words. */
    NETWORK_LEAST = 64,
    /* The network sorts this many words in the time that it takes to select among them. */
    SELECTED_LEAST = 256,
    /* The most records that become words. Their positions take 19 bits, and leave 13 for the key.
     * With fewer, too many words would be undecided. */
    WORDS_MOST = 1 << 19,
    /* The same for records whose indices are not their positions. Each sorted word must then fetch
     * its record's index, which is a random read, and is fast only while the records are in the
     * cache. */
    FETCHED_MOST = 1 << 16,
    /* More records are split into buckets of about this size, which fit the cache. */
    BUCKET_SIZE = 2048,
    /* With this many buckets or more, a split takes enough off the range of keys to limit
     * stable_sort()'s depth. */
    LEAST_BUCKETS = 64,
    /* Each bucket is two streams of writes, of keys and of indices, and each stream needs a line of
     * the cache. More buckets would be smaller, but slower to fill. */
    MOST_BUCKETS = 1024,
    /* A bucket of pairs is only one stream, so there can be more of them: one for this many
     * records, up to RADIX_BINS. */
    PAIR_BUCKET_SIZE = 512,
    /* The most 8-byte keys that are sorted as pairs. RADIX_BINS buckets then average 2048, which
     * leaves the fuller ones room below NETWORK_MOST. */
    WIDE_PAIRS_MOST = 1 << 23,
    /* Keys sampled to find the gaps of a radix. With more, fewer keys would fall in a gap unseen,
     * but every step of the sort would pay for reading them. */
    SAMPLED_KEYS = 256,
    /* A run or a bin of up to this many words is sorted by insertion, since the network would pad
     * it to 8 vectors. Any longer one has more than a vector. */
    INSERTED_WORDS = 16,
    /* Records that a vector loop prepares for a scalar one, in arrays on the call stack. They are
     * enough to hide the cost of changing loops, and few enough to stay in the L1 cache. */
    SORT_BATCH = 256,
    /* Records that are fetched for one call of the sink. The same trade-off applies. */
    DELIVERY = 1024,
    /* How many bytes a pass prefetches ahead of its reading: enough to hide a read from memory, but
     * not so many that the lines are evicted before their turn. */
    SORT_AHEAD = 4096,
    /* Introselect's largest sample for a pivot. It takes up to 4 KiB of the call stack. */
    MOST_PIVOT_SAMPLE = 512,
};

/* The ways to put records in order. Most depend on the keys, so choose_sort() in kernels/sort.h
 * picks one as the sort goes, and again for each bucket. */
enum sort_method {
    SORT_FEW,          /* each is placed by counting the better ones */
    SORT_MONOTONIC,    /* they are already in order, or in reverse */
    SORT_TALLY,        /* a counting sort of a whole lane, whose keys are their own bins */
    SORT_WORDS,        /* one network sorts a word for each */
    SORT_BINNED_WORDS, /* words are scattered into bins, with a network for each */
    SORT_COUNTING,     /* a counting sort, with a bin for each key */
    SORT_PAIRS,        /* pairs are scattered into the output, with a network for each bucket */
    SORT_LUMPY_PAIRS,  /* the same, but each bucket chooses its method */
    SORT_SPLIT         /* records are scattered into buckets, and each chooses its method */
};

/* The sort selects among its words as among keys, so those kernels take 4 bytes in any build. */
enum { KEY_OR_WORD_WIDTHS = KEY_WIDTHS | 4 };
#define BY_KEY_OR_WORD_WIDTH(w, f, ...)                                                            \
    (IS_WIDTH(KEY_OR_WORD_WIDTHS, w, 8) ? f(8, __VA_ARGS__) : f(4, __VA_ARGS__))

/* Where sorted records go. The sort *delivers* them a part at a time, while that part is still in
 * the cache, by calling `take` with the rank of the part's first record. It may deliver more than
 * the k that were asked for. A part's keys may be NULL, and a sink that writes values must then
 * read them from the input. io/writer.h has the sink that writes a lane's outputs. */
struct sink {
    void (*take)(const struct sink *sink, size_t rank, struct records sorted);
    /* The record whose index is stored at `first` has the rank `first_rank` once it is sorted.
     * rank_at() finds the rank of any other part from these. */
    const uint32_t *first;
    size_t first_rank;
    /* The *loan* is the caller's index output, which the sort may borrow, or NULL. It has 8 bytes
     * for each record, and those of a rank are free until that rank is delivered. Another thread of
     * the caller could write there, so what is read back is never trusted to be in range. */
    char *loan;
    /* Delivering would only store each index in the loan, so the sort may do that itself. */
    bool loan_is_all;
    /* The sink writes values, and can make them from keys without a random read of the input. */
    bool wants_keys;
    /* The input is contiguous. If the indices are positions, reading an element from there costs no
     * more than fetching its key, so the sink needs no keys after all. */
    bool has_elements;
};

/* One worker's scratch for sorting, and the settings of the sort in hand. */
struct sorter {
    uint32_t *work; /* the words in the network, or the records of a delivery */
    uint32_t *room; /* for sorted words, or for indices that are being split */
    size_t room_count;
    uint32_t *counts;   /* for each bin: its count, then its start, then its end */
    uint32_t *ends;     /* of the first split's buckets, if of pairs or among workers */
    struct sink *sink;  /* NULL leaves the sorted indices where the records' were */
    struct watch watch; /* a long sort that is cancelled ends between two buckets */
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

/* Each bin is a stream of writes. They are too many for the hardware's prefetcher to follow, and
 * stores that miss the L1 cache wait for one another. So each write prefetches half a line ahead,
 * which asks for its stream's next line in good time. */
FORCE_INLINE void append_to_stream(size_t w, char *at, int64_t x) {
    prefetch_near(at, CACHE_LINE / 2);
    store_int(w, at, x);
}

/* The least size of the network that holds `count` words. The sizes are 8, 10 or 12 times a power
 * of two, after the blocks of kernels/network.h: 8, 10, 12, 16, 20, 24, 32, 40 and so on. So the
 * count is rounded up to 5, 6 or 8 eighths of the next power of two. */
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

FORCE_INLINE size_t pair_buckets(size_t count) {
    return min_size(count / PAIR_BUCKET_SIZE, RADIX_BINS);
}

/* May these records be scattered into the loan as pairs? A pair has no room for all of an 8-byte
 * key. So the whole key must be found by position, the pair cannot give the sink a value, and the
 * buckets must be small enough for the network to take most of them whole. */
FORCE_INLINE bool may_borrow(size_t w, const struct sorter *s, bool positions, size_t count) {
    return s->sink && s->sink->loan &&
           (w == 4 || (positions && !s->sink->wants_keys && count <= WIDE_PAIRS_MOST));
}

/* Chooses between pairs and a plain split, for records that may borrow.
 *
 * With 8-byte keys, a bucket that is too large for the network has its whole keys gathered into the
 * spare buffer, and needs as much again to sort them. That fits if such buckets hold at most a
 * quarter of the records. Lumpy 8-byte keys would leave many words to be settled by random reads.
 * With 4-byte keys any bucket fits, but pairs gain little if one bucket has most of the records, as
 * it must be split again. */
FORCE_INLINE enum sort_method choose_split(size_t w, size_t count, bool lumpy,
                                           struct crowding crowding) {
    if (w == 8) return lumpy || crowding.records > count / 4 ? SORT_SPLIT : SORT_PAIRS;
    return crowding.fullest > count / 2 ? SORT_SPLIT : lumpy ? SORT_LUMPY_PAIRS : SORT_PAIRS;
}

/* Records that have been scattered as pairs, and the room to sort one bucket of them at a time. */
struct pairs {
    char *at; /* the loan */
    const struct radix *radix;
    const uint32_t *ends; /* of the buckets */
    uint32_t last;        /* the greatest index, to which those read back are clamped */
    bool lumpy;
    /* With 4-byte keys, room for those of one bucket. With 8-byte keys, the whole keys of all the
     * records, by position. */
    char *keys;
    uint32_t *indices; /* room for those of one bucket */
    char *spare;       /* room for more than FETCHED_MOST keys */
};

FORCE_INLINE uint32_t last_index(struct records r, bool positions) {
    return positions ? (uint32_t)r.count - 1 : r.indices[r.count - 1];
}

/* Should the words of a bin's `count` records be made from the radix that chose the bin, without
 * fitting a new one? They must be exact, and too many for insertion but not for the network. A bin
 * with one key needs no sort, and a long one with few possible keys is better off with a counting
 * sort. */
FORCE_INLINE bool makes_exact_words(const struct radix *radix, size_t bin, size_t count) {
    return count > INSERTED_WORDS && count <= NETWORK_MOST && radix->shift > 0 &&
           (count <= SHORT_SORT || (uint64_t)1 << radix->shift > min_size(count, RADIX_BINS)) &&
           is_exact_bin(radix, bin, 32 - bit_length(count - 1));
}

/* Carves the scratch to sort up to `most` records. `room` is about how many entries of 4 bytes it
 * may take beyond a fixed few. Any number gives the same results, but a long sort of indices that
 * are not positions is faster with `most`, which saves split_records() a pass. */
FORCE_INLINE void carve_sorter(struct arena *arena, struct sorter *s, size_t w, size_t most,
                               size_t room) {
    const size_t words = max_size(network_size(min_size(most, NETWORK_MOST)), NETWORK_LEAST);
    /* The network's words and the overhang of their padding, or a delivery's indices and keys. */
    const size_t work = max_size(words + CACHE_LINE / 4, min_size(words, DELIVERY) * (1 + w / 4));
    s->work = (uint32_t *)carve(arena, work, 4);
    /* A short sort has room for its padding too, which saves the network some checks. */
    s->room_count = words <= 2 * SHORT_SORT ? max_size(room, words) : max_size(room, work) - work;
    s->room = (uint32_t *)carve(arena, s->room_count, 4);
    s->counts = (uint32_t *)carve(arena, min_size(most, RADIX_BINS), 4);
    /* The ends are not on the call stack, because each bucket's own sort needs the space there. */
    const size_t buckets = max_size(bucket_count(most), pair_buckets(most));
    s->ends = (uint32_t *)carve(arena, most > SHORT_SORT ? buckets : 0, 4);
    s->sink = NULL;
}

FORCE_INLINE size_t rank_at(const struct sink *sink, const uint32_t *indices) {
    return sink->first_rank + (size_t)(indices - sink->first);
}

/* Hands over records that are sorted in place. */
FORCE_INLINE void deliver(const struct sink *sink, struct records sorted) {
    if (sink) sink->take(sink, rank_at(sink, sorted.indices), sorted);
}

#endif
