#include "core/options.h"

#include "base/error.h"
#include "base/util.h"

#include <cupric/cupric.h>
#include <string.h>

/* Programs built against earlier releases rely on these. */
_Static_assert(offsetof(cupric_stream_options, priority) == 8 && offsetof(cupric_stream_options, flags) == 12,
               "");
_Static_assert(offsetof(cupric_program_options, name) == 8 && offsetof(cupric_program_options, arch) == 16 &&
                   offsetof(cupric_program_options, flags) == 24,
               "");
_Static_assert(offsetof(cupric_launch_config, grid) == 8 && offsetof(cupric_launch_config, block) == 20 &&
                   offsetof(cupric_launch_config, shared_bytes) == 32,
               "");
_Static_assert(offsetof(cupric_launch_config, cluster) == 40 && offsetof(cupric_launch_config, flags) == 52,
               "");
_Static_assert(offsetof(cupric_program_options, language) == 32 &&
                   offsetof(cupric_program_options, uses_libdevice) == 36 &&
                   offsetof(cupric_program_options, source_size) == 40 &&
                   offsetof(cupric_program_options, extra_sources) == 48 &&
                   offsetof(cupric_program_options, extra_source_count) == 56,
               "");
_Static_assert(offsetof(cupric_linker_options, arch) == 8 && offsetof(cupric_linker_options, flags) == 16,
               "");
_Static_assert(offsetof(cupric_memory_options, location) == 8 &&
                   offsetof(cupric_memory_options, max_size) == 16 &&
                   offsetof(cupric_memory_options, flags) == 24,
               "");
_Static_assert(offsetof(cupric_buffer_options, free) == 8 && offsetof(cupric_buffer_options, data) == 16 &&
                   offsetof(cupric_buffer_options, stream) == 24,
               "");
_Static_assert(offsetof(cupric_graph_options, upload_stream) == 8 &&
                   offsetof(cupric_graph_options, flags) == 16,
               "");

#define LARGEST_PLAUSIBLE 4096

cupric_status options_read(const char *type, const void *given, void *known, size_t known_size) {
    memset(known, 0, known_size);
    if (!given)
        return CUPRIC_OK;
    size_t size = *(const size_t *)given;
    if (size < sizeof size || size > LARGEST_PLAUSIBLE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s.struct_size is %zu; set it to the struct's size", type,
                    size);
    for (size_t at = known_size; at < size; at++)
        if (((const char *)given)[at])
            return FAIL(CUPRIC_UNSUPPORTED, "%s sets a field at offset %zu, which needs a later Cupric", type,
                        at);
    memcpy(known, given, min_size(size, known_size));
    return CUPRIC_OK;
}
