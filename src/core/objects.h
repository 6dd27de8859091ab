/* What the core's objects know about each other. */
#ifndef CUPRIC_CORE_OBJECTS_H
#define CUPRIC_CORE_OBJECTS_H

#include "base/util.h"
#include "core/driver.h"
#include "image/signatures.h"

#include <cupric/cupric.h>

typedef struct retained_list retained_list;

struct cupric_memory {
    refcount references;
    cupric_memory_kind kind;
    cupric_location location;
    unsigned flags;
    cupric_device *device; /* null unless that is the location */
    CUmemoryPool pool;
};

struct cupric_device {
    CUdevice handle;
    int ordinal, major, minor, multiprocessors, has_pools;
    _Atomic CUcontext primary; /* retained on first use, and never released */
    cupric_memory memory;      /* whichever pool is the device's current one; never released */
    char name[256];
};

struct cupric_stream {
    refcount references;
    CUstream handle;
    cupric_device *device; /* these two are null for a default stream */
    CUcontext context;
    bool is_owned;
    _Atomic(retained_list *) capture; /* while a builder captures it; see retained.h */
};

typedef struct {
    char *expression, *symbol;
} lowered_name;

struct cupric_code {
    refcount references;
    cupric_code_kind kind;
    char *data; /* with a NUL after `size` bytes; null for a file */
    char *name; /* of a file, its path */
    char *log;
    size_t size;
    lowered_name *names;
    size_t name_count;
    _Atomic CUlibrary library;
    atomic_bool is_disowned;
    bool had_byte_order_mark;
    _Atomic(cupric_code *) file_contents;  /* as they were when the file was loaded */
    _Atomic(signature_table *) signatures; /* read on first use */
};

typedef struct {
    size_t count;
    cupric_parameter items[];
} parameter_list;

struct cupric_kernel {
    refcount references;
    cupric_code *code;
    CUkernel handle;
    _Atomic(parameter_list *) parameters; /* these two are found on first use */
    _Atomic(cupric_parameter_type *) types;
    char name[];
};

/* device.c */

/* Both are null when no context is current. */
cupric_status device_find_current(CUcontext *context, cupric_device **device);

/* stream.c */

/* The context that work on the stream runs in. For a default stream that is the one of `fallback`,
 * or if that is null the current one. */
cupric_status stream_find_context(const cupric_stream *stream, cupric_device *fallback, CUcontext *context);

/* Makes that context current, until context_guard_end. */
cupric_status stream_guard_begin(const cupric_stream *stream, context_guard *guard);

/* Evaluates a call in the stream's context, and returns its status from the enclosing function. */
#define RETURN_ON_STREAM(stream, call)                 \
    do {                                               \
        context_guard in_context_;                     \
        TRY(stream_guard_begin(stream, &in_context_)); \
        return context_guard_end(in_context_, call);   \
    } while (0)

/* memory.c */

/* In the context that it gives. `stream` is null only for legacy pinned memory. */
cupric_status memory_allocate(cupric_memory *memory, size_t size, cupric_stream *stream, CUdeviceptr *address,
                              CUcontext *context);

/* In the current context. */
cupric_status memory_free(const cupric_memory *memory, CUdeviceptr address, const cupric_stream *stream);

cupric_status location_for_driver(cupric_location location, CUmemLocation *converted);

/* code.c */

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* UTF-8's */

/* With no contents. `name` may be null. */
cupric_status code_start(cupric_code_kind kind, const char *name, cupric_code **code);
cupric_status code_add_name(cupric_code *code, const char *expression, const char *symbol);

/* That its file can be read, or that its bytes are not cut short. */
cupric_status code_check(const cupric_code *code);

/* Code with the bytes that the file now holds. Null unless that is a regular file of an image's size. */
cupric_status code_read_file(cupric_code_kind kind, const char *path, cupric_code **contents);

/* `architecture` is 90 for sm_90. A file that has not been loaded adds none. */
cupric_status code_add_signatures(const cupric_code *code, unsigned architecture, signature_table *table);

/* Lends them, for code that has been loaded. The first call needs a current context. */
cupric_status code_signatures(cupric_code *code, const signature_table **table);

/* code_loading.c */

/* The code that loaded this library, retained, or null. */
cupric_code *code_of_library(CUlibrary library);

/* For code that is being released. */
void code_unload(const cupric_code *code);

/* launch.c */

/* That the driver's 32 bits can hold it. */
cupric_status check_shared_bytes(size_t count);

typedef struct {
    CUlaunchConfig config;
    CUlaunchAttribute attributes[3];
} driver_launch;

cupric_status launch_for_driver(const cupric_launch_config *given, const cupric_kernel *kernel,
                                const cupric_stream *stream, driver_launch *converted);

#endif
