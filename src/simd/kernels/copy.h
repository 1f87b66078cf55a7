/* Copies elements of any layout into scratch, where the other kernels can read them as vectors. */
#ifndef CTOPK_KERNELS_COPY_H
#define CTOPK_KERNELS_COPY_H

#include "keys.h"

/* Copies runs whose elements lie side by side with those of the next run, by transposing a square
 * of vectors at a time. The number of runs and their length must both fill a vector, and the last
 * squares overlap those before. Runs that go backwards in memory are taken from the last. */
V_INLINE void transpose_runs(size_t w, struct runs in, ptrdiff_t step, char *to, ptrdiff_t pitch) {
    const size_t slots = ISA_SLOTS(w);
    TRACE(shortcut, SHORTCUT_TRANSPOSED_COPY);
    if (in.stride < 0) {
        in.x += (ptrdiff_t)(in.count - 1) * in.stride;
        to += (ptrdiff_t)(in.count - 1) * pitch;
        pitch = -pitch;
    }
    for (size_t i = 0; i < in.length; i += slots) {
        const size_t at = min_size(i, in.length - slots);
        for (size_t run = 0; run < in.count; run += slots) {
            const size_t first = min_size(run, in.count - slots);
            const char *x = in.x + (ptrdiff_t)at * step + first * w;
            char *out = to + (ptrdiff_t)first * pitch + at * w;
            vec_t square[ISA_SLOTS(4)];
            UNROLL for (size_t j = 0; j < slots; j++) square[j] =
                v_load(w, x + (ptrdiff_t)j * step);
            v_transpose(w, square);
            UNROLL for (size_t j = 0; j < slots; j++)
                v_store(w, out + (ptrdiff_t)j * pitch, square[j]);
        }
    }
}

/* Copies a vector's worth of elements that lie `step` bytes apart. It reads nothing before the
 * lowest of them or after the highest. */
V_INLINE void copy_vector(size_t w, enum stepping stepping, const char *x, ptrdiff_t step,
                          char *to) {
    const size_t half = ISA_SLOTS(w) / 2;
    switch (stepping) {
    case STEP_FORWARD: v_store(w, to, v_load_once(w, x)); break;
    case STEP_BACKWARD: {
        const vec_t v = v_load_once(w, x - (2 * half - 1) * w);
        v_store(w, to,
                w >= 4 ? v_swap(w, v, 2 * half - 1) : v_swap(w, v_swap(w, v, half), half - 1));
        break;
    }
    case STEP_DOUBLE:
        /* The second load starts one slot early, so as to end with the last element. Its elements
         * are then in the odd slots, and a swap brings them to the even ones. */
        v_store(
            w, to,
            v_evens(w, v_load_once(w, x), v_swap(w, v_load_once(w, x + (2 * half - 1) * w), 1)));
        break;
    case STEP_NONE: v_store(w, to, v_set(w, load_int(w, x))); break;
    case STEP_ANY:
        if (w >= 4) v_store(w, to, v_gather(w, x, step));
        for (size_t i = 0; w < 4 && i < 2 * half; i += 8) {
            UNROLL for (size_t j = i; j < i + 8; j++)
                memcpy(to + j * w, x + (ptrdiff_t)j * step, w);
        }
        break;
    }
}

/* For runs that fill a vector. If elements are gathered, and the runs lie closer together than a
 * run's own elements do, the inner loop goes across the runs, to use each cache line while it is
 * there. */
