/* Sorts records that are few enough for each to become one 32-bit *word*:
 *
 *     [ key bits: the top of the normalized key, below its bin's number | position ]
 *
 * The position is the record's place in its array, and takes as few bits as the count allows. So
 * the words all differ, and equal key bits keep their order although the network is not stable. The
 * network also moves only 4 bytes for each record, however wide the keys are.
 *
 * Unless the radix is exact, different keys may have the same key bits. Neighbouring words with the
 * same key bits are *undecided*, and *settling* puts them in the order of their whole keys. In
 * decimal, with two digits of the key in each word:
 *
 *     keys      523    187    529    521
 *     words     52|0   18|1   52|2   52|3
 *     sorted    18|1   52|0   52|2   52|3      the last three are undecided
 *     settled   18|1   52|3   52|0   52|2 */
#ifndef CTOPK_KERNELS_WORDS_H
#define CTOPK_KERNELS_WORDS_H

#include "bins.h"
#include "filter.h"
#include "introselect.h"
#include "network.h"

/* Where the whole keys of some words are. */
struct word_keys {
    const char *at;
    /* NULL if a word's position is the place of its key. Otherwise that place is names[position],
     * which only the 8-byte keys of pairs need. */
    const uint32_t *names;
    uint32_t position_mask;
};

V_KERNEL void settle_words(size_t w, const struct word_keys *keys, uint32_t *words, size_t count,
                           uint32_t *work);

V_INLINE int64_t key_of(size_t w, struct word_keys keys, uint32_t word) {
    const uint32_t position = word & keys.position_mask;
    return load_int(w,
                    keys.at + (size_t)(w == 8 && keys.names ? keys.names[position] : position) * w);
}

/* An insertion sort of a few words by their whole keys. It is stable. */
V_INLINE void insert_words(size_t w, struct word_keys keys, uint32_t *words, size_t count) {
    for (size_t i = 1, at; i < count; i++) {
        const uint32_t word = words[i];
        const int64_t key = key_of(w, keys, word);
        for (at = i; at > 0 && key_of(w, keys, words[at - 1]) > key; at--)
            words[at] = words[at - 1];
        words[at] = word;
    }
}

/* Sorts a run of words that have the same key bits, but not all the same key. They get new key bits
 * from the run's own range of keys, go through the network again, and are settled in turn if that
 * range did not fit. A word has at least 13 key bits (see WORDS_MOST), so for keys of 64 bits the
 * recursion is at most 5 deep. */
V_INLINE void sort_run(size_t w, struct word_keys keys, uint32_t *run, size_t count,
                       uint32_t *work) {
    const uint32_t position_mask = keys.position_mask;
    struct key_range range = {INT64_MAX, INT64_MIN};
    ROLLED for (size_t i = 0; i < count; i++) {
        const int64_t key = key_of(w, keys, run[i]);
        range.low = key < range.low ? key : range.low;
        range.high = key > range.high ? key : range.high;
    }
    const unsigned bits = bit_length(key_span(range));
    ROLLED for (size_t i = 0; i < count; i++) {
        const uint64_t distance = (uint64_t)key_of(w, keys, run[i]) - (uint64_t)range.low;
        const uint32_t top = (uint32_t)(distance << (64 - bits) >> 32) ^ 1u << 31;
        work[i] = (top & ~position_mask) | (run[i] & position_mask);
    }
    sort_words(work, count, run, count, nothing_ahead);
    if (bits + bit_length(position_mask) > 32) settle_words(w, &keys, run, count, work);
}

/* A mask of the words in a vector that have the same key bits as the word after them. */
V_INLINE vec_t undecided_slots(const uint32_t *words, uint32_t position_mask) {
    const vec_t change = v_xor(v_load_once(4, words), v_load_once(4, words + 1));
    return v_equal(4, v_and(change, v_set(4, ~position_mask)), v_set(4, 0));
}

/* Lists the places in [begin, end) whose word has the same key bits as the next, and returns how
 * many. It may write a strip past the end of the list. Word `end` must exist, and so must a vector
 * of words before it. */
