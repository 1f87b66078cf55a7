/* Groups that are much larger than k: one pass, with a heap for each group.
 *
 * The worst key of each heap is its group's threshold. A loop without branches tests a block of
 * elements against the thresholds, and the few that pass are offered to the heaps. A heap compares
 * indices as well as keys, so the blocks may come in any order. They come scrambled, which makes a
 * trend in the values as cheap as noise. Each thread has heaps of its own, and these are merged. */
#ifndef CTOPK_GROUPS_HEAPS_H
#define CTOPK_GROUPS_HEAPS_H

#include "../routes/scan.h"
#include "elements.h"

enum { HEAP_AHEAD = 16 }; /* offers from prefetching a heap to using it */

/* A worker's scratch. A heap starts full of records that lose to any element. One more heap, which
 * stays so, lets the elements with bad codes through to be noticed. */
struct heaps {
    char *heaps; /* each is its keys and then its indices */
    char *thresholds;
    char *stage, *keys;
    uint32_t *found, *groups; /* the elements of a block that passed */
};

struct heap_pass {
    struct groups *groups;
    struct heaps *workers;
    size_t length;   /* of each heap */
    size_t *offsets; /* of the results; before that, their counts */
    size_t *next;    /* where each group's next tie goes */
    shared_counter turns;
};

static void carve_heaps(struct arena *arena, struct heap_pass *pass) {
    const struct groups *g = pass->groups;
    const size_t kw = g->job.order.key_width, block = min_size(g->n, CODE_BLOCK);
    pass->workers = (struct heaps *)carve(arena, g->plan.workers, sizeof *pass->workers);
    pass->offsets = (size_t *)carve(arena, (uint64_t)g->count + 1, sizeof(size_t));
    pass->next = (size_t *)carve(arena, g->results.keeps_ties ? g->count : 0, sizeof(size_t));
    for (size_t i = 0; i < g->plan.workers; i++) {
        struct heaps unused, *h = pass->workers ? &pass->workers[i] : &unused;
        h->heaps = (char *)carve(arena, ((uint64_t)g->count + 1) * pass->length, kw + 4);
        h->thresholds = (char *)carve(arena, (uint64_t)g->count + 1, kw);
        h->stage = (char *)carve(arena, block, g->job.order.width);
        h->keys = (char *)carve(arena, block, kw);
        h->found = (uint32_t *)carve(arena, block, 4);
        h->groups = (uint32_t *)carve(arena, block, 4);
    }
}

FORCE_INLINE struct records heap_of(size_t kw, char *heaps, size_t length, size_t group) {
    char *keys = heaps + group * length * (kw + 4);
    const struct records heap = {keys, (uint32_t *)(void *)(keys + length * kw), length};
    return heap;
}

FORCE_INLINE void open_heaps_as(size_t kw, const struct heap_pass *pass, struct heaps h) {
    const size_t groups = pass->groups->count, length = pass->length;
    for (size_t group = 0; group <= groups; group++) {
        store_int(kw, h.thresholds + group * kw, int_max(kw));
        const struct records heap = heap_of(kw, h.heaps, length, group);
        for (size_t i = 0; i < length; i++) put_record(kw, &heap, i, int_max(kw), UINT32_MAX);
    }
}

FORCE_INLINE size_t filter_elements_as(size_t w, size_t kw, const struct groups *g, struct heaps h,
                                       size_t first, size_t n, ptrdiff_t ahead) {
    const struct codes codes = g->codes;
    const char *at = element_at(&codes.view, 0, first);
    size_t count = 0, i = 0;
    for (; i + 4 <= n; i += 4) {
        prefetch(at, ahead);
        UNROLL for (size_t j = 0; j < 4; j++, at += codes.view.along) {
            const int64_t threshold = load_int(kw, h.thresholds + group_at(w, &codes, at) * kw);
            h.found[count] = (uint32_t)(i + j);
            count += load_int(kw, h.keys + (i + j) * kw) <= threshold;
        }
    }
    while (i < n) h.found[count++] = (uint32_t)i++;
    return count;
}

