# Cython declarations for all of ctopk.h, which documents them. None needs the GIL.
# Put ctopk.get_include() on the include path and compile its ctopk.c into your extension.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport (int8_t, int16_t, int32_t, int64_t,
                          uint8_t, uint16_t, uint32_t, uint64_t)


cdef extern from "ctopk.h" nogil:
    const char *CTOPK_VERSION
    enum:
        CTOPK_MAX_DIMS

    ctypedef int32_t ctopk_status
    enum:
        CTOPK_OK
        CTOPK_ERROR_NULL
        CTOPK_ERROR_DTYPE
        CTOPK_ERROR_AXIS
        CTOPK_ERROR_K
        CTOPK_ERROR_FLAGS
        CTOPK_ERROR_OPTIONS
        CTOPK_ERROR_ISA
        CTOPK_ERROR_SHAPE
        CTOPK_ERROR_OVERFLOW
        CTOPK_ERROR_MEMORY
        CTOPK_ERROR_WORKSPACE
        CTOPK_ERROR_OFFSETS
        CTOPK_ERROR_EXCLUDE
        CTOPK_ERROR_CAPACITY
        CTOPK_ERROR_CANCELLED
        CTOPK_ERROR_LEFT_OUT
        CTOPK_ERROR_CODE
        CTOPK_ERROR_SETTING
        CTOPK_ERROR_LOGIT
        CTOPK_ERROR_NO_TOKEN
        CTOPK_ERROR_FRACTION
        CTOPK_ERROR_WINDOW
        CTOPK_ERROR_EMPTY

    enum:
        CTOPK_SMALLEST
        CTOPK_UNSORTED
        CTOPK_NAN_LAST
        CTOPK_DESCENDING
        CTOPK_NAN_OMIT
        CTOPK_KEEP_TIES
        CTOPK_SWAPPED
        CTOPK_METHOD_LINEAR
        CTOPK_METHOD_LOWER
        CTOPK_METHOD_HIGHER
        CTOPK_METHOD_NEAREST
        CTOPK_METHOD_MIDPOINT
        CTOPK_METHOD_INTERPOLATED_INVERTED_CDF
        CTOPK_METHOD_INVERTED_CDF
        CTOPK_METHOD_CLOSEST_OBSERVATION
        CTOPK_METHOD_AVERAGED_INVERTED_CDF
        CTOPK_METHOD_HAZEN
        CTOPK_METHOD_WEIBULL
        CTOPK_METHOD_MEDIAN_UNBIASED
        CTOPK_METHOD_NORMAL_UNBIASED

    ctopk_status ctopk_topk_i8(const int8_t *x, size_t n, size_t k, uint32_t flags,
                               int8_t *values, int64_t *indices)
    ctopk_status ctopk_topk_i16(const int16_t *x, size_t n, size_t k, uint32_t flags,
                                int16_t *values, int64_t *indices)
    ctopk_status ctopk_topk_i32(const int32_t *x, size_t n, size_t k, uint32_t flags,
                                int32_t *values, int64_t *indices)
    ctopk_status ctopk_topk_i64(const int64_t *x, size_t n, size_t k, uint32_t flags,
                                int64_t *values, int64_t *indices)
    ctopk_status ctopk_topk_u8(const uint8_t *x, size_t n, size_t k, uint32_t flags,
                               uint8_t *values, int64_t *indices)
    ctopk_status ctopk_topk_u16(const uint16_t *x, size_t n, size_t k, uint32_t flags,
                                uint16_t *values, int64_t *indices)
    ctopk_status ctopk_topk_u32(const uint32_t *x, size_t n, size_t k, uint32_t flags,
                                uint32_t *values, int64_t *indices)
    ctopk_status ctopk_topk_u64(const uint64_t *x, size_t n, size_t k, uint32_t flags,
                                uint64_t *values, int64_t *indices)
    ctopk_status ctopk_topk_f32(const float *x, size_t n, size_t k, uint32_t flags,
                                float *values, int64_t *indices)
    ctopk_status ctopk_topk_f64(const double *x, size_t n, size_t k, uint32_t flags,
                                double *values, int64_t *indices)

    ctopk_status ctopk_argsort_i8(const int8_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_i16(const int16_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_i32(const int32_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_i64(const int64_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_u8(const uint8_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_u16(const uint16_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_u32(const uint32_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_u64(const uint64_t *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_f32(const float *x, size_t n, uint32_t flags, int64_t *indices)
    ctopk_status ctopk_argsort_f64(const double *x, size_t n, uint32_t flags, int64_t *indices)

    ctopk_status ctopk_median_i8(const int8_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_i16(const int16_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_i32(const int32_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_i64(const int64_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_u8(const uint8_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_u16(const uint16_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_u32(const uint32_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_u64(const uint64_t *x, size_t n, uint32_t flags, double *median)
    ctopk_status ctopk_median_f32(const float *x, size_t n, uint32_t flags, float *median)
    ctopk_status ctopk_median_f64(const double *x, size_t n, uint32_t flags, double *median)

    ctypedef int32_t ctopk_dtype
    enum:
        CTOPK_BOOL
        CTOPK_I8
        CTOPK_I16
        CTOPK_I32
        CTOPK_I64
        CTOPK_U8
        CTOPK_U16
        CTOPK_U32
        CTOPK_U64
        CTOPK_F16
        CTOPK_BF16
        CTOPK_F32
        CTOPK_F64
        CTOPK_TIME

    ctypedef struct ctopk_array:
        const void *data
        ctopk_dtype dtype
        size_t ndim
        const size_t *shape
        const ptrdiff_t *strides

    ctypedef struct ctopk_output:
        void *values
        int64_t *indices
        const ptrdiff_t *value_strides
        const ptrdiff_t *index_strides

    ctypedef int32_t ctopk_kind
    enum:
        CTOPK_KIND_AUTO
        CTOPK_KIND_HEAP
        CTOPK_KIND_INTROSELECT
        CTOPK_KIND_SORT

    ctypedef int32_t ctopk_isa
    enum:
        CTOPK_ISA_AUTO
        CTOPK_ISA_SCALAR
        CTOPK_ISA_AVX2
        CTOPK_ISA_NEON
        CTOPK_ISA_AVX512

    ctypedef void ctopk_parallel_for(void *context, size_t count,
                                     void (*task)(void *argument, size_t i) noexcept nogil,
                                     void *argument) noexcept nogil

    ctypedef struct ctopk_options:
        size_t size
        uint32_t flags
        ctopk_kind kind
        ctopk_isa isa
        uint32_t threads
        void *workspace
        size_t workspace_size
        ctopk_parallel_for *parallel_for
        void *parallel_context
        int (*cancel)(void *context) noexcept nogil
        void *cancel_context

    ctypedef struct ctopk_mask:
        const uint8_t *where
        const ptrdiff_t *where_strides
        const void *exclude_offsets
        const void *exclude_indices
        size_t exclude_count
        ctopk_dtype exclude_dtype

    ctypedef struct ctopk_sampling:
        size_t size
        const int64_t *k
        ptrdiff_t k_stride
        const double *p
        ptrdiff_t p_stride
        const double *min_p
        ptrdiff_t min_p_stride
        const double *temperature
        ptrdiff_t temperature_stride
        const uint8_t *where
        const ptrdiff_t *where_strides

    ctopk_status ctopk_topk(const ctopk_array *x, int axis, size_t k, const ctopk_output *out,
                            const ctopk_options *options)
    ctopk_status ctopk_argsort(const ctopk_array *x, int axis, int64_t *indices,
                               const ptrdiff_t *index_strides, const ctopk_options *options)
    ctopk_status ctopk_topk_masked(const ctopk_array *x, int axis, size_t k,
                                   const ctopk_mask *mask, const ctopk_output *out,
                                   const ctopk_options *options)
    ctopk_status ctopk_topk_update(const ctopk_array *block, int axis, size_t k,
                                   uint64_t start, size_t held, const ctopk_output *best,
                                   const ctopk_options *options)
    ctopk_status ctopk_segment_topk(const ctopk_array *x, const int64_t *offsets,
                                    size_t segments, size_t k, const ctopk_output *out,
                                    size_t capacity, int64_t *out_offsets,
                                    const ctopk_options *options)
    ctopk_status ctopk_segment_topk_masked(const ctopk_array *x, const int64_t *offsets,
                                           size_t segments, size_t k, const ctopk_mask *mask,
                                           const ctopk_output *out, size_t capacity,
                                           int64_t *out_offsets, const ctopk_options *options)
    ctypedef struct ctopk_key:
        ctopk_array values
        uint32_t flags
        const uint8_t *validity
        size_t first_bit

    ctopk_status ctopk_topk_rows(const ctopk_key *keys, size_t key_count, const ctopk_array *codes,
                                 size_t groups, size_t k, const ctopk_mask *mask, int64_t *rows,
                                 size_t capacity, int64_t *out_offsets,
                                 const ctopk_options *options)
    ctopk_status ctopk_group_topk(const ctopk_array *x, const ctopk_array *codes, size_t groups,
                                  size_t k, const ctopk_mask *mask, const ctopk_output *out,
                                  size_t capacity, int64_t *out_offsets,
                                  const ctopk_options *options)
    ctopk_status ctopk_kth(const ctopk_array *x, const int *axes, size_t axis_count, size_t k,
                           const ctopk_mask *mask, void *values, int64_t *indices,
                           const ctopk_options *options)
    ctopk_status ctopk_quantiles(const ctopk_array *x, const int *axes, size_t axis_count,
                                 const double *fractions, size_t count, const ctopk_mask *mask,
                                 void *lower, void *upper, int64_t *counts,
                                 const ctopk_options *options)
    ctypedef struct ctopk_window:
        size_t length
        size_t after
        size_t min_count
    ctopk_status ctopk_rolling_quantiles(const ctopk_array *x, int axis, const ctopk_window *window,
                                         const double *fractions, size_t count,
                                         const ctopk_mask *mask, void *lower, void *upper,
                                         int64_t *counts, const ctopk_options *options)
    ctopk_status ctopk_group_quantiles(const ctopk_array *x, const ctopk_array *codes,
                                       size_t groups, const double *fractions, size_t count,
                                       const ctopk_mask *mask, void *lower, void *upper,
                                       int64_t *counts, const ctopk_options *options)
    ctopk_status ctopk_top_p(const ctopk_array *logits, const ctopk_sampling *sampling,
                             const ctopk_output *out, size_t capacity, int64_t *out_offsets,
                             size_t *detail, const ctopk_options *options)
    ctopk_status ctopk_sample(const ctopk_array *logits, const ctopk_sampling *sampling,
                              const double *uniform, ptrdiff_t uniform_stride, int64_t *tokens,
                              size_t *detail, const ctopk_options *options)

    ctopk_status ctopk_workspace_size(const ctopk_array *x, int axis, size_t k,
                                      const ctopk_mask *mask, const ctopk_output *out,
                                      const ctopk_options *options, size_t *bytes)
    ctopk_status ctopk_segment_workspace_size(const ctopk_array *x, const int64_t *offsets,
                                              size_t segments, size_t k,
                                              const ctopk_options *options, size_t *bytes)
    ctopk_status ctopk_segment_masked_workspace_size(const ctopk_array *x, const int64_t *offsets,
                                                     size_t segments, size_t k,
                                                     const ctopk_mask *mask,
                                                     const ctopk_options *options, size_t *bytes)
    ctopk_status ctopk_rows_workspace_size(const ctopk_key *keys, size_t key_count,
                                           const ctopk_array *codes, size_t groups, size_t k,
                                           const ctopk_options *options, size_t *bytes)
    ctopk_status ctopk_group_workspace_size(const ctopk_array *x, size_t groups, size_t k,
                                            const ctopk_options *options, size_t *bytes)
    ctopk_status ctopk_quantile_workspace_size(const ctopk_array *x, const int *axes,
                                               size_t axis_count, size_t count,
                                               const ctopk_mask *mask,
                                               const ctopk_options *options, size_t *bytes)
    ctopk_status ctopk_rolling_workspace_size(const ctopk_array *x, int axis,
                                              const ctopk_window *window, size_t count,
                                              const ctopk_mask *mask, const ctopk_options *options,
                                              size_t *bytes)
    ctopk_status ctopk_group_quantile_workspace_size(const ctopk_array *x, size_t groups,
                                                     size_t count, const ctopk_options *options,
                                                     size_t *bytes)
    ctopk_status ctopk_sampling_workspace_size(const ctopk_array *logits,
                                               const ctopk_sampling *sampling, size_t capacity,
                                               const ctopk_options *options, size_t *bytes)

    ctopk_isa ctopk_best_isa()
    const char *ctopk_status_string(ctopk_status status)
    const char *ctopk_version()
