/* cuInit, which sets up each layer in turn. */
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/process/state.h"
#include "cpu/process/thread_state.h"
#include "cpu/work/task.h"

#include <pthread.h>

static void handle_fork_in_child(void) {
    process_mark_forked();
    work_reset_lock();
}

static void initialise(void) {
    pthread_atfork(NULL, NULL, handle_fork_in_child);
    process_configure();
    devices_create();
    tasks_configure();
    process_mark_initialised();
}

CUresult cpu_cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ALLOWED_IN_CALLBACKS;
    CU_REQUIRE_ZERO(flags);
    if (!process_is_initialised()) {
        CU_TRY(tasks_read_delay());
        pthread_once(&once, initialise);
    }
    return process_check_initialised();
}
