/* Reads lanes that run along several dimensions, whose elements count as in C order. */
#ifndef CTOPK_QUANTILES_READING_H
#define CTOPK_QUANTILES_READING_H

#include "../io/stage.h"
#include "scratch.h"

/* Bytes from the first element of a lane to the one with an index. */
FORCE_INLINE ptrdiff_t offset_in_lane(const struct inquiry *in, size_t operand, size_t index) {
    ptrdiff_t offset = 0;
    const struct dim *dim = in->dims;
    for (; index >= dim->size; dim++) {
        const size_t rest = quotient(index, dim->size);
        offset += (ptrdiff_t)(index - rest * dim->size) * dim->step[operand];
        index = rest;
    }
    return offset + (ptrdiff_t)index * dim->step[operand];
}

/* Copies elements [first, first + count) of a tile's lanes, as runs that lie `pitch` apart. */
static void copy_part_of(const struct inquiry *in, const struct tile *tile, size_t operand,
                         size_t first, size_t count, enum order_of_runs by, char *to,
                         size_t pitch) {
    const size_t w = operand == MASK ? 1 : in->job.order.width;
    const struct dim *inner = &in->dims[0], *outer = &in->dims[1];
    for (size_t index = first, end = first + count; index < end;) {
        const size_t line = quotient(index, inner->size), done = index - first;
        const size_t length = min_size((line + 1) * inner->size, end) - index;
        const struct view x = {tile->view[operand].at + offset_in_lane(in, operand, index),
                               inner->step[operand], tile->view[operand].across};
        /* Short lines of the inner dimension take fewer calls together than lanes do. */
        const size_t lines =
            by == BY_LANE && length == inner->size
                ? min_size(outer->size - line % outer->size, (end - index) / length)
                : 1;
        if (lines > tile->lanes) {
            for (size_t lane = 0; lane < tile->lanes; lane++) {
                const struct view box = {element_at(&x, lane, 0), x.along, outer->step[operand]};
                stage_grid(&in->job, w, grid_of(&box, lines, 0, length, BY_LANE),
                           to + (lane * pitch + done) * w);
            }
            index += lines * length;
            continue;
        }
        /* A lone lane is one run to grid_of(), whatever is asked. */
        struct grid grid = grid_of(&x, tile->lanes, 0, length, by);
        /* Otherwise the sort of the stack before has prefetched. */
        if (by == BY_ROW) grid.runs.ahead = in->reads_row_by_row ? grid.runs.stride : 0;
        const struct runs column = {x.at, length, 1, x.along, 0};
        in->job.kernels->copy_runs(w, by == BY_ROW && tile->lanes == 1 ? &column : &grid.runs,
                                   grid.step, to + done * w * (by == BY_ROW ? pitch : 1), pitch);
        index += length;
    }
}

/* The same in the machine's byte order. The stage needs a vector of slack. */
static void stage_part(const struct inquiry *in, const struct tile *tile, size_t operand,
                       size_t first, size_t count, enum order_of_runs by, char *to, size_t pitch) {
    copy_part_of(in, tile, operand, first, count, by, to, pitch);
    if (operand == SOURCE && in->is_swapped && count)
        in->job.kernels->swap_bytes(in->job.order.width, to,
                                    by == BY_ROW ? (count - 1) * pitch + tile->lanes
                                                 : (tile->lanes - 1) * pitch + count);
}

/* A pass has too much arithmetic for the hardware to keep far enough ahead of it. */
static ptrdiff_t ahead_of_pass(const struct tile *tile, size_t w) {
    const ptrdiff_t usual = ahead_of_lane(tile, w, false);
    return usual ? usual : READ_AHEAD;
}

/* Elements [first, first + length) of each lane of a tile, where they are contiguous. */
struct block {
    struct view view[MASK + 1];
    size_t length;
    ptrdiff_t ahead;
};

static struct block read_block(const struct inquiry *in, struct worker *worker,
                               const struct tile *tile, size_t first, size_t end) {
    struct block block = {{tile->view[SOURCE], tile->view[MASK]}, 0, 0};
    block.length = min_size(in->block, end - first);
    for (size_t operand = SOURCE; operand <= MASK && block.view[operand].at; operand++) {
        const size_t w = operand == MASK ? 1 : in->job.order.width;
        struct view *x = &block.view[operand];
        if (in->dims[0].step[operand] == (ptrdiff_t)w && in->dims[0].size == tile->n &&
            block.length >= BASE_VECTOR_BYTES && (operand == MASK || !in->is_swapped)) {
            x->at += first * w;
            if (operand == SOURCE) block.ahead = ahead_of_pass(tile, w);
            continue;
        }
        x->at = operand == MASK ? worker->stage_mask : worker->stage;
        x->across = (ptrdiff_t)(in->pitch * w);
        stage_part(in, tile, operand, first, block.length, BY_LANE, x->at, in->pitch);
    }
    return block;
}

FORCE_INLINE struct stretch stretch_of(const struct block *block, size_t lane) {
    const struct view *mask = &block->view[MASK];
    const struct stretch stretch = {element_at(&block->view[SOURCE], lane, 0),
                                    mask->at ? (const uint8_t *)element_at(mask, lane, 0) : NULL,
                                    block->length, block->ahead};
    return stretch;
}

#endif
