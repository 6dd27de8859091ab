/* What the core's objects know about each other. */
#ifndef CUPRIC_CORE_OBJECTS_H
#define CUPRIC_CORE_OBJECTS_H

#include "base/util.h"
#include "loader/calls.h"

#include <cupric/cupric.h>

struct cupric_device {
    CUdevice handle;
    int ordinal, major, minor, multiprocessors, has_pools;
    _Atomic CUcontext primary; /* retained on first use, and never released */
    char name[256];
};

struct cupric_stream {
    refcount references;
    CUstream handle;
    cupric_device *device; /* these two are null for the default stream */
    CUcontext context;
};

typedef struct {
    char *expression, *symbol;
} lowered_name;

struct cupric_code {
    refcount references;
    char *data, *log;
    size_t size;
    lowered_name *names;
    size_t name_count;
    _Atomic CUlibrary library;
};

/* Loads and initialises the driver. */
cupric_status driver_initialise(void);

/* Pushes the current context if that is on `device`, and otherwise its primary one. Pair with context_pop. */
cupric_status device_push_context(cupric_device *device, CUcontext *pushed);

#endif
