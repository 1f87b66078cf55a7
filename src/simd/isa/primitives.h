/* The seam between kernels and instruction sets: every primitive, with its
 * meaning. A back end defines these, and three macros:
 *   ISA_NAME(x)   its own spelling of x, so that back ends share one file
 *   ISA_TARGET    the attribute that allows its instructions in a function
 *   ISA_SLOTS(w)  how many w-byte slots a vector has: a power of two
 * One with vectors of 64 bytes leaves some kernels to a *base*, and also defines:
 *   BASE_NAME(x)  the spelling of x in that back end
 * Slots are signed integers, and arithmetic wraps. A mask has slots of all ones
 * or all zeros. `w` is a constant wherever a primitive is inlined. */
#ifndef CTOPK_ISA_PRIMITIVES_H
#define CTOPK_ISA_PRIMITIVES_H

#include "../core/base.h"

#define V_INLINE FORCE_INLINE ISA_TARGET
#define V_KERNEL static ISA_TARGET
#define V_APART NO_INLINE ISA_TARGET

#define HAS_BASE (ISA_SLOTS(4) > 8)

#define vec_t ISA_NAME(vec_t)
#define v_load ISA_NAME(v_load)             /* (w, from), at any alignment */
#define v_load_once ISA_NAME(v_load_once)   /* as v_load, for a vector that has one use */
#define v_load_bytes ISA_NAME(v_load_bytes) /* (w, from): a byte to each slot, zero-extended */
#define v_gather                                                                                   \
    ISA_NAME(v_gather) /* (w, from, step): slots that lie `step` bytes apart; w is 4 or 8 */
/* (w, from, step, rows): 16 bytes for each slot, `step` bytes apart. Slot i of rows[j] gets the
 * j-th w bytes of the i-th of those; w is 4 or 8. */
#define v_load_columns ISA_NAME(v_load_columns)
/* (w, to, v): as v_store, but 4 widens to 8 with zeros; w is 4 or 8. */
#define v_store_indices ISA_NAME(v_store_indices)
#define v_store ISA_NAME(v_store)           /* (w, to, v), at any alignment */
#define v_store_wide ISA_NAME(v_store_wide) /* (w, to, v): as v_store, but 1 and 2 widen to 4 */
#define v_set ISA_NAME(v_set)               /* (w, x): x in every slot */
#define v_iota ISA_NAME(v_iota)             /* (w): 0, 1, 2, ...; w is 4 or 8 */
#define v_first ISA_NAME(v_first)           /* (w, v): slot 0 */

#define v_and ISA_NAME(v_and) /* (a, b), as are the next two */
#define v_or ISA_NAME(v_or)
#define v_xor ISA_NAME(v_xor)
#define v_add ISA_NAME(v_add) /* (w, a, b), as are the next seven */
#define v_sub ISA_NAME(v_sub)
#define v_min ISA_NAME(v_min)
#define v_max ISA_NAME(v_max)
#define v_min_unsigned ISA_NAME(v_min_unsigned) /* w is 2 or 4, as for the next */
#define v_max_unsigned ISA_NAME(v_max_unsigned)
#define v_less ISA_NAME(v_less)               /* gives a mask */
#define v_equal ISA_NAME(v_equal)             /* gives a mask */
#define v_shift_left ISA_NAME(v_shift_left)   /* (v, bits), on 4-byte slots */
#define v_shift_right ISA_NAME(v_shift_right) /* (w, v, bits), filling with zeros; w is 4 or 8 */
#define v_shift_signed                                                                             \
    ISA_NAME(v_shift_signed) /* (v, bits): 4-byte slots, filling with the sign                     \
                              */

/* Each slot has a count of its own, below 2^32; from the width on, it leaves zero. w is 4 or 8. */
#define v_shift_each_left ISA_NAME(v_shift_each_left)   /* (w, v, counts) */
#define v_shift_each_right ISA_NAME(v_shift_each_right) /* (w, v, counts), filling with zeros */
/* On slots of 4 bytes, the factors both below 2^15. */
#define v_multiply_short ISA_NAME(v_multiply_short)           /* (a, b) */
#define v_multiply_short_high ISA_NAME(v_multiply_short_high) /* (a, b): the product over 2^16 */
#define v_lookup ISA_NAME(v_lookup)                           /* (table, v): table[v % 8] */
/* Products of 8 bytes take as many parts as v_narrow does. They may come in any order: the next
 * two keep to it, and each undoes the other. */
