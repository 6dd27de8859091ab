/* Whether the process may use the driver API, and the limits that the system puts on it. Everything in this
 * folder exists once for each process, however many devices there are. */
#ifndef CUPRIC_CPU_PROCESS_STATE_H
#define CUPRIC_CPU_PROCESS_STATE_H

#include "cpu/result.h"

/* For cuInit, which calls each once: the first before it sets anything else up, and the second afterwards. */
void process_configure(void);
void process_mark_initialised(void);

bool process_is_initialised(void);

/* Call it in the child after a fork. Every later call then fails. */
void process_mark_forked(void);

/* Fails before cuInit, in a forked child, and inside a host function. */
CUresult process_check_initialised(void);

/* How much of the host's memory the devices may use between them. */
size_t process_memory_for_devices(void);

/* Whether pages that are mapped and never touched count against a limit, as under `ulimit -v`. */
bool process_mappings_are_limited(void);

#endif
