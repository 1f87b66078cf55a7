# The named tuples that calls return.

cdef extern from *:
    """
    static PyObject *new_named_tuple(PyObject *cls, Py_ssize_t size, PyObject *first,
                                     PyObject *second, PyObject *third) {
        PyTypeObject *type = (PyTypeObject *)cls;
    #if PY_VERSION_HEX < 0x030E0000 && !defined(PYPY_VERSION)
        PyObject *items[] = {first, second, third}, *made = type->tp_alloc(type, size);
        for (Py_ssize_t i = 0; made && i < size; i++)
            PyTuple_SET_ITEM(made, i, Py_NewRef(items[i]));
    #else /* a tuple has more to it than its items */
        PyObject *arguments = Py_BuildValue(size == 2 ? "((OO))" : "((OOO))", first, second, third);
        PyObject *made = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
        Py_XDECREF(arguments);
    #endif
        return made;
    }
    """
    # Spares a named tuple of two or three items its Python constructor.
    object new_named_tuple(object cls, Py_ssize_t size, object first, object second, object third)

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

GroupQuantile = collections.namedtuple("GroupQuantile", ["values", "labels"], module="ctopk")
GroupQuantile.__doc__ = "The quantiles of each group: ``labels[i]`` has ``values[..., i]``."