V_INLINE void copy_vectors(size_t w, enum stepping stepping, struct runs in, ptrdiff_t step,
                           char *to, size_t pitch) {
    const size_t slots = ISA_SLOTS(w), last = in.length - slots;
    if (stepping == STEP_BACKWARD) TRACE(shortcut, SHORTCUT_BACKWARD_COPY);
    if (stepping == STEP_DOUBLE) TRACE(shortcut, SHORTCUT_DOUBLE_COPY);
    if (stepping == STEP_NONE) TRACE(shortcut, SHORTCUT_REPEATED_COPY);
    if (stepping == STEP_ANY && in.count > 1 && magnitude(step) > magnitude(in.stride)) {
        for (size_t i = 0; i < in.length; i += slots) {
            const size_t at = min_size(i, last);
            for (size_t run = 0; run < in.count; run++) {
                const char *x = in.x + (ptrdiff_t)run * in.stride + (ptrdiff_t)at * step;
                prefetch(x + (ptrdiff_t)(run % slots) * step, in.ahead);
                copy_vector(w, stepping, x, step, to + run * pitch + at * w);
            }
        }
        return;
    }
    /* The vectors that are copied between prefetches. Two of 32 bytes make a cache line. With a
     * double step, four are read from the room of eight, and each line of that is prefetched. */
    const size_t together = stepping == STEP_ANY || stepping == STEP_NONE ? 1
                            : stepping == STEP_DOUBLE                     ? 4
                                                                          : 2;
    for (size_t run = 0; run < in.count; run++, to += pitch) {
        const char *x = in.x + (ptrdiff_t)run * in.stride;
        size_t i = 0;
        for (; i + together * slots <= in.length; i += together * slots) {
            prefetch(x + (ptrdiff_t)i * step, in.ahead);
            if (stepping == STEP_DOUBLE && slots > 1)
                prefetch_bytes(x + (ptrdiff_t)i * step, in.ahead + CACHE_LINE,
                               8 * slots * w - CACHE_LINE);
            if (stepping == STEP_ANY) prefetch(x + (ptrdiff_t)(i + slots / 2) * step, in.ahead);
            UNROLL for (size_t j = 0; j < together; j++) copy_vector(
                w, stepping, x + (ptrdiff_t)(i + j * slots) * step, step, to + (i + j * slots) * w);
        }
        for (; i < in.length; i += slots) {
            const size_t at = min_size(i, last);
            prefetch(x + (ptrdiff_t)at * step, in.ahead);
            copy_vector(w, stepping, x + (ptrdiff_t)at * step, step, to + at * w);
        }
    }
}

/* Copies element by element. If the runs are very short and there are more of them, the inner loop
 * goes across the runs, so that it is long enough to repay starting it. */
V_INLINE void copy_singly(size_t w, struct runs in, ptrdiff_t step, char *to, size_t pitch) {
    const bool down = in.count > in.length && in.length < 8;
    const size_t lines = down ? in.length : in.count, length = down ? in.count : in.length;
    const ptrdiff_t from_step = down ? in.stride : step, from_line = down ? step : in.stride;
    const size_t to_step = down ? pitch : w, to_line = down ? w : pitch;
    for (size_t line = 0; line < lines; line++) {
        const char *x = in.x + (ptrdiff_t)line * from_line;
        prefetch(x, in.ahead);
        for (size_t i = 0; i < length; i++)
            memcpy(to + line * to_line + i * to_step, x + (ptrdiff_t)i * from_step, w);
    }
}

V_INLINE void copy_runs_as(size_t w, struct runs in, ptrdiff_t step, char *to, size_t pitch) {
    const size_t slots = ISA_SLOTS(w);
    if (slots == 1 || in.length < slots)
        copy_singly(w, in, step, to, pitch);
    else if (step == (ptrdiff_t)w)
        copy_vectors(w, STEP_FORWARD, in, (ptrdiff_t)w, to, pitch);
    else if (step == -(ptrdiff_t)w)
        copy_vectors(w, STEP_BACKWARD, in, -(ptrdiff_t)w, to, pitch);
    else if (step == 2 * (ptrdiff_t)w)
        copy_vectors(w, STEP_DOUBLE, in, 2 * (ptrdiff_t)w, to, pitch);
    else if (step == 0)
        copy_vectors(w, STEP_NONE, in, 0, to, pitch);
    else if (w >= 4 && magnitude(in.stride) == w && in.count >= slots)
        transpose_runs(w, in, step, to, (ptrdiff_t)pitch);
    else
        copy_vectors(w, STEP_ANY, in, step, to, pitch);
}

/* Copies runs whose w-byte elements lie `step` bytes apart to contiguous ones, `pitch` elements
 * apart. */
V_KERNEL void copy_runs(size_t w, const struct runs *in, ptrdiff_t step, char *to, size_t pitch) {
    BY_WIDTH_OR_BYTE(w, copy_runs_as, *in, step, to, pitch * w);
}

/* It writes two vectors to each half in turn, as stores to one cache line are faster together. The
 * last two overlap those before. */