FORCE_INLINE size_t filter_elements_by_code(size_t kw, const struct groups *g,
                                            const struct heaps *h, size_t first, size_t n,
                                            ptrdiff_t ahead) {
    return BY_CODE_WIDTH(g->codes.width, filter_elements_as, kw, g, *h, first, n, ahead);
}

FORCE_INLINE void find_groups_as(size_t w, struct codes codes, size_t first, struct heaps h,
                                 size_t count) {
    for (size_t i = 0; i < count; i++)
        h.groups[i] = (uint32_t)group_at(w, &codes, element_at(&codes.view, 0, first + h.found[i]));
}

/* Lists the competitors of a block that may be within their thresholds, with their groups, and
 * returns their number. Meanwhile it prefetches the block that starts at `next`. */
static size_t filter_elements(struct groups *g, const struct heaps *h, size_t first, size_t next) {
    const struct order *o = &g->job.order;
    const size_t n = min_size(g->n - first, CODE_BLOCK);
    struct runs in = {element_at(&g->values, 0, first), 1, n, 0,
                      (ptrdiff_t)((next - first) * o->width)};
    if (!is_contiguous(&g->values, o->width)) {
        stage_lane(&g->job, o->width, &g->values, first, n, h->stage);
        in.x = h->stage;
        in.ahead = 0;
    }
    g->job.kernels->map_keys(o, &in, h->keys, 0);
    size_t count = BY_KEY_WIDTH(o->key_width, filter_elements_by_code, g, h, first, n,
                                (ptrdiff_t)((next - first) * (size_t)g->codes.view.along));
    if (g->mask.at) count = drop_masked(g->mask, first, h->found, count);
    BY_CODE_WIDTH(g->codes.width, find_groups_as, g->codes, first, *h, count);
    return count;
}

FORCE_INLINE void offer(size_t kw, const struct heaps *h, size_t length, size_t group, int64_t key,
                        uint32_t index) {
    const struct records heap = heap_of(kw, h->heaps, length, group);
    const int64_t worst = load_int(kw, heap.keys);
    if (key >= worst && (key > worst || index >= heap.indices[0])) return;
    if (length > SLIDE_MOST) {
        sift_down(kw, &heap, length, 0, key, index);
    } else {
        size_t i = 1;
        for (int64_t other; i < length && (other = load_int(kw, heap.keys + i * kw)) > key; i++)
            put_record(kw, &heap, i - 1, other, heap.indices[i]);
        for (; i < length && load_int(kw, heap.keys + i * kw) == key && heap.indices[i] > index;
             i++)
            put_record(kw, &heap, i - 1, key, heap.indices[i]);
        put_record(kw, &heap, i - 1, key, index);
    }
    memcpy(h->thresholds + group * kw, heap.keys, kw);
}

/* Drops the elements that only tie with their threshold and come too late, as among equal values
 * all do. */
FORCE_INLINE size_t drop_late_ties(size_t kw, struct heaps h, size_t length, size_t first,
                                   size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t index = h.found[kept] = h.found[i], group = h.groups[kept] = h.groups[i];
        const struct records heap = heap_of(kw, h.heaps, length, group);
        kept += (load_int(kw, h.keys + index * kw) < load_int(kw, heap.keys)) |
                (first + index < heap.indices[0]);
    }
    return kept;
}

/* A group's elements may lie together and get ever better. Taken from the end, most are turned
 * away. */