V_KERNEL size_t list_undecided(const uint32_t *words, size_t begin, size_t end,
                               uint32_t position_mask, uint32_t *list) {
    const size_t slots = ISA_SLOTS(4);
    size_t count = 0;
    for (; begin < end; begin += STRIP) {
        const size_t length = min_size(end - begin, STRIP);
        uint64_t bits = 0;
        size_t i = 0;
        for (; i + 32 <= length; i += 32) {
            vec_t same[32];
            UNROLL for (size_t j = 0; j < 32 / slots; j++) same[j] =
                undecided_slots(words + begin + i + j * slots, position_mask);
            bits |= (uint64_t)v_bits32(4, same) << i;
        }
        for (; i < length; i += slots) {
            /* What is short of a vector overlaps the one before. */
            const size_t back = i + slots - min_size(i + slots, length);
            bits |=
                (uint64_t)(v_bits(4, undecided_slots(words + begin + i - back, position_mask)) >>
                           back)
                << i;
        }
        count += list_bits(bits, (uint32_t)begin, list + count);
    }
    return count;
}

/* Where most words are undecided, their keys are usually equal, and one pass can show that there is
 * nothing to settle. */
V_INLINE bool are_in_order(size_t w, struct word_keys keys, const uint32_t *words, size_t count) {
    int64_t before = INT64_MIN;
    UNROLL for (size_t i = 0; i < count; i++) {
        const int64_t key = key_of(w, keys, words[i]);
        if (key < before) return false;
        before = key;
    }
    TRACE(shortcut, SHORTCUT_TIES_IN_ORDER);
    return true;
}

/* Takes the words a batch at a time, in three steps:
 * 1. It lists the undecided neighbours, with vectors.
 * 2. It keeps in the list those whose whole keys are in the wrong order. That is a toss-up, so no
 *    branch depends on it.
 * 3. It widens each of those to its whole run of equal key bits, which may reach outside the batch,
 *    and sorts the run: by a swap, by insertion or by sort_run(), according to its length.
 *
 * Two words have the same key bits if their exclusive or is at most the position mask. */
V_INLINE void settle_words_as(size_t w, struct word_keys keys, uint32_t *words, size_t count,
                              uint32_t *work) {
    const uint32_t position_mask = keys.position_mask;
    uint32_t list[SORT_BATCH + STRIP];
    /* sort_run() gives words new key bits, so those before `settled` must not be compared again. */
    for (size_t begin = 0, stop, settled = 0; begin + 1 < count; begin = max_size(stop, settled)) {
        stop = min_size(begin + SORT_BATCH, count - 1);
        /* Words that are all undecided need no list to show it. */
        const bool alike = (words[begin] ^ words[stop]) <= position_mask;
        const size_t undecided =
            alike ? stop - begin : list_undecided(words, begin, stop, position_mask, list);
        if (2 * undecided > stop - begin && are_in_order(w, keys, words + begin, stop + 1 - begin))
            continue;
        if (alike) list_undecided(words, begin, stop, position_mask, list);
        size_t wrong = 0;
        for (size_t i = 0; i < undecided; i++) {
            const uint32_t *pair = words + (list[wrong] = list[i]);
            wrong += key_of(w, keys, pair[0]) > key_of(w, keys, pair[1]);
        }
        for (size_t i = 0; i < wrong; i++) {
            size_t start = list[i], end = start + 2;
            if (start < settled) continue;
            const uint32_t first = words[start];
            while (start > settled && (words[start - 1] ^ first) <= position_mask) start--;
            while (end < count && (words[end] ^ first) <= position_mask) end++;
            if (end - start > 2 && end - start <= INSERTED_WORDS) {
                insert_words(w, keys, words + start, end - start);
            } else if (end - start > 2) {
                sort_run(w, keys, words + start, end - start, work);
            } else {
                words[start] = words[start + 1];
                words[start + 1] = first;
            }
            settled = end;
        }
    }
}

/* Puts sorted words in the order of their whole keys. There must be more than MAX_SLOTS. Only their
 * positions mean anything afterwards. `work` is scratch for the network. */
V_KERNEL void settle_words(size_t w, const struct word_keys *keys, uint32_t *words, size_t count,
                           uint32_t *work) {
    BY_KEY_WIDTH(w, settle_words_as, *keys, words, count, work);
}

V_INLINE void fetch_records_as(size_t w, struct records r, const uint32_t *words,
                               uint32_t position_mask, struct records to) {
    UNROLL for (size_t i = 0; i < to.count; i++) {
        const size_t at = words[i] & position_mask;
        put_record(w, &to, i, load_int(w, r.keys + at * w), r.indices[at]);
    }
}

/* Delivers the records that the first `count` words name, or leaves their indices in r.indices if
 * there is no sink. Keys are fetched only for a sink that gains by them. It may spoil the words. */
