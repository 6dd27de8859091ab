/* Reading an options struct from a program built against any release. */
#ifndef CUPRIC_CORE_OPTIONS_H
#define CUPRIC_CORE_OPTIONS_H

#include <cupric/status.h>
#include <stddef.h>

/* A null or shorter struct is extended with zeros. A longer one is accepted if what we do not know is zero.
 */
cupric_status options_read(const char *type, const void *given, void *known, size_t known_size);

/* A struct of this very release is copied inline, because launches read one. */
#define READ_OPTIONS(type, given, known)                                                \
    ((given) && (given)->struct_size == sizeof(type) ? (*(known) = *(given), CUPRIC_OK) \
                                                     : options_read(#type, given, known, sizeof(type)))

#endif
