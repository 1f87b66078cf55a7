/* The body of test_primitives.c, compiled once over each back end. Vectors pass to and from slots
 * through v_load and v_store, which are checked first. */

#define to_vector ISA_NAME(to_vector)
#define check_memory ISA_NAME(check_memory)
#define check_gather ISA_NAME(check_gather)
#define check_weighing ISA_NAME(check_weighing)
#define check_arithmetic ISA_NAME(check_arithmetic)
#define check_masks ISA_NAME(check_masks)
#define check_pairing ISA_NAME(check_pairing)
#define check_bytes ISA_NAME(check_bytes)
#define check_moves ISA_NAME(check_moves)

/* Each slot `i` of the call's result, up to `count`, is the low w bytes of `wanted`. */
#define EXPECT_FIRST(count, w, call, wanted)                                                       \
    do {                                                                                           \
        unsigned char result[MOST_SLOTS];                                                          \
        v_store(w, result, call);                                                                  \
        for (size_t i = 0; i < (count); i++)                                                       \
            expect(#call, w, i, lane_get(lane_at(result, w), i),                                   \
                   unsigned_of(w, (int64_t)(wanted)));                                             \
    } while (0)
#define EXPECT_SLOTS(call, wanted) EXPECT_FIRST(ISA_SLOTS(w), w, call, wanted)
#define EXPECT_VALUE(call, wanted) expect(#call, w, 0, (uint64_t)(call), (uint64_t)(wanted))

V_INLINE vec_t to_vector(size_t w, slots s) {
    unsigned char bytes[MOST_SLOTS] = {0};
    for (size_t i = 0; i < ISA_SLOTS(w); i++) lane_set(lane_at(bytes, w), i, (uint64_t)s.at[i]);
    return v_load(w, bytes);
}

/* What is read or written ends at a guard page, or one byte before it, off its alignment. */
V_KERNEL void check_memory(rng *r, size_t w, unsigned char *guard) {
    const size_t count = ISA_SLOTS(w), wide = w < 4 ? 4 : w;
    const slots a = draw_slots(r, w);
    unsigned char *end = guard - rng_below(r, 2), *at = end - count * w;

    for (size_t i = 0; i < count; i++) lane_set(lane_at(at, w), i, (uint64_t)a.at[i]);
    EXPECT_VALUE(v_first(w, v_load(w, at)), a.at[0]);
    EXPECT_SLOTS(v_load(w, at), a.at[i]);
    EXPECT_SLOTS(v_load_once(w, at), a.at[i]);
    EXPECT_SLOTS(v_load_bytes(w, end - count), (end - count)[i]);

    memset(at, POISON, count * w);
    v_store(w, at, to_vector(w, a));
    for (size_t i = 0; i < count; i++)
        expect("v_store", w, i, lane_get(lane_at(at, w), i), unsigned_of(w, a.at[i]));
    at = end - count * wide;
    v_store_wide(w, at, to_vector(w, a));
    for (size_t i = 0; i < count; i++)
        expect("v_store_wide", w, i, lane_get(lane_at(at, wide), i), unsigned_of(wide, a.at[i]));

    const int64_t any = (int64_t)rng_next(r);
    EXPECT_SLOTS(v_set(w, any), any);
    if (w < 4) return;
    EXPECT_SLOTS(v_iota(w), i);
    at = end - count * 8;
    v_store_indices(w, at, to_vector(w, a));
    for (size_t i = 0; i < count; i++)
        expect("v_store_indices", w, i, lane_get(lane_at(at, 8), i), unsigned_of(w, a.at[i]));
}

/* Slots at any distance, in either direction or all in one place, up to the guard page. */
V_KERNEL void check_gather(rng *r, size_t w, unsigned char *guard) {
    const size_t distance = rng_below(r, MOST_STEP + 1), span = (ISA_SLOTS(w) - 1) * distance;
    for (size_t i = 1; i <= span + 16; i++) *(guard - i) = (unsigned char)rng_next(r);
    const lane up = {guard - w - span, (ptrdiff_t)distance, w}, down = {guard - w, -up.step, w};
    const lane from = rng_below(r, 2) ? up : down;
    EXPECT_SLOTS(v_gather(w, (const char *)from.first, from.step), lane_get(from, i));

    const ptrdiff_t back = 16 - (ptrdiff_t)w;
    vec_t after_v_load_columns[4];
    v_load_columns(w, (const char *)from.first - back, from.step, after_v_load_columns);
    for (size_t j = 0; j < 16 / w; j++)
        EXPECT_SLOTS(after_v_load_columns[j],
                     lane_get((lane){from.first - back + j * w, from.step, w}, i));
}

