/* The handle table, which all devices share, and the base of every object that a handle can name. Handles are
 * serial numbers, never pointers and never reused, so a stale or invented one is simply not found. Destroying
 * an object withdraws its handle at once; calls in flight hold references, and the memory goes with the last.
 * All of this is safe from any thread. */
#ifndef CUPRIC_CPU_PROCESS_OBJECT_H
#define CUPRIC_CPU_PROCESS_OBJECT_H

#include "base/util.h"
#include "cpu/result.h"

typedef struct object object;

typedef struct {
    const char *name;
    size_t size;                     /* of the struct that starts with an `object` */
    CUresult unknown;                /* the error for a handle that names none of this type */
    void (*on_withdraw)(void *self); /* optional: runs once, when the handle is withdrawn */
    void (*clear)(void *self);       /* optional: runs before the memory is freed, even if it is half built */
} object_type;

struct object {
    const object_type *type;
    refcount references;
    void *handle;
    void *owner; /* kept alive by this object; withdrawing it withdraws this object too */
    atomic_bool published;
    object *first_owned, *next, *previous;
};

/* Marks a pointer variable whose reference is released when it goes out of scope. Initialise it. */
#define HELD __attribute__((cleanup(object_release_variable)))
void object_release_variable(void *variable);

/* Zeroed, with one reference and a new handle that is not valid yet. Null when out of memory. */
void *object_create(const object_type *type);

/* Enters the object in the table, so that its handle is valid. `owner` may be null. The caller keeps its own
 * reference. */
CUresult object_publish(void *self, void *owner);

/* Takes the object, and all that it owns, out of the table. False if it was not published, as when another
 * thread withdrew it first. */
bool object_withdraw(void *self);

/* A new reference, or null. */
void *object_find(const object_type *type, const void *handle);

/* As object_find, for an entry point: `found` is the address of a pointer, and a failure is explained. */
CUresult object_acquire(const object_type *type, const void *handle, void *found);

/* Withdraws the object that `handle` names. */
CUresult object_destroy(const object_type *type, const void *handle);

void *object_retain(void *self);
void object_release(void *self);

#endif
