/* How neighbours leave the library: a worker hands those of some lanes to a *receiver* while they
 * are in the cache. That of ctopk.h copies them to the caller's arrays. The Python package has one
 * that interpolates, so it needs no array but its result. */
#ifndef CTOPK_QUANTILES_ANSWERS_H
#define CTOPK_QUANTILES_ANSWERS_H

#include "../core/ranks.h"

/* The neighbours of some fractions in some lanes, with a row of elements for each fraction. */
struct answers {
    const char *lower, *upper;
    size_t width, pitch; /* bytes of an element, and from one row to the next */
    size_t first_fraction, fractions;
    size_t lanes;
    size_t number, number_step; /* of the first lane among all, and to the next; it may wrap */
    const int64_t *counts;      /* of each lane's competitors, or NULL if all have n */
    size_t n;
};

struct receiver {
    void (*take)(struct receiver *self, const struct answers *a); /* on any worker */
    size_t lanes;                                                 /* of the whole call */
};

FORCE_INLINE struct answers answers_on(const struct sheet *sheet, size_t w, size_t fractions,
                                       size_t lanes) {
    return (struct answers){.lower = sheet->neighbours,
                            .upper = sheet->neighbours + sheet->pitch * w,
                            .width = w,
                            .pitch = 2 * sheet->pitch * w,
                            .fractions = fractions,
                            .lanes = lanes,
                            .number_step = 1,
                            .counts = sheet->numbers};
}

FORCE_INLINE void spread_row_as(size_t w, const char *from, size_t count, size_t number,
                                size_t step, char *to) {
    for (size_t i = 0; i < count; i++, number += step) memcpy(to + number * w, from + i * w, w);
}

/* Copies entries of 1, 2, 4 or 8 bytes to the places number, number + step, ... */
static void spread_row(size_t w, const char *from, size_t count, size_t number, size_t step,
                       char *to) {
    if (step == 1 && count > 1)
        memcpy(to + number * w, from, count * w);
    else
        BY_WIDTH_IN(1 | 2 | 4 | 8, w, spread_row_as, from, count, number, step, to);
}

/* The outputs of ctopk_quantiles, any of which may be NULL here. */
struct neighbour_arrays {
    struct receiver receiver;
    char *lower, *upper;
    int64_t *counts;
};

static void copy_answers(struct receiver *self, const struct answers *a) {
    const struct neighbour_arrays *to = (const struct neighbour_arrays *)self;
    const size_t w = a->width;
    for (size_t i = 0; to->lower && i < a->fractions; i++) {
        const size_t number = (a->first_fraction + i) * self->lanes + a->number;
        spread_row(w, a->lower + i * a->pitch, a->lanes, number, a->number_step, to->lower);
        if (to->upper)
            spread_row(w, a->upper + i * a->pitch, a->lanes, number, a->number_step, to->upper);
    }
    for (size_t i = 0; to->counts && !a->first_fraction && i < a->lanes; i++)
        store_int(8, to->counts + (a->number + i * a->number_step),
                  a->counts ? a->counts[i] : (int64_t)a->n);
}

static struct neighbour_arrays arrays_at(void *lower, void *upper, int64_t *counts) {
    return (struct neighbour_arrays){{copy_answers, 0}, (char *)lower, (char *)upper, counts};
}

/* For a call with so many lanes. NULL if it would copy to an array that the caller has not given.
 */
static struct receiver *receiver_of(struct neighbour_arrays *to, struct method method,
                                    size_t lanes) {
    const bool has_arrays = to->lower && (to->upper || picks_element(method));
    to->receiver.lanes = lanes;
    return has_arrays || to->receiver.take != copy_answers ? &to->receiver : NULL;
}

#endif
