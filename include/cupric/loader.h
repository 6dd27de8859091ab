/* Finding NVIDIA's libraries. Each is loaded on first use and stays loaded.
 *
 * CUPRIC_DEVICE chooses the driver: `gpu` (the default) is NVIDIA's, `cpu` is the CPU device, and `auto` is
 * the CPU device when there is no usable GPU. CUPRIC_CUFILE chooses the cuFile library of the Python
 * bindings. A failed search is not remembered. All of this is thread-safe.
 */
#ifndef CUPRIC_LOADER_H
#define CUPRIC_LOADER_H

#include <cupric/status.h>

typedef enum {
    CUPRIC_LIBRARY_DRIVER,
    CUPRIC_LIBRARY_NVRTC,
    CUPRIC_LIBRARY_CUFILE,
    CUPRIC_LIBRARY_RUNTIME,
    CUPRIC_LIBRARY_NVJITLINK,
    CUPRIC_LIBRARY_NVFATBIN,
    CUPRIC_LIBRARY_NVVM
} cupric_library;

/* Loads the library if need be, and lends the path of its file for the life of the process. */
CUPRIC_API cupric_status cupric_library_path(cupric_library library, const char **path);

/* Makes later searches look for NVIDIA's wheels in this site-packages folder, after those added before. */
CUPRIC_API cupric_status cupric_library_add_site(const char *folder);

#endif