FORCE_INLINE void offer_elements_as(size_t kw, const struct heap_pass *pass, struct heaps h,
                                    size_t first, size_t count) {
    const size_t length = pass->length, none = pass->groups->count, bytes = length * (kw + 4);
    size_t improving = 0;
    /* One element tells whether the step is likely to pay. */
    if (count && load_int(kw, h.keys + h.found[0] * kw) ==
                     load_int(kw, h.thresholds + (size_t)h.groups[0] * kw))
        count = drop_late_ties(kw, h, length, first, count);
    for (size_t i = 1; i < min_size(count, STRIP); i++)
        improving +=
            load_int(kw, h.keys + h.found[i] * kw) < load_int(kw, h.keys + h.found[i - 1] * kw);
    const size_t step = 2 * improving > min_size(count, STRIP) ? SIZE_MAX : 1;
    for (size_t i = step == 1 ? 0 : count - 1; i < count; i += step) {
        const size_t group = h.groups[i], later = i + HEAP_AHEAD * step;
        const int64_t key = load_int(kw, h.keys + h.found[i] * kw);
        if (key > load_int(kw, h.thresholds + group * kw)) continue;
        if (group == none) {
            fetch_increment(&pass->groups->bad_codes);
            return;
        }
        if (later < count) {
            prefetch(h.heaps, (ptrdiff_t)(h.groups[later] * bytes));
            prefetch(h.heaps, (ptrdiff_t)(h.groups[later] * bytes + bytes - 1));
        }
        offer(kw, &h, length, group, key, (uint32_t)(first + h.found[i]));
    }
}

/* The first element of a block that nobody has had, or the number of elements. Multiples of an odd
 * step visit every number below a power of two; at the golden ratio they are spread evenly
 * throughout. */
static size_t take_block(struct heap_pass *pass) {
    const size_t n = pass->groups->n, blocks = divide_up(n, CODE_BLOCK);
    const unsigned bits = bit_length(blocks - 1);
    const uint64_t step = 0x9e3779b97f4a7c15u >> 1 >> (63 - bits) | 1;
    for (size_t turn; (turn = fetch_increment(&pass->turns)) >> bits == 0;) {
        const size_t block = (size_t)(turn * step & low_bits(bits));
        if (block < blocks) return block * CODE_BLOCK;
    }
    return n;
}

static void fill_heaps(void *argument, size_t worker) {
    struct heap_pass *pass = (struct heap_pass *)argument;
    struct groups *g = pass->groups;
    const struct heaps *h = &pass->workers[worker];
    const size_t kw = g->job.order.key_width;
    BY_KEY_WIDTH(kw, open_heaps_as, pass, *h);
    for (size_t first = take_block(pass), blocks = 0; first < g->n && !must_give_up(g, blocks);
         blocks++) {
        const size_t next = take_block(pass), count = filter_elements(g, h, first, next);
        BY_KEY_WIDTH(kw, offer_elements_as, pass, *h, first, count);
        first = next;
    }
}

/* Merges a group's heaps into the first worker's, and puts its indices in order, best first. */
FORCE_INLINE void settle_heap_as(size_t kw, const struct heap_pass *pass, size_t group,
                                 const struct watch *watch) {
    const size_t length = pass->length;
    for (size_t worker = 1; worker < pass->groups->plan.workers; worker++) {
        const struct records other = heap_of(kw, pass->workers[worker].heaps, length, group);
        for (size_t i = length; i-- > 0 && (i % HEAP_POLL || !heap_stops(watch, length));)
            offer(kw, pass->workers, length, group, load_int(kw, other.keys + i * kw),
                  other.indices[i]);
    }
    const struct records heap = heap_of(kw, pass->workers->heaps, length, group);
    if (length > SLIDE_MOST)
        heap_sort(kw, &heap, watch);
    else
        reverse_indices(heap.indices, length);
}

FORCE_INLINE struct candidates list_of_heap(const struct heap_pass *pass, size_t group) {
    const struct records heap =
        heap_of(pass->groups->job.order.key_width, pass->workers->heaps, pass->length, group);
    const struct candidates list = {(const char *)heap.indices, 4, heap.count, 0, pass->groups->n};
    return list;
}

/* As count_listed(), which reads the input at random. The keys of a heap that is in order, and full
 * of numbers, tell as much. */
FORCE_INLINE size_t count_in_heap_as(size_t kw, const struct heap_pass *pass, size_t group) {
    const struct results *results = &pass->groups->results;
    const struct records heap = heap_of(kw, pass->workers->heaps, pass->length, group);
    const int64_t worst = load_int(kw, heap.keys);
    if (pass->length <= SLIDE_MOST && worst < results->job->order.ceiling) {
        TRACE(shortcut, SHORTCUT_COUNTED_HEAP);
        return results->k + (results->keeps_ties && load_int(kw, heap.keys + kw) == worst);
    }
    const struct candidates list = list_of_heap(pass, group);
    return count_listed(results, &list);
}