V_KERNEL void check_weighing(rng *r, size_t w) {
    const slots left = draw_slots(r, w), right = draw_slots(r, w);
    const vec_t u = to_vector(w, left), v = to_vector(w, right);
    slots counts = left, small = left;
    uint32_t table[8];
    for (size_t i = 0; i < ISA_SLOTS(w); i++) {
        counts.at[i] = (int64_t)rng_below(r, rng_below(r, 4) ? 8 * w + 2 : 600);
        small.at[i] &= 0x7fff;
    }
    const int64_t *a = left.at, *n = counts.at, *s = small.at, bits = (int64_t)(8 * w);
    const vec_t by = to_vector(w, counts), short_ones = to_vector(w, small);
    EXPECT_SLOTS(v_shift_each_left(w, u, by), n[i] < bits ? (uint64_t)a[i] << n[i] : 0);
    EXPECT_SLOTS(v_shift_each_right(w, u, by), n[i] < bits ? unsigned_of(w, a[i]) >> n[i] : 0);
    if (w == 8) return;

    for (size_t i = 0; i < COUNT(table); i++) table[i] = (uint32_t)rng_next(r);
    EXPECT_SLOTS(v_lookup(table, u), table[a[i] & 7]);
    EXPECT_SLOTS(v_multiply_short(short_ones, by), s[i] * n[i]);
    EXPECT_SLOTS(v_multiply_short_high(short_ones, short_ones), s[i] * s[i] >> 16);
    /* The products come in any order, so only their sum is known. */
    vec_t parts[2];
    uint64_t sum = 0, products[MOST_SLOTS];
    for (size_t i = 0; i < ISA_SLOTS(4); i++)
        sum += unsigned_of(4, a[i]) * unsigned_of(4, right.at[i]);
    for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(8); j++) parts[j] = v_multiply_wide(u, v, j);
    for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(8); j++) {
        v_store(8, products, parts[j]);
        for (size_t i = 0; i < ISA_SLOTS(8); i++) sum -= products[i];
        EXPECT_FIRST(ISA_SLOTS(8), 8, v_as_uppers(v_uppers(parts), j), products[i] >> 32 << 32);
    }
    EXPECT_VALUE(sum, 0);
}

V_KERNEL void check_arithmetic(rng *r, size_t w) {
    const slots left = draw_slots(r, w), right = draw_slots(r, w);
    const int64_t *a = left.at, *b = right.at;
    const vec_t u = to_vector(w, left), v = to_vector(w, right);
    const unsigned shift = (unsigned)rng_below(r, 8 * w);

    EXPECT_SLOTS(v_and(u, v), a[i] & b[i]);
    EXPECT_SLOTS(v_or(u, v), a[i] | b[i]);
    EXPECT_SLOTS(v_xor(u, v), a[i] ^ b[i]);
    EXPECT_SLOTS(v_add(w, u, v), (uint64_t)a[i] + (uint64_t)b[i]);
    EXPECT_SLOTS(v_sub(w, u, v), (uint64_t)a[i] - (uint64_t)b[i]);
    EXPECT_SLOTS(v_min(w, u, v), a[i] < b[i] ? a[i] : b[i]);
    EXPECT_SLOTS(v_max(w, u, v), a[i] < b[i] ? b[i] : a[i]);
    EXPECT_SLOTS(v_less(w, u, v), -(a[i] < b[i]));
    EXPECT_SLOTS(v_equal(w, u, v), -(a[i] == b[i]));
    /* A sum that fails to wrap stores the right bits, and shows only in a comparison. */
    EXPECT_SLOTS(v_less(w, v_add(w, u, v), u),
                 -(signed_of(w, (uint64_t)a[i] + (uint64_t)b[i]) < a[i]));
    EXPECT_SLOTS(v_less(w, v_sub(w, u, v), u),
                 -(signed_of(w, (uint64_t)a[i] - (uint64_t)b[i]) < a[i]));
    if (w == 2 || w == 4) {
        EXPECT_SLOTS(v_min_unsigned(w, u, v),
                     unsigned_of(w, a[i]) < unsigned_of(w, b[i]) ? a[i] : b[i]);
        EXPECT_SLOTS(v_max_unsigned(w, u, v),
                     unsigned_of(w, a[i]) < unsigned_of(w, b[i]) ? b[i] : a[i]);
    }
    if (w >= 4) check_weighing(r, w);
    if (w == 4) EXPECT_SLOTS(v_shift_left(u, shift), (uint64_t)a[i] << shift);
    if (w == 4)
        EXPECT_SLOTS(v_shift_signed(u, shift), a[i] < 0 ? ~(~a[i] >> shift) : a[i] >> shift);
    if (w >= 4) EXPECT_SLOTS(v_shift_right(w, u, shift), unsigned_of(w, a[i]) >> shift);
}

