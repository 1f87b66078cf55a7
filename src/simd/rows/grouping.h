/* How a query learns the group of each row. Workers look groups up side by side, and between their
 * steps the calling thread alone adds those that were new. So nothing is locked or held twice. */
#ifndef CTOPK_ROWS_GROUPING_H
#define CTOPK_ROWS_GROUPING_H

#include "query.h"

#define NO_GROUP UINT32_MAX

struct grouping {
    size_t count; /* of the groups so far, some of which may have no row */
    /* Takes rows without a list. Writes NO_GROUP for each whose group is new, and may for any that
     * `add` has not had. */
    void (*find)(const struct grouping *self, size_t worker, struct rows rows, uint32_t *groups);
    /* Takes a list of competitors that had NO_GROUP. It may fail the query. */
    void (*add)(struct grouping *self, struct query *q, struct rows rows, uint32_t *groups);
    /* Takes rows without a list. For each but the last, writes zero only if the next is sure to be
     * in the same group, which may be new. */
    void (*compare)(const struct grouping *self, size_t worker, struct rows rows,
                    uint64_t *differences);
};

/* Takes rows without a list, and their verdicts or NULL. Gives each competitor its group. */
static void add_missing(struct query *q, struct grouping *grouping, struct rows rows,
                        const uint8_t *competes, uint32_t *groups) {
    int64_t list[ROW_BLOCK];
    uint32_t added[ROW_BLOCK];
    size_t count = 0;
    FOR_EACH_WHERE(i, rows.count, groups[i] == NO_GROUP,
                   if (!competes || competes[i]) list[count++] = (int64_t)(rows.first + i));
    if (count) grouping->add(grouping, q, (struct rows){list, 0, count}, added);
    for (size_t i = 0; q->status == CTOPK_OK && i < count; i++)
        groups[(size_t)list[i] - rows.first] = added[i];
}

/* The group of every row. */
struct numbering {
    struct query *q;
    struct grouping *grouping;
    uint32_t *groups;
    uint8_t *competes; /* NULL if all do; the others may keep NO_GROUP */
    size_t first;      /* of the round */
    shared_counter new_groups;
};

static void number_part(void *context, size_t worker, struct span part) {
    struct numbering *all = (struct numbering *)context;
    int64_t competes[ROW_BLOCK];
    bool any_is_new = false;
    for (size_t i = part.begin; i < part.end; i += ROW_BLOCK) {
        const struct rows rows = {NULL, all->first + i, min_size(part.end - i, ROW_BLOCK)};
        uint32_t *groups = all->groups + rows.first;
        all->grouping->find(all->grouping, worker, rows, groups);
        for (size_t j = 0; j < rows.count; j++) any_is_new |= groups[j] == NO_GROUP;
        if (!all->competes) continue;
        find_competitors(all->q, rows, competes);
        for (size_t j = 0; j < rows.count; j++) all->competes[rows.first + j] = competes[j] & 1;
    }
    if (any_is_new) fetch_increment(&all->new_groups);
}

/* Goes in rounds that double, since most groups are new in the first rows. */
static struct numbering number_rows(struct query *q, struct grouping *grouping) {
    struct numbering all = {q, grouping, (uint32_t *)take(q, q->n, 4), NULL, 0, 0};
    if (q->where || omits_rows(q)) all.competes = (uint8_t *)take(q, q->n, 1);
    const size_t longest = q->workers > 1 ? q->workers * 8 * STRETCH : STRETCH;
    for (size_t count = ROW_BLOCK; !q->is_measuring && all.first < q->n;
         all.first += count, count = min_size(2 * count, longest)) {
        const size_t end = all.first + (count = min_size(count, q->n - all.first));
        all.new_groups = 0;
        if (share(q, workers_for(q, count, FILTER_WORK), count, STRETCH, number_part, &all)) break;
        for (size_t row = all.first; counter_is_set(&all.new_groups) && row < end;
             row += ROW_BLOCK) {
            const struct rows rows = {NULL, row, min_size(end - row, ROW_BLOCK)};
            add_missing(q, grouping, rows, all.competes ? all.competes + row : NULL,
                        all.groups + row);
            if (q->status != CTOPK_OK) return all;
        }
    }
    return all;
}

static void hide_part(void *context, size_t worker, struct span part) {
    const struct numbering all = *(const struct numbering *)context;
    (void)worker;
    for (size_t i = part.begin; i < part.end; i++) all.groups[i] |= (uint32_t)all.competes[i] - 1;
}

/* The same in one array, where each row that does not compete has NO_GROUP. */
static uint32_t *number_competitors(struct query *q, struct grouping *grouping) {
    struct numbering all = number_rows(q, grouping);
    if (all.competes) share(q, workers_for(q, q->n, 1), q->n, STRETCH, hide_part, &all);
    give_back(q, all.competes);
    return all.groups;
}

#endif
