/* Devices. All the state that belongs to one device is in its struct, which the rest of the code reaches
 * through the context, region or pool at hand. Each part is used only by the module that its comment names.
 * Devices last as long as the process. */
#ifndef CUPRIC_CPU_DEVICE_DEVICE_H
#define CUPRIC_CPU_DEVICE_DEVICE_H

#include "base/chain.h"
#include "cpu/result.h"

#include <pthread.h>
#include <stdatomic.h>

/* device/primary_context.c */
typedef struct {
    pthread_mutex_t lock;
    atomic_size_t retains;
    atomic_uint flags; /* for when it next becomes active */
} primary_context_state;

/* memory/pool.c, under its lock. Either is null until it is needed or set. */
typedef struct {
    CUmemoryPool default_pool, current_pool;
} pool_choice;

/* stream/pending_frees.c, under the work lock. */
typedef struct {
    chain all, reusable;
    size_t bytes, reusable_bytes;
} pending_free_lists;

/* work/task.c, under the work lock. */
typedef struct {
    chain deferred, ready; /* tasks, oldest first */
    size_t ready_count;
    size_t runners, idle_runners; /* threads at its service, and those of them that are not inside a task */
    int64_t stalled_since;        /* since when ready tasks have waited with none being taken, or 0 */
    bool has_timer, has_had_runner;
    pthread_cond_t timer_is_needed;
    int64_t timer_due; /* when the timer thread wakes by itself */
} task_queues;

typedef struct device {
    /* Constant after cuInit. */
    CUdevice ordinal;
    unsigned cores;
    size_t total_memory;

    atomic_size_t used_memory; /* memory/region.c */
    primary_context_state primary;
    pool_choice pools, managed_pools;
    CUmemoryPool graph_pool; /* memory/pool.c, under its lock */
    pending_free_lists pending_frees;
    task_queues tasks;
} device;

/* For cuInit, once. */
void devices_create(void);

int device_count(void);

/* `ordinal` is less than the count. */
device *device_at(CUdevice ordinal);

/* The device to which memory is attributed when nothing names one, as with a pool of host memory. */
static inline device *device_default(void) {
    return device_at(0);
}

/* For an entry point: these also check that cuInit has run. */
CUresult device_check(CUdevice ordinal);
CUresult device_find(CUdevice ordinal, device **found);

/* Gives DEVICE, HOST or HOST_NUMA. The host counts as one NUMA node. */
CUresult device_check_location(const CUmemLocation *location, CUmemLocationType *place);

#endif
