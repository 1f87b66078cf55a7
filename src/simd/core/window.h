/* A window that slides over elements whose ranks are known, for kernels/slide.h. */
#ifndef CTOPK_CORE_WINDOW_H
#define CTOPK_CORE_WINDOW_H

#include "base.h"

enum { MOST_BIT_LEVELS = 6 }; /* enough for 2^32 members */

/* A set of numbers, as bits. Each further level has a bit for each word of the one before that is
 * not zero, so a search crosses any gap in a few steps. */
struct bit_tree {
    uint64_t *levels[MOST_BIT_LEVELS];
    size_t depth, words; /* those of all levels, which lie end to end */
};

/* For the numbers below `size`. `room` is NULL if only the words are to be counted. */
static struct bit_tree lay_out_bits(uint64_t *room, size_t size) {
    struct bit_tree tree = {{NULL}, 0, 0};
    do {
        if (room) tree.levels[tree.depth] = room + tree.words;
        tree.words += size = divide_up(size, 64);
        tree.depth++;
    } while (size > 1);
    return tree;
}

/* Elements [i, i + length) are the i-th of `count` windows. */
struct slide {
    size_t length, count;
    /* The competitors' ranks have no ties, and are below `stop`. That is a multiple of four, and is
     * what an empty window finds. All other elements have the rank stop + 2. */
    const uint32_t *ranks;
    size_t stop;
    /* What each window asks for: the sum of its two neighbours' ranks within it. Unless that
     * `varies`, there is one entry. */
    const uint32_t *asked;
    bool varies;
    struct bit_tree members;
    uint32_t *lower, *upper; /* get their ranks among all; `upper` is NULL if they are the same */
};

#endif
