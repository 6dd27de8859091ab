/* The objects that the bindings are made of. Each is built from its row when it is first asked for.
 *
 * In this folder a function that returns int gives 0, or -1 with an exception set, and one that returns a
 * pointer gives null with an exception set, unless its comment says otherwise. */
#ifndef CUPRIC_PYTHON_BINDINGS_BINDINGS_H
#define CUPRIC_PYTHON_BINDINGS_BINDINGS_H

#include "python/bindings/tables.h"

/* exports.c */

int bindings_set_up(PyObject *module, module_state *state);

/* The exception class of a module whose failures raise. Borrowed. */
PyObject *error_for(module_state *state, const api_module *module);

/* The type that some module exports under this name, which must exist. */
const api_type *type_named(const char *name);

/* The row of a function. Null, with no exception, if Python does not have the function. */
const api_function *function_for_symbol(symbol_id symbol);

/* class.c */

/* A class that stands for a C type, or a user's subclass of one. */
typedef struct {
    PyHeapTypeObject heap;
    const api_type *type;
    module_state *state;
} bound_class;

int class_set_up(PyObject *module, module_state *state);

PyObject *class_new(PyTypeObject *meta, PyObject *args, PyObject *keywords);

/* Null, with no exception, if `cls` stands for no C type. */
static inline const bound_class *class_binding(PyTypeObject *cls) {
    const bound_class *bound = (const bound_class *)cls;
    return Py_TYPE(cls)->tp_new == class_new && bound->type ? bound : NULL;
}

/* As class_binding, but raises TypeError. */
const bound_class *class_require_binding(PyTypeObject *cls);

/* Borrowed. */
PyTypeObject *class_for(module_state *state, const api_type *type);

/* enum.c */

int enum_set_up(PyObject *module, module_state *state);

/* Adds the members to a new class, and gives a dict of them by value. */
PyObject *enum_populate(PyTypeObject *cls, const api_type *type);

/* A value that api/ does not know, as a newer library may return, raises ValueError if `must_be_known`, and
 * otherwise gives a member named after it. */
PyObject *enum_member(module_state *state, const api_type *type, int64_t value, bool must_be_known);

/* cdata.c */

/* An instance of a handle, scalar, struct or union class: some C storage, and what keeps that valid. The
 * storage is one of:
 *  - its own, in `word` or in `allocation`;
 *  - part of another instance's, its `owner`, as when a member that is a struct is read;
 *  - at an address that the program gave, as in Struct(_ptr=address).
 * An instance with no owner is a root. The fields from `retained` to `is_written_by_c` are set only in roots.
 */
typedef struct cdata {
    PyObject_HEAD
    const api_type *type;
    char *data;
    size_t count; /* of items at `data`: one, except in an array or behind a list member */
    struct cdata *owner;

    PyObject *retained; /* what pointers in its own storage point into; see retained.h */
    void *allocation;
    PyObject *lender; /* an object that must outlive this one, such as the buffer that `data` lies in */

    /* For a struct that was made from an address */
    struct cdata *container;  /* the instance whose own storage holds that address, if there is one */
    PyObject *assigned_lists; /* see retained_record_list */
    bool is_from_address, is_read_only;

    bool is_indexed;      /* see address_index.c */
    bool is_written_by_c; /* so its pointers may lead to memory that we did not allocate */

    bool in_union; /* this is a view of one arm of a union, and may hold another arm's bytes */
    api_word word;
} cdata;

int cdata_set_up(PyObject *module, module_state *state);

/* Null, with no exception, if `object` is not one. */
static inline cdata *as_cdata(PyObject *object) {
    const bound_class *bound = class_binding(Py_TYPE(object));
    return bound && bound->type->kind != TYPE_ENUM ? (cdata *)object : NULL;
}

/* The class's tp_vectorcall. A call with no arguments skips tp_new and tp_init. */
PyObject *cdata_call_class(PyObject *cls, PyObject *const *args, size_t flags, PyObject *keywords);

/* With `count` zeroed items of its own. */
cdata *cdata_create(PyTypeObject *cls, size_t count);

