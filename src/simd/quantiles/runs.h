/* Finds quantiles in runs of keys that lie end to end in scratch, and differ in length. Each batch
 * of runs fills one sheet: the short ones as a stack, longer ones by bisection, and the rest one by
 * one, by introselect. */
#ifndef CTOPK_QUANTILES_RUNS_H
#define CTOPK_QUANTILES_RUNS_H

#include "../plan/group_quantiles.h"
#include "answers.h"
#include "scratch.h"

/* What all workers share. The question is about keys, so its order changes nothing. */
struct run_inquiry {
    const struct kernels *kernels;
    struct question question;
    struct order order; /* of the elements */
    struct receiver *receiver;
    struct run_plan plan;
};

struct run_scratch {
    struct sheet sheet;
    struct stack stack;
    struct bisection bisection;
    struct pick *picks;
    char *stage;
    uint8_t *stage_mask;
};

static void carve_runs(struct arena *arena, const struct run_inquiry *in, struct run_scratch *s) {
    const size_t kw = in->order.key_width, fractions = in->question.count;
    carve_sheet(arena, kw, fractions, RUN_BATCH, &s->sheet);
    carve_stack(arena, fractions, in->plan.most_stacked, &s->stack);
    if (in->plan.most_bisected)
        carve_bisection(arena, kw, in->plan.most_bisected, in->plan.bisected_keys, MOST_BISECTED,
                        &s->bisection);
    s->picks = (struct pick *)carve(arena, 2 * capped(fractions), sizeof *s->picks);
    s->stage = (char *)carve(arena, in->plan.most_stacked * RUN_BATCH, kw);
    s->stage_mask = (uint8_t *)carve(arena, in->plan.most_stacked, RUN_BATCH);
}

/* Run i is keys[bounds[i] .. bounds[i + 1]). RECORD_SLACK follows the last, and `spare` is as long
 * as any and has its slack too. */
struct key_runs {
    char *keys, *spare;
    const size_t *bounds;
    size_t count;
};

FORCE_INLINE size_t keys_in_run(struct key_runs runs, size_t i) {
    return runs.bounds[i + 1] - runs.bounds[i];
}

/* Each run is read as far as the longest, so that no loop's length varies. */
FORCE_INLINE void stage_runs_as(size_t kw, struct key_runs runs, size_t rows, char *stage) {
    for (size_t i = 0; i < runs.count; i++) {
        const char *keys = runs.keys + runs.bounds[i] * kw;
        UNROLL_FOUR for (size_t row = 0; row < rows; row++)
            memcpy(stage + (row * RUN_BATCH + i) * kw, keys + row * kw, kw);
    }
}

/* Leaves the longer runs empty. Returns how many of those there are. */
static size_t stack_runs(const struct run_inquiry *in, struct run_scratch *scratch,
                         struct key_runs runs) {
    const size_t kw = in->order.key_width;
    struct stack *s = &scratch->stack;
    uint8_t lengths[RUN_BATCH] = {0}, rows = 1, fewest = UINT8_MAX;
    size_t longer = 0;
    for (size_t i = 0; i < runs.count; i++) {
        const bool is_short = keys_in_run(runs, i) <= in->plan.most_stacked;
        lengths[i] = is_short ? (uint8_t)keys_in_run(runs, i) : 0;
        rows = lengths[i] > rows ? lengths[i] : rows;
        fewest = lengths[i] < fewest ? lengths[i] : fewest;
        longer += !is_short;
    }
    if (longer == runs.count) return longer;
    TRACE(rank_turn, RANK_TURN_STACKED_GROUPS);
    BY_KEY_WIDTH(kw, stage_runs_as, runs, rows, scratch->stage);
    for (uint8_t row = 0, *mask = scratch->stage_mask; row < rows; row++, mask += RUN_BATCH)
        for (size_t i = 0; i < RUN_BATCH; i++) mask[i] = row < lengths[i];
    s->x = scratch->stage, s->along = (ptrdiff_t)(RUN_BATCH * kw);
    s->mask = fewest < rows ? scratch->stage_mask : NULL, s->mask_pitch = RUN_BATCH;
    s->lanes = runs.count, s->n = rows;
    if (!slots_for(in->kernels, kw, runs.count)->rank_stack(&in->question, s, &scratch->sheet))
        for (size_t i = 0; i < runs.count; i++) scratch->sheet.numbers[i] = rows;
    return longer;
}

