/* cuFile's parameters: what there are, and a set of values for them. docs/reference/cufile-settings.md says
 * what each does. A failure's message names the key. */
#ifndef CUPRIC_FILE_CUFILE_SETTINGS_H
#define CUPRIC_FILE_CUFILE_SETTINGS_H

#include "file/engine.h"

#include <limits.h>

#define MAX_SLABS 64
#define MAX_BATCH_SIZE 256

typedef enum { SETTING_SIZE, SETTING_BOOL, SETTING_STRING, SETTING_ARRAY } setting_kind;

typedef struct {
    setting_kind kind;
    int parameter; /* in the enum of its kind */
    const char *key, *alias, *variable;
    size_t initial, least, most;
    size_t vendor_default; /* the value in NVIDIA's stock /etc/cufile.json, if it would slow this engine */
} setting;

typedef struct {
    size_t length, items[MAX_SLABS];
} setting_array;

typedef struct {
    size_t sizes[CUFILE_PARAM_PROPERTIES_BATCH_IO_TIMEOUT_MS + 1];
    bool flags[CUFILE_PARAM_STREAM_MEMOPS_BYPASS + 1];
    char strings[CUFILE_PARAM_LOG_DIR + 1][PATH_MAX];
    setting_array arrays[CUFILE_PARAM_GPU_BOUNCE_BUFFER_SLAB_COUNT + 1];
    CUfileP2PFlags_t p2p_flags[CU_FILE_MAX_TARGET_TYPES];
    uint64_t given; /* a bit for each row that has been given a value */
} settings;

/* Each gives null if there is no such row. */
const setting *setting_at(size_t index);
const setting *setting_for(setting_kind kind, int parameter);
const setting *setting_with_key(const char *key);

void settings_reset(settings *values);

/* A number is a size or a bool. A failure changes nothing. */
cupric_status settings_put_number(settings *values, const setting *row, size_t number);
cupric_status settings_put_string(settings *values, const setting *row, const char *text);
cupric_status settings_put_array(settings *values, const setting *row, const size_t *items, size_t length);

/* Copies into `values` the settings that were given a value in `over`. */
void settings_overlay(settings *values, const settings *over);

engine_limits settings_engine_limits(const settings *values);

/* settings_sources.c. Each stores the settings that it finds, and leaves the rest. */

cupric_status settings_read_file(settings *values);
cupric_status settings_read_environment(settings *values);

#endif
