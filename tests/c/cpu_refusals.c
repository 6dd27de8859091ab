/* What the CPU device cannot run, and what is not PTX, is refused with the cause and the line. */
#include "driver_support.h"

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

static void test_statements(void) {
    static const refusal cases[] = {
        {"shfl.sync.down.b32 %r0|%p, %r1, 1, 31, -1;", UNSUPPORTED, "instruction `shfl.sync.down.b32`"},
        {"add.sat.s32 %r0, %r1, %r2;", UNSUPPORTED, "`add.sat.s32`"},
        {"add.cc.u32 %r0, %r1, %r2;", UNSUPPORTED, "`add.cc.u32`"},
        {"div.approx.f32 %r0, %r1, %r2;", UNSUPPORTED, "`div.approx.f32`"},
        {"fma.f32 %r0, %r1, %r2, %r2;", UNSUPPORTED, "`fma.f32`"},
        {"add.rn.rz.f32 %r0, %r1, %r2;", UNSUPPORTED, "`add.rn.rz.f32`"},
        {"add.ftz.f64 %d, %d, %d;", UNSUPPORTED, "`add.ftz.f64`"},
        {"cvt.sat.u8.s32 %r0, %r1;", UNSUPPORTED, "`cvt.sat.u8.s32`"},
        {"cvt.rn.f16.f32 %r0, %r1;", UNSUPPORTED, "`cvt.rn.f16.f32`"},
        {"ld.shared::cluster.u32 %r0, [%r1];", UNSUPPORTED, "`ld.shared::cluster.u32`"},
        {"bar.sync 0, 64;", UNSUPPORTED, "`bar.sync` with these operands"},
        {"setp.lt.s32 %p|%p, %r0, %r1;", UNSUPPORTED, "with these operands"},
        {"ld.v4.u32 {%r0, %r1}, [%d];", UNSUPPORTED, "with these operands"},
        {"mov.u32 %r0, %clock;", UNSUPPORTED, "`%clock`"},
        {"call.uni f, ();", UNSUPPORTED, "`call.uni`"},
        {".reg .f16 %half;", UNSUPPORTED, "`.f16`"},
        {"add.u32 %r3, %r1, %r2;", INVALID, "`%r3` is not declared"},
        {"add.u64 %d, %d, %r0;", INVALID, "`%r0` has the wrong type"},
        {"@%r0 ret;", INVALID, "`%r0` has the wrong type"},
        {"add.u32 1, %r1, %r2;", INVALID, "must go to a register"},
        {"add.u32 %r0, %r1, 1.5;", INVALID, "expected an integer"},
        {"add.u64 %d, %d, 99999999999999999999;", INVALID, "expected a number"},
        {"st.const.u32 [%d], 1;", INVALID, "read-only"},
        {"bar.sync 16;", INVALID, "0 to 15"},
        {"bra inner; { inner: ret; }", INVALID, "no label `inner`"},
        {"twice: twice: ret;", INVALID, "declared twice"},
        {".local .b8 huge[524289];", INVALID, "524288 bytes of local memory"},
        {".shared .b8 huge[49153]; mov.u32 %r0, huge;", INVALID, "49152 bytes of shared memory"},
        {".local .align 3 .b8 odd[4];", INVALID, "power of two"},
        {"ret \x01", INVALID, "byte 0x01"},
        {"/* never closed", INVALID, "`/* never closed`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *start = PTX_HEADER ".entry k() {\n.reg .b32 %r<3>; .reg .b64 %d; .reg .pred %p;\n";
        expect_refusal(format("%s%s\n}", start, cases[i].text), cases[i].code, cases[i].part);
        CHECK_CONTAINS(cupric_error_message(), "PTX line 6:");
    }
}

static void test_units(void) {
    static const refusal cases[] = {
        {"", CUDA_ERROR_INVALID_IMAGE, "neither PTX nor a cubin"},
        {"\x50\xed\x55\xba", UNSUPPORTED, "fatbin"},
        {"// nothing", INVALID, "expected .version"},
        {".version 9.0 .target sm_100 .address_size 64", INVALID, "`sm_100`"},
        {".version 8.0 .target sm_90 .address_size 32", INVALID, "expected 64"},
        {PTX_HEADER ".global .u32 a; .global .u64 p = generic(a);", UNSUPPORTED, "addresses in initialisers"},
        {PTX_HEADER ".extern .global .u32 elsewhere;", UNSUPPORTED, "`elsewhere`"},
        {PTX_HEADER ".global .u8 two[2] = {1, 2, 3};", INVALID, "too many"},
        {PTX_HEADER ".global .u64 vast[65536][65536];", INVALID, "an array's length"},
        {PTX_HEADER ".entry k(.param .b8 p[32765]) {}", INVALID, "32764 bytes of parameters"},
        {PTX_HEADER ".entry k() .reqnctapercluster 2 {}", UNSUPPORTED, "`.reqnctapercluster`"},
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
    cubin = compile("extern \"C\" __global__ void k() { printf(\"hello\"); }", true);
    expect_refusal(cubin, UNSUPPORTED, "`call`");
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
    for (int trial = 0; trial < 20000; trial++) {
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
    test_statements();
    test_units();
    test_limits();
    test_compiled_code();
    test_damaged_text();
    return 0;
}