/* The same, of the class that stands for `type`. */
static inline cdata *cdata_create_for(module_state *state, const api_type *type, size_t count) {
    PyTypeObject *cls = class_for(state, type);
    return cls ? cdata_create(cls, count) : NULL;
}

/* For the constructors. `address` is the argument `_ptr`, or null: if it is missing or zero, the instance has
 * storage of its own. */
cdata *cdata_construct(PyTypeObject *cls, PyObject *address, size_t count);

/* An instance whose storage is at an address. `lender` may be null. */
cdata *cdata_borrow(PyTypeObject *cls, void *data, size_t count, PyObject *lender);

/* A view of one item, or of `count`, within the storage of `parent`. */
PyObject *cdata_view(module_state *state, const api_type *type, cdata *parent, char *data, bool in_union);
PyObject *cdata_view_items(cdata *parent, const api_type *type, char *data, size_t count);

static inline module_state *cdata_state(const cdata *self) {
    return class_binding(Py_TYPE(self))->state;
}

static inline cdata *cdata_root(cdata *view) {
    return view->owner ? view->owner : view;
}

/* Raises ValueError if the storage is read-only. */
int cdata_check_writable(cdata *self);

/* Adds __cuda_stream__ to a new class. */
int cdata_add_stream_protocol(PyTypeObject *cls);

/* Slots and flags that all of the base classes share. */
void cdata_dealloc(PyObject *self);
int cdata_traverse(PyObject *self, visitproc visit, void *arg);
PyObject *cdata_address(PyObject *self, PyObject *unused);
#define CDATA_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE)

/* address_index.c */

/* Call this before an instance's address is given to the program. */
int address_index_add(cdata *view);
void address_index_remove(cdata *root);

/* The struct whose own storage holds the address. Borrowed; null, with no exception, if there is none. */
cdata *address_index_find(void *address);

/* record.c */

int record_set_up(PyObject *module, module_state *state);

/* numpy_struct.c */

int numpy_struct_set_up(PyObject *module, module_state *state);

/* numpy_member.c */

/* Whether a member reads as a NumPy array, and so goes through the next two and not through member.c. */
static inline bool is_numpy_member(const cdata *record, const api_field *member) {
    return record->type->module->raises && (record->count != 1 || member->role == ROLE_FIXED_ARRAY);
}

PyObject *numpy_member_read(cdata *record, const api_field *member);
int numpy_member_write(cdata *record, const api_field *member, PyObject *value);

/* self[key] and its assignment, as for a NumPy record array. */
PyObject *numpy_getitem(cdata *self, PyObject *key);
int numpy_setitem(PyObject *self, PyObject *key, PyObject *value);

/* layout.c */

/* Imports NumPy, and gives its attribute of that name. */
PyObject *numpy_get(const char *name);

/* Borrowed. */
PyObject *layout_dtype(module_state *state, const api_type *record);

/* The struct in the notation of the buffer protocol, where a union is its last arm. The caller frees it. */
char *layout_format(const api_type *record);

/* cufile.c */

extern PyMethodDef cufile_functions[];

/* Gives the class cuFileError its constructor. */
int cufile_complete_error(PyObject *cls);

/* The message for the failure of the thread's latest cuFile call. */
PyObject *cufile_failure_message(int code, int cuda_code);

/* member.c */

int member_set_up(PyObject *module, module_state *state);

/* Adds a descriptor for each member to a new class. */
int member_populate(module_state *state, PyTypeObject *cls, const api_type *record);

/* A repr shows every arm of a union, so with `is_for_repr` no pointer inside a union is followed. */
PyObject *member_read(module_state *state, cdata *record, const api_field *member, bool is_for_repr);

/* Raises if a count member is greater than the length of the list that was assigned beside it. */
int member_check_counts(cdata *record);

/* utils.c */

extern PyMethodDef utils_functions[];

/* function.c */

int function_set_up(PyObject *module, module_state *state);
PyObject *function_create(module_state *state, const api_function *function);

#endif
