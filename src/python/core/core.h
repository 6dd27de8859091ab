/* The Python face of the core's objects. Each owns one reference to its C object. A call that detaches from
 * the interpreter borrows its arguments first, and closing a borrowed object takes effect when the last loan
 * ends. */
#ifndef CUPRIC_PYTHON_CORE_CORE_H
#define CUPRIC_PYTHON_CORE_CORE_H

#include "python/arguments.h"
#include "python/place.h"

#include "base/util.h"

#include <cupric/cupric.h>

#define UNUSED __attribute__((unused))

/* classes.c */

int core_set_up(PyObject *module, module_state *state);

/* A class, less the slots that all share. With no Py_tp_new, its instances come only from other objects. */
typedef struct {
    const char *name, *doc;
    const PyType_Slot *slots;
    size_t size; /* by default that of a core_object */
    const void *base;
    bool is_open;             /* to subclasses */
    vectorcallfunc construct; /* in place of Py_tp_new, for a class that is not open */
} core_class;

#define DECLARE_CLASS(name) extern const core_class name##_class;
CORE_TYPES(DECLARE_CLASS)
#undef DECLARE_CLASS

extern PyMethodDef launch_functions[], io_functions[];

/* For a class of ours or a subclass of one. */
module_state *core_state(PyTypeObject *type);

/* For tables of methods and getters. `parameters` starts with $self or $type, unless the method is static. */
#define PLAIN(name, function, doc) \
    { name, function, METH_NOARGS, name "($self)\n--\n\n" doc }
#define CALL(name, function, parameters, doc) CALL_AS(0, name, function, parameters, doc)
#define CALL_AS(kind, name, function, parameters, doc) \
    { name, METHOD(function), METH_FASTCALL | METH_KEYWORDS | (kind), name "(" parameters ")\n--\n\n" doc }
#define GETTER(name, function, selector) \
    { name, function, NULL, NULL, (void *)(intptr_t)(selector) }

/* The parameters of such a method. */
#define ARGUMENTS PyObject *const *args, Py_ssize_t nargs, PyObject *keywords

/* Declares `bound`, with a borrowed reference or null for each name, or returns null from the enclosing
 * method. The first `positional` can be passed by position. `optional` has a bit for each that can be left
 * out. */
#define BIND(function, positional, optional, ...)                                                  \
    static const char *const names_[] = {__VA_ARGS__};                                             \
    static const signature expected_ = {function, names_, COUNT_OF(names_), positional, optional}; \
    PyObject *bound[COUNT_OF(names_)];                                                             \
    if (arguments_bind(&expected_, args, nargs, keywords, bound))                                  \
    return NULL

static inline bool is_given(const PyObject *argument) {
    return argument && argument != Py_None;
}

/* object.c */

typedef struct {
    PyObject_HEAD
    void *pointer;
    void (*release)(void *pointer); /* runs detached; may be null */
    module_state *state;
    PyObject *weak_references;
    PyObject *kept[3]; /* each class says what; dropped after the C object */
    Py_hash_t hash;    /* 0 until it is first asked for */
    unsigned loans;
    int tag;
    bool is_closed;
    bool calls_python; /* its release does, so the collector must run that before it takes anything apart */
} core_object;

static inline core_object *as_core(PyObject *self) {
    return (core_object *)self;
}

/* Defines `release_stream` and the like. */
#define DEFINE_RELEASE(type)                    \
    static void release_##type(void *pointer) { \
        cupric_##type##_release(pointer);       \
    }

/* Takes over the reference to the C object, also when it fails. */
PyObject *core_wrap(module_state *state, PyTypeObject *type, void *pointer, void (*release)(void *));

/* Keeps `object`, which may be null, in a slot of `made`, which may be null too. Gives `made`. */
PyObject *core_keeping(PyObject *made, int slot, PyObject *object);

/* The C object, lent until Python code next runs; null with an exception once closed. */
void *core_open(PyObject *self);

