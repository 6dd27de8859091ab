/* Reading signatures from mangled names and from PTX, whole, cut short and at their limits. */
// LINK: cupric_base cupric_image
// MARKERS: slow_under_tsan
#include "../support/check.h"
#include "image/mangled_name.h"

/* Each name, and its signature. */
static const char *const names[][2] = {
    {"_Z1kfdijbcPKf", "ffdubip"},
    {"_Z1k6__half13__nv_bfloat167__half26float24int4", "hgsCs"},
    {"_ZN1a1b1kEN4cuda3std3__47complexIfEENS4_IdEENS4_IiEE", "ccs"},
    {"_Z1kIfLi3EEvPT_S0_S0_", "pff"},
    {"_Z1kIJfiPdEEvDpT_", "fdp"},
    {"_Z1kIdJEEvT_DpT0_", "f"},
    {"_Z1kIJfiEEvDpPKT_f", "ppf"},
    {"_Z1k1EN1a1SE1VIfE", "ees"},
    {"_Z1kIfEvN2IdIT_E4typeES1_", "?f"},
    {"_Z1bIfEN4cuda3std3__49enable_ifIXsr4cuda3std3__417is_floating_pointIT_EE5valueEvE4typeES4_S4_PS4_S7_",
     "ffpp"},
    {"_Z1cIfEN2EIIXaasr1RIT_EE1vgtstS1_Li1EEE4typeES1_S1_PS1_S4_", "ffpp"},
    {"_Z1eIf1RIiEEN2EIIXsrNT0_1IE1vEE4typeET_S6_PS6_S7_", "ffpp"},
    {"_Z2apIZ1fvEUlfE_EvT_fi", "sfd"},
    {"__nv_static_22__f2682420_4_m_cu__Z1hv__Z2stfPf", "fp"},
    {"_ZN8__main__1kB2v1Efd", "??"}, /* Numba's */
    {"_Z1kfd", "???"},
    {"_Z1kfdi", "??"},
    {"_Z1kfS5_", "??"},
    {"kfd", "??"},
};

static const char *letters_of(const char *name, size_t count) {
    static char letters[16];
    mangled_parameter parameters[COUNT_OF(letters)];
    CHECK_OK(mangled_name_read(name, parameters, count));
    memset(letters, 0, sizeof letters);
    for (size_t i = 0; i < count; i++)
        letters[i] = (char)parameters[i].letter;
    return letters;
}

static void check_same(const char *actual, const char *expected, const char *input) {
    if (strcmp(actual, expected) != 0)
        FAIL_TEST("%.200s gives \"%s\", not \"%s\"", input, actual, expected);
}

static void mangled_names(void) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t count = strlen(names[i][1]);
        check_same(letters_of(names[i][0], count), names[i][1], names[i][0]);
        for (size_t length = 0; length < strlen(names[i][0]); length++) {
            char *cut = strndup(names[i][0], length);
            CHECK(cut);
            letters_of(cut, count);
            free(cut);
        }
    }
    static char deep[200000] = "_Z1k";
    const char *openers[] = {"P", "K", "N1aI", "Z", "1aIXnt", "1aIJ"};
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        for (size_t at = 4; at < sizeof deep - 1; at++)
            deep[at] = openers[i][(at - 4) % strlen(openers[i])];
        check_same(letters_of(deep, 1), "?", deep);
    }
}

#define BYTES(alignment, size) ".param .align " #alignment " .b8 x[" #size "]"

