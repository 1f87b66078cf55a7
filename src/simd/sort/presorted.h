/* Sorts a lane that is nearly in order, or nearly in reverse order, without making records of it.
 * It is a natural merge sort: all runs are merged at once, through a heap, and with galloping.
 *
 * One pass cuts the lane into runs. These are then merged a streak at a time: the run with the best
 * head gives up all that comes before any other head, and only its indices are written.
 *
 *     keys    1 2 3 7 | 4 5 6 8 9        streaks    1 2 3,  4 5 6,  7,  8 9
 *
 * It gives up as soon as the runs or the streaks prove short, and the sort then overwrites what was
 * written. Keys are read again from the input, but only to choose among positions that are left. */
#ifndef CTOPK_SORT_PRESORTED_H
#define CTOPK_SORT_PRESORTED_H

#include "../io/stage.h"
#include "../io/writer.h"

/* Merging beats the sort if the runs, and the streaks taken from them, are this long on average. */
enum { LEAST_RUN = 32, LEAST_STREAK = 8 };

/* What is left of a run: `count` elements from `head` on, or if the lane is falling from it back.
 * A falling run has no ties, as it is read against the order of its indices. */
struct sorted_run {
    int64_t key; /* of the head */
    uint32_t head, count;
};

struct merger {
    const struct order *order;
    struct view x;
    bool falling;
    const uint32_t *starts;         /* of the runs, and then the lane's length */
    const uint32_t *waiting, *last; /* the numbers of the runs not yet begun, best head first */
    struct sorted_run *heap;        /* those that are begun, and the first that is not */
    size_t size;
    uint32_t admitted; /* the head of that last one */
};

/* Lists where each run starts, and returns their number, or zero if they are too many. The lane is
 * mapped in parts that overlap by one; the first is short, to turn most lanes away cheaply. */
static size_t find_runs(struct worker *worker, const struct tile *lane, bool falling,
                        uint32_t *starts) {
    const struct job *job = worker->job;
    const struct view *x = &lane->view[SOURCE];
    const size_t w = job->order.width;
    size_t runs = 1;
    starts[0] = 0;
    for (size_t at = 0, length = STRIP; at + 1 < lane->n; at += length, length = DELIVERY) {
        struct runs in = {element_at(x, 0, at), 1, min_size(length + 1, lane->n - at), 0,
                          SORT_AHEAD};
        if (!is_contiguous(x, w)) {
            stage_lane(job, w, x, at, in.length, worker->spare);
            in.x = worker->spare;
        }
        job->kernels->map_keys(&job->order, &in, worker->keys, 0);
        runs += job->kernels->list_breaks(job->order.key_width, worker->keys, in.length, falling,
                                          (uint32_t)at, starts + runs);
        if (runs > (at + in.length) / LEAST_RUN + STRIP / 4) return 0;
    }
    starts[runs] = (uint32_t)lane->n;
    return runs;
}

FORCE_INLINE int64_t key_at_index(const struct merger *m, uint32_t index) {
    return read_key(m->order, element_at(&m->x, 0, index));
}

FORCE_INLINE uint32_t step_from(const struct merger *m, uint32_t index, size_t steps) {
    return m->falling ? index - (uint32_t)steps : index + (uint32_t)steps;
}

static struct sorted_run whole_run(const struct merger *m, size_t number) {
    const uint32_t start = m->starts[number], end = m->starts[number + 1];
    const uint32_t head = m->falling ? end - 1 : start;
    const struct sorted_run run = {key_at_index(m, head), head, end - start};
    return run;
}

/* Runs do not overlap, so any index of one settles a tie with another. */
FORCE_INLINE bool comes_before(int64_t key, uint32_t index, const struct sorted_run *other) {
    return (key < other->key) | ((key == other->key) & (index < other->head));
}

/* Fills the hole at `at` in the heap with a run that belongs there or above. */
static void raise_run(struct merger *m, size_t at, struct sorted_run run) {
    for (; at && comes_before(run.key, run.head, &m->heap[(at - 1) / 2]); at = (at - 1) / 2)
        m->heap[at] = m->heap[(at - 1) / 2];
    m->heap[at] = run;
}

static struct sorted_run pop_run(struct merger *m) {
    const struct sorted_run best = m->heap[0], moved = m->heap[--m->size];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < m->size; at = child) {
        const struct sorted_run *right = &m->heap[child + 1];
        child += child + 1 < m->size && comes_before(right->key, right->head, &m->heap[child]);
        m->heap[at] = m->heap[child];
    }
    raise_run(m, at, moved);
    return best;
}

/* The heap stays small, as a run enters it only when the one before it in line has begun. */
static void admit_run(struct merger *m) {
    if (m->waiting == m->last) return;
    const struct sorted_run run = whole_run(m, *m->waiting++);
    /* Its elements have left the cache, and each step of a search among them would wait. */
    const ptrdiff_t step = m->falling ? -m->x.along : m->x.along;
    const size_t bytes = min_size(run.count * magnitude(step), SORT_AHEAD);
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        prefetch(element_at(&m->x, 0, run.head), step < 0 ? -(ptrdiff_t)i : (ptrdiff_t)i);
    m->admitted = run.head;
    raise_run(m, m->size++, run);
}

