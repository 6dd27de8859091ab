/* The base of every Python object that owns a reference to a C object.
 *
 * Code that uses the C object while other Python code may run takes a hold on it first. Closing refuses new
 * holds at once, and the C object is released when the last hold is dropped. */
#ifndef CUPRIC_PYTHON_CORE_OBJECT_H
#define CUPRIC_PYTHON_CORE_OBJECT_H

#include "python/common/state.h"

#include <stdatomic.h>

/* With a GIL, that orders the accesses, and a locked instruction would only slow each call. */
#ifdef Py_GIL_DISABLED
#define SHARED _Atomic
#define EXCHANGE atomic_exchange
#else
#define SHARED
#define EXCHANGE(variable, value)                   \
    ({                                              \
        __typeof__(*(variable)) old_ = *(variable); \
        *(variable) = (value);                      \
        old_;                                       \
    })
#endif

/* A class names its own slots of `retained`, from 0. The last is for the Python function `retain`. */
enum { RETAINED_BY_PYTHON = 3, RETAINED_COUNT };

typedef struct {
    PyObject_HEAD
    void *SHARED pointer;           /* null before it is filled, and after its release */
    void (*release)(void *pointer); /* is called without the GIL; may be null */
    module_state *state;
    PyObject *weak_references;
    PyObject *retained[RETAINED_COUNT]; /* dropped only after the C object is released */
    Py_hash_t hash;                     /* 0 until it is first asked for */
    SHARED size_t holds;                /* one of them is the object's own, until it is closed */
    SHARED bool is_filled, is_closed, is_released;
    /* The release calls Python code, so the collector must run it before it clears any object. */
    bool release_calls_python;
} core_object;

static inline core_object *as_core(PyObject *self) {
    return (core_object *)self;
}

/* Defines `release_stream` and the like. */
#define DEFINE_RELEASE(type)                    \
    static void release_##type(void *pointer) { \
        cupric_##type##_release(pointer);       \
    }

/* An object with no C object yet. */
PyObject *core_create_empty(module_state *state, PyTypeObject *type);

/* These two take over the reference to the C object, also when they fail. The first fills an empty object. */
int core_adopt(PyObject *self, void *pointer, void (*release)(void *));
PyObject *core_wrap(module_state *state, PyTypeObject *type, void *pointer, void (*release)(void *));

/* Puts `object`, which may be null, into a slot of `retained`. Gives `self`, which may be null too. */
PyObject *core_retain_in(PyObject *self, int slot, PyObject *object);

/* The C object, or null once closed. Without a hold, it is valid only until Python code next runs. */
static inline void *core_peek(PyObject *self) {
    return as_core(self)->is_closed ? NULL : as_core(self)->pointer;
}

/* Likewise, but null comes with an exception. */
void *core_require_open(PyObject *self);

void core_raise_closed(PyObject *self);

/* Raises TypeError unless `object` is an instance of `type`. */
int core_check_type(PyObject *object, PyTypeObject *type, const char *argument);

/* Holds */

/* Only the first call has an effect. */
void core_release_now(core_object *object);

/* For a caller that already has a hold. A hold includes a reference to the Python object. */
static inline void core_hold_again(core_object *object) {
    Py_INCREF(object);
    object->holds++;
}

static inline void core_drop_hold(core_object *object) {
    if (--object->holds == 0)
        core_release_now(object);
    Py_DECREF(object);
}

/* Gives the C object, or null with no hold and no exception if it is closed or empty. The count rises before
 * the flag is read, so a thread that closes it meanwhile either is seen here, or sees this hold. */
static inline void *core_try_hold(PyObject *self) {
    core_hold_again(as_core(self));
    void *pointer = core_peek(self);
    if (!pointer)
        core_drop_hold(as_core(self));
    return pointer;
}

/* Likewise, but null comes with an exception. */
static inline void *core_hold(PyObject *self) {
    void *pointer = core_try_hold(self);
    if (!pointer)
        core_raise_closed(self);
    return pointer;
}

/* As core_drop_hold, on any thread, with or without the GIL. */
void core_drop_hold_from_any_thread(void *object);

void core_close(PyObject *self);

/* True on a thread that is running a graph's callback, where CUDA must not be called. */
extern _Thread_local bool core_is_in_callback;

/* Slots */

void core_dealloc(PyObject *self);
int core_traverse(PyObject *self, visitproc visit, void *arg);
int core_clear(PyObject *self);
/* For a class that sets `release_calls_python`. */
void core_finalize(PyObject *self);

/* For classes whose instances are equal when their handles are. Closing leaves the hash as it was, and makes
 * an object equal only to itself. */
PyObject *core_compare(PyObject *self, PyObject *other, int operation, void *(*handle_of)(PyObject *));
Py_hash_t core_hash(PyObject *self, const void *handle);

static inline bool core_are_equal(PyObject *self, PyObject *other, bool are_alike) {
    return self == other || (are_alike && !as_core(self)->is_closed && !as_core(other)->is_closed);
}

#endif
