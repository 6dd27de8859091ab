/* The calls that get and set parameters and properties. */
#include "file/cufile/session.h"

#include <string.h>

#if defined(__aarch64__)
#define SETTABLE_P2P_FLAGS CU_FILE_P2P_FLAG_C2C
#else
#define SETTABLE_P2P_FLAGS CU_FILE_P2P_FLAG_PCI_P2PDMA
#endif

static CUfileError_t find(setting_kind kind, int parameter, const setting **row) {
    *row = setting_for(kind, parameter);
    return *row ? SUCCESS : REFUSE(CU_FILE_INVALID_VALUE, "there is no parameter %d of this kind", parameter);
}

static CUfileError_t find_to_set(setting_kind kind, int parameter, const setting **row) {
    TRY_CUFILE(find(kind, parameter, row));
    if (session_is_open())
        return REFUSE(CU_FILE_DRIVER_ALREADY_OPEN, "%s can be set only while the driver is closed",
                      (*row)->key);
    return SUCCESS;
}

static CUfileError_t checked(cupric_status status) {
    return status == CUPRIC_OK ? SUCCESS : PASS_ON(CU_FILE_INVALID_VALUE);
}

/* Sizes, bools and strings */

static CUfileError_t get_number(setting_kind kind, int parameter, void *value) {
    const setting *row;
    TRY_CUFILE(find(kind, parameter, &row));
    if (!value)
        return REFUSE_NULL(value);
    if (kind == SETTING_BOOL)
        *(bool *)value = session_settings()->flags[parameter];
    else
        *(size_t *)value = session_settings()->sizes[parameter];
    return SUCCESS;
}

static CUfileError_t set_number(setting_kind kind, int parameter, size_t value) {
    const setting *row;
    TRY_CUFILE(find_to_set(kind, parameter, &row));
    return checked(settings_put_number(session_settings(), row, value));
}

static CUfileError_t get_string(int parameter, char *desc_str, int len) {
    const setting *row;
    TRY_CUFILE(find(SETTING_STRING, parameter, &row));
    if (!desc_str)
        return REFUSE_NULL(desc_str);
    const char *text = session_settings()->strings[parameter];
    size_t size = strlen(text) + 1;
    if (len < 0 || (size_t)len < size)
        return REFUSE(CU_FILE_INVALID_VALUE, "%s needs %zu bytes, but len is %d", row->key, size, len);
    memcpy(desc_str, text, size);
    return SUCCESS;
}

static CUfileError_t set_string(int parameter, const char *desc_str) {
    const setting *row;
    TRY_CUFILE(find_to_set(SETTING_STRING, parameter, &row));
    return desc_str ? checked(settings_put_string(session_settings(), row, desc_str)) : REFUSE_NULL(desc_str);
}

CUfileError_t cupric__cuFileGetParameterSizeT(CUFileSizeTConfigParameter_t param, size_t *value) {
    return LOCKED(get_number(SETTING_SIZE, (int)param, value));
}

CUfileError_t cupric__cuFileGetParameterBool(CUFileBoolConfigParameter_t param, bool *value) {
    return LOCKED(get_number(SETTING_BOOL, (int)param, value));
}

CUfileError_t cupric__cuFileGetParameterString(CUFileStringConfigParameter_t param, char *desc_str, int len) {
    return LOCKED(get_string((int)param, desc_str, len));
}

CUfileError_t cupric__cuFileSetParameterSizeT(CUFileSizeTConfigParameter_t param, size_t value) {
    return LOCKED(set_number(SETTING_SIZE, (int)param, value));
}

CUfileError_t cupric__cuFileSetParameterBool(CUFileBoolConfigParameter_t param, bool value) {
    return LOCKED(set_number(SETTING_BOOL, (int)param, value));
}

CUfileError_t cupric__cuFileSetParameterString(CUFileStringConfigParameter_t param, const char *desc_str) {
    return LOCKED(set_string((int)param, desc_str));
}

CUfileError_t cupric__cuFileGetParameterMinMaxValue(CUFileSizeTConfigParameter_t param, size_t *min_value,
                                                    size_t *max_value) {
    const setting *row;
    TRY_CUFILE(find(SETTING_SIZE, (int)param, &row));
    if (!min_value || !max_value)
        return min_value ? REFUSE_NULL(max_value) : REFUSE_NULL(min_value);
    *min_value = row->least;
    *max_value = row->most;
    return SUCCESS;
}

