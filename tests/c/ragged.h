/* Jobs for ctopk_group_topk and ctopk_segment_topk_masked, with their oracle. */
#ifndef RAGGED_H
#define RAGGED_H

#include "job.h"

typedef struct ragged_tally {
    size_t failed_allocations, short_workspaces, short_outputs, bad_codes, cancelled;
    size_t most_threads, most_tasks, extra_ties;
} ragged_tally;

/* Runs a job of any function as one vector of its longest dimension. Its seed chooses between
 * groups and segments, their number and sizes, and whether to omit NaN and to keep ties. */
void ragged_run(const job *given, ragged_tally *tally);

#endif
