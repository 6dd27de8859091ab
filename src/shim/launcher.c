/* The `cupric` command, which hands over to the Python script beside it. Python ignores two signals as it
 * starts and forgets what they were, so this notes that first, for `cupric run` to pass on. */
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "_cupric"
enum { CANNOT_RUN = 126 };

static int if_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN ? number : 0;
}

int main(int count, char **arguments) {
    char ignored[32], path[PATH_MAX + sizeof SCRIPT];
    snprintf(ignored, sizeof ignored, "%d %d", if_ignored(SIGPIPE), if_ignored(SIGXFSZ));
    if (count < 1 || !realpath("/proc/self/exe", path) ||
        setenv("_CUPRIC_IGNORED_SIGNALS", ignored, true) != 0) {
        perror("cupric: cannot find its own file in /proc; use `python -m cupric`");
        return CANNOT_RUN;
    }
    memcpy(strrchr(path, '/') + 1, SCRIPT, sizeof SCRIPT);
    arguments[0] = path;
    execv(path, arguments);
    fprintf(stderr, "cupric: cannot run %s: %m\n", path);
    return CANNOT_RUN;
}