/* Slabs. `parameter` names the list of sizes, and the list of counts is the next parameter. */

static CUfileError_t get_slabs(int parameter, size_t *size_values, size_t *count_values, int len) {
    const setting_array *pair = &session_settings()->arrays[parameter];
    if (!size_values || !count_values)
        return size_values ? REFUSE_NULL(count_values) : REFUSE_NULL(size_values);
    if ((size_t)len != pair->length)
        return REFUSE(CU_FILE_INVALID_VALUE, "there are %zu slab sizes, but len is %d", pair->length, len);
    memcpy(size_values, pair[0].items, pair->length * sizeof *size_values);
    memcpy(count_values, pair[1].items, pair->length * sizeof *count_values);
    return SUCCESS;
}

static CUfileError_t set_slabs(int parameter, const size_t *size_values, const size_t *count_values,
                               int len) {
    const setting *row;
    TRY_CUFILE(find_to_set(SETTING_ARRAY, parameter, &row));
    if (!size_values || !count_values)
        return size_values ? REFUSE_NULL(count_values) : REFUSE_NULL(size_values);
    TRY_CUFILE(checked(settings_put_array(session_settings(), row, size_values, (size_t)len)));
    return checked(settings_put_array(session_settings(), row + 1, count_values, (size_t)len));
}

CUfileError_t cupric__cuFileGetParameterPosixPoolSlabArray(size_t *size_values, size_t *count_values,
                                                           int len) {
    return LOCKED(get_slabs(CUFILE_PARAM_POSIX_POOL_SLAB_SIZE_KB, size_values, count_values, len));
}

CUfileError_t cupric__cuFileSetParameterPosixPoolSlabArray(const size_t *size_values,
                                                           const size_t *count_values, int len) {
    return LOCKED(set_slabs(CUFILE_PARAM_POSIX_POOL_SLAB_SIZE_KB, size_values, count_values, len));
}

CUfileError_t cupric__cuFileGetParameterGpuBounceBufferSlabArray(size_t *size_values, size_t *count_values,
                                                                 int len) {
    return LOCKED(get_slabs(CUFILE_PARAM_GPU_BOUNCE_BUFFER_SLAB_SIZE_KB, size_values, count_values, len));
}

CUfileError_t cupric__cuFileSetParameterGpuBounceBufferSlabArray(const size_t *size_values,
                                                                 const size_t *count_values, int len) {
    return LOCKED(set_slabs(CUFILE_PARAM_GPU_BOUNCE_BUFFER_SLAB_SIZE_KB, size_values, count_values, len));
}

/* The older cuFileDriverSet calls. Programs also make them while the driver is open; then their arguments are
 * checked, but nothing changes. */

static CUfileError_t stage_kib(int parameter, size_t kib, CUfileOpError beyond_limits) {
    const setting *row = setting_for(SETTING_SIZE, parameter);
    if (kib % 4 && kib != SIZE_MAX)
        return REFUSE(CU_FILE_INVALID_VALUE, "%s must be a multiple of 4, not %zu", row->key, kib);
    static settings ignored;
    cupric_status status = settings_put_number(session_is_open() ? &ignored : session_settings(), row, kib);
    return status == CUPRIC_OK ? SUCCESS : PASS_ON(beyond_limits);
}

static CUfileError_t stage_poll_mode(bool poll, size_t threshold) {
    TRY_CUFILE(stage_kib(CUFILE_PARAM_POLLTHRESHOLD_SIZE_KB, threshold, CU_FILE_INVALID_VALUE));
    return session_is_open() ? SUCCESS
                             : set_number(SETTING_BOOL, CUFILE_PARAM_PROPERTIES_USE_POLL_MODE, poll);
}

CUfileError_t cupric__cuFileDriverSetPollMode(bool poll, size_t poll_threshold_size) {
    return LOCKED(stage_poll_mode(poll, poll_threshold_size));
}

CUfileError_t cupric__cuFileDriverSetMaxDirectIOSize(size_t max_direct_io_size) {
    return LOCKED(
        stage_kib(CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB, max_direct_io_size, CU_FILE_INVALID_VALUE));
}

