# A tensor's memory as a read-only NumPy array. The struct is DLPack's, whose layout is frozen.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, uint16_t, uint64_t


cdef struct DLTensor:
    char *data
    int32_t device_type, device_id, ndim
    uint8_t code, bits
    uint16_t lanes
    int64_t *shape
    int64_t *strides  # in elements; NULL for C order
    uint64_t byte_offset


# By 256 * DLPack's type code + the number of bits.
cdef dict tensor_dtypes = {
    256 * code + 8 * dtype.itemsize: dtype
    for code, names in [(0, "i1 i2 i4 i8"), (1, "u1 u2 u4 u8"), (2, "f2 f4 f8"), (5, "c8 c16"),
                        (6, "?")]
    for dtype in map(np.dtype, names.split())
}
tensor_dtypes[256 * 4 + 16] = bfloat16_bits
cdef object tensor_type = None, to_dlpack = None


cpdef cnp.ndarray view_tensor(object tensor):
    """The elements of a dense CPU tensor, in place. bfloat16 comes as BFLOAT16_BITS.

    `Tensor.numpy` would make the tensor unresizable for good, and refuses one with gradients.
    """
    global tensor_type, to_dlpack
    if to_dlpack is None:
        import torch.utils.dlpack
        tensor_type, to_dlpack = torch.Tensor, torch.utils.dlpack.to_dlpack
    cls = type(tensor)
    if cls is not tensor_type and cls.__torch_dispatch__ is not tensor_type.__torch_dispatch__:
        raise TypeError(f"a {cls.__name__} does not keep its elements as a plain tensor does; "
                        "convert it to one")
    if not tensor.is_cpu:
        raise TypeError(f"a tensor must be on the CPU, not on {tensor.device}; call .cpu() on it")
    try:
        capsule = to_dlpack(tensor)
    except (BufferError, RuntimeError) as error:
        raise unreadable(tensor) from error
    cdef const DLTensor *t = <const DLTensor *>PyCapsule_GetPointer(capsule, "dltensor")
    cdef cnp.dtype dtype = tensor_dtypes.get(256 * t.code + t.bits)
    if dtype is None or t.lanes != 1:
        raise unsupported_dtype(tensor.dtype)
    if t.ndim > capi.CTOPK_MAX_DIMS:
        raise ValueError(f"a tensor may have {capi.CTOPK_MAX_DIMS} dimensions, not {t.ndim}")
    cdef cnp.npy_intp[capi.CTOPK_MAX_DIMS] shape, strides
    cdef bint is_empty = False
    cdef int i
    for i in range(t.ndim):
        shape[i] = t.shape[i]
        strides[i] = t.strides[i] * (t.bits // 8) if t.strides != NULL else 0
        is_empty |= shape[i] == 0
    if is_empty:
        return <cnp.ndarray>new_array(t.ndim, shape, NULL, NULL, dtype)
    if not has_memory(tensor, t):
        if is_autograd_zeros(tensor):
            return np.broadcast_to(np.zeros((), dtype), tuple(tensor.shape))
        raise unreadable(tensor)
    if tensor.is_neg() or t.code == 5 and tensor.is_conj():
        return view_tensor(tensor.detach().resolve_neg().resolve_conj())
    return borrow(capsule, t.data + t.byte_offset, dtype, t.ndim, shape,
                  strides if t.strides != NULL else NULL)


cpdef bint is_autograd_zeros(object tensor) except -1:
    """torch allocates nothing for those. If it cannot say, they are refused for that reason."""
    return hasattr(tensor, "_is_zerotensor") and tensor._is_zerotensor()


cdef bint has_memory(object tensor, const DLTensor *t) except -1:
    """Whether every element of a tensor that is not empty lies in its storage.

    torch exports a storage without memory as NULL plus the offset, and a shrunk one as it is.
    """
    cdef uint64_t offset = tensor.storage_offset(), last = 0, width = t.bits // 8
    cdef int i
    for i in range(t.ndim):
        if t.strides != NULL:
            last += (t.shape[i] - 1) * t.strides[i]
        else:
            last = (last + 1) * t.shape[i] - 1
    return (<uintptr_t>t.data + t.byte_offset > offset * width
            and (offset + last + 1) * width <= <uint64_t>tensor.untyped_storage().nbytes())


cdef object unreadable(object tensor):
    if tensor.is_floating_point() and tensor.element_size() == 1:  # older DLPack has no float8
        return unsupported_dtype(tensor.dtype)
    try:
        held = tensor.untyped_storage().nbytes()
        last = sum([(n - 1) * step for n, step in zip(tensor.shape, tensor.stride())])
    except RuntimeError:  # it has no storage, or no strides
        pass
    else:
        needed = (tensor.storage_offset() + last + 1) * tensor.element_size()
        if held < needed:
            return ValueError(
                f"this tensor needs {needed} bytes of its storage, which was freed or shrunk to "
                f"{held}; restore its data first, as FSDP does when it gathers a parameter"
            )
    return TypeError(
        f"this {tensor.dtype} tensor with layout {tensor.layout} has no dense memory to read; "
        "make it a plain dense tensor, or use ctopk.torch inside torch's transforms"
    )
