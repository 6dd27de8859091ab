/* A scenario uses Cupric as a program would, between plan_arm and plan_disarm, and checks its results. It
 * stops at a step that fails for good, and releases what it has. */
#ifndef CUPRIC_TESTS_FAULTS_SCENARIO_H
#define CUPRIC_TESTS_FAULTS_SCENARIO_H

#include "../../core/helpers.h"
#include "plan.h"

typedef struct {
    const char *name;
    void (*run)(int variant);
    int variant;
    void (*prepare)(void); /* optional: once, before the processes fork; it must not start the driver */
    bool is_slow;          /* left out of a sample */
} scenario;

/* Each ends with a null name. */
extern const scenario core_scenarios[], file_scenarios[];

/* Whether the call succeeded. If not, the error must name the fault as its cause. */
#define SUCCEEDS(call)                                     \
    ((call) == 0 || (plan_explains(cupric_error_message()) \
                         ? false                           \
                         : (FAIL_TEST("%s fails with: %s", #call, cupric_error_message()), false)))

/* After a fault that does not persist, the same call on the same objects must work. */
#define RETRIED(condition) \
    ((condition) ||        \
     (may_retry() &&       \
      ((condition) || (FAIL_TEST("%s fails again: %s", #condition, cupric_error_message()), false))))
#define STEP(call) RETRIED(SUCCEEDS(call))

/* As on a GPU, a failure of queued work stays with its context, until that is reset. */
bool context_has_failed(void);

static inline bool may_retry(void) {
    return !plan->persists && !context_has_failed();
}

#endif