/* The declarations, the body and the signature. */
static const char *const entries[][3] = {
    {".param .f32 a, .param.f64 b, .param .s16 c, .param .u64 .ptr .global .align 16 d", "", "ffip"},
    {".param .f16 a, /* .param .f32 b, */ .param .u8 c // , .param .f32 d\n", "", "hi"},
    {".param .b32 x", "ld.param.b32 %r, [x]; st.global.b32 [%a], %r;", "?"},
    {".param .b32 x", "ld.param.f32 %f, [x];", "F"},
    {".param .b32 x", "ld.param.b32 %r, [x];\n.loc 1 2 3\nL: @!%p cvt.f64.f32 %d, %r;", "F"},
    {".param .b32 x", "ld.param::entry.b32 %r, [x+0]; mov.b32 %s, %r; setp.lt.s32 %p, %t, %s;", "I"},
    {".param .b64 x", "ld.param.b64 %a, [x]; st.global.f64 [%a+8], %d;", "I"},
    {".param .b32 x", "ld.param.b32 %r, [x]; mov.b32 %r, 5; add.f32 %f, %r, %r;", "?"},
    {".param .b32 x", "ld.param.b32 %r, [x]; add.f32 %f, %r, %r; add.s32 %s, %r, 1;", "s"},
    {".param .b32 x", "ld.param.b32 %r, [x]; add.f16x2 %s, %r, %r;", "s"},
    {".param .b32 x", "ld.param.b32 %r, [x]; // add.f32 %f, %r, %r;\n", "?"},
    {BYTES(2, 2), "ld.param.u16 %h, [x]; { cvt.f32.f16 %f, %h; }", "H"},
    {BYTES(2, 2), "ld.param.u16 %h, [x]; { cvt.f32.bf16 %f, %h; }", "G"},
    {BYTES(2, 2), "ld.param.u16 %h, [x]; cvt.u32.u16 %r, %h;", "s"},
    {BYTES(4, 4), "ld.param.u32 %r, [x]; st.global.u32 [%a], %r;", "s"},
    {BYTES(4, 4), "ld.param.u32 %r, [x]; cvt.s64.s32 %l, %r;", "I"},
    {BYTES(8, 8), "ld.param.v2.f32 {%f, %g}, [x];", "s"},
    {BYTES(8, 8), "ld.param.u64 %l, [x]; cvt.u32.u64 %r, %l;", "s"},
    {BYTES(4, 8), "ld.param.u32 %r, [x]; add.s32 %r, %r, 1;", "s"},
    {BYTES(16, 16), "ld.param.v2.u64 {%l, %m}, [x]; add.cc.s64 %l, %l, 1;", "I"},
    {BYTES(1, 4), "ld.param.u8 %h, [x]; st.global.u8 [%a], %h;", "?"},
    {BYTES(1, 1), "ld.param.u8 %h, [x]; { cvt.rn.f16x2.e4m3x2 %r, %h; }", "s"},
};

static void check_signature(const void *ptx, size_t size, const char *expected) {
    signature_table table = {0};
    CHECK_OK(signatures_add_image(&table, ptx, size, 90));
    signatures_sort(&table);
    if (expected) {
        CHECK(signatures_find(&table, "k"));
        check_same(signatures_find(&table, "k"), expected, ptx);
        check_same(signatures_find(&table, "last"), "f", ptx);
    }
    CHECK(!signatures_find(&table, "quoted") && !signatures_find(&table, "declared"));
    signatures_clear(&table);
}

static void ptx_entries(void) {
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        char ptx[512];
        size_t size = snprintf(ptx, sizeof ptx,
                               ".version 8.0\r\n.file 1 \"/*.entry quoted(.param .f32 a){}\"\n"
                               ".extern .entry declared(.param .f32 a);\n"
                               ".visible .entry k(%s) .maxntid 1, 1, 1 .pragma \"nounroll\"; {\n"
                               ".reg .b32 %%r; %s ret; }\n"
                               ".entry last(.param .f32 x) { ret; }",
                               entries[i][0], entries[i][1]);
        check_signature(ptx, size, entries[i][2]);
        for (size_t length = 1; length < size; length++) {
            void *cut = malloc(length);
            CHECK(cut);
            check_signature(memcpy(cut, ptx, length), length, NULL);
            free(cut);
        }
    }
}

int main(void) {
    mangled_names();
    ptx_entries();
    return 0;
}
