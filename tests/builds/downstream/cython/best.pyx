from libc.stdint cimport int64_t

from ctopk.capi cimport CTOPK_OK, ctopk_status, ctopk_status_string, ctopk_topk_f32


def best(const float[::1] x, int64_t[::1] indices):
    cdef ctopk_status status
    with nogil:
        status = ctopk_topk_f32(&x[0], x.shape[0], indices.shape[0], 0, NULL, &indices[0])
    if status != CTOPK_OK:
        raise ValueError(ctopk_status_string(status).decode())
