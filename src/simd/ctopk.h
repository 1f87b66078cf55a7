/* ctopk: exact top-k, stable argsort, medians and quantiles (also of windows and
 * groups), top rows of frames, and sampling. This header is the C manual.
 *
 * Compile ctopk.c (C11, no flags needed) and include this file from C or C++.
 *
 * THE RULE. A lane is the run of elements along the chosen axis. Every call
 * returns the first k entries of a stable sort of each lane, bit for bit the
 * same on every instruction set, algorithm, layout and thread count.
 *   - Among equal values the lower index wins, in both directions.
 *   - -0.0 equals +0.0. All NaNs are equal. NaT is the NaN of CTOPK_TIME.
 *   - Values are bit copies of the input. Elements are compared as integers,
 *     so flush-to-zero and -ffast-math change nothing.
 *
 * EVERY CALL is reentrant, runs on a 64 KiB stack, and stays on the calling
 * thread unless the options ask for more. It never aborts, prints or reads the
 * environment. Unless it is cancelled, it fails before its first write or not at
 * all. If another thread writes the elements or the mask meanwhile, the choice of
 * elements is unspecified but the call ends and every index is in range. Outputs
 * must not overlap the inputs, themselves or each other; that is not checked.
 *
 * BUILD SETTINGS, all optional. Give the first two to every file that includes
 * this header, the others to ctopk.c.
 *   CTOPK_PREFIX=my_    renames each function: ctopk_topk links as my_ctopk_topk
 *   CTOPK_API=...       goes before each function: a visibility attribute, a
 *                       __declspec, or `static` if you #include "ctopk.c"
 *   CTOPK_MALLOC(size), CTOPK_FREE(pointer)    replace malloc and free
 *   CTOPK_NO_THREADS    leaves out the built-in threads
 *   CTOPK_NO_SIMD       leaves out the vector back ends
 *   CTOPK_NO_AVX512     leaves out that back end alone
 *   CTOPK_NO_1_BYTE, CTOPK_NO_2_BYTE, CTOPK_NO_4_BYTE, CTOPK_NO_8_BYTE
 *                       each leaves out the dtypes of one width
 *   CTOPK_NO_SEGMENTS, CTOPK_NO_GROUPS, CTOPK_NO_ROWS, CTOPK_NO_QUANTILES,
 *   CTOPK_NO_SAMPLING   each leaves out the work of one section below
 * A call that needs what was left out still links, and gives CTOPK_ERROR_LEFT_OUT.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CTOPK_H
#define CTOPK_H

#include <stddef.h>
#include <stdint.h>

#define CTOPK_VERSION "0.3.0"
#define CTOPK_MAX_DIMS 64

#ifndef CTOPK_API
#define CTOPK_API
#endif

#ifdef CTOPK_PREFIX
#define CTOPK_JOIN_(a, b) a##b
#define CTOPK_NAME_(prefix, name) CTOPK_JOIN_(prefix, name)
#define ctopk_topk_i8 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_i8)
#define ctopk_topk_i16 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_i16)
#define ctopk_topk_i32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_i32)
#define ctopk_topk_i64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_i64)
#define ctopk_topk_u8 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_u8)
#define ctopk_topk_u16 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_u16)
#define ctopk_topk_u32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_u32)
#define ctopk_topk_u64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_u64)
#define ctopk_topk_f32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_f32)
#define ctopk_topk_f64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_f64)
#define ctopk_argsort_i8 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_i8)
#define ctopk_argsort_i16 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_i16)
#define ctopk_argsort_i32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_i32)
#define ctopk_argsort_i64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_i64)
#define ctopk_argsort_u8 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_u8)
#define ctopk_argsort_u16 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_u16)
#define ctopk_argsort_u32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_u32)
#define ctopk_argsort_u64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_u64)
#define ctopk_argsort_f32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_f32)
#define ctopk_argsort_f64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort_f64)
#define ctopk_median_i8 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_i8)
#define ctopk_median_i16 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_i16)
#define ctopk_median_i32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_i32)
#define ctopk_median_i64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_i64)
#define ctopk_median_u8 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_u8)
#define ctopk_median_u16 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_u16)
#define ctopk_median_u32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_u32)
#define ctopk_median_u64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_u64)
#define ctopk_median_f32 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_f32)
#define ctopk_median_f64 CTOPK_NAME_(CTOPK_PREFIX, ctopk_median_f64)
#define ctopk_topk CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk)
#define ctopk_topk_masked CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_masked)
#define ctopk_topk_update CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_update)
#define ctopk_argsort CTOPK_NAME_(CTOPK_PREFIX, ctopk_argsort)
#define ctopk_segment_topk CTOPK_NAME_(CTOPK_PREFIX, ctopk_segment_topk)
#define ctopk_segment_topk_masked CTOPK_NAME_(CTOPK_PREFIX, ctopk_segment_topk_masked)
#define ctopk_group_topk CTOPK_NAME_(CTOPK_PREFIX, ctopk_group_topk)
#define ctopk_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_workspace_size)
#define ctopk_segment_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_segment_workspace_size)
#define ctopk_segment_masked_workspace_size                                                        \
    CTOPK_NAME_(CTOPK_PREFIX, ctopk_segment_masked_workspace_size)
#define ctopk_group_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_group_workspace_size)
#define ctopk_topk_rows CTOPK_NAME_(CTOPK_PREFIX, ctopk_topk_rows)
#define ctopk_rows_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_rows_workspace_size)
#define ctopk_kth CTOPK_NAME_(CTOPK_PREFIX, ctopk_kth)
#define ctopk_quantiles CTOPK_NAME_(CTOPK_PREFIX, ctopk_quantiles)
#define ctopk_quantile_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_quantile_workspace_size)
#define ctopk_rolling_quantiles CTOPK_NAME_(CTOPK_PREFIX, ctopk_rolling_quantiles)
#define ctopk_rolling_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_rolling_workspace_size)
#define ctopk_group_quantiles CTOPK_NAME_(CTOPK_PREFIX, ctopk_group_quantiles)
#define ctopk_group_quantile_workspace_size                                                        \
    CTOPK_NAME_(CTOPK_PREFIX, ctopk_group_quantile_workspace_size)
#define ctopk_top_p CTOPK_NAME_(CTOPK_PREFIX, ctopk_top_p)
#define ctopk_sample CTOPK_NAME_(CTOPK_PREFIX, ctopk_sample)
#define ctopk_sampling_workspace_size CTOPK_NAME_(CTOPK_PREFIX, ctopk_sampling_workspace_size)
#define ctopk_best_isa CTOPK_NAME_(CTOPK_PREFIX, ctopk_best_isa)
#define ctopk_status_string CTOPK_NAME_(CTOPK_PREFIX, ctopk_status_string)
#define ctopk_version CTOPK_NAME_(CTOPK_PREFIX, ctopk_version)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers in this header never change. Enumerations travel as int32_t, so
 * a value out of range is an error and not undefined behaviour. */
