# For ctopk.torch: selections from a tensor into new tensors. torch allocates those, because it
# cannot resize memory that it borrows.

from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

cdef extern from "library.h":
    void advise_huge_pages(void *block, size_t size)

cdef enum:
    SMALL_TENSOR_DIMS = 8


@cython.final
cdef class Torch:
    """What this file needs of torch, looked up once. Its private names only save time."""

    cdef object tensor, parameter, proxy, forward_ad, to_dlpack, empty_strided, int64
    cdef object has_function, is_grad_enabled, get_num_threads
    cdef tuple watchers  # None if there is no telling whether torch is watching

    def __cinit__(self):
        import torch
        self.tensor, self.parameter, self.proxy = torch.Tensor, torch.nn.Parameter, torch.fx.Proxy
        self.forward_ad = torch.autograd.forward_ad
        self.to_dlpack, self.int64 = torch.utils.dlpack.to_dlpack, torch.int64
        self.has_function = torch.overrides.has_torch_function_unary
        self.is_grad_enabled, self.get_num_threads = torch.is_grad_enabled, torch.get_num_threads
        try:  # Inductor's allocator takes half the time of the public one
            self.empty_strided = torch._C._dynamo.guards._empty_strided_cpu
        except AttributeError:
            self.empty_strided = lambda shape, strides, dtype: torch.empty_strided(
                shape, strides, dtype=dtype, device="cpu")
        try:
            self.watchers = (torch._C._len_torch_dispatch_stack, torch._C._is_tracing,
                             torch._C._are_functorch_transforms_active)
        except AttributeError:
            self.watchers = None


cdef Torch torch_api = None


cdef inline int load_torch() except -1:
    global torch_api
    if torch_api is None:
        torch_api = Torch()
    return 0


cpdef bint is_unwatched(object tensor) except -1:
    """Whether this is a plain CPU tensor, and nothing records or transforms what is done to it.

    In doubt it is not, and the call goes through an operator, which is right in either case.
    """
    load_torch()
    if type(tensor) is not torch_api.tensor and type(tensor) is not torch_api.parameter:
        return False
    if torch_api.watchers is None:
        return False
    for watcher in torch_api.watchers:
        if watcher():
            return False
    return (not torch_api.has_function(tensor) and tensor.is_cpu
            and getattr(torch_api.forward_ad, "_current_level", 0) < 0)


cdef tuple c_order(const capi.ctopk_array *like, int axis, Py_ssize_t k):
    """The shape of `like` with k along the axis, and its strides in elements."""
    cdef tuple shape = PyTuple_New(like.ndim), strides = PyTuple_New(like.ndim)
    cdef size_t length, step = 1
    cdef int i
    for i in reversed(range(like.ndim)):
        length = k if i == axis else like.shape[i]
        set_item(shape, i, length)
        set_item(strides, i, step)
        step *= length or 1
    return shape, strides


cdef inline void set_item(tuple fresh, int i, object item) noexcept:
    Py_INCREF(item)
    PyTuple_SET_ITEM(fresh, i, item)


cdef void *fresh_memory(object tensor, bint may_be_large) except? NULL:
    cdef char *data = <char *><uintptr_t>tensor.data_ptr()
    if may_be_large:  # small pages take much of a long sort's time to fault in
        advise_huge_pages(data, tensor.nbytes)
    return data


cdef tuple run_into_tensors(const Request *request, object dtype, bint may_be_large):
    shape, strides = c_order(&request.x, request.axis, request.k)
    values = torch_api.empty_strided(shape, strides, dtype)
    indices = torch_api.empty_strided(shape, strides, torch_api.int64)
    cdef capi.ctopk_output output = capi.ctopk_output(NULL, NULL, NULL, NULL)
    output.values = fresh_memory(values, may_be_large)
    output.indices = <int64_t *>fresh_memory(indices, may_be_large)
    run_request(request, &output)
    return values, indices


cdef uint32_t parse_topk(Request *request, k, dim, largest, sorted) except? 0:
    """Sets the axis and k of a request that has its input, and returns its flags."""
    cdef uint32_t flags = 0 if parse_flag(largest, "largest") else capi.CTOPK_SMALLEST
    flags |= 0 if parse_flag(sorted, "sorted") else capi.CTOPK_UNSORTED
    request.axis = parse_axis(dim, request.x.ndim)
    request.k = parse_k(k, request.x.shape[request.axis])
    return flags


cdef object torch_threads():
    return min(torch_api.get_num_threads(), default_threads())


def topk_tensor(tensor, k, dim, largest, sorted):
    """Returns (values, indices), without gradients."""
    load_torch()
    cdef cnp.ndarray array = view_tensor(tensor)
    cdef Request request
    request.x = describe(array, dtype_code(array))
    cdef uint32_t flags = parse_topk(&request, k, dim, largest, sorted)
    set_options(&request.options, flags, torch_threads(), cnp.PyArray_SIZE(array), True)
    request.brief = False
    return run_into_tensors(&request, tensor.dtype, True)


def argsort_tensor(tensor, dim, bint descending):
    load_torch()
    cdef cnp.ndarray array = view_tensor(tensor)
    cdef capi.ctopk_array x = describe(array, dtype_code(array))
    cdef int axis = parse_axis(dim, x.ndim)
    cdef capi.ctopk_options options
    set_options(&options, capi.CTOPK_DESCENDING if descending else 0, torch_threads(),
                cnp.PyArray_SIZE(array), True)
    shape, strides = c_order(&x, axis, x.shape[axis])
    indices = torch_api.empty_strided(shape, strides, torch_api.int64)
    cdef int64_t *data = <int64_t *>fresh_memory(indices, True)
    cdef capi.ctopk_status status
    with nogil:
        status = capi.ctopk_argsort(&x, axis, data, NULL, &options)
    check_status(status)
    return indices


def topk_small_tensor(tensor, k, dim, largest, sorted):
    """`topk_tensor`, or None if the call is anything but small and ordinary.

    For one token's experts, say, making a NumPy array of the input is much of the time.
    """
    if not is_unwatched(tensor) or tensor.requires_grad and torch_api.is_grad_enabled():
        return None
    if type(k) is not int and isinstance(k, torch_api.proxy):
        return None
    try:
        capsule = torch_api.to_dlpack(tensor)
    except (BufferError, RuntimeError):
        return None
    cdef DLTensor t = (<const DLTensor *>PyCapsule_GetPointer(capsule, "dltensor"))[0]
    dtype = tensor_dtypes.get(256 * t.code + t.bits)
    cdef Request request
    request.x.dtype = 0 if dtype is None or t.lanes != 1 else find_dtype_code(dtype)
    if not (request.x.dtype and t.strides and 0 < t.ndim <= SMALL_TENSOR_DIMS):
        return None
    cdef size_t[SMALL_TENSOR_DIMS] shape
    cdef ptrdiff_t[SMALL_TENSOR_DIMS] strides
    cdef size_t size = 1
    cdef int i
    for i in range(t.ndim):
        shape[i], strides[i] = t.shape[i], t.strides[i] * (t.bits // 8)
        size *= shape[i]
    if not 0 < size < TINY_JOB or tensor.is_neg() or not has_memory(tensor, &t):
        return None
    request.x.data, request.x.ndim = t.data + t.byte_offset, t.ndim
    request.x.shape, request.x.strides = shape, strides
    set_options(&request.options, parse_topk(&request, k, dim, largest, sorted), None, size, False)
    request.brief = size <= BRIEF_INPUT
    return run_into_tensors(&request, tensor.dtype, False)
