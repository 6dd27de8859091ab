/* Reading an options struct from a program built against any release. */
#ifndef CUPRIC_BASE_OPTIONS_H
#define CUPRIC_BASE_OPTIONS_H

#include <cupric/status.h>
#include <stddef.h>

/* `given` begins with its size. A null or shorter struct is extended with zeros. A longer one is accepted if
 * the part that we do not know is zero. `type` is its name, for messages. */
cupric_status options_copy(const char *type, const void *given, void *known, size_t known_size);

/* A struct of this very release is copied inline, because each launch reads one. */
#define READ_OPTIONS(type, given, known)                                                \
    ((given) && (given)->struct_size == sizeof(type) ? (*(known) = *(given), CUPRIC_OK) \
                                                     : options_copy(#type, given, known, sizeof(type)))

#endif