/* Null once closed. */
static inline void *core_peek(PyObject *self) {
    return as_core(self)->is_closed ? NULL : as_core(self)->pointer;
}

void core_finish(core_object *object);

static inline void core_lend(core_object *object) {
    Py_INCREF(object);
    object->loans++;
}

static inline void core_return(core_object *object) {
    if (--object->loans == 0 && object->is_closed)
        core_finish(object);
    Py_DECREF(object);
}

/* As core_return, from any thread and at any time. */
void core_return_from_anywhere(void *object);

/* True on a thread that is running a graph's callback, where CUDA must not be called. */
extern _Thread_local bool core_is_in_callback;

PyObject *core_close(PyObject *self, PyObject *unused);
PyObject *core_get_is_closed(PyObject *self, void *unused);

void core_dealloc(PyObject *self);
void core_finalize(PyObject *self);
int core_traverse(PyObject *self, visitproc visit, void *arg);
int core_clear(PyObject *self);

/* For classes whose instances are equal when their handles are. Closing leaves the hash as it was, and makes
 * an object equal only to itself. */
PyObject *core_compare(PyObject *self, PyObject *other, int operation, void *(*handle_of)(PyObject *));
Py_hash_t core_hash(PyObject *self, const void *handle);

static inline bool core_are_equal(PyObject *self, PyObject *other, bool are_alike) {
    return self == other || (are_alike && !as_core(self)->is_closed && !as_core(other)->is_closed);
}

/* The loans of one call, which end with the enclosing block. */
typedef struct {
    module_state *state;
    PyThreadState *detached;
    int count;
    core_object *borrowed[4];
} scope;

static inline void scope_end(scope *here) {
    while (here->count)
        core_return(here->borrowed[--here->count]);
}

#define SCOPE(module_state) __attribute__((cleanup(scope_end))) scope here = {.state = (module_state)}

/* These give the C object, or null with an exception if the Python one has the wrong type or is closed. */
void *borrow_self(scope *here, PyObject *self);
void *borrow(scope *here, PyTypeObject *type, PyObject *object, const char *argument);

static inline bool scope_attach(scope *here, cupric_status status) {
    PyEval_RestoreThread(here->detached);
    if (status == CUPRIC_OK)
        return false;
    raise_status(here->state, status);
    prefer_signal_exception();
    return true;
}

/* Makes a call while detached from the interpreter. True, with an exception, if it fails. */
#define FAILS(call) scope_attach(&here, (here.detached = PyEval_SaveThread(), (call)))
#define NONE_UNLESS(failed) ((failed) ? NULL : Py_NewRef(Py_None))

/* values.c */

/* An instance of one of the bindings' handle classes. */
PyObject *core_driver_handle(module_state *state, const char *type, void *handle);

/* Likewise, and it keeps the core object `owner` alive. */
PyObject *core_lent_handle(PyObject *owner, const char *type, void *handle);

/* str or bytes without a NUL, lent for as long as `object` lives. */
const char *core_text(PyObject *object, const char *argument);

/* A path, as bytes. */
PyObject *core_path(PyObject *object, const char *argument);

/* A tuple of an iterable's items. */
PyObject *core_tuple(PyObject *object, const char *argument);

/* A null-terminated list of a tuple's texts, which it lends. Free it with PyMem_Free. */
const char **core_texts(PyObject *tuple, const char *argument);

/* Integers that are not negative, and fit a signed type of that width. */
int core_size(PyObject *object, const char *argument, size_t *size);
int core_int(PyObject *object, const char *argument, int *value);

/* An integer, a handle of the bindings, or None. */
int core_address(PyObject *object, const char *function, const char *argument, void **address);

/* Something that is written in Python, by its name in a module of cupric.core, or with "" in that itself. */
PyObject *core_look_up(const char *module, const char *name);

