/* Turns bytes into choices, for the fuzzer and the random suites. Give each choice bytes of its
 * own, so that a mutation changes one thing. Missing bytes count as zero. */
#ifndef READER_H
#define READER_H

#include "check.h"

/* The most that a target may read. A random suite gives it this many. */
#define CHOICE_BYTES 64

typedef struct reader {
    const uint8_t *bytes;
    size_t size, at;
} reader;

/* One draw of `r` decides them all, so that their number does not shift what it draws next. */
static inline void draw_choices(rng *r, uint8_t bytes[CHOICE_BYTES]) {
    rng own = {rng_next(r)};
    for (size_t i = 0; i < CHOICE_BYTES; i++) bytes[i] = (uint8_t)rng_next(&own);
}

static inline size_t read_byte(reader *in) {
    CHECK(in->at < CHOICE_BYTES);
    size_t at = in->at++;
    return at < in->size ? in->bytes[at] : 0;
}

/* In [0, count), for a count of up to 256. */
static inline size_t read_choice(reader *in, size_t count) { return read_byte(in) % count; }

static inline size_t read_pair(reader *in) {
    size_t low = read_byte(in);
    return low | read_byte(in) << 8;
}

/* In [1, most]. Every magnitude is as likely, and a quarter lie next to a power of two. */
static inline size_t read_extent(reader *in, size_t most) {
    size_t bits = 1;
    while (most >> bits) bits++;
    size_t power = (size_t)1 << read_choice(in, bits), fraction = read_pair(in);
    size_t value = fraction % 4 ? power + (size_t)((uint64_t)power * fraction >> 16)
                                : power + fraction / 4 % 3 - 1;
    return value == 0 ? 1 : value <= most ? value : most - (value - most) % most;
}

#endif
