#include "plan.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define ROW(id, name, ...) {name, {__VA_ARGS__}},
static const struct { const char *name, *causes[4]; } kinds[] = {FAULT_KINDS(ROW)};

fault_plan *plan;
_Thread_local int plan_suspended;
static _Atomic enum { BEFORE, ARMED, AFTER } stage;

void plan_arm(void) {
    if (stage == BEFORE)
        stage = ARMED;
}

void plan_disarm(void) {
    stage = AFTER;
}

void describe_address(const void *address, char text[128]) {
    Dl_info about = {.dli_fname = "/unknown"};
    dladdr(address, &about);
    snprintf(text, 128, "%s+%#tx", basename(about.dli_fname),
             (const char *)address - (const char *)about.dli_fbase - 1);
}

bool plan_fires(fault_kind kind, const char *name, const void *caller, bool is_durable) {
    if (stage != ARMED || plan_suspended || (plan->only && strcmp(plan->only, name) != 0))
        return false;
    unsigned long number = ++plan->calls[kind];
    if (kind != plan->kind || !plan->first || number < plan->first)
        return false;
    if (number > plan->first)
        return plan->persists && !is_durable;
    char place[128];
    plan->has_fired = true;
    describe_address(caller, place);
    snprintf(plan->fired_at, sizeof plan->fired_at, "%s from %s", name, place);
    return true;
}

const char *plan_kind_name(fault_kind kind) {
    return kinds[kind].name;
}

bool plan_allows_failure(void) {
    return stage == ARMED && plan->has_fired && *kinds[plan->kind].causes;
}

bool plan_explains(const char *message) {
    for (const char *const *cause = kinds[plan->kind].causes; plan_allows_failure() && *cause; cause++)
        if (strcasestr(message, *cause))
            return true;
    return false;
}
