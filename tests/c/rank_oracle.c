/* The section on quantiles of ctopk.h, by sorting. It shares no code with the library. */
#include <stdlib.h>

#include "rank_scene.h"

typedef enum rounding { BETWEEN, AVERAGED, DOWN, UP, TO_EVEN, TO_ODD } rounding;

/* The position is (f (times c + plus) - minus) / over. */
typedef struct method {
    int times, plus, minus, over;
    rounding rounding;
} method;

static const method methods[METHOD_COUNT] = {
    [CTOPK_METHOD_LINEAR / METHOD_STEP] = {1, -1, 0, 1, BETWEEN},
    [CTOPK_METHOD_LOWER / METHOD_STEP] = {1, -1, 0, 1, DOWN},
    [CTOPK_METHOD_HIGHER / METHOD_STEP] = {1, -1, 0, 1, UP},
    [CTOPK_METHOD_NEAREST / METHOD_STEP] = {1, -1, 0, 1, TO_EVEN},
    [CTOPK_METHOD_MIDPOINT / METHOD_STEP] = {1, -1, 0, 1, BETWEEN},
    [CTOPK_METHOD_INTERPOLATED_INVERTED_CDF / METHOD_STEP] = {1, 0, 1, 1, BETWEEN},
    [CTOPK_METHOD_INVERTED_CDF / METHOD_STEP] = {1, 0, 1, 1, UP},
    [CTOPK_METHOD_CLOSEST_OBSERVATION / METHOD_STEP] = {1, 0, 1, 1, TO_ODD},
    [CTOPK_METHOD_AVERAGED_INVERTED_CDF / METHOD_STEP] = {1, 0, 1, 1, AVERAGED},
    [CTOPK_METHOD_HAZEN / METHOD_STEP] = {2, 0, 1, 2, BETWEEN},
    [CTOPK_METHOD_WEIBULL / METHOD_STEP] = {1, 1, 1, 1, BETWEEN},
    [CTOPK_METHOD_MEDIAN_UNBIASED / METHOD_STEP] = {3, 1, 2, 3, BETWEEN},
    [CTOPK_METHOD_NORMAL_UNBIASED / METHOD_STEP] = {8, 2, 5, 8, BETWEEN},
};

static const method *method_of(uint32_t flags) {
    return &methods[(flags & METHOD_BITS) / METHOD_STEP];
}

bool method_picks(uint32_t flags) { return method_of(flags)->rounding >= DOWN; }

static void find_neighbours(const method *m, double fraction, int count, int ranks[2]) {
    const int factor = m->times * count + m->plus;
    const volatile double rounded = fraction * factor;
    const int nearest = (int)(rounded + 0.5);
    const double off = rounded - nearest;
    const bool snaps = nearest && (off < 0 ? -off : off) * 0x1p51 <= factor;
    const double product = snaps ? nearest : rounded, rest = product - (int)product;
    const int above = (int)product - m->minus + m->over; /* never negative */
    const int down = above / m->over - 1, up = down + (rest > 0 || above % m->over);
    const bool tips = rest > 0.5 || (rest == 0.5 && (down % 2 == 0) == (m->rounding == TO_ODD));
    switch (m->rounding) {
    case BETWEEN: ranks[LOWER] = down, ranks[UPPER] = up; break;
    case AVERAGED: ranks[LOWER] = up, ranks[UPPER] = down + 1; break;
    case DOWN: ranks[LOWER] = ranks[UPPER] = down; break;
    case UP: ranks[LOWER] = ranks[UPPER] = up; break;
    default: ranks[LOWER] = ranks[UPPER] = down + tips;
    }
    for (size_t side = LOWER; side <= UPPER; side++)
        ranks[side] = ranks[side] < 0 ? 0 : ranks[side] < count ? ranks[side] : count - 1;
}

/* Sorted entries. With a tree, which is Fenwick's, only those that it counts have a rank. */
typedef struct ranking {
    const entry *sorted;
    int *tree;
    size_t size; /* of the tree: a power of two */
} ranking;