typedef int32_t ctopk_status;
enum {
    CTOPK_OK = 0,
    CTOPK_ERROR_NULL = 1,       /* a required pointer is NULL */
    CTOPK_ERROR_DTYPE = 2,      /* a dtype that is unknown, or not for this call */
    CTOPK_ERROR_AXIS = 3,       /* an axis outside [-ndim, ndim), or one that is listed twice */
    CTOPK_ERROR_K = 4,          /* k above the lane length, held above k, or a k-th of 0 */
    CTOPK_ERROR_FLAGS = 5,      /* a flag that is unknown, or not for this call */
    CTOPK_ERROR_OPTIONS = 6,    /* bad struct size, kind or isa */
    CTOPK_ERROR_ISA = 7,        /* this CPU or build lacks the instruction set */
    CTOPK_ERROR_SHAPE = 8,      /* a number of dimensions that the call does not take */
    CTOPK_ERROR_OVERFLOW = 9,   /* a size, extent or index does not fit its type */
    CTOPK_ERROR_MEMORY = 10,    /* the allocation failed */
    CTOPK_ERROR_WORKSPACE = 11, /* the caller's workspace is too small */
    CTOPK_ERROR_OFFSETS = 12,   /* offsets are negative, decrease or run past the end */
    CTOPK_ERROR_EXCLUDE = 13,   /* an excluded index is outside its lane */
    CTOPK_ERROR_CAPACITY = 14,  /* the outputs cannot hold the segments' or groups' results */
    CTOPK_ERROR_CANCELLED = 15, /* options.cancel asked to stop; the outputs are unspecified */
    CTOPK_ERROR_LEFT_OUT = 16,  /* a build setting left out the dtype or the function */
    CTOPK_ERROR_CODE = 17, /* a competitor's code is negative, or not below the number of groups */
    CTOPK_ERROR_SETTING = 18,  /* a row's k, p, min_p, temperature or uniform is out of range */
    CTOPK_ERROR_LOGIT = 19,    /* a logit that competes is NaN or +infinity */
    CTOPK_ERROR_NO_TOKEN = 20, /* no token of a row competes */
    CTOPK_ERROR_FRACTION = 21, /* there are no fractions, or they fall or leave [0, 1] */
    CTOPK_ERROR_WINDOW = 22,   /* a window is empty, or shorter than its other fields need */
    CTOPK_ERROR_EMPTY = 23     /* a median of no elements */
};

