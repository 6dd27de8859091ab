#include "file/cufile/settings.h"

#include "file/cufile/log.h"

#include <string.h>

#define MOST_KIB (SIZE_MAX / KIB / 4 * 4)

#define SIZE(name, text, first, from, to)                                                      \
    .kind = SETTING_SIZE, .parameter = CUFILE_PARAM_##name, .key = (text), .initial = (first), \
    .least = (from), .most = (to)
#define BOOL(name, text, first) \
    .kind = SETTING_BOOL, .parameter = CUFILE_PARAM_##name, .key = (text), .initial = (first), .most = 1
#define STRING(name, text) .kind = SETTING_STRING, .parameter = CUFILE_PARAM_##name, .key = (text)
#define ARRAY(name, text) .kind = SETTING_ARRAY, .parameter = CUFILE_PARAM_##name, .key = (text)

/* clang-format off */
static const setting rows[] = {
    {SIZE(PROFILE_STATS, "profile.cufile_stats", 0, 0, 3), .variable = "CUFILE_STATS_LEVEL"},
    {SIZE(EXECUTION_MAX_IO_QUEUE_DEPTH, "execution.max_io_queue_depth", 128, 1, 256)},
    {SIZE(EXECUTION_MAX_IO_THREADS, "execution.max_io_threads", ENGINE_THREADS, 0, 128), .vendor_default = 4},
    {SIZE(EXECUTION_MIN_IO_THRESHOLD_SIZE_KB, "execution.min_io_threshold_size_kb",
          ENGINE_BYTES_PER_THREAD / KIB, 4, UINT32_MAX), .vendor_default = 8192},
    {SIZE(EXECUTION_MAX_REQUEST_PARALLELISM, "execution.max_request_parallelism", ENGINE_THREADS, 0, 128),
     .vendor_default = 4},
    {SIZE(PROPERTIES_MAX_DIRECT_IO_SIZE_KB, "properties.max_direct_io_size_kb",
          ENGINE_CHUNK_LIMIT / KIB, 64, 16384)},
    {SIZE(PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB, "properties.max_device_cache_size_kb",
          ENGINE_PINNED_LIMIT / KIB, 0, MOST_KIB), .variable = "CUFILE_MAX_DEVICE_CACHE_SIZE"},
    {SIZE(PROPERTIES_PER_BUFFER_CACHE_SIZE_KB, "properties.per_buffer_cache_size_kb", 1024, 64, 16384),
     .variable = "CUFILE_PER_BUFFER_CACHE_SIZE"},
    {SIZE(PROPERTIES_MAX_DEVICE_PINNED_MEM_SIZE_KB, "properties.max_device_pinned_mem_size_kb",
          33554432, 64, SIZE_MAX)},
    {SIZE(PROPERTIES_IO_BATCHSIZE, "properties.io_batchsize", 128, 1, MAX_BATCH_SIZE)},
    {SIZE(POLLTHRESHOLD_SIZE_KB, "properties.poll_mode_max_size_kb", 4, 4, MOST_KIB)},
    {SIZE(PROPERTIES_BATCH_IO_TIMEOUT_MS, "properties.max_batch_io_timeout_msecs", 5, 1, UINT32_MAX)},

    {BOOL(PROPERTIES_USE_POLL_MODE, "properties.use_poll_mode", false)},
    {BOOL(PROPERTIES_ALLOW_COMPAT_MODE, "properties.allow_compat_mode", true),
     .alias = "properties.use_compat_mode", .variable = "CUFILE_ALLOW_COMPAT_MODE"},
    {BOOL(FORCE_COMPAT_MODE, "properties.force_compat_mode", false), .variable = "CUFILE_FORCE_COMPAT_MODE"},
    {BOOL(FS_MISC_API_CHECK_AGGRESSIVE, "miscellaneous.api_check_aggressive", false)},
    {BOOL(EXECUTION_PARALLEL_IO, "execution.parallel_io", true)},
    {BOOL(PROFILE_NVTX, "profile.nvtx", false), .variable = "CUFILE_NVTX"},
    {BOOL(PROPERTIES_ALLOW_SYSTEM_MEMORY, "properties.allow_system_memory", false)},
    {BOOL(USE_PCIP2PDMA, "properties.use_pci_p2pdma", false), .variable = "CUFILE_USE_PCIP2PDMA"},
    {BOOL(PREFER_IO_URING, "properties.prefer_iouring", false)},
    {BOOL(FORCE_ODIRECT_MODE, "properties.force_odirect_mode", false)},
    {BOOL(SKIP_TOPOLOGY_DETECTION, "miscellaneous.skip_topology_detection", false),
     .variable = "CUFILE_SKIP_TOPOLOGY_DETECTION"},
    {BOOL(STREAM_MEMOPS_BYPASS, "miscellaneous.stream_memops_bypass", false),
     .variable = "CUFILE_STREAM_MEMOPS_BYPASS"},

    {STRING(LOGGING_LEVEL, "logging.level"), .variable = "CUFILE_LOGGING_LEVEL"},
    {STRING(ENV_LOGFILE_PATH, "logging.file"), .variable = "CUFILE_LOGFILE_PATH"},
    {STRING(LOG_DIR, "logging.dir")},

    /* Each list of counts follows its list of sizes, here and in the enum. */
    {ARRAY(POSIX_POOL_SLAB_SIZE_KB, "properties.posix_pool_slab_size_kb"), .least = 1},
    {ARRAY(POSIX_POOL_SLAB_COUNT, "properties.posix_pool_slab_count")},
    {ARRAY(GPU_BOUNCE_BUFFER_SLAB_SIZE_KB, "properties.gpu_bounce_buffer_slab_config.slab_size_kb"),
     .least = 4},
    {ARRAY(GPU_BOUNCE_BUFFER_SLAB_COUNT, "properties.gpu_bounce_buffer_slab_config.slab_count")},
};
/* clang-format on */
_Static_assert(COUNT_OF(rows) <= 64, "`given` has a bit for each row");