/* A window's time is spent in these two, so they have no sanitizer. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
count_in(const ranking *r, size_t at, int change) {
    for (at++; at < r->size; at += at & (0 - at)) r->tree[at] += change;
}

__attribute__((no_sanitize("address", "thread", "undefined"))) static uint64_t
bits_at(const ranking *r, int rank) {
    size_t at = 0;
    for (size_t step = r->size / 2; step; step /= 2) {
        const int below = r->tree[at + step], passes = -(below <= rank);
        rank -= below & passes;
        at += step & (size_t)passes;
    }
    return r->sorted[at + (size_t)rank].bits;
}

static void expect(rank_scene *s, size_t output, size_t at, uint64_t bits) {
    lane_set(lane_at(s->wanted[output].bytes, output == NUMBERS ? 8 : s->f->width), at, bits);
}

static void expect_neighbours(rank_scene *s, size_t place, const ranking *r, size_t count) {
    const format *f = s->f;
    const uint64_t quiet_nan = f->infinity | (f->infinity & (0 - f->infinity)) >> 1;
    uint64_t found = f->family == TIME ? f->sign : quiet_nan;
    for (size_t i = 0; i < s->given->count; i++) {
        int ranks[2] = {0, 0};
        if (count) find_neighbours(method_of(s->flags), s->fractions[i], (int)count, ranks);
        for (size_t side = LOWER; side <= UPPER; side++) {
            if (count && (side == LOWER || ranks[UPPER] != ranks[LOWER]))
                found = bits_at(r, ranks[side]);
            expect(s, side, i * s->places + place, f->family == BOOLEAN ? found != 0 : found);
        }
    }
    expect(s, NUMBERS, place, count);
}

/* NaN comes last. The sort is stable, so each -0.0 goes to the front beforehand. */
static void sort_ascending(entry *entries, size_t count, const format *f) {
    for (size_t i = 0, front = 0; f->family == FLOATING && i < count; i++) {
        if (entries[i].bits != f->sign) continue;
        const entry zero = entries[i];
        entries[i] = entries[front];
        entries[front++] = zero;
    }
    if (count > 1) oracle_sort(entries, count, f, false, true);
}

static void solve_kth(rank_scene *s, size_t number, entry *entries, size_t count) {
    const bool descending = !(s->flags & CTOPK_SMALLEST);
    const entry padding = {oracle_padding(s->f, descending), (int64_t)s->n};
    oracle_sort(entries, count, s->f, descending, s->flags & CTOPK_NAN_LAST);
    const entry kth = s->k <= count ? entries[s->k - 1] : padding;
    expect(s, LOWER, number, kth.bits);
    expect(s, NUMBERS, number, (uint64_t)kth.index);
}

static void solve_lane(rank_scene *s, size_t place, entry *entries, size_t count) {
    sort_ascending(entries, count, s->f);
    const bool is_spoilt = count && oracle_is_nan(entries[count - 1], s->f);
    expect_neighbours(s, place, &(ranking){entries, NULL, 0}, is_spoilt ? 0 : count);
}

static void solve_groups(rank_scene *s, size_t number, entry *entries, size_t count) {
    const lane codes = tensor_lane(&s->codes, 0, number);
    size_t *starts = allocate(s->places + 1, sizeof *starts);
    entry *dealt = allocate(count, sizeof *dealt);
    for (size_t i = 0; i < count; i++) starts[lane_get(codes, (size_t)entries[i].index)]++;
    for (size_t g = 0; g < s->places; g++) starts[g + 1] += starts[g];
    for (size_t i = 0; i < count; i++)
        dealt[--starts[lane_get(codes, (size_t)entries[i].index)]] = entries[i];
    for (size_t g = 0; g < s->places; g++)
        solve_lane(s, g, dealt + starts[g], starts[g + 1] - starts[g]);
    free(starts), free(dealt);
}

typedef struct frame {
    ranking ranking;
    size_t *ranks; /* of each element in its lane, from 1; zero if it does not compete */
    size_t numbers;
    int competitors, nans;
} frame;

static void move(frame *w, size_t element, int change) {
    const size_t rank = w->ranks[element];
    if (!rank) return;
    count_in(&w->ranking, rank - 1, change);
    w->competitors += change;
    if (rank > w->numbers) w->nans += change;
}

static void solve_windows(rank_scene *s, size_t number, entry *entries, size_t count) {
    const ctopk_window *given = &s->given->window;
    frame w = {{entries, NULL, 1}, allocate(s->n, sizeof *w.ranks), count, 0, 0};
    while (w.ranking.size < count) w.ranking.size *= 2;
    w.ranking.tree = allocate(w.ranking.size, sizeof *w.ranking.tree);
    sort_ascending(entries, count, s->f);
    while (w.numbers && oracle_is_nan(entries[w.numbers - 1], s->f)) w.numbers--;
    for (size_t i = 0; i < count; i++) w.ranks[entries[i].index] = i + 1;
    for (size_t i = 0, begin = 0, end = 0; i < s->n; i++) {
        while (end < s->n && end - i <= given->after) move(&w, end++, 1);
        if (i - begin >= given->length - given->after) move(&w, begin++, -1);
        const bool is_empty = w.nans || (size_t)w.competitors < given->min_count;
        expect_neighbours(s, (number / s->inner * s->n + i) * s->inner + number % s->inner,
                          &w.ranking, is_empty ? 0 : (size_t)w.competitors);
    }
    free(w.ranks), free(w.ranking.tree);
}

void rank_scene_solve(rank_scene *s) {
    const rank_job *given = s->given;
    entry *entries = allocate(s->n, sizeof *entries);
    for (size_t number = 0; number < s->lanes; number++) {
        size_t count = 0;
        for (size_t i = 0, shown = rank_scene_read(s, number, entries); i < shown; i++)
            if (!(s->flags & CTOPK_NAN_OMIT && oracle_is_nan(entries[i], s->f)))
                entries[count++] = entries[i];
        (given->groups          ? solve_groups
         : given->window.length ? solve_windows
         : given->count         ? solve_lane
                                : solve_kth)(s, number, entries, count);
    }
    free(entries);
}
