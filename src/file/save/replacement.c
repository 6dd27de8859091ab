#include "file/save/replacement.h"

#include "base/error.h"
#include "file/save/durable.h"
#include "file/save/permissions.h"
#include "file/save/slow_call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define IN_PLACE "To write in place, give offset=0, or in C leave out CUPRIC_FILE_REPLACE"

struct replacement {
    int folder;
    bool has_old_file;
    char temporary[48];  /* the new file's name in the folder; empty while it has none */
    char path[PATH_MAX]; /* with no symbolic link at its end */
    const char *name;    /* its last part */
};

/* Finding the old file */

static int open_folder_of(const char *path) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return (int)TEMP_FAILURE_RETRY(open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/* Follows symbolic links to their end, and opens the folder there. The last link may lead to a file that does
 * not exist yet. */
static cupric_status follow_links(replacement *self) {
    enum { MOST_LINKS = 40 }; /* as in Linux */
    for (int links = 0; links <= MOST_LINKS; links++) {
        self->name = basename(self->path);
        if (!*self->name)
            return FAIL_SYSTEM(*self->path ? EISDIR : ENOENT, "cannot be made");
        if ((self->folder = open_folder_of(self->path)) < 0)
            return FAIL_WITH_CODE(CUPRIC_SYSTEM_ERROR, errno, "%m");
        char target[PATH_MAX];
        ssize_t length = readlinkat(self->folder, self->name, target, sizeof target);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? CUPRIC_OK : FAIL_SYSTEM(errno, "cannot be examined");
        struct statfs system;
        if (fstatfs(self->folder, &system) < 0)
            return FAIL_SYSTEM(errno, "cannot examine its folder");
        /* A link in /proc, as behind /dev/fd/N, names a descriptor. Its holder would go on seeing the old
         * file, which may not even have a name. */
        if (system.f_type == PROC_SUPER_MAGIC)
            return FAIL_WITH_CODE(CUPRIC_SYSTEM_ERROR, EOPNOTSUPP,
                                  "names an open descriptor, and no file can be made beside that. " IN_PLACE);
        size_t kept = *target == '/' ? 0 : (size_t)(self->name - self->path);
        if (kept + (size_t)length >= sizeof self->path)
            return FAIL_SYSTEM(ENAMETOOLONG, "cannot follow its links");
        memcpy(self->path + kept, target, (size_t)length);
        self->path[kept + (size_t)length] = '\0';
        close(self->folder);
        self->folder = -1;
    }
    return FAIL_SYSTEM(ELOOP, "cannot follow its links");
}

/* Making the new one */

static void choose_temporary_name(replacement *self) {
    static atomic_uint serial;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(self->temporary, sizeof self->temporary, ".cupric-%x-%x-%x.tmp", (unsigned)getpid(), serial++,
             (unsigned)now.tv_nsec);
}

typedef struct {
    char text[48];
} descriptor_path;

static descriptor_path path_of(int fd) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/thread-self/fd/%d", fd);
    return path;
}

/* Prefers an O_TMPFILE file, which has no name and so disappears with the process, even at a SIGKILL. It
 * falls back on a temporary name where the file system lacks those, or /proc is missing, through which such a
 * file is later linked. */
