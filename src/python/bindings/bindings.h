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

/* cell.c */

/* An instance of a handle, scalar, struct or union class: some C storage, and what keeps it valid. */
typedef struct cell {
    PyObject_HEAD
    const api_type *type;
    char *data;
    struct cell *owner; /* whose storage this is a view of */
    PyObject *kept;     /* see kept.h; of an alias, the lists that were assigned through it */
    void *allocation;
    PyObject *lender;     /* what keeps somebody else's storage valid */
    struct cell *aliased; /* the struct that an alias lies in, if that is one of ours */
    bool is_alias;        /* a struct that was made from an address */
    bool is_exposed, is_read_only;
    size_t count;   /* of items at `data`: one, except in an array or behind a list member */
    bool is_filled; /* C code may have written this storage, so its pointers may be to memory that is not ours
                     */
    bool in_union;  /* this is a view of one arm, and may hold another's bytes */
    api_word word;
} cell;

int cell_set_up(PyObject *module, module_state *state);

/* Null if `object` is not one. */
static inline cell *as_cell(PyObject *object) {
    const bound_class *bound = class_binding(Py_TYPE(object));
    return bound && bound->type->kind != TYPE_ENUM ? (cell *)object : NULL;
}

/* The class's tp_vectorcall, which spares a call with no arguments the general way. */
PyObject *cell_call_class(PyObject *cls, PyObject *const *args, size_t flags, PyObject *keywords);

/* With `count` zeroed items of its own. */
cell *cell_create(PyTypeObject *cls, size_t count);

/* For the constructors: zeroed storage, or a view of `address` (borrowed, may be null) if that is nonzero. */
cell *cell_construct(PyTypeObject *cls, PyObject *address, size_t count);

/* A view of the storage at an address. `lender` may be null. */
cell *cell_borrow(PyTypeObject *cls, void *data, size_t count, PyObject *lender);

PyObject *cell_view(module_state *state, const api_type *type, cell *parent, char *data, bool in_union);

PyObject *cell_view_items(cell *parent, const api_type *type, char *data, size_t count);

static inline module_state *cell_state(const cell *self) {
    return class_binding(Py_TYPE(self))->state;
}

static inline cell *cell_root(cell *view) {
    return view->owner ? view->owner : view;
}

int cell_add_stream_protocol(PyTypeObject *cls);

/* What the two kinds of cell share. */
void cell_dealloc(PyObject *self);
int cell_traverse(PyObject *self, visitproc visit, void *arg);
PyObject *cell_address(PyObject *self, PyObject *unused);
#define CELL_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE)

/* exposed.c */

/* To be called before a cell's address is given out. */
int exposed_add(cell *view);
void exposed_remove(cell *root);

/* The cell whose own storage holds the address, or null. Lent. */
cell *exposed_find(void *address);

/* record.c */

int record_set_up(PyObject *module, module_state *state);

/* addressed.c: the structs of the modules whose functions take every pointer as an integer. */

int addressed_set_up(PyObject *module, module_state *state);

int cell_check_writable(cell *record);

/* column.c */

/* Whether a member holds several values, and so goes through these two and not through member.c. */
static inline bool is_column(const cell *record, const api_field *member) {
    return record->type->module->error && (record->count != 1 || member->role == ROLE_FIXED_ARRAY);
}

PyObject *column_read(cell *record, const api_field *member);
int column_write(cell *record, const api_field *member, PyObject *value);

/* self[key], and its assignment, as for a NumPy record array. The first steals `key`, which may be null. */
PyObject *column_subscript(cell *self, PyObject *key);
int column_assign(PyObject *self, PyObject *key, PyObject *value);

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
PyObject *member_read(module_state *state, cell *record, const api_field *member, bool is_for_repr);

/* Raises if a count member goes beyond the list that was assigned beside it. */
int member_check_counts(cell *record);

/* utils.c */

extern PyMethodDef utils_functions[];

/* function.c */

int function_set_up(PyObject *module, module_state *state);
PyObject *function_create(module_state *state, const api_function *function);

#endif
