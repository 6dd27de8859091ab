/* The process's settings for core dumps. They are stored, but turning dumps on is refused. */
#include "cpu/api/entry.h"
#include "cpu/process/state.h"

#include <pthread.h>
#include <string.h>

enum { MAX_DUMP_SETTING = 1024 };
static pthread_mutex_t dump_lock = PTHREAD_MUTEX_INITIALIZER;
static char dump_settings[CU_COREDUMP_MAX][MAX_DUMP_SETTING] = {[CU_COREDUMP_TRIGGER_HOST] = {true}};

/* The size of the setting's value, or 0 if that is a string. */
static size_t dump_setting_width(CUcoredumpSettings setting) {
    if (setting == CU_COREDUMP_FILE || setting == CU_COREDUMP_PIPE)
        return 0;
    return setting == CU_COREDUMP_GENERATION_FLAGS ? sizeof(unsigned) : sizeof(bool);
}

static CUresult check_dump_setting(CUcoredumpSettings setting, const size_t *size) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(size);
    if (setting == 0 || (unsigned)setting >= CU_COREDUMP_MAX)
        return CU_INVALID("%d is not a core dump setting", (int)setting);
    return CUDA_SUCCESS;
}

/* With a null `value`, this gives only the size. */
CUresult cpu_cuCoredumpGetAttributeGlobal(CUcoredumpSettings setting, void *value, size_t *size) {
    CU_TRY(check_dump_setting(setting, size));
    size_t room = *size, width = dump_setting_width(setting);
    pthread_mutex_lock(&dump_lock);
    *size = width ? width : strlen(dump_settings[setting]) + 1;
    if (value && room >= *size)
        memcpy(value, dump_settings[setting], *size);
    pthread_mutex_unlock(&dump_lock);
    return value && room < *size ? CU_INVALID("the setting needs %zu bytes, not %zu", *size, room)
                                 : CUDA_SUCCESS;
}

CUresult cpu_cuCoredumpSetAttributeGlobal(CUcoredumpSettings setting, void *value, size_t *size) {
    CU_TRY(check_dump_setting(setting, size));
    CU_REQUIRE(value);
    size_t width = dump_setting_width(setting), length = width ? width : strnlen(value, *size);
    if (*size < width || length >= MAX_DUMP_SETTING)
        return CU_INVALID("%zu bytes do not suit core dump setting %d", *size, (int)setting);
    if ((setting == CU_COREDUMP_ENABLE_ON_EXCEPTION || setting == CU_COREDUMP_ENABLE_USER_TRIGGER) &&
        *(char *)value)
        return CU_UNSUPPORTED("the CPU device writes no core dumps");
    pthread_mutex_lock(&dump_lock);
    memcpy(dump_settings[setting], value, length);
    dump_settings[setting][length] = '\0';
    pthread_mutex_unlock(&dump_lock);
    return CUDA_SUCCESS;
}
