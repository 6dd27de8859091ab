#include "base/options.h"

#include "base/error.h"
#include "base/util.h"

#include <string.h>

#define LARGEST_PLAUSIBLE 4096

cupric_status options_copy(const char *type, const void *given, void *known, size_t known_size) {
    memset(known, 0, known_size);
    if (!given)
        return CUPRIC_OK;
    /* Any other size could cut a pointer in half. */
    size_t size = *(const size_t *)given;
    if (size == 0 || size % sizeof size || size > LARGEST_PLAUSIBLE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s.struct_size is %zu; set it to the struct's size", type,
                    size);
    for (size_t at = known_size; at < size; at++)
        if (((const char *)given)[at])
            return FAIL(CUPRIC_UNSUPPORTED, "%s sets a field at offset %zu, which needs a later Cupric", type,
                        at);
    memcpy(known, given, min_size(size, known_size));
    return CUPRIC_OK;
}
