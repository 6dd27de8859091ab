/* The objects that the bindings are made of. Each is built from its row when it is first asked for. */
#ifndef CUPRIC_PYTHON_BINDINGS_BINDINGS_H
#define CUPRIC_PYTHON_BINDINGS_BINDINGS_H

#include "python/bindings/tables.h"

/* exports.c */

int bindings_set_up(PyObject *module, module_state *state);

/* The exception of a module whose failures raise. Lent. */
PyObject *error_for(module_state *state, const api_module *module);

/* A type that some module is known to export. */
const api_type *type_named(const char *name);

/* class.c */

/* A class that stands for a C type, or a user's subclass of one. */
typedef struct {
    PyHeapTypeObject heap;
    const api_type *type;
    module_state *state;
} bound_class;

int class_set_up(PyObject *module, module_state *state);

PyObject *class_new(PyTypeObject *meta, PyObject *args, PyObject *keywords);

/* Null if `cls` stands for no C type. */
static inline const bound_class *class_binding(PyTypeObject *cls) {
    const bound_class *bound = (const bound_class *)cls;
    return Py_TYPE(cls)->tp_new == class_new && bound->type ? bound : NULL;
}

/* Lent. */
PyTypeObject *class_for(module_state *state, const api_type *type);

/* enum.c */

int enum_set_up(PyObject *module, module_state *state);

/* Adds the members to a new class, and gives them by value. */
PyObject *enum_populate(PyTypeObject *cls, const api_type *type);

/* A value that api/ does not know, as a newer library may return, raises ValueError if `must_be_known`, and
 * otherwise gives a member named after it. */
PyObject *enum_member(module_state *state, const api_type *type, int64_t value, bool must_be_known);

/* cdata.c */

/* An instance of a handle, scalar, struct or union class: some C storage, and what keeps it valid. */
typedef struct cdata {
    PyObject_HEAD
    const api_type *type;
    char *data;
    struct cdata *owner; /* whose storage this is a view of */
    PyObject *retained;  /* see retained.h; of an alias, the lists that were assigned through it */
    void *allocation;
    PyObject *lender;        /* what keeps somebody else's storage valid */
    struct cdata *container; /* the struct that an alias lies in, if that is one of ours */
    bool is_from_address;    /* a struct that was made from an address */
    bool is_indexed, is_read_only;
    size_t count;         /* of items at `data`: one, except in an array or behind a list member */
    bool is_written_by_c; /* C code may have written this storage, so its pointers may be to memory that is
                           * not ours
                           */
    bool in_union;        /* this is a view of one arm, and may hold another's bytes */
    api_word word;
} cdata;

int cdata_set_up(PyObject *module, module_state *state);

/* Null if `object` is not one. */
static inline cdata *as_cdata(PyObject *object) {
    const bound_class *bound = class_binding(Py_TYPE(object));
    return bound && bound->type->kind != TYPE_ENUM ? (cdata *)object : NULL;
}

/* What src/python/core calls these two. */
typedef cdata cell;
#define as_cell as_cdata

/* The class's tp_vectorcall, which spares a call with no arguments the general way. */
PyObject *cdata_call_class(PyObject *cls, PyObject *const *args, size_t flags, PyObject *keywords);

/* With `count` zeroed items of its own. */
cdata *cdata_create(PyTypeObject *cls, size_t count);

/* For the constructors: zeroed storage, or a view of `address` (borrowed, may be null) if that is nonzero. */
cdata *cdata_construct(PyTypeObject *cls, PyObject *address, size_t count);

/* A view of the storage at an address. `lender` may be null. */
cdata *cdata_borrow(PyTypeObject *cls, void *data, size_t count, PyObject *lender);

PyObject *cdata_view(module_state *state, const api_type *type, cdata *parent, char *data, bool in_union);

PyObject *cdata_view_items(cdata *parent, const api_type *type, char *data, size_t count);

static inline module_state *cdata_state(const cdata *self) {
    return class_binding(Py_TYPE(self))->state;
}

static inline cdata *cdata_root(cdata *view) {
    return view->owner ? view->owner : view;
}

int cdata_add_stream_protocol(PyTypeObject *cls);

/* What the two kinds of cdata share. */
void cdata_dealloc(PyObject *self);
int cdata_traverse(PyObject *self, visitproc visit, void *arg);
PyObject *cdata_address(PyObject *self, PyObject *unused);
#define CDATA_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE)

/* address_index.c */

/* To be called before a cdata's address is given out. */
int address_index_add(cdata *view);
void address_index_remove(cdata *root);

/* The cdata whose own storage holds the address, or null. Lent. */
cdata *address_index_find(void *address);

/* record.c */

int record_set_up(PyObject *module, module_state *state);

/* numpy_struct.c: the structs of the modules whose functions take every pointer as an integer. */

int numpy_struct_set_up(PyObject *module, module_state *state);

int cdata_check_writable(cdata *record);

/* numpy_member.c */

/* Whether a member holds several values, and so goes through these two and not through member.c. */
static inline bool is_numpy_member(const cdata *record, const api_field *member) {
    return record->type->module->error && (record->count != 1 || member->role == ROLE_FIXED_ARRAY);
}

PyObject *numpy_member_read(cdata *record, const api_field *member);
int numpy_member_write(cdata *record, const api_field *member, PyObject *value);

/* self[key], and its assignment, as for a NumPy record array. The first steals `key`, which may be null. */
PyObject *numpy_getitem(cdata *self, PyObject *key);
int numpy_setitem(PyObject *self, PyObject *key, PyObject *value);

/* layout.c */

/* NumPy's attribute of that name. Imports it. */
PyObject *numpy_get(const char *name);

/* Lent. */
PyObject *layout_dtype(module_state *state, const api_type *record);

/* The struct in the notation of the buffer protocol, where a union is its last arm. The caller frees it. */
char *layout_format(const api_type *record);

/* cufile.c */

extern PyMethodDef cufile_functions[];

/* Gives the class cuFileError its constructor. */
int cufile_complete_error(PyObject *cls);

/* For the failure of the thread's latest call. */
PyObject *cufile_failure_message(int code, int cuda_code);

/* member.c */

int member_set_up(PyObject *module, module_state *state);

/* Adds a descriptor for each member to a new class. */
int member_populate(module_state *state, PyTypeObject *cls, const api_type *record);

/* A repr shows every arm of a union, so it follows no pointer of the driver's there. */
PyObject *member_read(module_state *state, cdata *record, const api_field *member, bool is_for_repr);

/* Raises if a count member goes beyond the list that was assigned beside it. */
int member_check_counts(cdata *record);

/* utils.c */

extern PyMethodDef utils_functions[];

/* function.c */

int function_set_up(PyObject *module, module_state *state);
PyObject *function_create(module_state *state, const api_function *function);

#endif
