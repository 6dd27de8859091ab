#include "python/pathfinder/pathfinder.h"

#include "loader/search/search.h"

/// class DynamicLibNotFoundError(RuntimeError): ...
/// class DynamicLibUnknownError(DynamicLibNotFoundError): ...
/// class DynamicLibNotAvailableError(DynamicLibNotFoundError): ...

static int read_kind(PyObject *object, item_kind *kind) {
#define MATCH(id, noun)                                                                   \
    if (PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, noun) == 0) { \
        *kind = id;                                                                       \
        return 0;                                                                         \
    }
    CATALOGUE_KINDS(MATCH)
#undef MATCH
    PyErr_Format(PyExc_ValueError, "%R is not a kind of item", object);
    return -1;
}

/* The texts of a tuple of bytes, then a null. Free with PyMem_Free. */
static const char **borrow_sites(PyObject *folders) {
    const char **sites = PyMem_Calloc((size_t)PyTuple_GET_SIZE(folders) + 1, sizeof *sites);
    if (!sites) {
        PyErr_NoMemory();
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(folders); i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(folders, i), (char **)&sites[i], NULL)) {
            PyMem_Free(sites);
            return NULL;
        }
    }
    return sites;
}

/// def pathfinder_search(kind: str, name: str, sites: tuple[bytes, ...], /) -> tuple[str, str, int, bool]:
///     """Finds an item, and loads it if it is a library.
///
///     Gives its path, the kind of place, its handle or 0, and whether other code had loaded it.
///     """
static PyObject *pathfinder_search(PyObject *module, PyObject *kind, PyObject *name, PyObject *sites) {
    item_kind wanted;
    const char *text, **folders;
    if (read_kind(kind, &wanted) || !PyArg_Parse(name, "s:pathfinder_search", &text) ||
        !PyArg_Parse(sites, "O!:pathfinder_search", &PyTuple_Type, &sites) ||
        !(folders = borrow_sites(sites)))
        return NULL;
    search_result found;
    cupric_status status;
    WITHOUT_GIL(status = wanted == ITEM_LIBRARY ? cupric__search_load(text, folders, &found)
                                                : cupric__search_file(wanted, text, folders, &found));
    PyMem_Free(folders);
    if (status == CUPRIC_LIBRARY_NOT_FOUND && wanted != ITEM_LIBRARY)
        return PyErr_Format(PyExc_FileNotFoundError, "%s", cupric_error_message());
    if (status != CUPRIC_OK)
        return raise_status(PyModule_GetState(module), status);
    return Py_BuildValue("NsNN", PyUnicode_DecodeFSDefault(found.path), found.via,
                         PyLong_FromVoidPtr(found.handle), PyBool_FromLong(found.was_loaded_elsewhere));
}

/// def pathfinder_catalogue(kind: str, /) -> list[tuple[str, str, bool]]:
///     "For each item of a kind: its name, its newest file's name, and whether the toolkit has it."
static PyObject *pathfinder_catalogue(PyObject *module UNUSED, PyObject *kind) {
    item_kind wanted;
    if (read_kind(kind, &wanted))
        return NULL;
    PyObject *rows = PyList_New(0);
    const catalogue_item *item;
    for (size_t i = 0; rows && (item = cupric__catalogue_row(i)); i++) {
        if (item->kind != wanted)
            continue;
        PyObject *in_toolkit = item->shipping == SHIPS_WITH_TOOLKIT ? Py_True : Py_False;
        PyObject *row = Py_BuildValue("ssO", item->name, item->files[0], in_toolkit);
        if (!row || PyList_Append(rows, row))
            Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    return rows;
}

#include "generated/python/pathfinder/pathfinder.h"

static PyMethodDef functions[] = {DECLARED_FUNCTIONS};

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
