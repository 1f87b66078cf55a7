/* Gives the results on a sheet to the outputs. */
#ifndef CTOPK_QUANTILES_RESULTS_H
#define CTOPK_QUANTILES_RESULTS_H

#include "../io/results.h"
#include "answers.h"
#include "reading.h"

/* An index of n is padding. */
FORCE_INLINE void write_kth_as(size_t w, const struct inquiry *in, const struct tile *tile,
                               const int64_t *indices) {
    for (size_t lane = 0; lane < tile->lanes; lane++) {
        const size_t index = (size_t)indices[lane];
        struct result r = padding_of(&in->job.order, tile);
        if (index < tile->n) {
            r.index = indices[lane];
            r.value = load_int(w, element_at(&tile->view[SOURCE], lane, 0) +
                                      offset_in_lane(in, SOURCE, index));
            if (in->is_swapped) r.value = swapped(w, r.value);
        }
        put_result(w, tile, lane, 0, r);
    }
}

/* Unless it `has_numbers`, each lane has n competitors. */
NO_INLINE void hand_in(const struct inquiry *in, const struct tile *tile, const struct sheet *sheet,
                       bool has_numbers) {
    const size_t w = in->job.order.width;
    struct answers a = answers_on(sheet, w, in->question.count, tile->lanes);
    a.number = tile->number, a.number_step = tile->number_step, a.n = tile->n;
    if (!has_numbers) a.counts = NULL;
    if (in->question.k)
        BY_WIDTH(w, write_kth_as, in, tile, sheet->numbers);
    else
        in->receiver->take(in->receiver, &a);
}

#endif