/* Finds the elements that tie with the last of a list of candidates of more than k results. It
 * counts them, or else `writes` them. If the input has changed they may be others, so each group's
 * end is checked. */
static void pass_over_ties(struct heap_pass *pass, bool writes) {
    struct groups *g = pass->groups;
    const struct results *results = &g->results;
    const struct heaps *h = pass->workers;
    const size_t kw = g->job.order.key_width;
    for (size_t first = 0; first < g->n && !must_give_up(g, first / CODE_BLOCK);
         first += CODE_BLOCK) {
        const size_t count = filter_elements(g, h, first, first + CODE_BLOCK);
        for (size_t i = 0; i < count; i++) {
            const size_t group = h->groups[i], index = first + h->found[i];
            if (group == g->count || (writes ? pass->next[group] >= pass->offsets[group + 1]
                                             : pass->offsets[group] <= results->k))
                continue;
            const struct candidates list = list_of_heap(pass, group);
            if (index <= listed(&list, results->k) ||
                BY_KEY_WIDTH(kw, load_int, h->keys + h->found[i] * kw) !=
                    BY_KEY_WIDTH(kw, load_int, h->thresholds + group * kw))
                continue;
            if (writes)
                copy_result(results, pass->next[group]++, element_at(&g->values, 0, index),
                            (int64_t)index);
            else
                pass->offsets[group]++;
        }
    }
}

/* Fetching the values from all over the input would take as long as selecting them, so a key that
 * stands for only one element is turned back into that; a heap sort leaves no keys, though.
 * The places of further ties get the last of the list, in case those are not found again. */
FORCE_INLINE void write_heaps_as(size_t w, struct heap_pass *pass) {
    struct groups *g = pass->groups;
    const struct order o = g->job.order;
    const struct view x = g->values, values = g->results.values, indices = g->results.indices;
    const size_t kw = max_size(w, 4), length = pass->length;
    for (size_t group = 0; group < g->count; group++) {
        const struct records heap = heap_of(kw, pass->workers->heaps, length, group);
        const size_t first = pass->offsets[group], count = pass->offsets[group + 1] - first;
        for (size_t rank = 0; rank < count; rank++) {
            const size_t entry = min_size(rank, length - 1), index = heap.indices[entry];
            const int64_t key = load_int(kw, heap.keys + (length - 1 - entry) * kw);
            const bool alone = length <= SLIDE_MOST && !is_shared_key(&o, key);
            if (stops_at(&g->results, first + rank)) return;
            const struct result r = {alone ? element_of(&o, key)
                                           : load_int(w, element_at(&x, 0, index)),
                                     (int64_t)index};
            store_result(w, &values, &indices, 0, first + rank, r);
        }
        if (g->results.keeps_ties) pass->next[group] = first + length;
    }
}

static ctopk_status run_heaps(struct heap_pass *pass) {
    struct groups *g = pass->groups;
    struct results *results = &g->results;
    const struct watch watch = {&g->job.options, &results->stops};
    bool more_ties = false;
    CHECK(run_group_workers(g, fill_heaps, pass));
    for (size_t group = 0, steps = 0; group < g->count; group++) {
        if ((steps += pass->length) >= POLL_STEPS / 8) {
            steps = 0;
            if (asks_to_stop(results)) return CTOPK_ERROR_CANCELLED;
        }
        BY_KEY_WIDTH(g->job.order.key_width, settle_heap_as, pass, group, &watch);
        pass->offsets[group] = BY_KEY_WIDTH(g->job.order.key_width, count_in_heap_as, pass, group);
        more_ties |= pass->offsets[group] > results->k;
    }
    if (more_ties) pass_over_ties(pass, false);
    CHECK(publish_offsets(results, pass->offsets, g->count));
    if (!has_outputs(results)) return CTOPK_OK;
    BY_WIDTH(g->job.order.width, write_heaps_as, pass);
    if (more_ties && !stop_status(results)) pass_over_ties(pass, true);
    return stop_status(results);
}

#endif
