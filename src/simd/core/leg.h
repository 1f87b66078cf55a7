/* The state of the search for k = 1, in kernels/best.h. */
#ifndef CTOPK_CORE_LEG_H
#define CTOPK_CORE_LEG_H

#include "base.h"

enum {
    LEG_BLOCKS = 127, /* as many as a 1-byte slot can number */
    LONGEST_PAUSE = 63,
};

/* The blocks of a lane that start in [begin, end). The lane's last overlaps the one before. */
struct leg {
    const char *x;
    size_t begin, end, last;
    ptrdiff_t ahead;
};

/* Which of some elements' bits give the least key. */
enum extreme { LEAST, GREATEST, LEAST_UNSIGNED, GREATEST_UNSIGNED };

/* The best key of a leg, and the start of the first block that has it. */
struct lead {
    int64_t key;
    size_t block;
};

/* The sign to bet on. Each lost bet in a row doubles the legs that go without one. */
struct bet {
    bool negative;
    size_t pause, next_pause;
};

#endif