static const setting_array initial_arrays[] = {
    {3, {4, 1024, 16384}}, {3, {128, 64, 64}}, {1, {1024}}, {1, {128}}};

const setting *setting_at(size_t index) {
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

const setting *setting_for(setting_kind kind, int parameter) {
    for (const setting *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->kind == kind && row->parameter == parameter)
            return row;
    return NULL;
}

const setting *setting_with_key(const char *key) {
    for (const setting *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strcmp(key, row->key) == 0 || (row->alias && strcmp(key, row->alias) == 0))
            return row;
    return NULL;
}

static uint64_t bit_of(const setting *row) {
    return UINT64_C(1) << (row - rows);
}

void settings_reset(settings *values) {
    *values = (settings){.strings[CUFILE_PARAM_LOGGING_LEVEL] = "ERROR"};
    memcpy(values->arrays, initial_arrays, sizeof values->arrays);
    for (const setting *row = rows; row->kind <= SETTING_BOOL; row++)
        settings_put_number(values, row, row->initial);
    values->given = 0;
}

cupric_status settings_put_number(settings *values, const setting *row, size_t number) {
    if (number < row->least || number > row->most)
        return FAIL(CUPRIC_OUT_OF_RANGE, "%s must be from %zu to %zu, not %zu", row->key, row->least,
                    row->most, number);
    if (row->kind == SETTING_BOOL)
        values->flags[row->parameter] = number;
    else
        values->sizes[row->parameter] = number;
    values->given |= bit_of(row);
    return CUPRIC_OK;
}

cupric_status settings_put_string(settings *values, const setting *row, const char *text) {
#define SPACED(name) " " #name
    if (row->parameter == CUFILE_PARAM_LOGGING_LEVEL && !log_level_named(text, &(log_level){0}))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must be one of" LOG_LEVELS(SPACED) ", not \"%.60s\"",
                    row->key, text);
#undef SPACED
    size_t length = strnlen(text, PATH_MAX);
    if (length == PATH_MAX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must be shorter than %d bytes", row->key, PATH_MAX);
    memcpy(values->strings[row->parameter], text, length + 1);
    values->given |= bit_of(row);
    return CUPRIC_OK;
}

cupric_status settings_put_array(settings *values, const setting *row, const size_t *items, size_t length) {
    if (length < 1 || length > MAX_SLABS)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must have from 1 to %d items", row->key, MAX_SLABS);
    bool ascends = row->parameter == CUFILE_PARAM_GPU_BOUNCE_BUFFER_SLAB_SIZE_KB;
    for (size_t i = 0; i < length; i++) {
        if (items[i] < row->least)
            return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must hold sizes of at least %zu, not %zu", row->key,
                        row->least, items[i]);
        if (ascends && (items[i] % 4 || (i > 0 && items[i] <= items[i - 1])))
            return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must ascend in multiples of 4, which %zu does not",
                        row->key, items[i]);
    }
    values->arrays[row->parameter].length = length;
    memcpy(values->arrays[row->parameter].items, items, length * sizeof *items);
    values->given |= bit_of(row);
    return CUPRIC_OK;
}

void settings_overlay(settings *values, const settings *over) {
    for (const setting *row = rows; row < rows + COUNT_OF(rows); row++) {
        int at = row->parameter;
        if (!(over->given & bit_of(row)))
            continue;
        if (row->kind == SETTING_ARRAY)
            settings_put_array(values, row, over->arrays[at].items, over->arrays[at].length);
        else if (row->kind == SETTING_STRING)
            settings_put_string(values, row, over->strings[at]);
        else
            settings_put_number(values, row, row->kind == SETTING_BOOL ? over->flags[at] : over->sizes[at]);
    }
}

engine_limits settings_engine_limits(const settings *values) {
    const size_t *sizes = values->sizes;
    bool is_parallel = values->flags[CUFILE_PARAM_EXECUTION_PARALLEL_IO];
    return (engine_limits){
        .threads = is_parallel ? max_size(sizes[CUFILE_PARAM_EXECUTION_MAX_REQUEST_PARALLELISM], 1) : 1,
        .bytes_per_thread = sizes[CUFILE_PARAM_EXECUTION_MIN_IO_THRESHOLD_SIZE_KB] * KIB,
        .chunk_limit = sizes[CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB] * KIB,
        .pinned_limit = sizes[CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB] * KIB,
    };
}
