/* Strided arrays in awkward layouts, each in a buffer no larger than it needs. */
#ifndef TENSOR_H
#define TENSOR_H

#include <string.h>

#include "check.h"
#include "memory.h"

#define TENSOR_MAX_DIMS 5

typedef enum layout {
    DENSE,     /* C order, passed as NULL strides */
    C_ORDER,   /* the same, with its strides spelled out */
    FORTRAN,   /* first dimension fastest */
    SHIFTED,   /* C order, one byte off its alignment */
    PADDED,    /* contiguous rows with gaps between them */
    SPACED,    /* every second to fourth element */
    PACKED,    /* one field of a record of odd size */
    REVERSED,  /* every stride negative */
    MIRRORED,  /* C order, with the last dimension backwards */
    STEPPED,   /* every second to seventeenth element, in either direction */
    SCRAMBLED, /* dimensions in any order and direction, with gaps */
    BROADCAST, /* a stride or more is zero; from here on for inputs only */
    WINDOWS,   /* every stride is one element, so lanes overlap */
    LAYOUTS
} layout;

typedef struct tensor {
    buffer memory;
    unsigned char *data;
    layout order;
    size_t width, ndim, shape[TENSOR_MAX_DIMS];
    ptrdiff_t strides[TENSOR_MAX_DIMS];
} tensor;

/* A run of elements. Their bits travel in the low end of a uint64_t. */
typedef struct lane {
    unsigned char *first;
    ptrdiff_t step;
    size_t width;
} lane;

tensor tensor_new(size_t width, size_t ndim, const size_t *shape, layout order, placement place,
                  rng *r);
/* The strides to give to the library. */
const ptrdiff_t *tensor_strides(const tensor *t);
/* Lanes are numbered in C order of the other dimensions. */
lane tensor_lane(const tensor *t, size_t axis, size_t number);

static inline lane lane_at(void *bytes, size_t w) { return (lane){bytes, (ptrdiff_t)w, w}; }

/* The same lane without its first `count` elements. */
static inline lane lane_skip(lane l, size_t count) {
    l.first += (ptrdiff_t)count * l.step;
    return l;
}

typedef union element {
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} element;

static inline uint64_t lane_get(lane l, size_t i) {
    const unsigned char *at = lane_skip(l, i).first;
    element e;
    switch (l.width) {
    case 1: return *at;
    case 2: memcpy(&e, at, 2); return e.u16;
    case 4: memcpy(&e, at, 4); return e.u32;
    default: memcpy(&e, at, 8); return e.u64;
    }
}

static inline void lane_set(lane l, size_t i, uint64_t bits) {
    unsigned char *at = lane_skip(l, i).first;
    switch (l.width) {
    case 1: *at = (uint8_t)bits; break;
    case 2: memcpy(at, &(uint16_t){(uint16_t)bits}, 2); break;
    case 4: memcpy(at, &(uint32_t){(uint32_t)bits}, 4); break;
    default: memcpy(at, &bits, 8);
    }
}

#endif
