/* Turns rows into columns, a square of vectors at a time. */
#ifndef CTOPK_KERNELS_TRANSPOSE_H
#define CTOPK_KERNELS_TRANSPOSE_H

#include "names.h"

V_INLINE void transpose_keys_as(size_t w, const char *from, size_t from_pitch, size_t rows,
                                size_t columns, char *to, size_t to_pitch) {
    const size_t slots = ISA_SLOTS(w);
    for (size_t column = 0; column < columns; column += slots) {
        for (size_t row = 0; row < rows; row += slots) {
            vec_t square[ISA_SLOTS(4)];
            UNROLL for (size_t i = 0; i < slots; i++) square[i] =
                v_load(w, from + ((row + i) * from_pitch + column) * w);
            v_transpose(w, square);
            UNROLL for (size_t i = 0; i < slots; i++) {
                if (column + i < columns)
                    v_store(w, to + ((column + i) * to_pitch + row) * w, square[i]);
            }
        }
    }
}

/* Transposes `rows` by `columns` keys within scratch. The pitches count keys. It reads as if both
 * sizes were rounded up to whole vectors, and writes as if `rows` were, so both buffers need that
 * much room. */
V_KERNEL void transpose_keys(size_t w, const char *from, size_t from_pitch, size_t rows,
                             size_t columns, char *to, size_t to_pitch) {
    BY_KEY_WIDTH(w, transpose_keys_as, from, from_pitch, rows, columns, to, to_pitch);
}

#endif
