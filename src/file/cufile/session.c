#include "file/cufile/session.h"

#include "base/clock.h"
#include "base/thread.h"
#include "file/blocking/driver_backend.h"
#include "file/cufile/batch.h"
#include "file/cufile/registry.h"
#include "file/cufile/stats.h"
#include "file/stream/context_state.h"

#include <pthread.h>
#include <time.h>

#define COMPATIBLE_VERSION 1170

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static atomic_size_t wakes;
static _Thread_local int cancel_state;

static long use_count;
static settings staged, in_force;

/* The lock */

static void create_condition(void) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void reset_in_child(void) {
    create_condition();
    batch_reset_in_child();
    registry_reset_in_child();
    session_unlock();
}

static void set_up(void) {
    create_condition();
    settings_reset(&staged);
    pthread_atfork(session_lock, session_unlock, reset_in_child);
}

void session_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    thread_lock(&lock);
}

void session_unlock(void) {
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
}

typedef struct {
    size_t wakes;
    uint64_t deadline;
} waiter;

static bool should_wake(void *argument) {
    const waiter *self = argument;
    return wakes != self->wakes || (uint64_t)clock_now() >= self->deadline;
}

bool session_wait(uint64_t deadline) {
    waiter self = {wakes, deadline};
    if (should_wake(&self))
        return false;
    pthread_mutex_unlock(&lock);
    thread_linger(should_wake, &self);
    thread_lock(&lock);
    const struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    return wakes != self.wakes || pthread_cond_timedwait(&changed, &lock, &until) == 0;
}

void session_wake(void) {
    wakes++;
    pthread_cond_broadcast(&changed);
}

/* State */

bool session_is_open(void) {
    return use_count > 0;
}

CUfileError_t session_require_open(void) {
    return use_count ? SUCCESS : REFUSE(CU_FILE_DRIVER_NOT_INITIALIZED, "the cuFile driver is not open");
}

settings *session_settings(void) {
    return use_count ? &in_force : &staged;
}

/* Opening and closing */

static void start_log(const settings *values) {
    log_level level;
    log_level_named(values->strings[CUFILE_PARAM_LOGGING_LEVEL], &level);
    log_configure(values->strings[CUFILE_PARAM_ENV_LOGFILE_PATH], values->strings[CUFILE_PARAM_LOG_DIR],
                  level);
}

/* Every source of settings is read even after a failure, since any may name the log in which to report it. */
static CUfileError_t open_first(void) {
    settings_reset(&in_force);
    bool is_valid = settings_read_file(&in_force) == CUPRIC_OK;
    is_valid &= settings_read_environment(&in_force) == CUPRIC_OK;
    settings_overlay(&in_force, &staged);
    start_log(&in_force);
    if (!is_valid) {
        CUfileError_t refusal = PASS_ON(CU_FILE_DRIVER_INVALID_PROPS);
        log_configure("", "", LEVEL_ERROR);
        return refusal;
    }
    settings_reset(&staged);
    stats_begin_session();
    use_count = 1;
    log_line(LEVEL_INFO, "the driver is open");
    return SUCCESS;
}

CUfileError_t session_open_implicitly(void) {
    return LOCKED(use_count ? SUCCESS : open_first());
}

static CUfileError_t add_use(void) {
    if (use_count == 0)
        return open_first();
    use_count++;
    return SUCCESS;
}

static CUfileError_t remove_use(bool *was_last) {
    TRY_CUFILE(session_require_open());
    if (use_count == 1 && registry_has_transfers())
        return REFUSE(CU_FILE_DRIVER_CLOSING, "the cuFile driver stays open: a read or write is running");
    if ((*was_last = --use_count == 0)) {
        registry_clear();
        log_line(LEVEL_INFO, "the driver is closed");
        log_configure("", "", LEVEL_ERROR);
    }
    return SUCCESS;
}

CUfileError_t cupric__cuFileDriverOpen(void) {
    copy_kernel_preload();
    return LOCKED(add_use());
}

CUfileError_t cupric__cuFileDriverClose_v2(void) {
    bool was_last = false;
    TRY_CUFILE(LOCKED(remove_use(&was_last)));
    if (was_last) {
        driver_backend_trim();
        context_state_trim();
    }
    return SUCCESS;
}

CUfileError_t cupric__cuFileDriverClose(void) {
    return cupric__cuFileDriverClose_v2();
}

long cupric__cuFileUseCount(void) {
    session_lock();
    long count = use_count;
    session_unlock();
    return count;
}

CUfileError_t cupric__cuFileGetVersion(int *version) {
    if (!version)
        return REFUSE_NULL(version);
    *version = COMPATIBLE_VERSION;
    return SUCCESS;
}
