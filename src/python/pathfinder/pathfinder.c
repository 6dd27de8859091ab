#include "python/pathfinder/pathfinder.h"

#include "loader/search/search.h"

static int to_kind(PyObject *object, void *kind) {
#define MATCH(id, noun)                                                                   \
    if (PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, noun) == 0) { \
        *(item_kind *)kind = id;                                                          \
        return 1;                                                                         \
    }
    CATALOGUE_KINDS(MATCH)
#undef MATCH
    PyErr_Format(PyExc_ValueError, "%R is not a kind of item", object);
    return 0;
}

/* The texts of a tuple of bytes, then a null. Free with PyMem_Free. */
static const char **borrow_sites(PyObject *folders) {
    const char **sites = PyMem_Calloc((size_t)PyTuple_GET_SIZE(folders) + 1, sizeof *sites);
    if (!sites)
        return (const char **)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(folders); i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(folders, i), (char **)&sites[i], NULL)) {
            PyMem_Free(sites);
            return NULL;
        }
    }
    return sites;
}

static PyObject *pathfinder_search(PyObject *module, PyObject *args) {
    item_kind kind;
    const char *name;
    PyObject *folders;
    if (!PyArg_ParseTuple(args, "O&sO!:pathfinder_search", to_kind, &kind, &name, &PyTuple_Type, &folders))
        return NULL;
    const char **sites = borrow_sites(folders);
    if (!sites)
        return NULL;
    search_result found;
    cupric_status status;
    DETACHED(status = kind == ITEM_LIBRARY ? cupric__search_load(name, sites, &found)
                                           : cupric__search_file(kind, name, sites, &found));
    PyMem_Free(sites);
    if (status == CUPRIC_LIBRARY_NOT_FOUND && kind != ITEM_LIBRARY)
        return PyErr_Format(PyExc_FileNotFoundError, "%s", cupric_error_message());
    if (status != CUPRIC_OK)
        return raise_status(PyModule_GetState(module), status);
    return Py_BuildValue("NsNN", PyUnicode_DecodeFSDefault(found.path), found.via,
                         PyLong_FromVoidPtr(found.handle), PyBool_FromLong(found.was_loaded_elsewhere));
}

static PyObject *pathfinder_catalogue(PyObject *module, PyObject *argument) {
    (void)module;
    item_kind kind;
    if (!to_kind(argument, &kind))
        return NULL;
    PyObject *rows = PyList_New(0);
    const catalogue_item *item;
    for (size_t i = 0; rows && (item = cupric__catalogue_row(i)); i++) {
        if (item->kind != kind)
            continue;
        PyObject *in_toolkit = item->shipping == SHIPS_WITH_TOOLKIT ? Py_True : Py_False;
        PyObject *row = Py_BuildValue("ssO", item->name, item->files[0], in_toolkit);
        if (!row || PyList_Append(rows, row))
            Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    return rows;
}

static PyMethodDef functions[] = {
    {"pathfinder_search", pathfinder_search, METH_VARARGS,
     "pathfinder_search($module, kind, name, sites, /)\n--\n\n"
     "Finds an item, and loads it if it is a library. Gives its path, the kind of place, its handle or 0, "
     "and whether other code had loaded it."},
    {"pathfinder_catalogue", pathfinder_catalogue, METH_O,
     "pathfinder_catalogue($module, kind, /)\n--\n\n"
     "For each item of a kind: its name, its newest file's name, and whether the toolkit has it."},
    {0},
};

/* Gives a borrowed reference. */
static PyObject *add_error(PyObject *module, const char *name, const char *doc, PyObject *base) {
    PyObject *error = PyErr_NewExceptionWithDoc(name, doc, base, NULL);
    int failed = PyModule_AddObjectRef(module, strrchr(name, '.') + 1, error);
    Py_XDECREF(error);
    return failed ? NULL : error;
}

int pathfinder_set_up(PyObject *module, module_state *state) {
    PyObject *base = add_error(module, "cupric.pathfinder.DynamicLibNotFoundError",
                               "A library could not be loaded.", PyExc_RuntimeError);
    state->library_not_found = Py_XNewRef(base);
    if (!base ||
        !add_error(module, "cupric.pathfinder.DynamicLibUnknownError", "No library has that name.", base) ||
        !add_error(module, "cupric.pathfinder.DynamicLibNotAvailableError",
                   "For a library that only another operating system has. Linux has them all.", base))
        return -1;
    return PyModule_AddFunctions(module, functions);
}