V_KERNEL void check_masks(rng *r, size_t w) {
    const size_t count = ISA_SLOTS(w);
    const slots a = draw_slots(r, w), b = draw_slots(r, w), signs = draw_slots(r, w);
    const uint64_t bits = draw_bits(r, count), bits32 = draw_bits(r, 32);
    const vec_t u = to_vector(w, a), v = to_vector(w, b), mask = to_vector(w, mask_of(bits));
    vec_t masks[32];
    for (size_t m = 0; m * count < 32; m++) masks[m] = to_vector(w, mask_of(bits32 >> m * count));
    size_t chosen = 0, from[MOST_SLOTS];
    for (size_t i = 0; i < count; i++)
        if (bits >> i & 1) from[chosen++] = i;
    const size_t lowest = rng_below(r, 64);

    if (w == 1) EXPECT_SLOTS(v_tally(to_vector(w, signs), u, v), signs.at[i] + (a.at[i] < b.at[i]));
    EXPECT_VALUE(v_any(mask), chosen > 0);
    EXPECT_VALUE(v_all(mask), chosen == count);
    EXPECT_VALUE(v_bits32(w, masks), bits32);
    EXPECT_VALUE(v_lowest((rng_next(r) | 1) << lowest), lowest);
    if (w >= 2)
        EXPECT_SLOTS(v_by_sign(w, to_vector(w, signs), u, v), signs.at[i] < 0 ? a.at[i] : b.at[i]);
    if (w < 4) return;
    EXPECT_SLOTS(v_select(mask, u, v), bits >> i & 1 ? a.at[i] : b.at[i]);
    EXPECT_SLOTS(v_with_sign(w, u, v_or(to_vector(w, signs), v_set(w, 1))),
                 signs.at[i] < 0 ? 0 - (uint64_t)a.at[i] : (uint64_t)a.at[i]);
    EXPECT_SLOTS(v_with_sign(w, v_set(w, 0), to_vector(w, signs)), 0);
    EXPECT_VALUE(v_bits(w, mask), bits);
    EXPECT_VALUE(v_less_bits(w, mask, v_set(w, 0)), bits);
    EXPECT_SLOTS(v_choose(w, v_judge(w, u, v), mask, v),
                 a.at[i] < b.at[i] ? mask_of(bits).at[i] : b.at[i]);
    EXPECT_VALUE(v_count((uint32_t)bits), chosen);
    EXPECT_FIRST(chosen, w, v_compress(w, u, (uint32_t)bits), a.at[from[i]]);
    if (w == 4) EXPECT_FIRST(chosen, w, v_chosen((uint32_t)bits), from[i]);
#ifdef BASE_NAME
    if (w == 4) EXPECT_FIRST(chosen, w, v_chosen(bits << 48), from[i] + 48);
#endif
}

/* The pieces of each vector may come in any order, so only their sum is known. */
V_KERNEL void check_pairing(rng *r, size_t bytes) {
    const size_t count = ISA_SLOTS(4), per_piece = bytes / 4;
    const slots two[2] = {draw_slots(r, 4), draw_slots(r, 4)};
    uint32_t got[2][MOST_SLOTS], sums[2][8] = {{0}};
    vec_t pair[2];
    v_pair_up(bytes, to_vector(4, two[0]), to_vector(4, two[1]), pair);
    for (size_t j = 0; j < 2; j++) {
        v_store(4, got[j], pair[j]);
        for (size_t i = 0; i < count; i++) {
            sums[j][i % per_piece] += (uint32_t)two[j].at[i];
            sums[i / per_piece % 2][i % per_piece] -= got[j][i];
        }
    }
    for (size_t i = 0; i < 16; i++) expect("v_pair_up", bytes, i, sums[i / 8][i % 8], 0);
}

