/* Linked into each program and library of a coverage build. Each has counters of its own, which gcov writes
 * only at exit(), so this makes _exit() write them too. */
#include <stdlib.h>
#include <unistd.h>

void __gcov_dump(void);
void __gcov_reset(void);

/* A child of vfork shares its counters with a parent that goes on. */
static void write_counters(void) {
    __gcov_dump();
    __gcov_reset();
}

__attribute__((constructor)) static void write_counters_at_quick_exit(void) {
    at_quick_exit(write_counters);
}

void _exit(int status) {
    quick_exit(status);
}
