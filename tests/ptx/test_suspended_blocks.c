/* A block that waits can be set aside, and resumed later on another host thread. */
// LINK: cupric_base cupric_ptx
#include "engine.h"
#include "ptx/interp/interp.h"
#include "ptx/machine/block.h"
#include "ptx/machine/grid.h"

#include <pthread.h>

enum { THREADS = 40, FLAG = 255 };

/* Block 0 puts something in a register, in shared and in local memory, and then waits for block 1 to set a
 * flag: its first warp polls, and its second waits at a barrier. Each thread then writes the sum. */
static const char waits_for_a_later_block[] =
    "setp.eq.u32 %p0, %ctaid.x, 1; @%p0 st.release.gpu.u32 [%global + 1020], 7000; @%p0 exit;"
    "mul.lo.u32 %r1, %thread, 100; st.local.u32 [own], %thread;"
    "mov.u32 %r2, tile; mad.lo.u32 %r2, %thread, 4, %r2; st.shared.u32 [%r2], 5;"
    "setp.ge.u32 %p1, %thread, 32; @%p1 bra done;"
    "again: ld.acquire.gpu.u32 %r0, [%global + 1020]; setp.ne.u32 %p2, %r0, 0; @%p2 bra done;"
    "nanosleep.u32 1000; bra again;"
    "done: bar.sync 0;"
    "ld.u32 %r0, [%global + 1020]; ld.local.u32 %r3, [own]; ld.shared.u32 %r4, [%r2];"
    "add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r3; add.u32 %r0, %r0, %r4;"
    "mad.wide.u32 %rd0, %thread, 4, %global; st.u32 [%rd0], %r0;";

static atomic_int acquired;

/* Counts the spans that are held, to show that a suspended block holds none. */
static bool acquire_counted(uint64_t address, ptx_span *span) {
    bool found = acquire_global(address, span);
    acquired += found;
    return found;
}

static void release_counted(const ptx_span *span) {
    (void)span;
    acquired--;
}

static void *run_once(void *argument) {
    ptx_block *block = argument;
    ptx_worker worker;
    worker_start(&worker, block->grid);
    ptx_block_state state = block_run(block, &worker);
    worker_finish(&worker);
    return (void *)(uintptr_t)state;
}

static ptx_block_state run_on_new_thread(ptx_block *block) {
    pthread_t thread;
    void *state;
    CHECK_EQUAL(pthread_create(&thread, NULL, run_once, block), 0);
    CHECK_EQUAL(pthread_join(thread, &state), 0);
    CHECK_EQUAL(acquired, 0);
    return (ptx_block_state)(uintptr_t)state;
}

static ptx_block *block_numbered(ptx_grid *grid, uint64_t number) {
    ptx_block *block = block_create(grid, 0);
    CHECK(block);
    block_assign(block, number);
    return block;
}

static void test_resuming(void) {
    ptx_program program = program_with(waits_for_a_later_block);
    ptx_launch launch = launch_of(&program, 2, THREADS);
    launch.memory = &(ptx_memory){acquire_counted, release_counted, describe_address};
    ptx_grid grid;
    CHECK(grid_start(&grid, &launch, interp_execute));
    ptx_block *waiter = block_numbered(&grid, 0), *setter = block_numbered(&grid, 1);

    for (int i = 0; i < 3; i++)
        CHECK_EQUAL(run_on_new_thread(waiter), BLOCK_WAITING);
    CHECK_EQUAL(global_words[0], 0);
    CHECK_EQUAL(run_on_new_thread(setter), BLOCK_FINISHED);
    ptx_block_state state;
    while ((state = run_on_new_thread(waiter)) == BLOCK_WAITING) {
    }
    CHECK_EQUAL(state, BLOCK_FINISHED);
    for (unsigned thread = 0; thread < THREADS; thread++)
        CHECK_EQUAL(global_words[thread], global_words[FLAG] + 101 * thread + 5);
    CHECK_EQUAL(global_words[FLAG], 7000);

    block_destroy(waiter);
    block_destroy(setter);
    CHECK_OK(grid_finish(&grid));
    ptx_program_clear(&program);
}

static void test_faulting(void) {
    ptx_program program = program_with("trap;");
    ptx_launch launch = launch_of(&program, 4, 1);
    ptx_grid grid;
    CHECK(grid_start(&grid, &launch, interp_execute));
    ptx_block *block = block_numbered(&grid, 3);
    CHECK_EQUAL(run_on_new_thread(block), BLOCK_FAULTED);
    block_destroy(block);
    CHECK_FAILS(grid_finish(&grid), CUPRIC_INVALID_STATE,
                "block (3,0,0), thread (0,0,0), PTX line 7: executed trap");
    ptx_program_clear(&program);
}

int main(void) {
    test_resuming();
    test_faulting();
}