/* Introselect writes a little past a run's end, so what is there is put back. */
static void select_in_run(const struct run_inquiry *in, struct run_scratch *scratch,
                          struct key_runs runs, size_t run) {
    const struct question *q = &in->question;
    const size_t kw = in->order.key_width, length = keys_in_run(runs, run);
    char *const keys = runs.keys + runs.bounds[run] * kw, next[RECORD_SLACK * 8];
    const size_t lower =
        q->nan == NAN_COMPETES ? length : in->kernels->count_lower(kw, keys, length, q->top);
    const size_t competitors = count_competitors(q, length, lower);
    struct pick *const picks = scratch->picks, *pick = picks;
    TRACE(rank_turn, RANK_TURN_SELECTED_GROUPS);
    scratch->sheet.numbers[run] = (int64_t)competitors;
    for (size_t i = 0; i < q->count; i++) {
        const struct neighbours ranks = ranks_of(q, i, competitors + !competitors);
        for (size_t rank = ranks.lower; rank <= ranks.upper; rank++)
            if (pick == picks || rank > pick[-1].rank) *pick++ = (struct pick){rank, q->nothing, 0};
    }
    if (competitors) {
        memcpy(next, keys + length * kw, RECORD_SLACK * kw);
        in->kernels->find_picks(kw, keys, length, runs.spare, 0, picks, (size_t)(pick - picks));
        memcpy(keys + length * kw, next, RECORD_SLACK * kw);
    }
    pick = picks;
    for (size_t i = 0; i < q->count; i++) {
        const struct neighbours ranks = ranks_of(q, i, competitors + !competitors);
        while (pick->rank < ranks.lower) pick++;
        note_neighbours(&q->order, &scratch->sheet, i, run, pick->key,
                        pick[ranks.upper - ranks.lower].key);
    }
}

static void bisect_runs(const struct run_inquiry *in, struct run_scratch *scratch) {
    if (!scratch->bisection.count) return;
    TRACE(rank_turn, RANK_TURN_BISECTED_GROUPS);
    in->kernels->in_slots->bisect_lanes(&in->question, &scratch->bisection, &scratch->sheet);
    scratch->bisection.count = 0;
}

static void answer_longer_runs(const struct run_inquiry *in, struct run_scratch *scratch,
                               struct key_runs runs) {
    struct bisection *b = &scratch->bisection;
    size_t queued = 0; /* keys */
    b->count = 0;
    for (size_t i = 0; i < runs.count; i++) {
        const size_t length = keys_in_run(runs, i), padded = round_up(length, BISECTED_BLOCK);
        if (in->plan.most_stacked && length <= in->plan.most_stacked) continue;
        if (!length || length > in->plan.most_bisected) {
            select_in_run(in, scratch, runs, i);
            continue;
        }
        if ((b->count + 1) * in->question.count > MOST_BISECTED ||
            queued + padded > in->plan.bisected_keys ||
            (b->count * in->question.count % 4 == 0 && queued > in->plan.cached_keys))
            bisect_runs(in, scratch), queued = 0;
        b->columns[b->count] = i;
        b->lanes[b->count++] =
            (struct stretch){runs.keys + runs.bounds[i] * in->order.key_width, NULL, length, 0};
        queued += padded;
    }
    bisect_runs(in, scratch);
}

FORCE_INLINE void restore_elements_as(size_t w, struct order o, char *row, size_t count) {
    const size_t kw = max_size(w, 4);
    for (size_t i = 0; i < count; i++)
        store_int(w, row + i * w, element_of(&o, load_int(kw, row + i * kw)));
}

/* The runs are the lanes from `number` on. Their keys are spoilt. */
static void answer_runs(const struct run_inquiry *in, struct run_scratch *scratch,
                        struct key_runs all, size_t number) {
    const size_t kw = in->order.key_width, fractions = in->question.count;
    for (size_t first = 0; first < all.count; first += RUN_BATCH) {
        const struct key_runs runs = {all.keys, all.spare, all.bounds + first,
                                      min_size(all.count - first, RUN_BATCH)};
        if (!in->plan.most_stacked || stack_runs(in, scratch, runs))
            answer_longer_runs(in, scratch, runs);
        for (size_t row = 0; row < 2 * fractions; row++)
            BY_WIDTH(in->order.width, restore_elements_as, in->order,
                     sheet_cell(kw, &scratch->sheet, row / 2, row % 2, 0), runs.count);
        struct answers a = answers_on(&scratch->sheet, kw, fractions, runs.count);
        a.width = in->order.width;
        a.number = number + first;
        in->receiver->take(in->receiver, &a);
    }
}

#endif
