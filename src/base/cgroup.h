/* What the process's control groups allow it, as a container, a batch system or systemd sets them. */
#ifndef CUPRIC_BASE_CGROUP_H
#define CUPRIC_BASE_CGROUP_H

#include <stddef.h>

/* Each gives the lowest limit among the process's group and its ancestors, in either version of cgroups, or
 * SIZE_MAX if none can be read. `root` goes before each path, and is empty except in tests. */
size_t cgroup_memory_bytes(const char *root);
size_t cgroup_cores(const char *root); /* rounded up */

#endif
