/* The log file, which exists only when a setting names it or its folder. Needs no lock, and keeps errno. */
#ifndef CUPRIC_FILE_CUFILE_LOG_H
#define CUPRIC_FILE_CUFILE_LOG_H

#include "base/error.h"

#include <stdbool.h>

#define LOG_LEVELS(X) X(ERROR) X(WARN) X(NOTICE) X(INFO) X(DEBUG) X(TRACE)

#define LEVEL_ID(name) LEVEL_##name,
typedef enum { LOG_LEVELS(LEVEL_ID) } log_level;
#undef LEVEL_ID

/* Ignores case. False if there is no such level. */
bool log_level_named(const char *name, log_level *level);

/* `file` wins over `folder`. With both empty, the log is off. */
void log_configure(const char *file, const char *folder, log_level level);

void log_line(log_level level, const char *format, ...) PRINTF_LIKE(2);

/* Logs the thread's error record. */
void log_failure(int code);

#endif