/* Saturated bytes come in any order, so only how often each occurs is known. */
V_KERNEL void check_bytes(rng *r) {
    vec_t vs[4];
    unsigned char got[MOST_SLOTS], surplus[256] = {0};
    for (size_t j = 0; j < ISA_SLOTS(1) / ISA_SLOTS(4); j++) {
        slots s = draw_slots(r, 4);
        for (size_t i = 0; i < ISA_SLOTS(4); i++) {
            if (rng_below(r, 2)) s.at[i] = (int64_t)rng_below(r, 600) - 300;
            surplus[unsigned_of(1, s.at[i] < -128 ? -128 : s.at[i] > 127 ? 127 : s.at[i])]--;
        }
        vs[j] = to_vector(4, s);
    }
    v_store(1, got, v_saturate(vs));
    for (size_t i = 0; i < ISA_SLOTS(1); i++) surplus[got[i]]++;
    for (size_t i = 0; i < ISA_SLOTS(1); i++) expect("v_saturate", 1, i, surplus[got[i]], 0);

    uint64_t sums[4] = {0};
    for (size_t j = 0; j < 4; j++) {
        const slots s = rng_below(r, 8) ? draw_slots(r, 1) : mask_of(UINT64_MAX);
        for (size_t i = 0; i < ISA_SLOTS(1); i++) sums[j] += unsigned_of(1, s.at[i]);
        vs[j] = to_vector(1, s);
    }
    const size_t slot = rng_below(r, smaller(4, ISA_SLOTS(2)));
    EXPECT_FIRST(ISA_SLOTS(2), 2, v_sum_bytes(vs), sums[i % 4]);
    EXPECT_FIRST(ISA_SLOTS(1), 1, v_spread_byte(v_sum_bytes(vs), slot), sums[slot]);
}

V_KERNEL void check_moves(rng *r, size_t w) {
    const size_t count = ISA_SLOTS(w);
    slots rows[16];
    vec_t vs[COUNT(rows)];
    for (size_t row = 0; row < COUNT(rows); row++)
        vs[row] = to_vector(w, rows[row] = draw_slots(r, w));

    for (size_t d = 1; d < count; d++)
        if (w >= 4 || d <= count / 2) EXPECT_SLOTS(v_swap(w, vs[0], d), rows[0].at[i ^ d]);
    for (size_t d = 1; w == 4 && d < count; d *= 2)
        EXPECT_SLOTS(v_blend(d, vs[0], vs[1]), rows[(i & d) != 0].at[i]);
    EXPECT_SLOTS(v_evens(w, vs[0], vs[1]), rows[2 * i / count].at[2 * i % count]);
    if (w == 8) EXPECT_FIRST(ISA_SLOTS(4), 4, v_narrow(vs), rows[i / count].at[i % count]);
    if (w < 4) return;
    if (w == 4)
        EXPECT_SLOTS(v_odds(vs[0], vs[1]), rows[(2 * i + 1) / count].at[(2 * i + 1) % count]);
    if (w == 8)
        EXPECT_FIRST(ISA_SLOTS(4), 4, v_halve(vs),
                     (uint64_t)rows[i / count].at[i % count] >> 32 |
                         ((uint32_t)rows[i / count].at[i % count] != 0));
    vec_t after_v_zip[2], after_v_zip_three[3] = {vs[0], vs[1], vs[2]};
    v_zip(w, vs[0], vs[1], after_v_zip);
    v_zip_three(w, after_v_zip_three);
    for (size_t j = 0; j < 2; j++)
        EXPECT_SLOTS(after_v_zip[j], rows[(j * count + i) % 2].at[(j * count + i) / 2]);
    for (size_t j = 0; j < 3; j++)
        EXPECT_SLOTS(after_v_zip_three[j], rows[(j * count + i) % 3].at[(j * count + i) / 3]);
    vec_t *after_v_transpose = vs;
    v_transpose(w, vs);
    for (size_t row = 0; row < count; row++) EXPECT_SLOTS(after_v_transpose[row], rows[i].at[row]);
}

V_KERNEL void ISA_NAME(check_primitives)(size_t rounds) {
    rng r = {40};
    buffer memory = buffer_new(MOST_SLOTS * MOST_STEP, BEFORE_GUARD);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t w = 1; w <= 8; w *= 2) {
            check_memory(&r, w, memory.bytes + memory.size);
            if (w >= 4) check_gather(&r, w, memory.bytes + memory.size);
            check_arithmetic(&r, w);
            check_masks(&r, w);
            check_moves(&r, w);
        }
        check_bytes(&r);
        for (size_t bytes = 4; 2 * bytes <= ISA_SLOTS(4) * 4; bytes *= 2) check_pairing(&r, bytes);
    }
    buffer_free(&memory);
}