V_APART void deliver_words(size_t w, const struct sorter *s, struct records r, bool positions,
                           uint32_t *words, size_t count, uint32_t position_mask) {
    const struct sink *sink = s->sink;
    const size_t rank = sink ? rank_at(sink, r.indices) : 0;
    if (sink && sink->wants_keys && !(positions && sink->has_elements)) {
        if (positions) fill_with_positions(r.indices, r.count);
        for (size_t done = 0; done < count; done += DELIVERY) {
            const size_t some = min_size(count - done, DELIVERY);
            const struct records part = {(char *)(s->work + some), s->work, some};
            BY_KEY_WIDTH(w, fetch_records_as, r, words + done, position_mask, part);
            sink->take(sink, rank + done, part);
        }
        return;
    }
    const struct records sorted = {NULL, positions && !sink ? r.indices : words, count};
    if (positions) {
        /* Past the first `count` lie more words, as the records are more than a vector. */
        const size_t slots = ISA_SLOTS(4), last = max_size(count, slots) - slots;
        const vec_t mask = v_set(4, position_mask);
        for (size_t i = 0; i < last; i += slots)
            v_store(4, sorted.indices + i, v_and(v_load_once(4, words + i), mask));
        v_store(4, sorted.indices + last, v_and(v_load_once(4, words + last), mask));
    } else {
        UNROLL for (size_t i = 0; i < count; i++) words[i] = r.indices[words[i] & position_mask];
    }
    if (sink)
        sink->take(sink, rank, sorted);
    else if (!positions)
        memcpy(r.indices, words, count * sizeof *words);
}

/* Moves the least k words, or a few more, to the front, and returns their number. It may keep as
 * many as the network would pad k to, since those are sorted for free. Settling could still bring a
 * later word forward, so it also keeps all that differ from the last only in the `undecided` bits.
 * It keeps at least MOST_COUNTED, as the later steps need more than a vector. */
V_INLINE size_t select_words(uint32_t *words, size_t count, size_t k, uint32_t undecided,
                             char *spare) {
    TRACE(shortcut, SHORTCUT_SELECTED_WORDS);
    k = max_size(k, MOST_COUNTED);
    const int64_t last =
        find_kth(4, (char *)words, count, &k, max_size(network_size(k), NETWORK_LEAST), spare) |
        undecided;
    return last == INT32_MAX
               ? count
               : keep_side(4, (char *)words, count, v_set(4, last + 1), false, (char *)words);
}

/* Sorts up to WORDS_MOST records, of which no bin holds more than NETWORK_MOST, and delivers at
 * least the first k. If there are several bins, s->counts must say where they begin, and the bins
 * after the one with the k-th record are left unsorted. */
V_KERNEL void sort_as_words(size_t w, const struct sorter *s, const struct radix *radix,
                            struct records r, bool positions, size_t k, char *spare) {
    const unsigned position_bits = bit_length(r.count - 1);
    const uint32_t position_mask = (uint32_t)low_bits(position_bits);
    const struct word_keys keys = {r.keys, NULL, position_mask};
    /* Every bucket uses the same room, so that is in the cache, while its own spare is not. */
    uint32_t *words = r.count <= s->room_count ? s->room : (uint32_t *)(void *)spare;
    k = min_size(k, r.count);
    if (radix->bins == 1) {
        const bool exact = is_exact(radix, 32 - position_bits);
        classify_keys(w, radix, r.keys, 0, r.count, NULL, s->work, position_mask);
        const size_t count =
            r.count > max_size(network_size(k), SELECTED_LEAST)
                ? select_words(s->work, r.count, k, exact ? 0 : position_mask, spare)
                : r.count;
        sort_words(s->work, count, words, words == s->room ? s->room_count : count, nothing_ahead);
        if (!exact) settle_words(w, &keys, words, count, s->work);
    } else {
        scatter_words(w, radix, s->counts, r.keys, r.count, position_mask, words);
        for (size_t i = 0, start = 0; start < k; start = s->counts[i++]) {
            const size_t count = s->counts[i] - start;
            uint32_t *bin = words + start;
            if (count <= INSERTED_WORDS) {
                BY_KEY_WIDTH(w, insert_words, keys, bin, count);
                continue;
            }
            /* The words of a bin that holds only one key are in order already. */
            if (!is_monotonic(4, (const char *)bin, count, false))
                sort_words((uint32_t *)memcpy(s->work, bin, count * sizeof *bin), count, bin, count,
                           nothing_ahead);
            if (!is_exact_bin(radix, i, 32 - position_bits))
                settle_words(w, &keys, bin, count, s->work);
        }
    }
    deliver_words(w, s, r, positions, words, k, position_mask);
}

#endif
