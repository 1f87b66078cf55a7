/* An inquiry is a call for the k-th element or for quantiles: a job whose lanes may run along
 * several dimensions, the question that it asks of each, and the rest of its plan. */
#ifndef CTOPK_JOB_INQUIRY_H
#define CTOPK_JOB_INQUIRY_H

#include "job.h"

/* Tenths of a standard deviation of safety on each side of a bracket: one lane in 1,000 misses, and
 * takes about five more passes. */
enum { BRACKET_MARGIN = 33 };

/* A histogram's bins are fitted to this many evenly spaced keys of a sample. */
enum { FITTED_KEYS = 256 };

enum rank_method {
    RANK_SORTED,    /* short lanes get a slot each, and a network sorts them */
    RANK_BISECTED,  /* several longer ones at a time, by counting bytes */
    RANK_LOADED,    /* introselect, on all keys of a lane */
    RANK_BRACKETED, /* the same, on the keys in brackets that a sample gives */
    RANK_COUNTED,   /* or in the bins of a histogram */
    /* For windows. */
    RANK_STACKED_WINDOWS, /* each short one gets a slot, as a lane would */
    RANK_SLIDING          /* a few long ones are sorted together, and a set of ranks slides on */
};

/* A tile of its job has the first element of each lane. For a k it also has the lane's results,
 * and for fractions its number. */
struct inquiry {
    struct job job;
    struct question question;
    struct dim dims[CTOPK_MAX_DIMS]; /* along which a lane runs, innermost first; at least two */
    size_t ndim;
    bool is_swapped;
    struct receiver *receiver; /* for fractions */
    /* The plan. */
    enum rank_method method;
    size_t batch;          /* lanes that are read together */
    size_t together;       /* and of those, that are bisected together */
    size_t block;          /* elements of each that are read at once */
    size_t pitch;          /* entries from one lane of the stage to the next, or from row to row */
    bool reads_row_by_row; /* a stack is copied, and only the next of its rows is prefetched */
    size_t sample;         /* its size */
    size_t samplers;       /* the workers that share it */
    size_t capacity;       /* of a pool */
    size_t bins;           /* the most that a histogram has, in all its copies */
    size_t bin_sample;     /* the size of the sample that they are fitted to */
    /* The scratch. */
    struct worker *workers;
    struct rank_scratch *scratches;
};

/* An inquiry of the windows along one dimension. A tile has one *leg* of some lanes' windows, and
 * takes it a *chunk* of windows at a time. */
struct rolling {
    struct inquiry in;
    size_t before, length; /* of a window, without what lies outside every lane */
    size_t number_step;    /* from one window of a lane to the next, in the outputs */
    size_t chunk, leg, legs;
    struct window_scratch *scratches;
};

#endif
