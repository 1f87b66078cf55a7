/* The top-k that anyone would write: compare each element with the worst one kept, in a heap.
 * The yardstick of the scalar back end. Compile with -DT=float or another type; no NaNs. */
#include <stddef.h>
#include <stdint.h>

static int worse(T a, int64_t a_index, T b, int64_t b_index) {
    return a < b || (a == b && a_index > b_index);
}

static void sift_down(T *values, int64_t *indices, size_t size, size_t at, T value, int64_t index) {
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size)
            child += worse(values[child + 1], indices[child + 1], values[child], indices[child]);
        if (!worse(values[child], indices[child], value, index)) break;
        values[at] = values[child];
        indices[at] = indices[child];
    }
    values[at] = value;
    indices[at] = index;
}

void threshold_heap(const T *x, size_t rows, size_t n, size_t k, T *values, int64_t *indices) {
    for (size_t row = 0; row < rows; row++, x += n, values += k, indices += k) {
        for (size_t i = k; i-- > 0;) sift_down(values, indices, k, i, x[i], (int64_t)i);
        T threshold = values[0];
        for (size_t i = k; i < n; i++) {
            if (x[i] > threshold) {
                sift_down(values, indices, k, 0, x[i], (int64_t)i);
                threshold = values[0];
            }
        }
        for (size_t size = k - 1; size > 0; size--) {
            T value = values[size];
            int64_t index = indices[size];
            values[size] = values[0];
            indices[size] = indices[0];
            sift_down(values, indices, size, 0, value, index);
        }
    }
}
