#include "file/permissions.h"

#include "base/error.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL "system.posix_acl_access"

/* Takes a system call's result. EINVAL is for an ID that the user namespace does not map. */
static cupric_status unless_refused(ssize_t result, const char *what) {
    bool is_fine = result >= 0 || errno == EPERM || errno == EACCES || errno == EINVAL || errno == ENOTSUP ||
                   errno == ENOSYS || errno == ENODATA || errno == ENOENT;
    return is_fine ? CUPRIC_OK : FAIL_SYSTEM(errno, "cannot keep its %s", what);
}

/* These vouch for the old contents, so Linux drops or recomputes them at a write. */
static bool describes_contents(const char *name) {
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

static cupric_status copy_attribute(const char *path, int fd, const char *name, char *value) {
    ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);
    return unless_refused(size < 0 ? size : fsetxattr(fd, name, value, (size_t)size, 0), name);
}

static cupric_status copy_attributes(const char *path, int fd, char *names, char *value) {
    /* The folder's default ACL may have let in people whom the old file kept out. */
    TRY(unless_refused(fremovexattr(fd, ACL), ACL));
    ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    TRY(unless_refused(length, "extended attributes"));
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1)
        if (!describes_contents(names + at))
            TRY(copy_attribute(path, fd, names + at, value));
    return CUPRIC_OK;
}

/* The owner goes last, since only an owner may be able to set the rest. */
cupric_status permissions_copy(const char *path, const struct stat *old, int fd) {
    int group_result = fchown(fd, (uid_t)-1, old->st_gid);
    TRY(unless_refused(group_result, "group"));
    char *scratch = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    cupric_status status =
        scratch ? copy_attributes(path, fd, scratch, scratch + XATTR_LIST_MAX) : FAIL_NO_MEMORY();
    free(scratch);
    TRY(status);
    TRY(unless_refused(fchmod(fd, old->st_mode & ACCESSPERMS), "mode"));
    int owner_result = fchown(fd, old->st_uid, (gid_t)-1);
    TRY(unless_refused(owner_result, "owner"));
    /* Changing the owner clears these bits, and they must not come to mean somebody else. */
    mode_t lost = (owner_result < 0 ? S_ISUID : 0) | (group_result < 0 ? S_ISGID : 0);
    mode_t mode = old->st_mode & ALLPERMS & ~lost;
    return mode & ~ACCESSPERMS ? unless_refused(fchmod(fd, mode), "mode") : CUPRIC_OK;
}
