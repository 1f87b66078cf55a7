/* The memory of a rank job: its inputs, and the outputs that the oracle expects. */
#ifndef RANK_SCENE_H
#define RANK_SCENE_H

#include "quantiles.h"

enum { LOWER, UPPER, NUMBERS, OUTPUTS }; /* the k-th goes where the lower neighbour does */

/* A tensor whose lanes run along any axes. Element i of each is offsets[i] bytes past its first. */
typedef struct operand {
    tensor t;
    ptrdiff_t *offsets;
} operand;

typedef struct rank_scene {
    const rank_job *given;
    const job *j;
    const format *f;
    uint32_t flags;
    size_t n, lanes, k;
    size_t inner;  /* the lanes that lie side by side, after the last axis */
    size_t places; /* the lanes, windows or groups */
    operand x, where;
    tensor codes;
    ctopk_dtype code_dtype;
    double *fractions;
    bool is_asked[OUTPUTS];
    buffer wanted[OUTPUTS];
} rank_scene;

void rank_scene_build(rank_scene *s, const rank_job *given);
/* Lists those elements of a lane that the mask shows, and returns how many. */
size_t rank_scene_read(const rank_scene *s, size_t number, entry *entries);
void rank_scene_free(rank_scene *s);

/* The oracle, which fills in `wanted`. */
void rank_scene_solve(rank_scene *s);

#endif
