/* The functions of ctopk.h for the top-k and the argsort of one vector. Each is only a jump to a
 * function for all types, which takes few enough arguments to have them in registers. */
#ifndef CTOPK_DRIVER_VECTORS_H
#define CTOPK_DRIVER_VECTORS_H

#include "api.h"

/* The end of a function's name, the type of an element, its dtype, and the type of a median. */
#define VECTOR_TYPES(X)                                                                            \
    X(i8, int8_t, CTOPK_I8, double)                                                                \
    X(i16, int16_t, CTOPK_I16, double)                                                             \
    X(i32, int32_t, CTOPK_I32, double)                                                             \
    X(i64, int64_t, CTOPK_I64, double)                                                             \
    X(u8, uint8_t, CTOPK_U8, double)                                                               \
    X(u16, uint16_t, CTOPK_U16, double)                                                            \
    X(u32, uint32_t, CTOPK_U32, double)                                                            \
    X(u64, uint64_t, CTOPK_U64, double)                                                            \
    X(f32, float, CTOPK_F32, float)                                                                \
    X(f64, double, CTOPK_F64, double)

struct typed_flags {
    ctopk_dtype dtype;
    uint32_t flags;
};

NO_INLINE ctopk_status topk_of_vector(const void *x, size_t n, size_t k, struct typed_flags typed,
                                      void *values, int64_t *indices) {
    const ctopk_array array = {x, typed.dtype, 1, &n, NULL};
    const ctopk_output out = {values, indices, NULL, NULL};
    const ctopk_options options = {.size = sizeof options, .flags = typed.flags};
    return ctopk_topk(&array, 0, k, &out, &options);
}

NO_INLINE ctopk_status argsort_of_vector(const void *x, size_t n, uint32_t flags, int64_t *indices,
                                         ctopk_dtype dtype) {
    const ctopk_array array = {x, dtype, 1, &n, NULL};
    const ctopk_options options = {.size = sizeof options, .flags = flags};
    return ctopk_argsort(&array, 0, indices, NULL, &options);
}

#define TOPK_CALL(suffix, type, dtype, real)                                                       \
    CTOPK_API ctopk_status ctopk_topk_##suffix(const type *x, size_t n, size_t k, uint32_t flags,  \
                                               type *values, int64_t *indices) {                   \
        return topk_of_vector(x, n, k, (struct typed_flags){dtype, flags}, values, indices);       \
    }
VECTOR_TYPES(TOPK_CALL)

#define ARGSORT_CALL(suffix, type, dtype, real)                                                    \
    CTOPK_API ctopk_status ctopk_argsort_##suffix(const type *x, size_t n, uint32_t flags,         \
                                                  int64_t *indices) {                              \
        return argsort_of_vector(x, n, flags, indices, dtype);                                     \
    }
VECTOR_TYPES(ARGSORT_CALL)

#endif
