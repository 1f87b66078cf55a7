#include "rank_scene.h"

#include <stdlib.h>

#include "ways.h"

/* The offset of the i-th element, in C order, of the dimensions in `axes`. */
static ptrdiff_t offset_of(const tensor *t, uint64_t axes, size_t i) {
    ptrdiff_t offset = 0;
    for (size_t d = t->ndim; i && d-- > 0;) {
        if (!(axes >> d & 1)) continue;
        offset += (ptrdiff_t)(i % t->shape[d]) * t->strides[d];
        i /= t->shape[d];
    }
    return offset;
}

static operand operand_new(const rank_scene *s, size_t width, layout order, rng *r) {
    const operand o = {tensor_new(width, s->j->ndim, s->j->shape, order, s->j->place, r),
                       allocate(s->n, sizeof *o.offsets)};
    for (size_t i = 0; i < s->n; i++) o.offsets[i] = offset_of(&o.t, s->given->axes, i);
    return o;
}

static unsigned char *first_of(const rank_scene *s, const operand *o, size_t number) {
    return o->t.data + offset_of(&o->t, ~s->given->axes, number);
}

/* Turns the machine's byte order into the input's, or back. */
static uint64_t reordered(const rank_scene *s, uint64_t bits, size_t width) {
    return s->flags & CTOPK_SWAPPED ? __builtin_bswap64(bits) >> (64 - 8 * width) : bits;
}

static void write_lane(const rank_scene *s, const operand *o, size_t number, lane from) {
    unsigned char *first = first_of(s, o, number);
    for (size_t i = 0; i < s->n; i++)
        lane_set(lane_at(first + o->offsets[i], from.width), 0,
                 reordered(s, lane_get(from, i), from.width));
}

size_t rank_scene_read(const rank_scene *s, size_t number, entry *entries) {
    if (!s->n) return 0;
    unsigned char *x = first_of(s, &s->x, number);
    const unsigned char *where = s->j->with_where ? first_of(s, &s->where, number) : NULL;
    size_t count = 0;
    for (size_t i = 0, w = s->f->width; i < s->n; i++) {
        const uint64_t bits = lane_get(lane_at(x + s->x.offsets[i], w), 0);
        entries[count] = (entry){reordered(s, bits, w), (int64_t)i};
        count += !where || where[s->where.offsets[i]];
    }
    return count;
}

static void fill_lanes(rank_scene *s, rng *r) {
    const size_t w = s->f->width, count = s->given->count + !s->given->count;
    const lane own = lane_at(allocate(s->n, w), w), other = lane_at(allocate(s->n, w), w);
    size_t *sampled = allocate(s->n, sizeof *sampled);
    const size_t misled = s->given->misleads ? list_sampled(s->j->dtype, s->n, count, sampled) : 0;
    for (size_t number = 0; s->n && number < s->lanes; number++) {
        pattern_fill(own, s->n, s->f, s->j->pattern, r);
        if (misled) pattern_fill(other, misled, s->f, (pattern)rng_below(r, PATTERNS), r);
        for (size_t i = 0; i < misled; i++) lane_set(own, sampled[i], lane_get(other, i));
        write_lane(s, &s->x, number, own);
        if (!s->j->with_where) continue;
        pattern_fill_mask(lane_at(own.first, 1), s->n, r);
        write_lane(s, &s->where, number, lane_at(own.first, 1));
    }
    const buffer *memory = &s->x.t.memory;
    if (s->j->literal && memory->size)
        memcpy(memory->bytes, s->j->literal, smaller(s->j->literal_size, memory->size));
    free(own.first), free(other.first), free(sampled);
}

static void deal_sizes(lane codes, const size_t *sizes, size_t groups, rng *r) {
    for (size_t g = 0, row = 0; g < groups; g++) {
        for (const size_t end = row + sizes[g]; row < end; row++) {
            const size_t other = rng_below(r, row + 1);
            lane_set(codes, row, lane_get(codes, other));
            lane_set(codes, other, g);
        }
    }
}

/* A hidden row may have any code. */
static void build_codes(rank_scene *s, rng *r) {
    const rank_job *given = s->given;
    do s->code_dtype = draw_code_dtype(r);
    while (given->groups > most_groups(format_of(s->code_dtype)));
    const layout order = rng_below(r, 2) ? DENSE : (layout)rng_below(r, BROADCAST);
    s->codes = tensor_new(format_of(s->code_dtype)->width, 1, &s->n, order, s->j->place, r);
    const lane codes = tensor_lane(&s->codes, 0, 0);
    if (given->sizes) deal_sizes(codes, given->sizes, given->groups, r);
    for (size_t i = 0; i < s->n; i++) {
        if (s->j->with_where && !s->where.t.data[s->where.offsets[i]])
            lane_set(codes, i, rng_next(r));
        else if (!given->sizes)
            lane_set(codes, i, draw_group(r, given->spread, given->groups, i, s->n));
    }
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Round ones fall on elements or halfway between them, and repeat. */
static void choose_fractions(rank_scene *s, rng *r) {
    s->fractions = allocate(s->given->count, sizeof *s->fractions);
    for (size_t i = 0; i < s->given->count; i++) {
        const size_t parts = rng_below(r, 2) ? 1000003 : rng_scale(r, 20);
        s->fractions[i] = (double)rng_below(r, parts + 1) / (double)parts;
    }
    qsort(s->fractions, s->given->count, sizeof *s->fractions, rising);
}

static uint32_t flags_taken(const rank_job *given) {
    const uint32_t own = given->count ? METHOD_BITS : CTOPK_SMALLEST | CTOPK_NAN_LAST;
    return own | CTOPK_NAN_OMIT | (given->groups ? 0 : CTOPK_SWAPPED);
}

static void prepare_outputs(rank_scene *s) {
    const size_t count = s->given->count;
    s->places = s->given->groups ? s->given->groups : s->lanes;
    if (s->given->window.length) s->places *= s->n;
    s->is_asked[LOWER] = count || !s->j->no_values;
    s->is_asked[UPPER] = count && !(s->given->no_upper && method_picks(s->flags));
    s->is_asked[NUMBERS] = !s->j->no_indices;
    for (size_t i = 0; i < OUTPUTS; i++)
        s->wanted[i] =
            buffer_new(s->places * (i == NUMBERS ? 8 : (count + !count) * s->f->width), ON_HEAP);
}

void rank_scene_build(rank_scene *s, const rank_job *given) {
    const job *j = &given->job;
    rng r = {j->seed};
    *s = (rank_scene){given, j, format_of(j->dtype), .flags = j->flags & flags_taken(given)};
    s->n = s->lanes = s->inner = 1;
    for (size_t d = 0; d < j->ndim; d++) {
        *(given->axes >> d & 1 ? &s->n : &s->lanes) *= j->shape[d];
        if (!(given->axes >> d)) s->inner *= j->shape[d];
    }
    s->k = j->k && j->k <= s->n ? j->k : s->n ? 1 + rng_below(&r, s->n) : 0;
    s->x = operand_new(s, s->f->width, j->input, &r);
    if (j->with_where) s->where = operand_new(s, 1, j->where, &r);
    fill_lanes(s, &r);
    if (given->groups) build_codes(s, &r);
    choose_fractions(s, &r);
    prepare_outputs(s);
}

void rank_scene_free(rank_scene *s) {
    for (size_t i = 0; i < OUTPUTS; i++) buffer_free(&s->wanted[i]);
    buffer_free(&s->x.t.memory), buffer_free(&s->where.t.memory), buffer_free(&s->codes.memory);
    free(s->x.offsets), free(s->where.offsets), free(s->fractions);
}
