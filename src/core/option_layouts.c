/* Pins the layouts of the public option structs. */
#include <cupric/cupric.h>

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