V_INLINE void unzip_as(size_t w, const char *x, size_t length, char *to) {
    const size_t vector = ISA_SLOTS(w) * w, half = length * w, last = half - 2 * vector;
    for (size_t next = 0; next < half; next += 2 * vector) {
        const size_t at = min_size(next, last);
        vec_t v[4];
        UNROLL for (size_t j = 0; j < 4; j++) v[j] = v_load(w, x + 2 * at + j * vector);
        UNROLL for (size_t j = 0; j < 2; j++)
            v_store(w, to + at + j * vector, v_evens(w, v[2 * j], v[2 * j + 1]));
        UNROLL for (size_t j = 0; j < 2; j++)
            v_store(w, to + half + at + j * vector,
                    w == 4 ? v_odds(v[2 * j], v[2 * j + 1])
                           : v_evens(w, v_swap(w, v[2 * j], 1), v_swap(w, v[2 * j + 1], 1)));
    }
}

/* Copies the first elements of `length` pairs, and after those the second. They must fill two
 * vectors. */
V_KERNEL void unzip(size_t w, const char *x, size_t length, char *to) {
    ASSERT(length >= 2 * ISA_SLOTS(w));
    BY_KEY_WIDTH(w, unzip_as, x, length, to);
}

/* Copies one vector, with the sentinel in place of hidden elements. Returns a mask of the slots
 * that are not hidden and yet tie with the sentinel. `many` says that more than one bit pattern
 * does, as the NaNs do when they come last. */
V_INLINE vec_t write_sentinel_vector(size_t w, bool many, const struct v_order *o, vec_t sentinel,
                                     const char *x, const uint8_t *shown, char *to) {
    const vec_t v = v_load(w, x), hidden = hidden_slots(w, shown);
    const vec_t worst =
        many ? v_less(w, v_sub(w, o->ceiling, v_set(w, 1)), loose_keys_of(w, w > 1, o, v))
             : v_equal(w, v, sentinel);
    v_store(w, to,
            w >= 4 ? v_select(hidden, sentinel, v) : v_xor(v, v_and(hidden, v_xor(v, sentinel))));
    /* Masks are -1 or 0, so this is `worst` and not `hidden`. */
    return v_less(w, worst, hidden);
}

V_INLINE bool write_sentinels_as(size_t w, bool many, const struct order *o, struct runs in,
                                 struct runs mask, char *to) {
    const size_t slots = ISA_SLOTS(w), length = max_size(in.length, slots),
                 together = slots > 1 ? 4 * slots : 1;
    const struct v_order vo = spread_order(w, o);
    const vec_t sentinel = v_set(w, o->last);
    vec_t shows_worst = v_set(w, 0);
    for (size_t run = 0; run < in.count; run++, to += length * w) {
        const char *x = in.x + (ptrdiff_t)run * in.stride;
        const uint8_t *shown = (const uint8_t *)mask.x + (ptrdiff_t)run * mask.stride;
        size_t i = 0;
        for (; i + together <= length; i += together) {
            prefetch_bytes(x + i * w, in.ahead, together * w);
            prefetch_bytes(shown + i, mask.ahead, together);
            UNROLL for (size_t j = 0; j < together; j += slots) shows_worst =
                v_or(shows_worst, write_sentinel_vector(w, many, &vo, sentinel, x + (i + j) * w,
                                                        shown + i + j, to + (i + j) * w));
        }
        for (; i < length; i += slots) {
            const size_t at = min_size(i, length - slots);
            prefetch(x + at * w, in.ahead);
            prefetch(shown + at, mask.ahead);
            shows_worst =
                v_or(shows_worst, write_sentinel_vector(w, many, &vo, sentinel, x + at * w,
                                                        shown + at, to + at * w));
        }
    }
    return v_any(shows_worst);
}

/* Copies the runs end to end, with a sentinel, the order's last element, in place of each element
 * whose byte in `mask` is zero. `to` may be where the runs are. Returns whether an element that is
 * not hidden ties with the sentinel, in which case a sentinel could take its place in a result. A
 * run that does not fill a vector must be the only one, and in scratch. */
V_KERNEL bool write_sentinels(const struct order *o, const struct runs *in, const struct runs *mask,
                              char *to) {
    ASSERT(in->count == 1 || in->length >= ISA_SLOTS(o->width));
    if (o->ceiling < int_max(o->width))
        return BY_WIDTH(o->width, write_sentinels_as, true, o, *in, *mask, to);
    return BY_WIDTH(o->width, write_sentinels_as, false, o, *in, *mask, to);
}

#endif
