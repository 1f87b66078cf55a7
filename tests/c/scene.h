/* The memory of a job: its inputs, its outputs, and the answers that the oracle expects. */
#ifndef SCENE_H
#define SCENE_H

#include "job.h"

/* What one lane or segment of the outputs must hold. */
typedef struct answer {
    lane values, indices;
    size_t room;        /* entries that the library may write */
    size_t count;       /* of those, the ones that it must */
    size_t competitors; /* of those, the ones that are not padding */
    int64_t least_index, greatest_index;
    entry *entries;
} answer;

typedef struct scene {
    const job *job;
    size_t axis, n, lanes;
    tensor x, where, values, indices;
    buffer offsets; /* of the segments, or of the excluded indices */
    buffer excluded, out_offsets;
    ctopk_mask mask;
    size_t segments;
    uint64_t start; /* UPDATE: the index of the axis's first element */
    answer *answers;
    size_t answer_count;
} scene;

void scene_build(scene *s, const job *j);
/* Compares the outputs with the answers, checks that nothing between them was written, and
 * poisons them again. */
void scene_check(scene *s);
void scene_free(scene *s);

/* A thread that overwrites the elements and the mask until it is stopped. */
typedef struct rewriter rewriter;
rewriter *rewriter_start(scene *s);
rewriter *rewriter_start_on(buffer *const *targets, size_t count, uint64_t seed);
void rewriter_stop(rewriter *w);

#endif
