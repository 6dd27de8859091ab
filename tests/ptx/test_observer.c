/* An observer is told of every access and every synchronisation, whichever path the engine takes for it. */
// LINK: cupric_base cupric_ptx
#include "engine.h"
#include "ptx/observer.h"

static const char *const kinds[] = {[EVENT_BLOCK_BEGIN] = "begin",
                                    [EVENT_BLOCK_END] = "end",
                                    [EVENT_EXIT] = "exit",
                                    [EVENT_FENCE] = "fence",
                                    [EVENT_BARRIER_ARRIVE] = "arrive",
                                    [EVENT_BARRIER_LEAVE] = "leave",
                                    [EVENT_WARP_SYNC] = "meet",
                                    [EVENT_MBARRIER_COMPLETE] = "complete",
                                    [EVENT_MBARRIER_PASS] = "pass",
                                    [EVENT_OTHER_SYNC] = "sync"};
static const char *const accesses[] = {
    [ACCESS_READ] = "read", [ACCESS_WRITE] = "write", [ACCESS_ATOMIC] = "atomic"};
static const char *const spaces[] = {
    [SPACE_GENERIC] = "generic", [SPACE_GLOBAL] = "global", [SPACE_CONST] = "const",
    [SPACE_SHARED] = "shared",   [SPACE_LOCAL] = "local",   [SPACE_PARAM] = "param"};
static const char *const scopes[] = {[SCOPE_NONE] = "",
                                     [SCOPE_CTA] = ".cta",
                                     [SCOPE_CLUSTER] = ".cluster",
                                     [SCOPE_GPU] = ".gpu",
                                     [SCOPE_SYS] = ".sys"};
static const char *const orderings[] = {[ORDER_NONE] = "",
                                        [ORDER_WEAK] = ".weak",
                                        [ORDER_VOLATILE] = ".volatile",
                                        [ORDER_RELAXED] = ".relaxed",
                                        [ORDER_MMIO] = ".mmio",
                                        [ORDER_ACQUIRE] = ".acquire",
                                        [ORDER_RELEASE] = ".release",
                                        [ORDER_ACQ_REL] = ".acq_rel",
                                        [ORDER_SC] = ".sc"};

/* Writes a line for each event, with the first and the last thread, and their addresses. */
static void record(void *log, const ptx_event *event) {
    const ptx_instruction *in = event->instruction;
    if (!in) {
        fprintf(log, "%s block %u\n", kinds[event->kind], event->block[0]);
        return;
    }
    const ptx_function *function = event->function;
    CHECK(in >= function->code.items && in < function->code.items + function->code.count);
    unsigned first = __builtin_ctz(event->lanes), last = 31 - __builtin_clz(event->lanes);
    CHECK_EQUAL(__builtin_popcount(event->lanes), last - first + 1);
    const ptx_access *access = &event->access;
    fprintf(log, "%u-%u %s%s%s", event->first_thread + first, event->first_thread + last,
            event->kind == EVENT_ACCESS ? accesses[access->kind] : kinds[event->kind],
            orderings[in->ordering], scopes[in->scope]);
    if (event->kind == EVENT_ACCESS)
        fprintf(log, " %u %s %lx-%lx", access->bytes, spaces[access->space], access->addresses[first],
                access->addresses[last]);
    else if (event->kind == EVENT_BARRIER_ARRIVE || event->kind == EVENT_BARRIER_LEAVE)
        fprintf(log, " %u", event->barrier);
    else if (event->kind == EVENT_WARP_SYNC || event->kind == EVENT_OTHER_SYNC)
        fprintf(log, " %s", opcode_of(in)->spelling);
    fputc('\n', log);
}

static void expect_outcome(const char *body, uint32_t blocks, uint32_t threads, cupric_status status,
                           const char *expected) {
    char *text;
    size_t size;
    FILE *log = open_memstream(&text, &size);
    CHECK(log);
    ptx_program program = program_with(body);
    ptx_launch launch = launch_of(&program, blocks, threads);
    launch.observer = &(ptx_observer){record, log};
    CHECK_EQUAL(ptx_run(&launch), status);
    fclose(log);
    if (strcmp(text, expected) != 0)
        FAIL_TEST("the events of\n%s\nare\n%s\nand not\n%s", body, text, expected);
    free(text);
    ptx_program_clear(&program);
}

static void expect(const char *body, uint32_t threads, const char *events) {
    char expected[2048];
    snprintf(expected, sizeof expected, "begin block 0\n%send block 0\n", events);
    expect_outcome(body, 1, threads, CUPRIC_OK, expected);
}

static void test_blocks(void) {
    expect_outcome("", 2, 40, CUPRIC_OK,
                   "begin block 0\n0-31 exit\n32-39 exit\nend block 0\n"
                   "begin block 1\n0-31 exit\n32-39 exit\nend block 1\n");
}

/* The full warp takes the fast path for consecutive words, and the other warp the general one. */
static void test_loads_and_stores(void) {
    expect("mad.wide.u32 %rd0, %thread, 4, %global; ld.global.u32 %r0, [%rd0];"
           "mov.u32 %r2, tile; mad.lo.u32 %r1, %thread, 4, %r2; st.shared.u32 [%r1], %r0;",
           34,
           "0-31 read.weak 4 global 10000-1007c\n"
           "0-31 write.weak 4 shared 0-7c\n"
           "0-31 exit\n"
           "32-33 read.weak 4 global 10080-10084\n"
           "32-33 write.weak 4 shared 80-84\n"
           "32-33 exit\n");
}

