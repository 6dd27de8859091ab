/* Starting, compiling, linking, launching, pools and graphs. */
#include "base/util.h"
#include "heap.h"
#include "held.h"
#include "scenario.h"

#include <unistd.h>

#define COUNT 64
#define PTX_HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

/* Each makes a kernel that doubles the numbers that it is given. */
static const char in_cxx[] = "template <class T> __global__ void twice(T *x) { x[threadIdx.x] *= 2; }";
static const char in_ptx[] =
    PTX_HEADER ".visible .entry twice(.param .u64 x) {\n"
               ".reg .b32 %r; .reg .b64 %a; ld.param.u64 %a, [x]; mov.u32 %r, %tid.x;\n"
               "mad.wide.u32 %a, %r, 4, %a; ld.u32 %r, [%a]; add.u32 %r, %r, %r;\n"
               "st.u32 [%a], %r; ret; }\n";
static const char in_nvvm[] =
    "target triple = \"nvptx64-nvidia-cuda\"\n"
    "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-"
    "f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n"
    "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
    "declare i32 @__nv_abs(i32)\n"
    "define void @twice(i32* %x) {\n"
    "  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
    "  %at = getelementptr i32, i32* %x, i32 %i\n"
    "  %old = load i32, i32* %at\n"
    "  %same = call i32 @__nv_abs(i32 %old)\n"
    "  %new = add i32 %old, %same\n"
    "  store i32 %new, i32* %at\n"
    "  ret void\n"
    "}\n"
    "!nvvm.annotations = !{!0}\n!0 = !{void (i32*)* @twice, !\"kernel\", i32 1}\n"
    "!nvvmir.version = !{!1}\n!1 = !{i32 2, i32 0}\n";

typedef struct {
    cupric_device *device;
    cupric_stream *stream;
    cupric_kernel *kernel;
    cupric_buffer *numbers;
} bench;