/* Calls such a thing. `format` must build a tuple. */
PyObject *core_call(const char *module, const char *name, const char *format, ...);

/* What the `_settings` method gives for an instance of an option class, or for a dict of its fields. `detail`
 * is its argument, or null. */
PyObject *core_settings(PyObject *options, const char *class_name, const char *detail);

/* Likewise, for a method that gives flags. They are 0 if no options are given. */
int core_flags(PyObject *options, const char *class_name, unsigned *flags);

/* Makes a set of _locations.py hold just these. Steals `set`, which may be null after a failure. */
int live_set_assign(PyObject *set, const char *name, PyObject *members);

/* A short text, by the rules of printf. */
PyObject *core_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Null with no exception if there is no such attribute. */
PyObject *core_optional_attribute(PyObject *object, const char *name);

/* device.c, context.c, properties.c */

PyObject *device_wrap(module_state *state, const cupric_device *device);
/* From a Device, an ordinal, or null or None for the current one. */
cupric_device *device_from(module_state *state, PyObject *object);
PyObject *context_wrap(module_state *state, void *context, const cupric_device *device);
void properties_prepare(void);

/* stream.c, event.c. The functions named _wrap take over the reference to the C object, also when they fail.
 */

enum { STREAM_OWNER }; /* the foreign object that the handle came from */

PyObject *stream_wrap(module_state *state, cupric_stream *stream, PyObject *owner);
/* From a Stream, a GraphBuilder, or anything with __cuda_stream__. */
cupric_stream *borrow_stream(scope *here, PyObject *object);
/* Of the stream that was borrowed last. Lent; may be null. */
PyObject *borrowed_stream_owner(const scope *here);
/* Lent. */
PyObject *stream_default(module_state *state);
int stream_set_up(PyObject *module, module_state *state);
PyObject *event_wrap(module_state *state, cupric_event *event);

/* buffer.c, resource.c */

enum { BUFFER_RESOURCE, BUFFER_OWNER, BUFFER_STREAM_OWNER };

PyObject *buffer_wrap(PyTypeObject *type, module_state *state, cupric_buffer *buffer, PyObject *resource,
                      PyObject *stream_owner);
/* Asks the buffer's resource, if it has one. The ordinal is -1 for host memory. */
int buffer_access(PyObject *self, unsigned *access, int *ordinal);
/* Calls its `allocate`. */
PyObject *resource_allocate(PyObject *resource, PyObject *size, PyObject *stream);

/* object_code.c, kernel.c, launch_config.c, graph.c */

typedef struct {
    core_object base;
    /* Lent by the C object, from the first launch on. */
    const cupric_parameter *parameters;
    const cupric_parameter_type *types;
    size_t count;
} kernel_object;

/* `symbols` is a dict. */
PyObject *object_code_wrap(module_state *state, cupric_code *code, PyObject *name, PyObject *symbols);
/* Lent. */
PyObject *object_code_symbols(PyObject *self);
int code_kind_from(PyObject *object, const char *argument, cupric_code_kind *kind);
PyObject *kernel_wrap(module_state *state, cupric_kernel *kernel);
/* Copies it out. */
int launch_config_from(module_state *state, PyObject *object, cupric_launch_config *config);
/* A builder for the stream that was borrowed last. */
PyObject *graph_builder_create(scope *where, cupric_stream *stream);
PyObject *graph_wrap(PyObject *builder, cupric_graph *graph);

enum {
    BUILDER_STREAM, /* a Stream of its own, around the same C object */
    BUILDER_STREAM_OWNER,
    BUILDER_CALLBACKS /* a list, which its branches and graphs share */
};

/* host_call.c: a graph's callback, which is a Python callable or a ctypes function with its argument. */

/* Gives an object that keeps `*call` valid. Builders and graphs hold those, so the collector sees them. */
PyObject *host_call_create(PyObject *function, PyObject *user_data, void **call);
/* Works on any thread. */
void host_call_run(void *call);

#endif