FORCE_INLINE bool is_within(size_t w, const struct merger *m, uint32_t head, size_t steps,
                            int64_t threshold) {
    const char *at = element_at(&m->x, 0, step_from(m, head, steps));
    return loose_key(w, true, m->order, load_int(w, at)) <= threshold;
}

/* How many of a run come before all in the heap: at least its head. Most streaks are the head alone
 * or all but the last, so the search tries both ends first. Each further step reads three keys at
 * once, as it would take no less time to wait for one. */
FORCE_INLINE size_t measure_streak(size_t w, const struct merger *m, struct sorted_run run) {
    if (!m->size || run.count == 1) return run.count;
    const bool wins_ties = run.head < m->heap->head;
    if (!wins_ties && m->heap->key == m->order->floor) return 1;
    const int64_t threshold =
        wins_ties ? threshold_through(m->order, m->heap->key) : m->heap->key - 1;
    if (!is_within(w, m, run.head, 1, threshold)) return 1;
    if (is_within(w, m, run.head, run.count - 1, threshold)) return run.count;
    size_t last = 1; /* the last within lies among `open` places from this one on */
    for (size_t open = run.count - 2; open > 1;) {
        const size_t quarter = divide_up(open, 4), end = run.count - 1;
        size_t passed = 0;
        UNROLL for (size_t i = 1; i < 4; i++) passed +=
            is_within(w, m, run.head, min_size(last + i * quarter, end), threshold);
        last += passed * quarter;
        open = quarter;
    }
    return min_size(last + 1, run.count);
}

/* Writes a multiple of 8 indices, at least `count`: a fixed count, which compilers vectorize. */
static void list_streak(const struct merger *m, uint32_t head, size_t count, uint32_t *to) {
    const uint32_t step = step_from(m, 0, 1);
    uint32_t next[4] = {head, head + step, head + 2 * step, head + 3 * step};
    for (size_t i = 0; i < count; i += 8) {
        UNROLL for (size_t half = 0; half < 8; half += 4) {
            memcpy(to + i + half, next, sizeof next);
            for (size_t j = 0; j < 4; j++) next[j] += 4 * step;
        }
    }
}

/* `listed` has room for DELIVERY indices and the slack. */
static bool merge_runs(struct merger *m, const struct tile *lane, uint32_t *listed) {
    const struct writer writer = writer_of(m->order, lane, NULL);
    struct records sorted = {NULL, listed, 0};
    admit_run(m);
    for (size_t done = 0, streaks = 0; done < lane->k; streaks++) {
        if (streaks > done / LEAST_STREAK + lane->n / (8 * LEAST_RUN)) return false;
        struct sorted_run run = pop_run(m);
        if (run.head == m->admitted) admit_run(m);
        const size_t streak = BY_WIDTH(m->order->width, measure_streak, m, run);
        for (size_t left = min_size(streak, lane->k - done), some; left; left -= some) {
            some = min_size(left, DELIVERY - sorted.count);
            list_streak(m, run.head, some, listed + sorted.count);
            run.head = step_from(m, run.head, some);
            run.count -= (uint32_t)some;
            sorted.count += some;
            done += some;
            if (sorted.count < DELIVERY && done < lane->k) continue;
            write_sorted(&writer.sink, done - sorted.count, sorted);
            sorted.count = 0;
        }
        if (!run.count) continue;
        run.key = key_at_index(m, run.head);
        raise_run(m, m->size++, run);
    }
    return true;
}

/* Returns whether it finished the tile. The first pool is its scratch: a lane longer than
 * SHORT_SORT leaves room to list a part's breaks beyond the most runs, and then to order the
 * runs. */
static bool finish_if_presorted(struct worker *worker, const struct tile *lane) {
    const struct job *job = worker->job;
    const size_t kw = job->order.key_width;
    uint32_t *starts = worker->indices;
    size_t runs = find_runs(worker, lane, false, starts);
    const bool falling = !runs;
    if (falling) runs = find_runs(worker, lane, true, starts);
    if (!runs) return false;
    TRACE(shortcut, SHORTCUT_MERGED_RUNS);
    if (falling) TRACE(shortcut, SHORTCUT_FALLING_RUNS);
    const struct records heads = {worker->keys, starts + runs + 1, runs};
    struct merger m = {&job->order,
                       lane->view[SOURCE],
                       falling,
                       starts,
                       heads.indices,
                       heads.indices + runs,
                       (struct sorted_run *)(void *)worker->spare,
                       0,
                       0};
    for (size_t i = 0; i < runs; i++)
        BY_KEY_WIDTH(kw, store_int, heads.keys + i * kw, whole_run(&m, i).key);
    job->kernels->stable_sort(kw, &worker->sorter, heads, true, runs, worker->spare);
    worker->pools->records.count = lane->k;
    return merge_runs(&m, lane, (uint32_t *)(void *)worker->keys);
}

#endif