static void test_scopes_and_orderings(void) {
    expect("mad.wide.u32 %rd0, %thread, 16, %global; ld.v4.u32 {%r0, %r1, %r2, %r3}, [%rd0];"
           "st.local.u8 [own + 3], 1; ld.volatile.u16 %r0, [%global + 2];"
           "st.release.sys.global.u64 [%rd0], 0; fence.sc.cluster; membar.cta;"
           "atom.global.add.u32 %r0, [%global], 1; red.release.cta.shared.max.u64 [tile + 8], 1;",
           2,
           "0-1 read.weak 16 global 10000-10010\n"
           "0-1 write.weak 1 local 3-3\n"
           "0-1 read.volatile.sys 2 global 10002-10002\n"
           "0-1 write.release.sys 8 global 10000-10010\n"
           "0-1 fence.sc.cluster\n"
           "0-1 fence.sc.cta\n"
           "0-1 atomic.relaxed.gpu 4 global 10000-10000\n"
           "0-1 atomic.release.cta 8 shared 8-8\n"
           "0-1 exit\n");
}

static void test_generic_addresses_are_resolved(void) {
    expect("cvta.shared.u64 %rd0, tile; setp.lt.u32 %p0, %thread, 3; selp.b64 %rd1, %rd0, %global, %p0;"
           "st.u32 [%rd1 + 4], 0;",
           8,
           "0-2 write.weak 4 shared 4-4\n"
           "3-7 write.weak 4 global 10004-10004\n"
           "0-7 exit\n");
}

static void test_asynchronous_copies(void) {
    expect("cp.async.ca.shared.global [tile + 16], [%global + 32], 16, 12; cp.async.wait_all;", 1,
           "0-0 read.weak 12 global 10020-10020\n"
           "0-0 write.weak 16 shared 10-10\n"
           "0-0 sync cp.async.wait_all\n"
           "0-0 exit\n");
}

static void test_what_printf_reads(void) {
    memcpy(global_words, "%s", 3);
    global_words[2] = GLOBAL + 2; /* the argument points to an empty string */
    global_words[3] = 0;
    expect(".param .b64 format; .param .b64 list; add.u64 %rd0, %global, 8;"
           "st.param.b64 [format], %global; st.param.b64 [list], %rd0; call vprintf, (format, list);",
           1,
           "0-0 write.weak 8 local 8-8\n"
           "0-0 write.weak 8 local 10-10\n"
           "0-0 read.weak 1 global 10000-10000\n"
           "0-0 read.weak 1 global 10001-10001\n"
           "0-0 read.weak 1 global 10002-10002\n"
           "0-0 read.weak 8 global 10008-10008\n"
           "0-0 read.weak 1 global 10002-10002\n"
           "0-0 exit\n");
}

static void test_barriers(void) {
    expect("setp.lt.u32 %p0, %thread, 32; @%p0 bar.sync 2, 64; @!%p0 bar.arrive 2, 64; bar.sync 0;", 64,
           "0-31 arrive.acq_rel.cta 2\n"
           "32-63 arrive.release.cta 2\n"
           "0-31 leave.acq_rel.cta 2\n"
           "0-31 arrive.acq_rel.cta 0\n"
           "32-63 arrive.acq_rel.cta 0\n"
           "0-31 leave.acq_rel.cta 0\n"
           "32-63 leave.acq_rel.cta 0\n"
           "0-31 exit\n"
           "32-63 exit\n");
}

/* Lanes that meet from two branches make one event. */
static void test_warp_wide_instructions(void) {
    expect("setp.lt.u32 %p0, %thread, 4; @%p0 bra other; bar.warp.sync 0xff; exit;"
           "other: bar.warp.sync 0xff; shfl.sync.idx.b32 %r0, %thread, 0, 31, 0xf;",
           8,
           "0-7 meet.acq_rel.cta bar.warp.sync\n"
           "4-7 exit\n"
           "0-3 meet shfl.sync.idx\n"
           "0-3 exit\n");
}

static void test_mbarriers(void) {
    expect("setp.eq.u32 %p0, %thread, 0; @%p0 mbarrier.init.shared.b64 [tile], 2;"
           "mbarrier.arrive.shared.b64 %rd0, [tile]; mbarrier.test_wait.shared.b64 %p1, [tile], %rd0;",
           2,
           "0-0 atomic.weak 8 shared 0-0\n"
           "0-1 atomic.release.cta 8 shared 0-0\n"
           "1-1 complete.release.cta\n"
           "0-1 atomic.acquire.cta 8 shared 0-0\n"
           "0-1 pass.acquire.cta\n"
           "0-1 exit\n");
}

static void test_a_faulting_access_is_not_reported(void) {
    expect_outcome("st.u32 [%global], 0; st.u32 [%global + 4096], 0;", 2, 1, CUPRIC_INVALID_STATE,
                   "begin block 0\n0-0 write.weak 4 global 10000-10000\n");
}

int main(void) {
    test_blocks();
    test_loads_and_stores();
    test_scopes_and_orderings();
    test_generic_addresses_are_resolved();
    test_asynchronous_copies();
    test_what_printf_reads();
    test_barriers();
    test_warp_wide_instructions();
    test_mbarriers();
    test_a_faulting_access_is_not_reported();
}
