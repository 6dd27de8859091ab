/* A container's limits, read from mock trees of /proc and /sys. */
// LINK: cupric_base
#include "../support/check.h"
#include "base/cgroup.h"

#include <ftw.h>
#include <stdint.h>
#include <sys/stat.h>

static char root[32];

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void start_tree(void) {
    snprintf(root, sizeof root, "cgroup-XXXXXX");
    CHECK(mkdtemp(root));
}

static void put(const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s%s", root, name);
    for (char *slash = path; (slash = strchr(slash, '/')) != NULL; *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void end_tree(size_t bytes, size_t cores) {
    size_t found_bytes = cgroup_memory_bytes(root), found_cores = cgroup_cores(root);
    CHECK_EQUAL(nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
    CHECK_EQUAL(found_bytes, bytes);
    CHECK_EQUAL(found_cores, cores);
}

static void test_nested_groups_of_version_2(void) {
    start_tree();
    put("/proc/self/cgroup", "0::/pods/one:two/job\n");
    put("/proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                "30 20 0:26 / /groups rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("/groups/pods/memory.max", "3000000\n");
    put("/groups/pods/cpu.max", "max 100000\n");
    put("/groups/pods/one:two/memory.high", "2000000\n");
    put("/groups/pods/one:two/cpu.max", "250000 100000\n");
    put("/groups/pods/one:two/job/memory.max", "max\n");
    put("/groups/pods/one:two/job/cpu.max", "800000 100000\n");
    put("/groups/pods/other/memory.max", "1\n");
    end_tree(2000000, 3);
}

static void test_version_1_mounted_from_the_containers_group(void) {
    start_tree();
    put("/proc/self/cgroup", "5:cpuset:/wrong\n4:cpu,cpuacct:/docker/a/job\n3:memory:/docker/a/job\n0::/\n");
    put("/proc/self/mountinfo",
        "31 30 0:27 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 30 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        "34 30 0:29 /docker/b /neighbour ro - cgroup cgroup rw,memory\n");
    put("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    put("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "-1\n");
    put("/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000000\n");
    put("/neighbour/memory.limit_in_bytes", "1\n");
    end_tree(5000000, 1);
}

static void test_without_proc(void) {
    start_tree();
    put("/sys/fs/cgroup/cpu.max", "200000 100000\n");
    put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000\n");
    end_tree(7000000, 2);
}

static void test_files_that_say_nothing(void) {
    start_tree();
    put("/proc/self/cgroup", "nonsense\n\n0::/\n");
    put("/proc/self/mountinfo", " - \n1 2 - cgroup2\n");
    put("/sys/fs/cgroup/cpu.max", "100000 0\n");
    put("/sys/fs/cgroup/memory.max", "");
    end_tree(SIZE_MAX, SIZE_MAX);
}

int main(void) {
    test_nested_groups_of_version_2();
    test_version_1_mounted_from_the_containers_group();
    test_without_proc();
    test_files_that_say_nothing();
}
