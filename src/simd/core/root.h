/* Integer roots, since the library links no libm. */
#ifndef CTOPK_CORE_ROOT_H
#define CTOPK_CORE_ROOT_H

#include "base.h"

/* The greatest r, at least 1, whose square or cube is at most x. It is found bit by bit. */
NO_INLINE size_t root_of(double x, unsigned power) {
    size_t root = 0, bit = (size_t)1 << bit_length(x < 1e18 ? (uint64_t)x : 1ull << 60) / power;
    for (; bit; bit /= 2) {
        const double r = (double)(root | bit);
        if ((power == 2 ? r * r : r * r * r) <= x) root |= bit;
    }
    return max_size(root, 1);
}

#endif
