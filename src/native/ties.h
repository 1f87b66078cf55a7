/* CTOPK_KEEP_TIES into outputs that are made once the number of results is known. This is private
 * to the extension: library.c compiles ties.c after the library, whose insides it uses. */
#ifndef CTOPK_TIES_H
#define CTOPK_TIES_H

#include <stdbool.h>

#include "../simd/ctopk.h"

/* Fills *out with dense outputs for `count` results; false if there is no memory. Called at most
 * once, on the calling thread, and only if there are results. */
typedef bool make_outputs(void *context, size_t count, ctopk_output *out);

/* This is ctopk_segment_topk_masked. The options must have CTOPK_KEEP_TIES.
 * A false from `make` gives CTOPK_ERROR_MEMORY, with out_offsets unwritten. */
ctopk_status segment_topk_with_ties(const ctopk_array *x, const int64_t *offsets, size_t segments,
                                    size_t k, const ctopk_mask *mask, make_outputs *make,
                                    void *context, int64_t *out_offsets,
                                    const ctopk_options *options);

#endif
