/* The program's handlers of signals stay in force during its first compilation, and as they were after it. */
#include "../support/threads.h"
#include "helpers.h"

#include <signal.h>
#include <stdatomic.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGXFSZ};
enum { SIGNALS = sizeof numbers / sizeof *numbers, COMPILERS = 2 };

static atomic_int handled, compiled;

static void handle(int number, siginfo_t *about, void *context) {
    (void)context;
    handled += about->si_signo == number;
}

static void check_handlers(void) {
    for (int i = 0; i < SIGNALS; i++) {
        struct sigaction now;
        CHECK_EQUAL(sigaction(numbers[i], NULL, &now), 0);
        CHECK(now.sa_sigaction == handle);
        CHECK_EQUAL(now.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO);
    }
}

static void compile(void) {
    cupric_program *program;
    cupric_code *code;
    cupric_program_options options = {sizeof options, .arch = "sm_90"};
    CHECK_OK(cupric_program_create("__global__ void k(float *x) { *x = sinf(*x); }", &options, &program));
    CHECK_OK(cupric_program_compile(program, CUPRIC_CODE_CUBIN, NULL, &code));
    cupric_code_release(code);
    cupric_program_release(program);
    compiled++;
}

static void compile_or_interrupt(int index) {
    if (index < COMPILERS) {
        compile();
        return;
    }
    int sent = 0;
    do {
        CHECK_EQUAL(raise(numbers[sent++ % SIGNALS]), 0);
        usleep(100);
    } while (compiled < COMPILERS);
    CHECK_EQUAL(handled, sent);
}

int main(void) {
    for (int i = 0; i < SIGNALS; i++)
        CHECK_EQUAL(
            sigaction(numbers[i], &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO}, NULL),
            0);
    run_together(COMPILERS + 1, compile_or_interrupt);
    check_handlers();
    return 0;
}
