/* Replacing a file through the C API. test_io_saving.py has the permissions and the links. */
// LINK: cupric cufile
#include "helpers.h"

#include <signal.h>
#include <sys/wait.h>

#define REPLACE (CUPRIC_FILE_WRITE | CUPRIC_FILE_REPLACE)

static void check_holds(const char *path, const char *expected) {
    char text[16] = "";
    int fd = open(path, O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) >= 0 && close(fd) == 0);
    CHECK(strcmp(text, expected) == 0);
}

static cupric_file *begin(const char *text) {
    cupric_file *file;
    CHECK_OK(cupric_file_open("file", REPLACE | CUPRIC_FILE_READ, &file));
    CHECK_OK(cupric_file_write(file, text, strlen(text), 0));
    return file;
}

static void appears_only_at_the_commit(void) {
    cupric_file *file = begin("first one");
    char text[16] = "";
    size_t count;
    CHECK_OK(cupric_file_flush(file));
    CHECK_OK(cupric_file_read(file, text, sizeof text, 6, &count));
    CHECK(strcmp(text, "one") == 0 && access("file", F_OK) < 0);
    CHECK_FAILS(cupric_file_commit(file, 2), CUPRIC_UNSUPPORTED, "unknown commit flags");
    CHECK_OK(cupric_file_commit(file, CUPRIC_COMMIT_FLUSH));
    CHECK_FAILS(cupric_file_write(file, "x", 1, 0), CUPRIC_INVALID_STATE, "it can only be closed");
    CHECK_FAILS(cupric_file_commit(file, 0), CUPRIC_INVALID_STATE, "it can only be closed");
    CHECK_OK(cupric_file_close(file));
    check_holds("file", "first one");
}

static void stays_in_its_folder(void) {
    int here = open(".", O_RDONLY);
    cupric_file *file = begin("old");
    CHECK_EQUAL(chdir("/"), 0);
    CHECK_OK(cupric_file_commit(file, CUPRIC_COMMIT_FLUSH));
    CHECK_OK(cupric_file_close(file));
    CHECK(fchdir(here) == 0 && close(here) == 0);
    check_holds("file", "old");
}

static void unfinished_leaves_the_old_file(void) {
    CHECK_OK(cupric_file_close(begin("discarded")));

    cupric_file *file = begin("half");
    CHECK_FAILS(cupric_file_write(file, (void *)8, 4, 4), CUPRIC_SYSTEM_ERROR, "Bad address");
    CHECK_FAILS(cupric_file_commit(file, 0), CUPRIC_INVALID_STATE, "a write has failed");
    CHECK_OK(cupric_file_close(file));

    pid_t child = fork();
    if (child == 0 && begin("killed"))
        raise(SIGKILL);
    int status;
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
    check_holds("file", "old");
}

static void needs_its_flags(void) {
    cupric_file *file;
    CHECK_FAILS(cupric_file_open("file", CUPRIC_FILE_READ | CUPRIC_FILE_REPLACE, &file),
                CUPRIC_INVALID_ARGUMENT, "not a way to open");
    CHECK_OK(cupric_file_open("file", CUPRIC_FILE_WRITE, &file));
    CHECK_FAILS(cupric_file_commit(file, 0), CUPRIC_INVALID_STATE, "not opened with CUPRIC_FILE_REPLACE");
    CHECK_OK(cupric_file_close(file));
    CHECK_FAILS(cupric_file_commit(NULL, 0), CUPRIC_INVALID_ARGUMENT, "file is null");
}

int main(void) {
    char folder[] = "cupric-test-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    appears_only_at_the_commit();
    stays_in_its_folder();
    unfinished_leaves_the_old_file();
    needs_its_flags();
    /* The folder can go only if nothing else was left in it. */
    CHECK(unlink("file") == 0 && chdir("..") == 0 && rmdir(folder) == 0);
}