static bool set_up(bench *b, cupric_code *code, const char *name) {
    int numbers[COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    return STEP(cupric_device_get(0, &b->device)) && STEP(cupric_device_set_current(b->device)) &&
           STEP(cupric_stream_create(b->device, NULL, &b->stream)) &&
           STEP(cupric_kernel_create(code, name, &b->kernel)) &&
           STEP(cupric_buffer_create(b->device, sizeof numbers, b->stream, &b->numbers)) &&
           STEP(cupric_buffer_upload(b->numbers, 0, numbers, sizeof numbers, b->stream));
}

static cupric_status launch(const bench *b, cupric_stream *stream) {
    void *address = cupric_buffer_address(b->numbers);
    cupric_launch_config config = {sizeof config, .grid = {1}, .block = {COUNT}};
    return cupric_launch(stream, &config, b->kernel, (cupric_argument[]){CUPRIC_ARGUMENT(address)}, 1);
}

static bool has_multiplied(const bench *b, int factor) {
    int numbers[COUNT];
    if (!STEP(cupric_buffer_download(b->numbers, 0, numbers, sizeof numbers, b->stream)))
        return false;
    for (int i = 0; i < COUNT; i++)
        CHECK_EQUAL(numbers[i], factor * i);
    return true;
}

static void tear_down(bench *b) {
    cupric_kernel_release(b->kernel);
    cupric_buffer_release(b->numbers);
    cupric_stream_release(b->stream);
}

static bool takes_an_address(const bench *b) {
    const cupric_parameter_type *types;
    size_t count;
    if (!STEP(cupric_kernel_parameter_types(b->kernel, b->stream, &types, &count)))
        return false;
    CHECK(count == 1 && (types->kind == CUPRIC_PARAMETER_POINTER || types->kind == CUPRIC_PARAMETER_INTEGER));
    return true;
}

static void run_code(cupric_code *code, const char *name) {
    bench b = {0};
    if (set_up(&b, code, name) && takes_an_address(&b) && STEP(launch(&b, b.stream)))
        has_multiplied(&b, 2);
    tear_down(&b);
}

static cupric_code *ptx_code(void) {
    cupric_code *code;
    CHECK_OK(cupric_code_create(CUPRIC_CODE_PTX, in_ptx, sizeof in_ptx, NULL, &code));
    return code;
}

static bench ready_bench(void) {
    bench b = {0};
    cupric_code *code = ptx_code();
    CHECK(set_up(&b, code, "twice"));
    cupric_code_release(code);
    return b;
}

/* Launching, from the first call on */

static char cubin_path[64], cubin_symbol[64];

static void compile_once(void) {
    cupric_program *program;
    cupric_code *compiled;
    cupric_program_options options = {sizeof options, .arch = "sm_90"};
    CHECK_OK(cupric_program_create(in_cxx, &options, &program));
    CHECK_OK(
        cupric_program_compile(program, CUPRIC_CODE_CUBIN, (const char *[]){"twice<int>", NULL}, &compiled));
    FILE *file = tmpfile();
    CHECK(file && fwrite(cupric_code_data(compiled), cupric_code_size(compiled), 1, file) && !fflush(file));
    snprintf(cubin_path, sizeof cubin_path, "/proc/self/fd/%d", fileno(file));
    snprintf(cubin_symbol, sizeof cubin_symbol, "%s", cupric_code_symbol(compiled, "twice<int>"));
    cupric_code_release(compiled);
    cupric_program_release(program);
}

static void launch_ptx(int unused) {
    (void)unused;
    cupric_code *code = NULL;
    plan_arm();
    if (STEP(cupric_code_create(CUPRIC_CODE_PTX, in_ptx, sizeof in_ptx, "mine", &code)))
        run_code(code, "twice");
    cupric_code_release(code);
}

static void launch_cubin_file(int unused) {
    (void)unused;
    cupric_code *code = NULL;
    plan_arm();
    if (STEP(cupric_code_open(CUPRIC_CODE_CUBIN, cubin_path, &code)))
        run_code(code, cubin_symbol);
    cupric_code_release(code);
}

/* Compiling and linking */

static void load_library(int library) {
    const char *path = "";
    plan_arm();
    if (STEP(cupric_library_path(library, &path)))
        CHECK_EQUAL(access(path, R_OK), 0);
}

static void load_compilers(void) {
    const char *path;
    CHECK_OK(cupric_library_path(CUPRIC_LIBRARY_NVJITLINK, &path));
    CHECK_OK(cupric_library_path(CUPRIC_LIBRARY_NVVM, &path));
    compile_once();
}

static void compile(int language) {
    bool is_cxx = language == CUPRIC_LANGUAGE_CXX, is_nvvm = language == CUPRIC_LANGUAGE_NVVM;
    const char *name = is_cxx ? "twice<int>" : "twice";
    cupric_program_options options = {sizeof options, .arch = "sm_90", .language = language,
                                      .uses_libdevice = is_nvvm,
                                      .flags = (const char *[]){is_nvvm ? "-opt=0" : "-lineinfo", NULL}};
    cupric_program *program = NULL;
    cupric_code *code = NULL;
    options.flags += is_cxx;
    plan_arm();
    bool is_made = STEP(cupric_program_create(is_cxx    ? in_cxx
                                              : is_nvvm ? in_nvvm
                                                        : in_ptx,
                                              &options, &program)) &&
                   STEP(cupric_program_compile(program, is_nvvm ? CUPRIC_CODE_PTX : CUPRIC_CODE_CUBIN,
                                               is_cxx ? (const char *[]){name, NULL} : NULL, &code));
    cupric_program_release(program);
    plan_disarm();
    if (is_made)
        run_code(code, name);
    cupric_code_release(code);
}

/* A header that the search misses for want of memory would be blamed on the source. */
static void compile_with_header(int unused) {
    (void)unused;
    cupric_program *program;
    cupric_code *code = NULL;
    cupric_program_options options = {sizeof options, .arch = "sm_90"};
    CHECK_OK(cupric_program_create("#include <library_types.h>\nextern \"C\" __global__ void k() {}",
                                   &options, &program));
    plan_arm();
    if (STEP(cupric_program_compile(program, CUPRIC_CODE_PTX, NULL, &code)))
        CHECK_CONTAINS((const char *)cupric_code_data(code), ".entry k(");
    cupric_code_release(code);
    cupric_program_release(program);
}

/* A linker that has failed to link cannot try again, so a new one does. */
static bool link_anew(cupric_code *input, cupric_code **linked) {
    cupric_linker *linker = NULL;
    char *log = NULL;
    bool is_lto = cupric_code_kind_of(input) == CUPRIC_CODE_LTOIR;
    cupric_linker_options options = {sizeof options, "sm_90", (const char *[]){is_lto ? "-lto" : NULL, NULL}};
    bool is_linked = STEP(cupric_linker_create(&options, &linker)) &&
                     STEP(cupric_linker_add(linker, input)) &&
                     STEP(cupric_linker_log(linker, CUPRIC_LOG_ERRORS, &log)) &&
                     SUCCEEDS(cupric_linker_link(linker, CUPRIC_CODE_CUBIN, linked));
    heap_remove(log, 0);
    free(log);
    cupric_linker_release(linker);
    return is_linked;
}

static cupric_code *lto_code(void) {
    static const char source[] = "extern \"C\" __global__ void twice(int *x) { x[threadIdx.x] *= 2; }";
    cupric_program *program;
    cupric_code *code;
    cupric_program_options options = {sizeof options, .arch = "sm_90"};
    CHECK_OK(cupric_program_create(source, &options, &program));
    CHECK_OK(cupric_program_compile(program, CUPRIC_CODE_LTOIR, NULL, &code));
    cupric_program_release(program);
    return code;
}

static void link_code(int is_lto) {
    cupric_code *input = is_lto ? lto_code() : ptx_code(), *linked = NULL;
    plan_arm();
    bool is_linked = RETRIED(link_anew(input, &linked));
    plan_disarm();
    if (is_linked)
        run_code(linked, "twice");
    cupric_code_release(input);
    cupric_code_release(linked);
}

/* Memory, streams and events */

static bool advise(cupric_buffer *buffer, cupric_stream *stream) {
    cupric_location here = {CUPRIC_LOCATION_DEVICE, 0}, found[2];
    size_t count;
    if (!STEP(cupric_buffer_advise(buffer, CUPRIC_ADVICE_ACCESSED_BY, here, true)) ||
        !STEP(cupric_buffer_advice(buffer, CUPRIC_ADVICE_ACCESSED_BY, found, 2, &count)))
        return false;
    CHECK(count == 1 && found->kind == here.kind);
    return STEP(cupric_buffer_prefetch(buffer, here, stream));
}

static void use_memory(int kind) {
    bench b = ready_bench();
    cupric_memory *memory = NULL;
    cupric_buffer *other = NULL;
    cupric_memory_options options = {sizeof options,
                                     .flags = kind <= CUPRIC_MEMORY_MANAGED ? CUPRIC_MEMORY_OWN_POOL : 0};
    size_t size = cupric_buffer_size(b.numbers);
    plan_arm();
    if (STEP(cupric_memory_create(kind, &options, &memory)) &&
        STEP(cupric_buffer_allocate(memory, size, b.stream, &other)) &&
        (kind != CUPRIC_MEMORY_MANAGED || advise(other, b.stream)) &&
        STEP(cupric_buffer_copy(other, 0, b.numbers, 0, size, b.stream)) &&
        STEP(cupric_buffer_fill(b.numbers, 0, size, "x", 1, b.stream)) &&
        STEP(cupric_buffer_copy(b.numbers, 0, other, 0, size, b.stream)) && STEP(cupric_memory_trim(memory)))
        has_multiplied(&b, 1);
    cupric_memory_release(memory);
    cupric_buffer_release(other);
    tear_down(&b);
}

static void order_streams(int unused) {
    (void)unused;
    bench b = ready_bench();
    cupric_stream *second = NULL, *wrapped = NULL;
    cupric_event *start = NULL, *end = NULL;
    float milliseconds;
    plan_arm();
    if (STEP(cupric_stream_create(b.device, &(cupric_stream_options){sizeof(cupric_stream_options), -1, 0},
                                  &second)) &&
        STEP(cupric_stream_wrap(cupric_stream_handle(second), &wrapped)) &&
        STEP(cupric_stream_mark(b.stream, CUPRIC_EVENT_TIMING, &start)) && STEP(launch(&b, b.stream)) &&
        STEP(cupric_buffer_share(b.numbers, wrapped)) && STEP(launch(&b, wrapped)) &&
        STEP(cupric_stream_follow(cupric_stream_per_thread(), second)) &&
        STEP(cupric_event_create(b.device, CUPRIC_EVENT_TIMING, &end)) &&
        STEP(cupric_stream_record(cupric_stream_per_thread(), end)) && STEP(cupric_event_sync(end)) &&
        STEP(cupric_event_elapsed(start, end, &milliseconds)))
        has_multiplied(&b, 4);
    WITHOUT_FAULTS(cupric_device_sync(b.device));
    cupric_event_release(start);
    cupric_event_release(end);
    cupric_stream_release(wrapped);
    cupric_stream_release(second);
    tear_down(&b);
}

/* Graphs */

typedef struct {
    atomic_int runs, holders;
} callback_data;

static void count_run(void *argument) {
    callback_data *data = argument;
    CHECK(data->holders > 0 || held_context_was_denied());
    data->runs++;
}

static void count_release(void *data) {
    CHECK(((callback_data *)data)->holders-- > 0);
}

static bool add_callback(cupric_builder *builder, callback_data *data) {
    bool is_added = SUCCEEDS(cupric_builder_callback(builder, count_run, data, count_release));
    data->holders += is_added;
    return is_added;
}

/* A failure spoils a capture, so the whole of it is tried again. It doubles the numbers and calls back, on
 * two branches, or else runs its child. */
static bool capture(const bench *b, cupric_builder *child, callback_data *data, cupric_builder **made) {
    cupric_builder *builder = NULL, *branch = NULL;
    bool is_made =
        SUCCEEDS(cupric_builder_create(b->stream, &builder)) &&
        SUCCEEDS(cupric_builder_begin(builder, CUPRIC_CAPTURE_RELAXED)) &&
        (child ? SUCCEEDS(cupric_builder_embed(builder, child))
               : SUCCEEDS(cupric_builder_split(builder, &branch)) && SUCCEEDS(launch(b, b->stream)) &&
                     add_callback(branch, data) && SUCCEEDS(cupric_builder_join(builder, branch))) &&
        SUCCEEDS(cupric_builder_end(builder));
    cupric_builder_release(branch);
    if (is_made)
        *made = builder;
    else
        cupric_builder_release(builder);
    return is_made;
}

static void run_graph(int unused) {
    (void)unused;
    bench b = ready_bench();
    static callback_data data;
    cupric_builder *child = NULL, *parent = NULL;
    cupric_graph *graph = NULL;
    cupric_graph_options options = {sizeof options, .upload_stream = b.stream};
    data.runs = 0;
    plan_arm();
    bool is_captured =
        RETRIED(capture(&b, NULL, &data, &child)) && RETRIED(capture(&b, child, &data, &parent));
    /* From here on only the graph keeps the kernel. */
    cupric_kernel_release(b.kernel);
    b.kernel = NULL;
    cupric_builder_release(child);
    bool is_launched = is_captured && STEP(cupric_graph_create(parent, &options, &graph)) &&
                       STEP(cupric_graph_launch(graph, b.stream)) &&
                       STEP(cupric_graph_update(graph, parent)) && STEP(cupric_graph_launch(graph, b.stream));
    cupric_builder_release(parent);
    cupric_graph_release(graph);
    if (is_launched && has_multiplied(&b, 4))
        CHECK_EQUAL(data.runs, 2);
    WITHOUT_FAULTS(cupric_stream_sync(b.stream));
    CHECK_EQUAL(data.holders, 0);
    tear_down(&b);
}

const scenario core_scenarios[] = {{"load", load_library, CUPRIC_LIBRARY_NVRTC, NULL, false},
                                   {"launch-ptx", launch_ptx, 0, NULL, false},
                                   {"launch-cubin", launch_cubin_file, 0, compile_once, false},
                                   {"compile-cxx", compile, CUPRIC_LANGUAGE_CXX, load_compilers, true},
                                   {"compile-header", compile_with_header, 0, load_compilers, false},
                                   {"compile-ptx", compile, CUPRIC_LANGUAGE_PTX, load_compilers, true},
                                   {"compile-nvvm", compile, CUPRIC_LANGUAGE_NVVM, load_compilers, true},
                                   {"link", link_code, 0, load_compilers, false},
                                   {"link-lto", link_code, 1, load_compilers, true},
                                   {"pool-device", use_memory, CUPRIC_MEMORY_DEVICE, NULL, false},
                                   {"pool-pinned", use_memory, CUPRIC_MEMORY_PINNED, NULL, false},
                                   {"pool-managed", use_memory, CUPRIC_MEMORY_MANAGED, NULL, false},
                                   {"legacy-pinned", use_memory, CUPRIC_MEMORY_LEGACY_PINNED, NULL, false},
                                   {"streams", order_streams, 0, NULL, false},
                                   {"graph", run_graph, 0, NULL, false},
                                   {0}};
