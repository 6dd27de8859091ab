/* What kernels see on the CPU device, in PTX that NVRTC seldom writes. */
// DEVICE: cpu
#include "../driver/helpers.h"

/* `body` leaves each thread's answer in %r. */
static void expect(const char *variables, const char *body, unsigned first_warp, unsigned second_warp) {
    unsigned answers[64];
    CUdeviceptr out = upload(NULL, sizeof answers);
    CUmodule module =
        load(format(PTX_HEADER "%s .entry k(.param .u64 out) { .reg .b32 %%r, %%t; .reg .b64 %%a, %%b;"
                               "%s mov.u32 %%t, %%tid.x; ld.param.u64 %%a, [out];"
                               "mad.wide.u32 %%a, %%t, 4, %%a; st.u32 [%%a], %%r; }",
                    variables, body));
    run(function_in(module, "k"), 1, COUNT_OF(answers), ARGUMENTS(&out));
    download_and_free(answers, out, sizeof answers);
    CHECK_EQUAL(answers[31], first_warp);
    CHECK_EQUAL(answers[32], second_warp);
    CHECK_OK(call_cuModuleUnload(module));
}

static void test_special_registers(void) {
    expect("", "mov.u32 %r, %warpid;", 0, 1);
    expect("", "mov.u32 %r, %nwarpid;", 64, 64);
    expect("", "mov.u32 %r, %smid; mov.u32 %t, %nsmid; set.lt.u32.u32 %r, %r, %t;", UINT32_MAX, UINT32_MAX);
    /* The gaps between variables are not counted. */
    expect(".shared .u32 a[3], b[5];", "st.u32 [a], 0; st.u32 [b], 0; mov.u32 %r, %total_smem_size;", 32, 32);
}

static void test_initial_values(void) {
    expect(".global .u32 words[] = {5, 6, 7}; .global .u64 last = generic(words) + 8;",
           "ld.u64 %a, [last]; ld.u32 %r, [%a];", 7, 7);
    expect(".global .align 2 .u8 bytes[2] = {0xff00(0x1234), 0xff(0x1234)};", "ld.u16 %r, [bytes];", 0x3412,
           0x3412);
    expect(
        ".global .u32 word; .global .u8 third = 0xff0000(word);",
        "ld.u8 %r, [third]; mov.u64 %a, word; bfe.u64 %a, %a, 16, 8; cvt.u32.u64 %t, %a; sub.u32 %r, %r, %t;",
        0, 0);
    expect(".global .u32 none[1] = {};", "ld.u32 %r, [none];", 0, 0);
    expect(".global .f64 half = 0f3f000000;", "ld.u32 %r, [half+4];", 0x3fe00000, 0x3fe00000);
}

int main(void) {
    start_device();
    test_special_registers();
    test_initial_values();
    return 0;
}