/* Flags. Zero is largest first, sorted, NaN above +infinity. */
#define CTOPK_SMALLEST 1u   /* top-k: smallest first */
#define CTOPK_UNSORTED 2u   /* top-k: the same elements, in any order */
#define CTOPK_NAN_LAST 4u   /* NaN comes after every number, in both directions */
#define CTOPK_DESCENDING 8u /* argsort only, which is ascending without it */
/* These two are for ctopk_segment_topk_masked and ctopk_group_topk. Besides, ctopk_topk_masked,
 * ctopk_kth, medians, all quantiles and a key take the first, and ctopk_topk_rows the second. */
#define CTOPK_NAN_OMIT 16u  /* NaN does not compete */
#define CTOPK_KEEP_TIES 32u /* every element that equals the k-th is a result too */
/* For ctopk_kth, ctopk_quantiles and ctopk_rolling_quantiles. The outputs keep the machine's. */
#define CTOPK_SWAPPED 64u /* the input has the other byte order */

/* ---- One contiguous vector ---------------------------------------------- */

/* Writes the best k of x[0..n) and their positions. Either output may be NULL. */
CTOPK_API ctopk_status ctopk_topk_i8(const int8_t *x, size_t n, size_t k, uint32_t flags,
                                     int8_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_i16(const int16_t *x, size_t n, size_t k, uint32_t flags,
                                      int16_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_i32(const int32_t *x, size_t n, size_t k, uint32_t flags,
                                      int32_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_i64(const int64_t *x, size_t n, size_t k, uint32_t flags,
                                      int64_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_u8(const uint8_t *x, size_t n, size_t k, uint32_t flags,
                                     uint8_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_u16(const uint16_t *x, size_t n, size_t k, uint32_t flags,
                                      uint16_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_u32(const uint32_t *x, size_t n, size_t k, uint32_t flags,
                                      uint32_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_u64(const uint64_t *x, size_t n, size_t k, uint32_t flags,
                                      uint64_t *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_f32(const float *x, size_t n, size_t k, uint32_t flags,
                                      float *values, int64_t *indices);
CTOPK_API ctopk_status ctopk_topk_f64(const double *x, size_t n, size_t k, uint32_t flags,
                                      double *values, int64_t *indices);

/* Writes the n positions of x in their stable order, which is ascending. Takes CTOPK_DESCENDING and
 * CTOPK_NAN_LAST. */
CTOPK_API ctopk_status ctopk_argsort_i8(const int8_t *x, size_t n, uint32_t flags,
                                        int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_i16(const int16_t *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_i32(const int32_t *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_i64(const int64_t *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_u8(const uint8_t *x, size_t n, uint32_t flags,
                                        int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_u16(const uint16_t *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_u32(const uint32_t *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_u64(const uint64_t *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_f32(const float *x, size_t n, uint32_t flags,
                                         int64_t *indices);
CTOPK_API ctopk_status ctopk_argsort_f64(const double *x, size_t n, uint32_t flags,
                                         int64_t *indices);

/* Writes the median of x[0..n), with the bits that Python's ctopk.median gives. For an even count
 * it is the mean of the middle two, in which nothing overflows. That of integers is rounded once.
 * That of an infinity and a number is the infinity, and that of opposite infinities is NaN. The
 * mean of floats is floating-point arithmetic, so flush-to-zero does apply to it.
 *
 * A NaN makes the median NaN. The only flag, CTOPK_NAN_OMIT, leaves each NaN out, and gives NaN if
 * nothing is left. An n of 0 is CTOPK_ERROR_EMPTY. CTOPK_NO_QUANTILES leaves these out too. */
CTOPK_API ctopk_status ctopk_median_i8(const int8_t *x, size_t n, uint32_t flags, double *median);
CTOPK_API ctopk_status ctopk_median_i16(const int16_t *x, size_t n, uint32_t flags, double *median);
CTOPK_API ctopk_status ctopk_median_i32(const int32_t *x, size_t n, uint32_t flags, double *median);
CTOPK_API ctopk_status ctopk_median_i64(const int64_t *x, size_t n, uint32_t flags, double *median);
CTOPK_API ctopk_status ctopk_median_u8(const uint8_t *x, size_t n, uint32_t flags, double *median);
CTOPK_API ctopk_status ctopk_median_u16(const uint16_t *x, size_t n, uint32_t flags,
                                        double *median);
CTOPK_API ctopk_status ctopk_median_u32(const uint32_t *x, size_t n, uint32_t flags,
                                        double *median);
CTOPK_API ctopk_status ctopk_median_u64(const uint64_t *x, size_t n, uint32_t flags,
                                        double *median);
CTOPK_API ctopk_status ctopk_median_f32(const float *x, size_t n, uint32_t flags, float *median);
CTOPK_API ctopk_status ctopk_median_f64(const double *x, size_t n, uint32_t flags, double *median);

/* ---- Arrays -------------------------------------------------------------- */

typedef int32_t ctopk_dtype;
enum {
    CTOPK_BOOL = 1, /* one byte; all non-zero bytes are equal */
    CTOPK_I8 = 2,
    CTOPK_I16 = 3,
    CTOPK_I32 = 4,
    CTOPK_I64 = 5,
    CTOPK_U8 = 6,
    CTOPK_U16 = 7,
    CTOPK_U32 = 8,
    CTOPK_U64 = 9,
    CTOPK_F16 = 10,
    CTOPK_BF16 = 11,
    CTOPK_F32 = 12,
    CTOPK_F64 = 13,
    CTOPK_TIME = 14 /* int64_t whose least value is NaT, as in NumPy */
};

/* Elements are in the machine's byte order and need no alignment. All strides
 * in this header are in bytes, one per dimension, and may be negative; an
 * input's may be zero. NULL strides mean dense C order. */
typedef struct ctopk_array {
    const void *data; /* element [0, ..., 0]; may be NULL if there is none */
    ctopk_dtype dtype;
    size_t ndim; /* at most CTOPK_MAX_DIMS */
    const size_t *shape;
    const ptrdiff_t *strides;
} ctopk_array;

/* Both have the input's shape, with k along the axis. Either may be NULL. */
typedef struct ctopk_output {
    void *values;
    int64_t *indices;
    const ptrdiff_t *value_strides;
    const ptrdiff_t *index_strides;
} ctopk_output;

/* The algorithm. It changes the speed only. */
typedef int32_t ctopk_kind;
enum { CTOPK_KIND_AUTO = 0, CTOPK_KIND_HEAP = 1, CTOPK_KIND_INTROSELECT = 2, CTOPK_KIND_SORT = 3 };

typedef int32_t ctopk_isa;
enum {
    CTOPK_ISA_AUTO = 0,
    CTOPK_ISA_SCALAR = 1,
    CTOPK_ISA_AVX2 = 2,
    CTOPK_ISA_NEON = 3,
    CTOPK_ISA_AVX512 = 4
};

/* Must call task(argument, i) once for each i in [0, count), in any order and
 * on any threads, and return when all are done. Tasks never wait for each
 * other, so a plain loop is valid. */
typedef void ctopk_parallel_for(void *context, size_t count, void (*task)(void *argument, size_t i),
                                void *argument);

/* Zero the struct, set `size`, then set what you need: zero always means the
 * default, and a NULL options pointer means all defaults. Fields past `size`
 * count as zero; fields that this version does not know must be zero. */
typedef struct ctopk_options {
    size_t size; /* sizeof(ctopk_options) */
    uint32_t flags;
    ctopk_kind kind;
    ctopk_isa isa;
    uint32_t threads; /* the most threads to use; 0 is 1; small jobs use one */
    /* Scratch memory, at any alignment, for one call at a time. With it the
     * library allocates nothing (though the system does, to start a thread). */
    void *workspace;
    size_t workspace_size;
    ctopk_parallel_for *parallel_for; /* in place of the built-in threads */
    void *parallel_context;
    /* Called between steps of the work, from any of the call's threads and often, so it must be
     * cheap. If it once returns non-zero, the call ends soon with CTOPK_ERROR_CANCELLED, though
     * a few passes over one lane may come first. A short call may never ask. */
    int (*cancel)(void *context);
    void *cancel_context;
} ctopk_options;

/* The best k of each lane along `axis`, which counts from the end if negative. */
CTOPK_API ctopk_status ctopk_topk(const ctopk_array *x, int axis, size_t k, const ctopk_output *out,
                                  const ctopk_options *options);

/* The stable order of each lane. Takes CTOPK_DESCENDING and CTOPK_NAN_LAST. */
CTOPK_API ctopk_status ctopk_argsort(const ctopk_array *x, int axis, int64_t *indices,
                                     const ptrdiff_t *index_strides, const ctopk_options *options);

/* ---- Masks --------------------------------------------------------------- */

/* Which elements compete. Zero the struct, then fill in either part or both. */
typedef struct ctopk_mask {
    /* A byte for each element of the input; zero takes the element out. */
    const uint8_t *where;
    const ptrdiff_t *where_strides;
    /* Compressed sparse rows, for a 2-D input along its last axis: row r leaves
     * out exclude_indices[exclude_offsets[r] .. exclude_offsets[r + 1]), which
     * may be unsorted and may repeat. Takes n bytes of scratch for each of
     * the rows that a thread works on together. */
    const void *exclude_offsets; /* rows + 1 entries */
    const void *exclude_indices; /* exclude_count entries */
    size_t exclude_count;
    ctopk_dtype exclude_dtype; /* of both arrays: CTOPK_I32 or CTOPK_I64 */
} ctopk_mask;

/* ctopk_topk among the elements that `mask` lets in; all, if it is NULL. A lane
 * with fewer than k of them ends in padding: index n, and the worst value for
 * the direction (an infinity, the integer's or bool's limit, NaT). That holds
 * with CTOPK_UNSORTED too. CTOPK_NAN_OMIT takes out each NaN as a mask would. */
CTOPK_API ctopk_status ctopk_topk_masked(const ctopk_array *x, int axis, size_t k,
                                         const ctopk_mask *mask, const ctopk_output *out,
                                         const ctopk_options *options);

/* ---- Streams ------------------------------------------------------------- */

/* Merges one block of a longer axis into a running top-k. `best` has room for
 * k entries per lane, of which the first `held` come from earlier calls with
 * the same flags; afterwards min(k, held + n) are valid. The block's elements
 * get the indices start, start + 1, ... Blocks may come in any order but must
 * not overlap. k may exceed n. Needs both outputs and refuses CTOPK_UNSORTED. */
CTOPK_API ctopk_status ctopk_topk_update(const ctopk_array *block, int axis, size_t k,
                                         uint64_t start, size_t held, const ctopk_output *best,
                                         const ctopk_options *options);

/* ---- Segments ------------------------------------------------------------ */

/* Segment i of the 1-D array x is x[offsets[i] .. offsets[i + 1]), for i below
 * `segments`. It yields its best min(k, length) entries, at out_offsets[i] in
 * the 1-D outputs, which have room for `capacity`. Indices point into x. Both
 * offset arrays have segments + 1 entries. With `out` NULL only out_offsets is
 * written: its last entry is the capacity needed. */
CTOPK_API ctopk_status ctopk_segment_topk(const ctopk_array *x, const int64_t *offsets,
                                          size_t segments, size_t k, const ctopk_output *out,
                                          size_t capacity, int64_t *out_offsets,
                                          const ctopk_options *options);

/* The same among the elements that the `where` of `mask` lets in; all, if it is
 * NULL. There is no padding: a segment yields its best min(k, competitors), and
 * with CTOPK_KEEP_TIES any that tie with the k-th. Asking for the capacity takes
 * a whole selection here. The length of x always suffices, and without ties so
 * does segments * k. */
CTOPK_API ctopk_status ctopk_segment_topk_masked(const ctopk_array *x, const int64_t *offsets,
                                                 size_t segments, size_t k, const ctopk_mask *mask,
                                                 const ctopk_output *out, size_t capacity,
                                                 int64_t *out_offsets,
                                                 const ctopk_options *options);

/* ---- Groups -------------------------------------------------------------- */

/* ctopk_segment_topk_masked for elements that come in any order. Element i of
 * the 1-D array x is in group codes[i], and group g's results are at
 * out_offsets[g], which has groups + 1 entries. `codes` is as long as x, of any
 * integer dtype, and `groups` is below 2^32 - 1. An element that the mask takes
 * out may have any code; every other code must be in [0, groups). Another thread
 * that writes the codes does no more harm than one that writes the mask, though
 * it may cause CTOPK_ERROR_CODE. */
CTOPK_API ctopk_status ctopk_group_topk(const ctopk_array *x, const ctopk_array *codes,
                                        size_t groups, size_t k, const ctopk_mask *mask,
                                        const ctopk_output *out, size_t capacity,
                                        int64_t *out_offsets, const ctopk_options *options);

/* ---- Rows ---------------------------------------------------------------- */

/* A column to rank rows by. Zero the struct, then fill in what you need. */
typedef struct ctopk_key {
    ctopk_array values; /* 1-D, and as long as those of the other keys */
    uint32_t flags;     /* CTOPK_SMALLEST, CTOPK_NAN_LAST and CTOPK_NAN_OMIT */
    /* NULL, or a bitmap as in Arrow: row i is null if bit first_bit + i is zero, counting from
     * the least significant. Nulls rank last in both directions, and tie with each other and
     * with a NaN that ranks last. With CTOPK_NAN_OMIT neither competes. */
    const uint8_t *validity;
    size_t first_bit;
} ctopk_key;

/* The first k rows of a stable sort by one key or more, the most important first. With
 * `codes` NULL all rows are one group, whatever `groups` is. Otherwise the two are as for
 * ctopk_group_topk. Group g yields its best min(k, competitors), whose numbers go to
 * out_offsets[g] in `rows`, which has room for `capacity`. out_offsets has an entry for each
 * group and one more, and with `rows` NULL is all that is written. Of a mask, only `where` is
 * taken. The options' only flag is CTOPK_KEEP_TIES, for the rows that tie with the k-th on
 * every key. CTOPK_NO_8_BYTE leaves this out too, and CTOPK_NO_GROUPS the use of codes. */
CTOPK_API ctopk_status ctopk_topk_rows(const ctopk_key *keys, size_t key_count,
                                       const ctopk_array *codes, size_t groups, size_t k,
                                       const ctopk_mask *mask, int64_t *rows, size_t capacity,
                                       int64_t *out_offsets, const ctopk_options *options);

/* ---- Quantiles ----------------------------------------------------------- */

/* Here a lane runs along each of the `axis_count` dimensions that `axes` lists, in any
 * order, and which count from the end if negative. With none, each element is a lane.
 * A lane's n elements count in C order. Outputs are dense, with the lanes in the C order
 * of the other dimensions. Of a mask, only `where` is taken. The kind has no effect.
 * On one thread, a lane of 8 MiB or more needs scratch of under a tenth of its size for up
 * to 128 fractions. With more, that grows to two copies of it, at 4 bytes or more each. */

/* Writes the last entry that ctopk_topk_masked would give for each lane, so padding
 * if fewer than k compete. k is from 1 to n. Either output may be NULL. Takes
 * CTOPK_SMALLEST, CTOPK_NAN_LAST, CTOPK_NAN_OMIT and CTOPK_SWAPPED. */
CTOPK_API ctopk_status ctopk_kth(const ctopk_array *x, const int *axes, size_t axis_count, size_t k,
                                 const ctopk_mask *mask, void *values, int64_t *indices,
                                 const ctopk_options *options);

/* A method, named as in NumPy, says where fraction f stands among c competitors in ascending
 * order. That *position* counts from 0, and is kept within [0, c - 1]. The elements at it, rounded
 * down and up, are the *neighbours*. The quantile lies between them as the position does, unless
 * the method says otherwise. One that picks an element gives it as both neighbours.
 *
 * The product in a position is rounded to a double. If moving f by 2^-51 or less, but not to zero,
 * makes the position a whole number, it is that number: 0.29 of 101 competitors stands at 29,
 * though the product is 28.999999999999996. Add one of these to the flags. */
#define CTOPK_METHOD_LINEAR 0x000u                    /* f (c - 1) */
#define CTOPK_METHOD_LOWER 0x100u                     /* picks that, rounded down */
#define CTOPK_METHOD_HIGHER 0x200u                    /* or up */
#define CTOPK_METHOD_NEAREST 0x300u                   /* or to the nearest, and at a half to even */
#define CTOPK_METHOD_MIDPOINT 0x400u                  /* halfway between its neighbours */
#define CTOPK_METHOD_INTERPOLATED_INVERTED_CDF 0x500u /* f c - 1 */
#define CTOPK_METHOD_INVERTED_CDF 0x600u              /* picks that, rounded up */
#define CTOPK_METHOD_CLOSEST_OBSERVATION 0x700u       /* or to the nearest, and at a half to odd */
#define CTOPK_METHOD_AVERAGED_INVERTED_CDF 0x800u     /* or up, but a whole one moves up a half */
#define CTOPK_METHOD_HAZEN 0x900u                     /* f c - 1/2 */
#define CTOPK_METHOD_WEIBULL 0xa00u                   /* f (c + 1) - 1 */
#define CTOPK_METHOD_MEDIAN_UNBIASED 0xb00u           /* (f (3 c + 1) - 2) / 3 */
#define CTOPK_METHOD_NORMAL_UNBIASED 0xc00u           /* (f (8 c + 2) - 5) / 8 */

/* Finds the neighbours of `count` fractions, one or more, that lie in [0, 1] and do not fall.
 * Those of the i-th go to lower[i * lanes + lane] and upper[i * lanes + lane], but `upper` may be
 * NULL if the method picks. -0.0 ranks below +0.0 here. `counts` may be NULL, and otherwise gets c
 * for each lane.
 *
 * Takes a method, CTOPK_SWAPPED and CTOPK_NAN_OMIT. Without the last, a lane in which a NaN
 * competes counts as empty. An empty lane's neighbours are NaN or NaT, or else zero. */
CTOPK_API ctopk_status ctopk_quantiles(const ctopk_array *x, const int *axes, size_t axis_count,
                                       const double *fractions, size_t count,
                                       const ctopk_mask *mask, void *lower, void *upper,
                                       int64_t *counts, const ctopk_options *options);

/* The window of element i ends at element i + after of its lane. It has `length` elements, less
 * any that would lie outside the lane. */
typedef struct ctopk_window {
    size_t length;    /* 1 or more */
    size_t after;     /* below the length */
    size_t min_count; /* with fewer competitors it counts as empty; at most the length */
} ctopk_window;

/* ctopk_quantiles of each element's window along `axis`. Each element of x, in C order, takes the
 * place of a lane in the outputs. Time is linear in the size of x, and a thread's scratch is a
 * multiple of the window. Windows of more than 2^28 elements of a lane give
 * CTOPK_ERROR_OVERFLOW. */
CTOPK_API ctopk_status ctopk_rolling_quantiles(const ctopk_array *x, int axis,
                                               const ctopk_window *window, const double *fractions,
                                               size_t count, const ctopk_mask *mask, void *lower,
                                               void *upper, int64_t *counts,
                                               const ctopk_options *options);

/* ctopk_quantiles of each group, which takes the place of a lane in the outputs. x, `codes`,
 * `groups` and the mask are as for ctopk_group_topk, though a NaN always needs a good code. It does
 * not take CTOPK_SWAPPED. A group of more than 2^31 elements gives CTOPK_ERROR_OVERFLOW.
 * CTOPK_NO_GROUPS leaves this out too. */
CTOPK_API ctopk_status ctopk_group_quantiles(const ctopk_array *x, const ctopk_array *codes,
                                             size_t groups, const double *fractions, size_t count,
                                             const ctopk_mask *mask, void *lower, void *upper,
                                             int64_t *counts, const ctopk_options *options);

/* ---- Sampling ------------------------------------------------------------ */

/* Logits are CTOPK_F16, CTOPK_BF16, CTOPK_F32 or CTOPK_F64. A row is a lane of up
 * to 2^31 tokens along the last axis, and rows count in C order. Tokens that are
 * hidden or -infinity never compete. The rest rank by the rule, largest first, and
 * weigh exp((logit - best) / temperature). A row keeps its first k; of those, the
 * fewest that reach p of their weight; and of those, the ones that weigh min_p or
 * more. It always keeps the best. Tokens that fall short of p by less than 1e-5 of
 * the last one's weight have reached it, so weights of 0.5, 0.3, 0.1 and 0.1 keep
 * two at p = 0.8.
 *
 * Weights are worked out in integers. So a row's result is the same on every
 * platform, under any compiler flags and in any batch, and running weights are
 * within 1e-5 of the total from the exact ones. These calls take no flags.
 *
 * Zero the struct and set `size`, as for the options; a NULL pointer to it means
 * all defaults. Row r's setting lies r strides past its pointer, so a stride of
 * zero gives all rows the same one, and a NULL pointer gives them the default. */
typedef struct ctopk_sampling {
    size_t size;      /* sizeof(ctopk_sampling) */
    const int64_t *k; /* at least 0; the default, 0, is no limit, nor is one above n */
    ptrdiff_t k_stride;
    const double *p; /* from 0 to 1; the default, 1, cuts nothing */
    ptrdiff_t p_stride;
    const double *min_p; /* from 0, the default, to 1 */
    ptrdiff_t min_p_stride;
    const double *temperature; /* from 0, which keeps the best alone, to infinity; 1 by default */
    ptrdiff_t temperature_stride;
    const uint8_t *where; /* NULL, or a byte for each logit; zero hides the token */
    const ptrdiff_t *where_strides;
} ctopk_sampling;

/* Writes what each row keeps, best first, at out_offsets[row] in the 1-D outputs,
 * which have room for `capacity`: the logits as values, and their token numbers as
 * indices. out_offsets has rows + 1 entries, and with `out` NULL is all it writes.
 *
 * `detail` may be NULL, and only four failures write it. CTOPK_ERROR_SETTING, and
 * after it CTOPK_ERROR_LOGIT and CTOPK_ERROR_NO_TOKEN, give it the first row at
 * fault. CTOPK_ERROR_CAPACITY gives it the capacity needed. */
CTOPK_API ctopk_status ctopk_top_p(const ctopk_array *logits, const ctopk_sampling *sampling,
                                   const ctopk_output *out, size_t capacity, int64_t *out_offsets,
                                   size_t *detail, const ctopk_options *options);

/* Writes a token for each row: the first that it keeps at which the running weight
 * exceeds the row's uniform number times the kept weight. Those numbers are in
 * [0, 1), and are laid out as a setting is. `detail` is as above. */
CTOPK_API ctopk_status ctopk_sample(const ctopk_array *logits, const ctopk_sampling *sampling,
                                    const double *uniform, ptrdiff_t uniform_stride,
                                    int64_t *tokens, size_t *detail, const ctopk_options *options);

/* ---- Workspace ----------------------------------------------------------- */

/* Stores in *bytes the workspace that ctopk_topk_masked needs for the same
 * arguments. It serves the other array calls too: pass a NULL mask, k = n for
 * ctopk_argsort (whose flag is accepted here), and the real k, even above n,
 * for ctopk_topk_update. No element is read, so x->data may be NULL, and only
 * the strides of `out` matter: NULL stands for dense outputs. */
CTOPK_API ctopk_status ctopk_workspace_size(const ctopk_array *x, int axis, size_t k,
                                            const ctopk_mask *mask, const ctopk_output *out,
                                            const ctopk_options *options, size_t *bytes);

/* The same for ctopk_segment_topk. It reads the offsets. */
CTOPK_API ctopk_status ctopk_segment_workspace_size(const ctopk_array *x, const int64_t *offsets,
                                                    size_t segments, size_t k,
                                                    const ctopk_options *options, size_t *bytes);

/* The same for ctopk_segment_topk_masked. */
CTOPK_API ctopk_status ctopk_segment_masked_workspace_size(const ctopk_array *x,
                                                           const int64_t *offsets, size_t segments,
                                                           size_t k, const ctopk_mask *mask,
                                                           const ctopk_options *options,
                                                           size_t *bytes);

/* The same for ctopk_group_topk, with any codes and any mask. It is at most a
 * multiple of the length of x plus `groups`, whatever k is. */
CTOPK_API ctopk_status ctopk_group_workspace_size(const ctopk_array *x, size_t groups, size_t k,
                                                  const ctopk_options *options, size_t *bytes);

/* The same for ctopk_topk_rows, with any mask. It reads no element, code or validity. It is a
 * multiple of the number of rows plus `groups`, since all rows may tie on the first key. Most
 * calls touch little of it, and without a workspace only what they touch is allocated. */
CTOPK_API ctopk_status ctopk_rows_workspace_size(const ctopk_key *keys, size_t key_count,
                                                 const ctopk_array *codes, size_t groups, size_t k,
                                                 const ctopk_options *options, size_t *bytes);

/* The same for ctopk_quantiles, and with a count of 1 for ctopk_kth. */
CTOPK_API ctopk_status ctopk_quantile_workspace_size(const ctopk_array *x, const int *axes,
                                                     size_t axis_count, size_t count,
                                                     const ctopk_mask *mask,
                                                     const ctopk_options *options, size_t *bytes);

/* The same for ctopk_rolling_quantiles. */
CTOPK_API ctopk_status ctopk_rolling_workspace_size(const ctopk_array *x, int axis,
                                                    const ctopk_window *window, size_t count,
                                                    const ctopk_mask *mask,
                                                    const ctopk_options *options, size_t *bytes);

/* The same for ctopk_group_quantiles, with any codes and any mask. It is a multiple of the length
 * of x, beside what each thread needs for the fractions. */
CTOPK_API ctopk_status ctopk_group_quantile_workspace_size(const ctopk_array *x, size_t groups,
                                                           size_t count,
                                                           const ctopk_options *options,
                                                           size_t *bytes);

/* The same for ctopk_top_p, and with a capacity of 0 for ctopk_sample. It reads the
 * settings, of which only k matters: the size without a k is enough for any. */
CTOPK_API ctopk_status ctopk_sampling_workspace_size(const ctopk_array *logits,
                                                     const ctopk_sampling *sampling,
                                                     size_t capacity, const ctopk_options *options,
                                                     size_t *bytes);

/* ---- About --------------------------------------------------------------- */

/* What CTOPK_ISA_AUTO stands for on this CPU. */
CTOPK_API ctopk_isa ctopk_best_isa(void);
/* A static English phrase; never NULL. */
CTOPK_API const char *ctopk_status_string(ctopk_status status);
/* The CTOPK_VERSION that the library was compiled with. */
CTOPK_API const char *ctopk_version(void);

#ifdef __cplusplus
}
#endif
#endif
