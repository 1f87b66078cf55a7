#include "tensor.h"

#include <string.h>

static void choose_strides(tensor *t, rng *r) {
    size_t fastest_first[TENSOR_MAX_DIMS];
    for (size_t i = 0; i < t->ndim; i++) {
        size_t other = t->order == SCRAMBLED ? rng_below(r, i + 1) : i;
        fastest_first[i] = t->order == FORTRAN ? i : t->ndim - 1 - i;
        size_t moved = fastest_first[other];
        fastest_first[other] = fastest_first[i];
        fastest_first[i] = moved;
    }
    size_t repeated = t->order == BROADCAST ? rng_below(r, t->ndim) : t->ndim;
    size_t step = t->width;
    if (t->order == SPACED) step *= 2 + rng_below(r, 3);
    if (t->order == STEPPED) step *= 1 + rng_scale(r, 16);
    const bool mirrored = t->order == MIRRORED || (t->order == STEPPED && rng_below(r, 2));
    if (t->order == PACKED) step += 1;
    for (size_t i = 0; i < t->ndim; i++) {
        size_t d = fastest_first[i];
        if (d == repeated || (t->order == BROADCAST && rng_below(r, 8) == 0)) continue;
        bool backwards = t->order == REVERSED || (mirrored && i == 0) ||
                         (t->order == SCRAMBLED && rng_below(r, 3) == 0);
        t->strides[d] = backwards ? -(ptrdiff_t)step : (ptrdiff_t)step;
        if (t->order != WINDOWS) step *= t->shape[d] ? t->shape[d] : 1;
        if (t->order == PADDED || t->order == SCRAMBLED) step += t->width * rng_below(r, 4);
    }
}

tensor tensor_new(size_t width, size_t ndim, const size_t *shape, layout order, placement place,
                  rng *r) {
    tensor t = {.order = order, .width = width, .ndim = ndim};
    memcpy(t.shape, shape, ndim * sizeof *shape);
    choose_strides(&t, r);
    size_t below = order == SHIFTED, above = width + below;
    for (size_t d = 0; d < ndim; d++) {
        if (shape[d] == 0) {
            below = above = 0;
            break;
        }
        if (t.strides[d] < 0)
            below += (shape[d] - 1) * (size_t)-t.strides[d];
        else
            above += (shape[d] - 1) * (size_t)t.strides[d];
    }
    t.memory = buffer_new(below + above, place);
    t.data = t.memory.bytes + below;
    return t;
}

const ptrdiff_t *tensor_strides(const tensor *t) { return t->order == DENSE ? NULL : t->strides; }

lane tensor_lane(const tensor *t, size_t axis, size_t number) {
    lane l = {t->data, t->strides[axis], t->width};
    for (size_t d = t->ndim; t->memory.size && d-- > 0;) {
        if (d == axis) continue;
        l.first += (ptrdiff_t)(number % t->shape[d]) * t->strides[d];
        number /= t->shape[d];
    }
    return l;
}
