/* NVIDIA's libcufile: whether the bindings use it, and finding its functions past our own stand-in. */
#ifndef CUPRIC_LOADER_LIBRARIES_VENDOR_CUFILE_H
#define CUPRIC_LOADER_LIBRARIES_VENDOR_CUFILE_H

#include "base/error.h"

#include <stdbool.h>

typedef enum { CHOICE_BUILTIN, CHOICE_VENDOR, CHOICE_VENDOR_IF_FOUND } cufile_choice;

/* From CUPRIC_CUFILE and the machine. Loads nothing. */
CUPRIC_PRIVATE cupric_status cupric__cufile_choice(bool on_cpu_device, cufile_choice *choice);

/* Whether the loader's cuFile slots lead to our own engine. Loads the library if need be. */
CUPRIC_PRIVATE bool cupric__cufile_is_builtin(void);

/* Among the process's symbols, and then in the library that the search finds. `*address` is null if that
 * lacks it. */
cupric_status vendor_cufile_find(const char *name, void **address);

/* A dlopen handle for the file that holds an address, or null. */
void *library_around(const void *address);

#endif
