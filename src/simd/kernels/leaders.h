/* Tournament selection for long adjacent lanes, which are read once, in memory order.
 *
 * The rows are cut into blocks. For each block and lane, this notes the *leader*, which is the best
 * element, with its index, and the key of the *runner-up*, the second best. The best k elements lie
 * in the k blocks with the best leaders, as kernels/tournament.h proves. But to read one lane's
 * block again costs a cache line for each element, so the runners-up are there to show when that is
 * needed. If all k of them are worse than the k-th leader, the leaders are the result. Otherwise
 * routes/leaders.h reads again the blocks whose runners-up may have a place.
 *
 * For example, with k = 2 and blocks of four keys:
 *
 *     block           0         1         2
 *     keys         7 3 9 8   6 9 8 9   5 1 2 9
 *     leader          3         6         1
 *     runner-up       7         8         2
 *
 * The best leaders are 1 and 3. Block 0 has nothing more to offer, as 7 is worse than 3. Block 2
 * has, so it is read again, and the result is 1 and 2.
 *
 * The keys are loose, so among equal zeros or NaNs the leader may not be the earliest. That does no
 * harm: its runner-up then ties with it, which has the block read again. */
#ifndef CTOPK_KERNELS_LEADERS_H
#define CTOPK_KERNELS_LEADERS_H

#include "columns.h"

/* Enters FOLDED_ROWS rows into the leaders of every gang, by branch-free insertion into two places.
 * More rows at once would load and store the leaders less often, but each row is a stream of reads,
 * and all may fall into one set of the cache.
 *
 * If fewer rows are left, the last is repeated. It cannot beat itself, so at worst it becomes a
 * false runner-up, and costs a needless second reading. For k = 1 a leader is `alone`. It has no
 * runner-up to show a tie, so its key must be exact, and is a centred one. */
V_INLINE void fold_rows(size_t w, bool is_float, bool alone, const struct order *o, struct lanes in,
                        size_t first, bool fresh, char *leaders) {
    const size_t slots = ISA_SLOTS(4), pitch = slots * w;
    const struct v_order vo = spread_order(w, o);
    const struct v_centre c = spread_centre(w, o);
    const char *rows[FOLDED_ROWS];
    vec_t indices[FOLDED_ROWS];
    UNROLL for (size_t i = 0; i < FOLDED_ROWS; i++) {
        rows[i] = in.x + (ptrdiff_t)min_size(i, in.n - 1) * in.along;
        indices[i] = v_set(w, (int64_t)(first + i));
    }
    for (size_t next = 0; next < in.count; next += slots, leaders += LEADER_FIELDS * pitch) {
        const size_t gang = min_size(next, in.count - slots) * w;
        UNROLL for (size_t i = 0; i < FOLDED_ROWS; i++)
            prefetch_bytes(rows[i] + gang, in.ahead, pitch);
        UNROLL for (size_t at = 0; at < pitch; at += ISA_SLOTS(w) * w) {
            char *own = leaders + at;
            vec_t best = v_set(w, int_max(w)), second = best, index = indices[0];
            if (!fresh) {
                best = v_load(w, own + LEADER_KEY * pitch);
                index = v_load(w, own + LEADER_INDEX * pitch);
                if (!alone) second = v_load(w, own + RUNNER_UP_KEY * pitch);
            }
            UNROLL for (size_t i = 0; i < FOLDED_ROWS; i++) {
                const vec_t v = v_load(w, rows[i] + gang + at);
                const vec_t key =
                    alone ? centred_keys(w, is_float, &c, v) : loose_keys_of(w, is_float, &vo, v);
                const verdict_t is_better = v_judge(w, key, best);
                second = v_min(w, second,
                               w == 4 ? v_max(w, key, best) : v_choose(w, is_better, best, key));
                best = w == 4 ? v_min(w, key, best) : v_choose(w, is_better, key, best);
                index = v_choose(w, is_better, indices[i], index);
            }
            v_store(w, own + LEADER_KEY * pitch, best);
            v_store(w, own + LEADER_INDEX * pitch, index);
            if (!alone) v_store(w, own + RUNNER_UP_KEY * pitch, second);
        }
    }
}

V_INLINE void fold_leaders_as(size_t w, bool is_float, const struct order *given, bool alone,
                              struct lanes in, size_t first, bool fresh, char *leaders) {
    const struct order o = *given;
    for (size_t row = 0; row < in.n; row += FOLDED_ROWS, fresh = false) {
        struct lanes rest = in;
        rest.x += (ptrdiff_t)row * in.along;
        rest.n -= row;
        fold_rows(w, is_float, alone, &o, rest, first + row, fresh, leaders);
    }
}

/* Enters rows of adjacent lanes, with the indices from `first` on, into the leaders of one block,
 * which start anew if `fresh`. For k = 1 the block is the whole lane, and its leader is the result.
 * The last gang overlaps the one before, but has leaders of its own. */
V_KERNEL void fold_leaders(const struct order *o, const struct lanes *in, size_t k, size_t first,
                           bool fresh, char *leaders) {
    ASSERT(in->count >= ISA_SLOTS(4) && in->across == (ptrdiff_t)o->width);
    if (k == 1)
        BY_WIDE_FORMAT(o, fold_leaders_as, true, *in, first, fresh, leaders);
    else
        BY_WIDE_FORMAT(o, fold_leaders_as, false, *in, first, fresh, leaders);
}

/* Ranks the blocks of one gang by their leaders, which are `pitch` bytes apart, and leaves the
 * numbers of each lane's best k blocks in c->words. Centred keys are exact, so the earlier block
 * wins a tie. */
V_KERNEL void rank_leaders(const struct order *o, const char *leaders, size_t pitch, size_t blocks,
                           size_t k, const struct columns *c) {
    centre_rows(o, leaders + LEADER_KEY * ISA_SLOTS(4) * o->width, pitch, blocks, c->keys);
    rank_columns(o->width, c, blocks, k);
}

#endif
