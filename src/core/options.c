#include "core/options.h"

#include "base/error.h"
#include "base/util.h"

#include <cupric/cupric.h>
#include <string.h>

/* Programs built against earlier releases rely on these. They leave a struct's padding unset, so a new field
 * must begin at the earlier size or after it. */
#define AT(type, field, offset) _Static_assert(offsetof(cupric_##type, field) == (offset), #type "." #field);
#define SIZE(type, size) _Static_assert(sizeof(cupric_##type) == (size), #type);
/* clang-format off */
SIZE(stream_options, 16) AT(stream_options, priority, 8) AT(stream_options, flags, 12)
SIZE(linker_options, 24) AT(linker_options, arch, 8) AT(linker_options, flags, 16)
SIZE(graph_options, 24) AT(graph_options, upload_stream, 8) AT(graph_options, flags, 16)
SIZE(buffer_options, 32) AT(buffer_options, free, 8) AT(buffer_options, data, 16) AT(buffer_options, stream, 24)
SIZE(memory_options, 32) AT(memory_options, location, 8) AT(memory_options, max_size, 16)
    AT(memory_options, flags, 24)
SIZE(launch_config, 56) AT(launch_config, grid, 8) AT(launch_config, block, 20)
    AT(launch_config, shared_bytes, 32) AT(launch_config, cluster, 40) AT(launch_config, flags, 52)
SIZE(program_options, 64) AT(program_options, name, 8) AT(program_options, arch, 16)
    AT(program_options, flags, 24) AT(program_options, language, 32) AT(program_options, uses_libdevice, 36)
    AT(program_options, source_size, 40) AT(program_options, extra_sources, 48)
    AT(program_options, extra_source_count, 56)
/* clang-format on */

#define LARGEST_PLAUSIBLE 4096

                                                            cupric_status
    options_read(const char *type, const void *given, void *known, size_t known_size) {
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
