/* Pinned memory that is our own mapping, registered with the driver, so that it outlasts its context.
 * Destroying the context unregisters it, which tells us that the context's other handles are dead without
 * having to use one. A forked child does not inherit it. */
#ifndef CUPRIC_FILE_PINNED_H
#define CUPRIC_FILE_PINNED_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and registered in the current context with cuMemHostRegister's `flags`. */
cupric_status pinned_create(size_t size, unsigned flags, char **memory);

bool pinned_is_registered(const char *memory);

/* The caller unregisters it first, if it still is registered. If that has failed, it stays mapped: the driver
 * would take whatever came to that address next for the old pages. */
void pinned_unmap(char *memory, size_t size);

#endif
