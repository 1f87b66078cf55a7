/* Sorts texts from their most significant bytes on: ctopk_argsort orders a range by one digit of
 * seven bytes, and each run that ties becomes a range for the next digit. */
#ifndef TEXT_SORT_H
#define TEXT_SORT_H

#include "texts.h"

enum {
    DIGIT_BYTES = 7,
    FEW_TEXTS = 8,        /* a run of up to this many is sorted by insertion */
    TEXTS_PER_POLL = 4096 /* between two questions to options.cancel */
};

/* Places [begin, end) of the order hold texts whose first `depth` bytes are the same. */
typedef struct text_range {
    size_t begin, end, depth;
} text_range;

typedef struct text_sort {
    const text *texts;
    size_t count;
    int64_t *order; /* the result */
    /* Scratch: `count` of the first two, and count / FEW_TEXTS + 1 ranges. */
    uint64_t *digits;
    int64_t *places;
    text_range *ranges;
} text_sort;

/* The bytes, padded with zeros, above the number that are left, which counts up to one more. So a
 * text precedes all that continue it, even with zeros. */
FORCE_INLINE uint64_t digit_of(text t, size_t depth) {
    const size_t left = min_size(t.size - depth, DIGIT_BYTES + 1);
    if (left > DIGIT_BYTES) return load_big_endian(t.at + depth) >> 8 << 8 | left;
    uint64_t digit = left;
    for (size_t i = 0; i < left; i++)
        digit |= (uint64_t)(uint8_t)t.at[depth + i] << 8 * (DIGIT_BYTES - i);
    return digit;
}

FORCE_INLINE bool goes_on(uint64_t digit) { return (uint8_t)digit > DIGIT_BYTES; }

static void insert_texts(const text *texts, int64_t *order, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const int64_t row = order[i];
        size_t place = i;
        for (; place && compare_texts(texts[order[place - 1]], texts[row]) > 0; place--)
            order[place] = order[place - 1];
        order[place] = row;
    }
}

FORCE_INLINE bool stops_sorting(const ctopk_options *options, size_t *steps) {
    return ++*steps % TEXTS_PER_POLL == 0 && options->cancel &&
           options->cancel(options->cancel_context);
}

static ctopk_status sort_texts(const text_sort *s, const ctopk_options *options) {
    size_t waiting = 0, steps = 0;
    for (size_t i = 0; i < s->count; i++) s->order[i] = (int64_t)i;
    s->ranges[waiting++] = (text_range){0, s->count, 0};
    while (waiting) {
        const text_range range = s->ranges[--waiting];
        const size_t count = range.end - range.begin;
        const ctopk_array digits = {s->digits, CTOPK_U64, 1, &count, NULL};
        int64_t *order = s->order + range.begin, *places = s->places;
        for (size_t i = 0; i < count; i++) {
            if (stops_sorting(options, &steps)) return CTOPK_ERROR_CANCELLED;
            s->digits[i] = digit_of(s->texts[order[i]], range.depth);
        }
        CHECK(ctopk_argsort(&digits, 0, places, NULL, options));
        for (size_t begin = 0, end = 0; begin < count; begin = end) {
            const uint64_t digit = s->digits[places[begin]];
            if (stops_sorting(options, &steps)) return CTOPK_ERROR_CANCELLED;
            for (; end < count && s->digits[places[end]] == digit; end++)
                places[end] = order[places[end]];
            if (end - begin <= FEW_TEXTS)
                insert_texts(s->texts, places + begin, end - begin);
            else if (goes_on(digit))
                s->ranges[waiting++] =
                    (text_range){range.begin + begin, range.begin + end, range.depth + DIGIT_BYTES};
        }
        memcpy(order, places, count * sizeof *order);
    }
    return CTOPK_OK;
}

#endif
