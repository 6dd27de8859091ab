/* What the CPU device cannot run, and what is not PTX, is refused with the cause and the line. */
// DEVICE: cpu
// MARKERS: slow_under_tsan
#include "../driver/helpers.h"

#define INVALID CUDA_ERROR_INVALID_PTX
#define UNSUPPORTED CUDA_ERROR_NOT_SUPPORTED

typedef struct {
    const char *text;
    CUresult code;
    const char *part;
} refusal;

static void expect_refusal(const char *image, CUresult code, const char *part) {
    CUmodule module;
    CHECK_EXPLAINED(call_cuModuleLoadData(&module, image), code, part);
}

/* An image loads whatever its kernels hold, so that the others can run. */
static void expect_refused_launch(const char *image, const char *part) {
    CUmodule module = load(image);
    CHECK_EXPLAINED(call_cuLaunchKernel(function_in(module, "k"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
                    UNSUPPORTED, part);
    CHECK_CONTAINS(cupric_error_message(), "kernel k, PTX line 6:");
    run(function_in(module, "other"), 1, 1, NULL);
    CHECK_OK(call_cuModuleUnload(module));
}

#define REGISTERS "\n.reg .b32 %r<3>; .reg .b64 %d; .reg .pred %p;\n"

static void test_unsupported_statements(void) {
    static const char *const cases[][2] = {
        {"tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r2}, [%d, {%r0}];", "instruction `tex.1d.v4.s32.s32`"},
        {"barrier.cluster.arrive;", "`barrier.cluster.arrive`"},
        {"wgmma.fence.sync.aligned;", "`wgmma.fence.sync.aligned`"},
        {"cp.async.bulk.commit_group;", "`cp.async.bulk.commit_group`"},
        {"fma.f32 %r0, %r1, %r2, %r2;", "`fma.f32`"},
        {"add.rn.rz.f32 %r0, %r1, %r2;", "`add.rn.rz.f32`"},
        {"add.ftz.f64 %d, %d, %d;", "`add.ftz.f64`"},
        {"ld.shared::cluster.u32 %r0, [%r1];", "`ld.shared::cluster.u32`"},
        {"ld.v4.u32 {%r0, %r1}, [%d];", "with these operands"},
        {"call %d, (%r0);", "arguments that are not .param variables"},
        {"add.u32 %r0, %r0, %r0, %r0, %r0, %r0, %r0;", "with these operands"},
        {"mov.u32 %r0, %pm0;", "`%pm0`"},
        {".reg .v2 .f32 %pair;", "`.v2`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *body = format("{%s%s\n} .entry other() {}", REGISTERS, cases[i][0]);
        expect_refused_launch(format(PTX_HEADER ".entry k() %s", body), cases[i][1]);
        expect_refused_launch(format(PTX_HEADER ".func f() %s .entry k() { call f; }", body), cases[i][1]);
    }
}

static void test_statements(void) {
    static const refusal cases[] = {
        {"nonsense;", INVALID, "`nonsense` is no instruction"},
        {"call.uni f, ();", INVALID, "`f` is not declared"},
        {"add.u32 %r3, %r1, %r2;", INVALID, "`%r3` is not declared"},
        {"add.u64 %d, %d, %r0;", INVALID, "`%r0` has the wrong type"},
        {"@%r0 ret;", INVALID, "`%r0` has the wrong type"},
        {"add.u32 1, %r1, %r2;", INVALID, "must go to a register"},
        {"add.u32 %r0, %r1, 1.5;", INVALID, "expected an integer"},
        {"add.u64 %d, %d, 99999999999999999999;", INVALID, "expected a number"},
        {"st.const.u32 [%d], 1;", INVALID, "read-only"},
        {"ld.u32 %r0, [%d+1.5];", INVALID, "is not an integer"},
        {".local .u32 own; ld.shared.u32 %r0, [own];", INVALID, "in another state space"},
        {".local .pred own;", INVALID, "only a register"},
        {"brx.idx %r0, %r1;", INVALID, "needs a list of .branchtargets"},
        {"bar.sync 16;", INVALID, "0 to 15"},
        {"bra inner; { inner: ret; }", INVALID, "no label `inner`"},
        {"twice: twice: ret;", INVALID, "declared twice"},
        {".local .b8 huge[524289];", INVALID, "524288 bytes of local memory"},
        {".local .align 3 .b8 odd[4];", INVALID, "power of two"},
        {"ret \x01", INVALID, "byte 0x01"},
        {"/* never closed", INVALID, "`/* never closed`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *start = PTX_HEADER ".entry k() {" REGISTERS;
        expect_refusal(format("%s%s\n}", start, cases[i].text), cases[i].code, cases[i].part);
        CHECK_CONTAINS(cupric_error_message(), "PTX line 6:");
    }
}

static void test_units(void) {
    static const refusal cases[] = {
        {"", CUDA_ERROR_INVALID_IMAGE, "not PTX, a cubin or a fatbin"},
        {"\x50\xed\x55\xba and no more of one", CUDA_ERROR_INVALID_IMAGE, "malformed fatbin"},
        {"// nothing", INVALID, "expected .version"},
        {".version 9.0 .target sm_100 .address_size 64", INVALID, "`sm_100`"},
        {".version 8.0 .target sm_90 .address_size 32", INVALID, "expected 64"},
        {PTX_HEADER ".extern .global .u32 elsewhere; .entry k() { st.u32 [elsewhere], 1; }", INVALID,
         "`elsewhere`"},
        {PTX_HEADER ".shared .b8 huge[49153]; .entry k() { st.u8 [huge], 1; }", INVALID,
         "49152 bytes of shared"},
        {PTX_HEADER ".global .u8 two[2] = {1, 2, 3};", INVALID, "too many"},
        {PTX_HEADER ".global .u8 half = 0xf(1);", INVALID, "one whole byte"},
        {PTX_HEADER ".const .u8 huge[65537];", INVALID, "65537 bytes of constant memory"},
        {PTX_HEADER ".visible .func f() {} .visible .global .u8 f;", INVALID,
         "both a function and a variable"},
        {PTX_HEADER ".global .u64 vast[65536][65536];", INVALID, "an array's length"},
        {PTX_HEADER ".entry k(.param .b8 p[32765]) {}", INVALID, "32764 bytes of parameters"},
        {PTX_HEADER ".global .texref picture;", UNSUPPORTED, "`.texref`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i].text, cases[i].code, cases[i].part);
}

static void test_limits(void) {
    size_t size = 65 * MIB;
    char *text = allocate(size + 1), *body = stpcpy(text, PTX_HEADER ".entry k() { .reg .b32 %r<70000>;"),
         *end = body;
    for (int i = 0; i < 70000; i++)
        end += sprintf(end, "mov.b32 %%r%d, 0;", i);
    expect_refusal(text, INVALID, "registers and constants");
    sprintf(body, ".shared .b8 x%0140000d;}", 0);
    expect_refusal(text, INVALID, "a name is longer than");
    memset(body, '{', 100000);
    expect_refusal(text, INVALID, "nested more than 64 deep");
    memset(body, ' ', size - (body - text));
    expect_refusal(text, INVALID, "longer than");
    free(text);
}

static const char source[] = "__constant__ int table[3] = {1, 2, 3};\n"
                             "extern \"C\" __global__ void k(float *out, int n) {\n"
                             "    __shared__ float s[32];\n"
                             "    for (int i = 0; i < n; i += table[i % 3]) atomicAdd(&s[i], 1.5f);\n"
                             "    __syncthreads();\n"
                             "    out[threadIdx.x] = s[n];\n"
                             "}\n";

static void test_compiled_code(void) {
    char *cubin = compile(source, true), *name = cubin;
    while (strcmp(name, ".nv_debug_ptx_txt") != 0)
        name++;
    name[1] = 'x';
    expect_refusal(cubin, CUDA_ERROR_NO_BINARY_FOR_GPU, "-lineinfo");
    free(cubin);
}

/* In a block of exactly its size, so that a sanitizer sees any read past the end. */
static bool loads(const char *text, size_t length) {
    CUmodule module;
    char *copy = memcpy(allocate(length + 1), text, length);
    bool loaded = call_cuModuleLoadData(&module, copy) == CUPRIC_OK;
    int code = cupric_error_code();
    free(copy);
    if (loaded)
        CHECK_OK(call_cuModuleUnload(module));
    else
        CHECK(code == INVALID || code == UNSUPPORTED || code == CUDA_ERROR_INVALID_IMAGE);
    return loaded;
}

static void test_damaged_text(void) {
    char *text = compile(source, false);
    size_t length = strlen(text), entry = strstr(text, ".visible .entry") - text,
           end = strstr(text, "ret;") - text;
    CHECK(loads(text, length));
    for (size_t cut = 0; cut < length; cut++)
        CHECK(!loads(text, cut) || cut <= entry || cut > end);
    static const char marks[] = "{}[]();,.:%@!-+<>\"/*09fx_ \n\xff";
    for (int trial = 0; trial < 2000; trial++) {
        size_t at = next_random() % length;
        char original = text[at];
        text[at] = marks[next_random() % strlen(marks)];
        loads(text, length);
        text[at] = original;
    }
    free(text);
}

int main(void) {
    start_device();
    test_unsupported_statements();
    test_statements();
    test_units();
    test_limits();
    test_compiled_code();
    test_damaged_text();
    return 0;
}