CUfileError_t cupric__cuFileDriverSetMaxCacheSize(size_t max_cache_size) {
    return LOCKED(stage_kib(CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB, max_cache_size,
                            CU_FILE_DRIVER_UNSUPPORTED_LIMIT));
}

CUfileError_t cupric__cuFileDriverSetMaxPinnedMemSize(size_t max_pinned_size) {
    return LOCKED(stage_kib(CUFILE_PARAM_PROPERTIES_MAX_DEVICE_PINNED_MEM_SIZE_KB, max_pinned_size,
                            CU_FILE_DRIVER_UNSUPPORTED_LIMIT));
}

static unsigned narrow(size_t size) {
    return (unsigned)min_size(size, UINT_MAX / 4 * 4);
}

/* There is no nvidia-fs, so its version and its list of file systems are 0. */
static CUfileError_t describe(const settings *values, CUfileDrvProps_t *props) {
    const size_t *sizes = values->sizes;
    *props = (CUfileDrvProps_t){
        .nvfs.poll_thresh_size = sizes[CUFILE_PARAM_POLLTHRESHOLD_SIZE_KB],
        .nvfs.max_direct_io_size = sizes[CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB],
        .nvfs.dcontrolflags = values->flags[CUFILE_PARAM_PROPERTIES_USE_POLL_MODE] << CU_FILE_USE_POLL_MODE |
                              values->flags[CUFILE_PARAM_PROPERTIES_ALLOW_COMPAT_MODE]
                                  << CU_FILE_ALLOW_COMPAT_MODE,
        .fflags = 1 << CU_FILE_DYN_ROUTING_SUPPORTED | 1 << CU_FILE_BATCH_IO_SUPPORTED |
                  1 << CU_FILE_STREAMS_SUPPORTED | 1 << CU_FILE_PARALLEL_IO_SUPPORTED,
        .max_device_cache_size = narrow(sizes[CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB]),
        .per_buffer_cache_size = narrow(sizes[CUFILE_PARAM_PROPERTIES_PER_BUFFER_CACHE_SIZE_KB]),
        .max_device_pinned_mem_size = narrow(sizes[CUFILE_PARAM_PROPERTIES_MAX_DEVICE_PINNED_MEM_SIZE_KB]),
        .max_batch_io_size = narrow(sizes[CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE]),
        .max_batch_io_timeout_msecs = narrow(sizes[CUFILE_PARAM_PROPERTIES_BATCH_IO_TIMEOUT_MS]),
    };
    return SUCCESS;
}

CUfileError_t cupric__cuFileDriverGetProperties(CUfileDrvProps_t *props) {
    return props ? LOCKED(describe(session_settings(), props)) : REFUSE_NULL(props);
}

/* Peer-to-peer flags */

static CUfileError_t exchange_p2p_flags(CUfileDriverStatusFlags_t target, bool is_set,
                                        CUfileP2PFlags_t *flags) {
    TRY_CUFILE(session_require_open());
    if ((unsigned)target >= CU_FILE_MAX_TARGET_TYPES)
        return REFUSE(CU_FILE_INVALID_VALUE, "there is no kind of storage %d", (int)target);
    if (is_set && (*flags & ~SETTABLE_P2P_FLAGS))
        return REFUSE(CU_FILE_INVALID_VALUE, "of the P2P flags %#x, only %#x can be set on this machine",
                      (unsigned)*flags, SETTABLE_P2P_FLAGS);
    if (is_set)
        session_settings()->p2p_flags[target] = *flags;
    *flags = session_settings()->p2p_flags[target];
    return SUCCESS;
}

CUfileError_t cupric__cuFileDriverGetP2PFlags(CUfileDriverStatusFlags_t status_flag,
                                              CUfileP2PFlags_t *p2p_flags) {
    return p2p_flags ? LOCKED(exchange_p2p_flags(status_flag, false, p2p_flags)) : REFUSE_NULL(p2p_flags);
}

CUfileError_t cupric__cuFileDriverSetP2PFlags(CUfileDriverStatusFlags_t status_flag,
                                              CUfileP2PFlags_t p2p_flags) {
    return LOCKED(exchange_p2p_flags(status_flag, true, &p2p_flags));
}
