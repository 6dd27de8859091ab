/* Which file serves each library, and how a function is found in it. */
#ifndef CUPRIC_LOADER_LIBRARIES_LIBRARIES_H
#define CUPRIC_LOADER_LIBRARIES_LIBRARIES_H

#include "loader/search/release.h"
#include "loader/symbols.h"

#include <cupric/loader.h>

/* `version` matters only to the driver, which offers several versions of one name. */
cupric_status library_find(cupric_library library, const char *name, int version, any_function *function);

/* These two load the library. */
cupric_status library_runtime_is_older(bool *is_older);
cupric_status library_installation(cupric_library library, installation *found);

/* Whether kernels will run on the CPU device. With CUPRIC_DEVICE=auto this loads the driver to find out. */
bool library_uses_cpu_device(void);

#endif
