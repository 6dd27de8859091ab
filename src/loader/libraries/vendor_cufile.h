/* NVIDIA's libcufile: whether the bindings use it, and how its functions are found when our own
 * libcufile.so.0 is in the process too. */
#ifndef CUPRIC_LOADER_LIBRARIES_VENDOR_CUFILE_H
#define CUPRIC_LOADER_LIBRARIES_VENDOR_CUFILE_H

#include "base/error.h"

#include <stdbool.h>

typedef enum { CHOICE_BUILTIN, CHOICE_VENDOR, CHOICE_VENDOR_IF_FOUND } cufile_choice;

/* From CUPRIC_CUFILE and the machine. Loads nothing. */
CUPRIC_PRIVATE cupric_status cupric__cufile_choice(bool on_cpu_device, cufile_choice *choice);

/* Looks among the process's symbols, and then in the library that the search finds. `*address` is null if
 * that library lacks the function. */
cupric_status vendor_cufile_find(const char *name, void **address);

/* A dlopen handle for the file that holds an address, or null. */
void *library_containing(const void *address);

#endif
