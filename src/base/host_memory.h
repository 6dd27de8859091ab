/* Asking the system about the program's own memory, so that a bad pointer gives an error and no crash. */
#ifndef CUPRIC_BASE_HOST_MEMORY_H
#define CUPRIC_BASE_HOST_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Quick for any size, but it does not check the pages' protection. */
bool host_is_mapped(uintptr_t address, size_t size);

/* Faults the pages in, as pinning would. Kernels before Linux 5.14 can only tell whether they are mapped. */
bool host_populate(uintptr_t address, size_t size, bool read_only);

/* How many of `size` bytes come before the first that cannot be read. It takes a system call for each page.
 */
size_t host_readable_bytes(uintptr_t address, size_t size);

#endif
