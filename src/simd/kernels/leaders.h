/* Long lanes that lie side by side, read once in memory order.
 *
 * For each block of rows, each slot notes its best key, that one's index, and the runner-up's key.
 * The best k elements lie in the k blocks with the best leaders, and are those leaders unless a
 * runner-up is as good as the last of them. routes/leaders.h reads such a block again. */
#ifndef CTOPK_KERNELS_LEADERS_H
#define CTOPK_KERNELS_LEADERS_H

#include "columns.h"

/* Takes FOLDED_ROWS rows, with the last again in place of any that are missing: at worst that is a
 * false runner-up. If a leader is `alone` it has none to show a tie, so its key is a centred one.
 */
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
        UNROLL for (size_t i = 0; i < FOLDED_ROWS; i++) prefetch(rows[i] + gang, in.ahead);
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
                const vec_t leads = v_less(w, key, best);
                second =
                    v_min(w, second, w == 4 ? v_max(w, key, best) : v_select(leads, best, key));
                best = w == 4 ? v_min(w, key, best) : v_select(leads, key, best);
                index = v_select(leads, indices[i], index);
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

/* Leaves the numbers of one gang's best k blocks in c->words. Their leaders are `pitch` bytes
 * apart. */
V_KERNEL void rank_leaders(const struct order *o, const char *leaders, size_t pitch, size_t blocks,
                           size_t k, const struct columns *c) {
    centre_rows(o, leaders + LEADER_KEY * ISA_SLOTS(4) * o->width, pitch, blocks, c->keys);
    rank_columns(o->width, c, blocks, k);
}

#endif
