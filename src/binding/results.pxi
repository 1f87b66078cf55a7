# The named tuples that calls return.

cdef extern from *:
    """
    static PyObject *new_pair(PyObject *cls, PyObject *first, PyObject *second) {
        PyTypeObject *type = (PyTypeObject *)cls;
    #if PY_VERSION_HEX < 0x030E0000 && !defined(PYPY_VERSION)
        PyObject *pair = type->tp_alloc(type, 2);
        if (!pair) return NULL;
        PyTuple_SET_ITEM(pair, 0, Py_NewRef(first));
        PyTuple_SET_ITEM(pair, 1, Py_NewRef(second));
    #else /* a tuple has more to it than its items */
        PyObject *arguments = Py_BuildValue("((OO))", first, second);
        PyObject *pair = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
        Py_XDECREF(arguments);
    #endif
        return pair;
    }
    """
    # Spares a named tuple its Python constructor.
    object new_pair(object cls, object first, object second)

cdef object result_type = collections.namedtuple("TopK", ["values", "indices"], module="ctopk")
result_type.__doc__ = "The selected values and their int64 indices, both with k along the axis."
TopK = result_type

cdef object ragged_type = collections.namedtuple("RaggedTopK", ["values", "indices", "offsets"],
                                                 module="ctopk")
ragged_type.__doc__ = ("The results of segments or rows, end to end: the i-th has "
                       "``offsets[i]:offsets[i + 1]`` of the values and their int64 indices.")
RaggedTopK = ragged_type

GroupTopK = collections.namedtuple("GroupTopK", ["values", "indices", "offsets", "labels"],
                                   module="ctopk")
GroupTopK.__doc__ = ("The best rows of each group: group i has the label ``labels[i]``, and "
                     "``offsets[i]:offsets[i + 1]`` of the values and their int64 indices.")


cdef inline object ragged_result(values, indices, offsets):
    return tuple.__new__(ragged_type, (values, indices, offsets))