#define v_multiply_wide ISA_NAME(v_multiply_wide) /* (a, b, part), of unsigned 4-byte slots */
#define v_uppers ISA_NAME(v_uppers)               /* (parts): their upper halves, in one vector */
#define v_as_uppers ISA_NAME(v_as_uppers)         /* (v, part), with lower halves of zero */

#define v_select ISA_NAME(v_select)   /* (mask, yes, no), on slots of 4 or 8 bytes */
#define v_by_sign ISA_NAME(v_by_sign) /* (w, v, if_negative, otherwise); w is not 1 */
/* (w, v, signs): -v where the sign is negative, and v elsewhere; where that is zero, v must be. */
#define v_with_sign ISA_NAME(v_with_sign)
#define v_any ISA_NAME(v_any)       /* (mask): is any slot set? */
#define v_all ISA_NAME(v_all)       /* (mask): is every slot set? */
#define v_bits ISA_NAME(v_bits)     /* (w, mask): one bit per slot; w is 4 or 8 */
#define v_bits32 ISA_NAME(v_bits32) /* (w, masks): one bit for each of 32 slots */
#define v_count ISA_NAME(v_count)   /* (bits): how many are set in a result of v_bits */
#define v_lowest ISA_NAME(v_lowest) /* (bits): first_bit, or anything if they are zero */

#define v_swap                                                                                     \
    ISA_NAME(v_swap) /* (w, v, d): slot i gets slot i ^ d; unless w is 4 or 8, d is a power of two \
                        or below half */
#define v_blend                                                                                    \
    ISA_NAME(v_blend) /* (d, a, b): 4-byte slot i comes from b if i & d; d is a power of two */
#define v_compress ISA_NAME(v_compress) /* (w, v, bits): chosen slots first; w is 4 or 8 */
#define v_chosen ISA_NAME(v_chosen) /* (bits): v_compress of v_iota(4); with a base, of 64 bits */
#define v_evens ISA_NAME(v_evens)   /* (w, a, b): the even slots of a, and then those of b */
#define v_odds ISA_NAME(v_odds)     /* (a, b): the same for the odd slots, of 4 bytes */
#define v_zip ISA_NAME(v_zip)       /* (w, a, b, pair): the slots of a and b in turn; w is 4 or 8 */
#define v_zip_three ISA_NAME(v_zip_three) /* (w, vs): the same for three, in place */
/* (bytes, a, b, pair): cuts a and b into pieces of 4, 8, 16 or 32 bytes, at most half a vector.
 * Those of a go to the even places of the pair, in any order, and those of b to the odd ones. */
#define v_pair_up ISA_NAME(v_pair_up)
#define v_narrow ISA_NAME(v_narrow) /* (vs): 8-byte slots, cut to fill one 4-byte vector */
#define v_halve                                                                                    \
    ISA_NAME(v_halve) /* (vs): as v_narrow, but the upper halves, odd if the lower are not zero */
/* (vs): 4-byte slots, each clamped to a signed byte, that fill one vector in any order */
#define v_saturate ISA_NAME(v_saturate)
#define v_tally ISA_NAME(v_tally) /* (counts, a, b): on bytes, 1 more where a is less than b */
/* (vs): 2-byte slot i gets the sum of the unsigned bytes of vs[i % 4] */
#define v_sum_bytes ISA_NAME(v_sum_bytes)
/* (v, i): the low byte of 2-byte slot i in each byte; i is below 4, and the slots repeat in fours
 */
#define v_spread_byte ISA_NAME(v_spread_byte)
#define v_transpose ISA_NAME(v_transpose) /* (w, vs): a square, in place; w is 4 or 8 */

/* Comparisons of 4 or 8 bytes whose mask would have no other use. Only the last back end may
 * redefine these. */
#define verdict_t vec_t
#define v_judge v_less /* gives a verdict */
#define v_choose(w, verdict, yes, no) v_select(verdict, yes, no)
#define v_less_bits(w, a, b) v_bits(w, v_less(w, a, b))

#endif
