#include "file/save/permissions.h"

#include "base/error.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL "system.posix_acl_access"

/* Takes a system call's result, and counts "not permitted" and "not supported" as success. EINVAL comes from
 * an ID that the user namespace does not map. */
static cupric_status unless_refused(ssize_t result, const char *what) {
    bool is_fine = result >= 0 || errno == EPERM || errno == EACCES || errno == EINVAL || errno == ENOTSUP ||
                   errno == ENOSYS || errno == ENODATA || errno == ENOENT;
    return is_fine ? CUPRIC_OK : FAIL_SYSTEM(errno, "cannot keep its %s", what);
}

/* These attributes are valid only for the old contents. Linux too drops or recomputes them at a write. */
static bool describes_contents(const char *name) {
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

static cupric_status copy_attributes(const char *path, int fd, char *names, char *value, bool *lost_acl) {
    /* The new file may have inherited the folder's default ACL, which could admit users that the old file did
     * not. */
    TRY(unless_refused(fremovexattr(fd, ACL), ACL));
    ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    TRY(unless_refused(length, "extended attributes"));
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        if (describes_contents(name))
            continue;
        ssize_t result = getxattr(path, name, value, XATTR_SIZE_MAX);
        if (result >= 0)
            result = fsetxattr(fd, name, value, (size_t)result, 0);
        TRY(unless_refused(result, name));
        *lost_acl |= result < 0 && strcmp(name, ACL) == 0;
    }
    return CUPRIC_OK;
}

/* The owner is set last, because after that the process may no longer be allowed to set the rest. */
cupric_status permissions_copy(const char *path, const struct stat *old, int fd) {
    int group_result = fchown(fd, (uid_t)-1, old->st_gid);
    TRY(unless_refused(group_result, "group"));
    bool lost_acl = false;
    char *scratch = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    cupric_status status =
        scratch ? copy_attributes(path, fd, scratch, scratch + XATTR_LIST_MAX, &lost_acl) : FAIL_NO_MEMORY();
    free(scratch);
    TRY(status);
    mode_t mode = old->st_mode & ALLPERMS;
    /* Without the old group or ACL, the group's bits apply to different users than before. So they are cut
     * down to what everybody may do. */
    if (group_result < 0 || lost_acl)
        mode &= ~(S_ISGID | (S_IRWXG & ~(mode << 3)));
    TRY(unless_refused(fchmod(fd, mode & ACCESSPERMS), "mode"));
    int owner_result = fchown(fd, old->st_uid, (gid_t)-1);
    TRY(unless_refused(owner_result, "owner"));
    if (owner_result < 0)
        mode &= ~S_ISUID;
    /* Changing the owner clears the set-ID bits. */
    return mode & ~ACCESSPERMS ? unless_refused(fchmod(fd, mode), "mode") : CUPRIC_OK;
}