static int create_beside(replacement *self, int access, mode_t mode) {
    int fd = (int)TEMP_FAILURE_RETRY(openat(self->folder, ".", access | O_TMPFILE | O_CLOEXEC, mode));
    if (fd >= 0 && faccessat(AT_FDCWD, path_of(fd).text, F_OK, 0) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    do {
        choose_temporary_name(self);
        fd = openat(self->folder, self->temporary, access | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (fd < 0 && (errno == EEXIST || errno == EINTR));
    if (fd < 0)
        *self->temporary = '\0';
    return fd;
}

static cupric_status fail_with_remedy(int code, const char *what) {
    error_record_system(code, "%s", what);
    return FAIL_WITH_CODE(CUPRIC_SYSTEM_ERROR, code, "%s. " IN_PLACE, cupric_error_message());
}

/* In a sticky folder such as /tmp, another user's file cannot be renamed over. This finds that out before all
 * the writing, not after. */
static bool is_protected_by_folder(const replacement *self, const struct stat *old) {
    struct stat folder;
    uid_t user = geteuid();
    return user != 0 && user != old->st_uid && fstat(self->folder, &folder) == 0 &&
           folder.st_mode & S_ISVTX && user != folder.st_uid;
}

static cupric_status set_up(replacement *self, int access, int *fd) {
    TRY(follow_links(self));
    struct stat old;
    if (fstatat(self->folder, self->name, &old, 0) < 0) {
        if (errno != ENOENT || (*fd = create_beside(self, access, 0666)) < 0)
            return FAIL_SYSTEM(errno, "cannot be made");
        return CUPRIC_OK;
    }
    self->has_old_file = true;
    /* A rename needs no permission on the old file, but a read-only file must not be replaced, so this
     * checks. It does not open the file to find out: overlayfs would copy all of it up, and inotify would
     * report a write. */
    if (faccessat(self->folder, self->name, access == O_RDWR ? R_OK | W_OK : W_OK, AT_EACCESS) < 0)
        return FAIL_SYSTEM(errno, "may not be written");
    if (is_protected_by_folder(self, &old))
        return fail_with_remedy(EPERM,
                                "cannot be replaced safely, since it is another user's in a sticky folder");
    if ((*fd = create_beside(self, access, S_IRUSR | S_IWUSR)) < 0)
        return fail_with_remedy(errno, "cannot be replaced safely, since no file can be made beside it");
    cupric_status status = permissions_copy(self->path, &old, *fd);
    if (status != CUPRIC_OK)
        close(*fd);
    return status;
}

cupric_status replacement_create(const char *path, int access, replacement **made, int *fd) {
    if (strlen(path) >= PATH_MAX)
        return FAIL_SYSTEM(ENAMETOOLONG, "cannot be made");
    replacement *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY();
    self->folder = -1;
    memcpy(self->path, path, strlen(path) + 1);
    int opened;
    cupric_status status = set_up(self, access, &opened);
    if (status != CUPRIC_OK) {
        replacement_destroy(self);
        return status;
    }
    *made = self;
    *fd = opened;
    return CUPRIC_OK;
}

bool replacement_has_old_file(const replacement *self) {
    return self->has_old_file;
}

/* Putting it in place */

static bool link_as(const replacement *self, int fd, const char *name) {
    return linkat(AT_FDCWD, path_of(fd).text, self->folder, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Links the new file into its folder. linkat cannot replace a name, so only if there is no old file does it
 * get its final name here. Otherwise it gets a temporary one, to be renamed. */
static cupric_status give_a_name(replacement *self, int fd, bool *is_final) {
    *is_final = !*self->temporary && !self->has_old_file && link_as(self, fd, self->name);
    while (!*is_final && !*self->temporary) {
        choose_temporary_name(self);
        if (link_as(self, fd, self->temporary))
            break;
        *self->temporary = '\0';
        if (errno != EEXIST && errno != EINTR)
            return fail_with_remedy(errno, "cannot be replaced safely, since no name can be made beside it");
    }
    return CUPRIC_OK;
}

static cupric_status rename_over_old(replacement *self) {
    /* This fails if the old file is a mount point, as a single file that is bound into a container is. */
    if (renameat(self->folder, self->temporary, self->folder, self->name) < 0)
        return fail_with_remedy(errno, "cannot be replaced safely, since no file can take its name");
    *self->temporary = '\0';
    return CUPRIC_OK;
}

cupric_status replacement_commit(replacement *self, int fd, bool flushes_folder, interruption *interruption) {
    bool is_final;
    cupric_status status = give_a_name(self, fd, &is_final);
    /* A network file system may report a failed write only now. */
    if (close(fd) < 0 && errno != EINTR && status == CUPRIC_OK) {
        status = FAIL_SYSTEM(errno, "cannot be written");
        if (is_final)
            unlinkat(self->folder, self->name, 0);
    }
    TRY(status);
    /* Deleting a large file is slow. While this descriptor is open, the rename does not delete the old one;
     * slow_close then does, and can be interrupted. */
    int old =
        interruption && !is_final ? openat(self->folder, self->name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (!is_final)
        status = rename_over_old(self);
    if (status == CUPRIC_OK && flushes_folder)
        status = durable_folder(self->folder, ".");
    if (old >= 0)
        slow_close(old, interruption);
    return status;
}

void replacement_destroy(replacement *self) {
    if (!self)
        return;
    if (*self->temporary)
        unlinkat(self->folder, self->temporary, 0);
    if (self->folder >= 0)
        close(self->folder);
    free(self);
}
