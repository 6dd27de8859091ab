/* Which calls are to fail. */
#ifndef CUPRIC_TESTS_FAULTS_PLAN_H
#define CUPRIC_TESTS_FAULTS_PLAN_H

#include <stdatomic.h>
#include <stdbool.h>

/* The last column lists the words of which an error must have one. With none, no error is allowed. */
#define FAULT_KINDS(X)                                                                       \
    X(FAULT_MEMORY, "memory", "memory")                                                      \
    X(FAULT_THREAD, "thread", "Resource temporarily unavailable")                            \
    X(FAULT_VENDOR, "vendor", "CUDA_ERROR_UNKNOWN", "ERROR_OUT_OF_MEMORY", "ERROR_INTERNAL") \
    X(FAULT_EIO, "EIO", "Input/output error")                                                \
    X(FAULT_ENOSPC, "ENOSPC", "No space left on device")                                     \
    X(FAULT_EINTR, "EINTR", NULL)                                                            \
    X(FAULT_SHORT, "short", NULL)

#define KIND_ID(id, ...) id,
typedef enum { FAULT_KINDS(KIND_ID) FAULT_KIND_COUNT } fault_kind;
#undef KIND_ID

/* The parent shares this with each child that runs a scenario, so that it can describe even a crash. */
typedef struct {
    fault_kind kind;
    const char *only;    /* if not null, the one function whose calls count */
    unsigned long first; /* counted from 1; 0 for none */
    bool persists;       /* all later calls of the kind fail too */

    atomic_ulong calls[FAULT_KIND_COUNT];
    atomic_bool has_fired;
    char fired_at[160]; /* the first call that failed, and its caller */
} fault_plan;

extern fault_plan *plan;

/* Calls count, and fail, only between these two, and only the first time in a process. */
void plan_arm(void);
void plan_disarm(void);

/* While this is nonzero, the thread's calls neither count nor fail. */
extern _Thread_local int plan_suspended;
#define WITHOUT_FAULTS(...) (plan_suspended++, (void)(__VA_ARGS__), (void)plan_suspended--)

/* Counts a call, and says whether it is to fail. With `is_durable` it does only if it is the first. */
bool plan_fires(fault_kind kind, const char *name, const void *caller, bool is_durable);
#define FIRES(kind, name) plan_fires(kind, name, __builtin_return_address(0), false)

const char *plan_kind_name(fault_kind kind);

/* Whether a fault has fired that Cupric need not get over. */
bool plan_allows_failure(void);

/* Whether, besides, an error's message names the planned fault as its cause. */
bool plan_explains(const char *message);

/* As FILE+OFFSET, for addr2line. */
void describe_address(const void *address, char text[128]);

#endif
