# For ctopk.torch: the top-k of a small tensor, such as one token's experts. Making NumPy arrays
# of its input and outputs would take longer than all of torch.topk.

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.pycapsule cimport PyCapsule_New


cdef struct DLManagedTensor:
    DLTensor tensor
    void *context
    void (*release)(void *) noexcept nogil

cdef enum:
    SMALL_TENSOR_DIMS = 8
    TENSOR_ALIGNMENT = 64  # as torch's own


@cython.final
cdef class Torch:
    """What this file needs of torch, looked up once. Much of it has no public form."""

    cdef object tensor, parameter, forward_ad, to_dlpack, from_dlpack
    cdef object has_function, is_grad_enabled
    cdef tuple watchers

    def __cinit__(self):
        import torch
        self.tensor, self.parameter = torch.Tensor, torch.nn.Parameter
        self.forward_ad = torch.autograd.forward_ad
        self.to_dlpack, self.from_dlpack = torch.utils.dlpack.to_dlpack, torch._C._from_dlpack
        self.has_function = torch.overrides.has_torch_function_unary
        self.is_grad_enabled = torch.is_grad_enabled
        self.watchers = (torch._C._len_torch_dispatch_stack, torch._C._is_tracing,
                         torch._C._are_functorch_transforms_active)


cdef Torch torch_api = None


cpdef bint is_unwatched(object tensor) except -1:
    """Whether this is a plain CPU tensor, and nothing records or transforms what is done to it."""
    global torch_api
    if torch_api is None:
        torch_api = Torch()
    if type(tensor) is not torch_api.tensor and type(tensor) is not torch_api.parameter:
        return False
    for watcher in torch_api.watchers:
        if watcher():
            return False
    return (not torch_api.has_function(tensor) and torch_api.forward_ad._current_level < 0
            and tensor.is_cpu)


cdef object new_tensor(DLTensor like, int axis, Py_ssize_t k, size_t count, void **data):
    """An uninitialized tensor of `count` elements in C order, with k along the axis."""
    cdef size_t header = sizeof(DLManagedTensor) + 2 * like.ndim * sizeof(int64_t)
    cdef char *block = <char *>PyMem_RawMalloc(header + TENSOR_ALIGNMENT + count * (like.bits // 8))
    if block == NULL:
        raise MemoryError()
    cdef DLManagedTensor *managed = <DLManagedTensor *>block
    cdef DLTensor *t = &managed.tensor
    managed[0] = DLManagedTensor(like, NULL, PyMem_RawFree)
    t.shape = <int64_t *>(managed + 1)
    t.strides = t.shape + t.ndim
    t.data = block + header + (0 - <uintptr_t>(block + header)) % TENSOR_ALIGNMENT
    t.byte_offset = 0
    cdef int64_t step = 1
    cdef int i
    for i in reversed(range(t.ndim)):
        t.shape[i], t.strides[i] = k if i == axis else like.shape[i], step
        step *= t.shape[i]
    data[0] = t.data
    return torch_api.from_dlpack(PyCapsule_New(managed, "dltensor", NULL))


def topk_small_tensor(tensor, k, dim, largest, sorted):
    """Returns (values, indices), or None if the call is anything but small and ordinary."""
    if not is_unwatched(tensor) or tensor.requires_grad and torch_api.is_grad_enabled():
        return None
    try:
        capsule = torch_api.to_dlpack(tensor)
    except (BufferError, RuntimeError):
        return None
    cdef DLTensor t = (<const DLTensor *>PyCapsule_GetPointer(capsule, "dltensor"))[0]
    dtype = tensor_dtypes.get(256 * t.code + t.bits)
    cdef Request request
    request.x.dtype = 0 if dtype is None or t.lanes != 1 else find_dtype_code(dtype)
    if not (request.x.dtype and t.data and t.strides and 0 < t.ndim <= SMALL_TENSOR_DIMS):
        return None
    cdef size_t[SMALL_TENSOR_DIMS] shape
    cdef ptrdiff_t[SMALL_TENSOR_DIMS] strides
    cdef size_t size = 1
    cdef int i
    for i in range(t.ndim):
        shape[i], strides[i] = t.shape[i], t.strides[i] * (t.bits // 8)
        size *= shape[i]
    if not 0 < size < TINY_JOB or tensor.is_neg():
        return None
    request.x.data, request.x.ndim = t.data + t.byte_offset, t.ndim
    request.x.shape, request.x.strides = shape, strides

    cdef uint32_t flags = 0 if parse_flag(largest, "largest") else capi.CTOPK_SMALLEST
    flags |= 0 if parse_flag(sorted, "sorted") else capi.CTOPK_UNSORTED
    request.axis = parse_axis(dim, t.ndim)
    request.k = parse_k(k, shape[request.axis])
    set_options(&request.options, flags, None, size, False)
    cdef size_t count = size // shape[request.axis] * request.k
    cdef void *value_data
    cdef void *index_data
    values = new_tensor(t, request.axis, request.k, count, &value_data)
    t.code, t.bits = 0, 64
    indices = new_tensor(t, request.axis, request.k, count, &index_data)
    cdef capi.ctopk_output output = capi.ctopk_output(value_data, <int64_t *>index_data, NULL, NULL)
    request.brief = size <= BRIEF_INPUT
    run_request(&request, &output)
    return values, indices
