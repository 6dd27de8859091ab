/* The structure of a PTX unit: its header, kernels, blocks and labels. */
#include "cpu/ptx/parser.h"

#include <stdlib.h>

static CUresult refuse_directive(parser *p, const char *wanted) {
    token found = p->in.next;
    if (found.kind != TOKEN_DIRECTIVE)
        return LEXER_UNEXPECTED(&p->in, wanted);
    return PTX_UNSUPPORTED(found.line, "the directive `%.*s` here", QUOTE(found));
}

/* Skips to the end of a declaration, or of the braces that follow it. */
static CUresult skip_definition(parser *p) {
    for (size_t depth = 0;;) {
        if (p->in.next.kind == TOKEN_END)
            return LEXER_UNEXPECTED(&p->in, depth ? "}" : ";");
        token taken = lexer_take(&p->in);
        depth += token_is(taken, "{");
        if (depth ? token_is(taken, "}") && --depth == 0 : token_is(taken, ";"))
            return CUDA_SUCCESS;
    }
}

/* Skips what only debuggers and optimisers read. */
static CUresult skip_annotation(parser *p, bool *skipped) {
    uint32_t line = p->in.next.line;
    *skipped = true;
    if (lexer_accept(&p->in, ".pragma") || lexer_accept(&p->in, ".section"))
        return skip_definition(p);
    *skipped = lexer_accept(&p->in, ".loc") || lexer_accept(&p->in, ".file");
    while (*skipped && p->in.next.kind != TOKEN_END && p->in.next.line == line)
        lexer_take(&p->in);
    return CUDA_SUCCESS;
}

static CUresult read_instruction_or_label(parser *p) {
    token guard, name;
    bool guarded = lexer_accept(&p->in, "@"), negated = guarded && lexer_accept(&p->in, "!");
    if (guarded)
        CU_TRY(lexer_name(&p->in, &guard));
    CU_TRY(lexer_name(&p->in, &name));
    if (!guarded && lexer_accept(&p->in, ":"))
        return symbol_add(p, (symbol){.name = name, .kind = SYMBOL_LABEL, .value = p->kernel->code.count});
    return decode_instruction(p, name, guarded ? &guard : NULL, negated);
}

static CUresult read_statement(parser *p) {
    if (p->in.next.kind == TOKEN_NAME || token_is(p->in.next, "@"))
        return read_instruction_or_label(p);
    if (lexer_accept(&p->in, ".reg"))
        return declare_registers(p);
    if (lexer_accept(&p->in, ".shared"))
        return declare_variables(p, SPACE_SHARED, false);
    if (lexer_accept(&p->in, ".local"))
        return declare_variables(p, SPACE_LOCAL, false);
    if (token_is(p->in.next, ".param"))
        return PTX_UNSUPPORTED(p->in.next.line, "%s", "the instruction `call`, which this .param prepares");
    bool skipped;
    CU_TRY(skip_annotation(p, &skipped));
    return skipped ? CUDA_SUCCESS : refuse_directive(p, "an instruction or }");
}

/* A label may follow the branch to it, so branches stay open until the block with their label closes. */
static void close_branches(parser *p, size_t first) {
    size_t kept = first;
    for (size_t i = first; i < p->branches.count; i++) {
        open_branch branch = p->branches.items[i];
        const symbol *label = symbol_find(p, branch.label);
        if (label && label->kind == SYMBOL_LABEL && label >= p->symbols.items + p->scope_start)
            p->kernel->code.items[branch.pc].immediate = label->value;
        else
            p->branches.items[kept++] = branch;
    }
    p->branches.count = kept;
}

static size_t enter_scope(parser *p) {
    size_t outer = p->scope_start;
    p->scope_start = p->symbols.count;
    return outer;
}

static void leave_scope(parser *p, size_t outer) {
    symbols_drop_scope(p);
    p->scope_start = outer;
}

/* Starts after the opening brace. */
static CUresult read_block(parser *p, unsigned depth) {
    if (depth > MAX_NESTING)
        return PTX_INVALID(p->in.next.line, "blocks are nested more than %d deep", MAX_NESTING);
    size_t outer = enter_scope(p), first_branch = p->branches.count;
    while (!lexer_accept(&p->in, "}"))
        CU_TRY(lexer_accept(&p->in, "{") ? read_block(p, depth + 1) : read_statement(p));
    close_branches(p, first_branch);
    leave_scope(p, outer);
    return CUDA_SUCCESS;
}

static CUresult read_parameters(parser *p) {
    if (!lexer_accept(&p->in, "(") || lexer_accept(&p->in, ")"))
        return CUDA_SUCCESS;
    do {
        CU_TRY(lexer_expect(&p->in, ".param"));
        CU_TRY(declare_parameter(p));
    } while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ")");
}

static CUresult read_block_shape(parser *p, uint32_t shape[3]) {
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t extent = 1;
        if (axis == 0 || lexer_accept(&p->in, ","))
            CU_TRY(lexer_count(&p->in, "a block's extent", UINT16_MAX, &extent));
        if (!extent)
            return PTX_INVALID(p->in.next.line, "a block's extent cannot be %d", 0);
        shape[axis] = extent;
    }
    return CUDA_SUCCESS;
}

static CUresult read_tuning_directive(parser *p) {
    if (lexer_accept(&p->in, ".reqntid"))
        return read_block_shape(p, p->kernel->required_block);
    if (lexer_accept(&p->in, ".maxntid")) {
        uint32_t shape[3];
        CU_TRY(read_block_shape(p, shape));
        p->kernel->max_threads = min_size((size_t)shape[0] * shape[1] * shape[2], PTX_MAX_BLOCK_THREADS);
        return CUDA_SUCCESS;
    }
    /* These guide a register allocator, and there is none. */
    uint64_t hint;
    if (lexer_accept(&p->in, ".minnctapersm") || lexer_accept(&p->in, ".maxnreg"))
        return lexer_count(&p->in, "a tuning value", UINT32_MAX, &hint);
    bool skipped;
    CU_TRY(skip_annotation(p, &skipped));
    return skipped ? CUDA_SUCCESS : refuse_directive(p, "{");
}

static CUresult start_kernel(parser *p, token name) {
    if (p->program->kernels.count == MAX_KERNELS)
        return PTX_INVALID(name.line, "there are more than %d kernels", MAX_KERNELS);
    CU_TRY(symbol_add(p, (symbol){.name = name, .kind = SYMBOL_FUNCTION}));
    CU_TRY(LIST_RESERVE(p->program->kernels, 1));
    p->kernel = &p->program->kernels.items[p->program->kernels.count++];
    *p->kernel = (ptx_kernel){.max_threads = PTX_MAX_BLOCK_THREADS, .row_count = ROW_FIRST_FREE};
    p->kernel->name = strndup(name.text, name.length);
    p->dynamic_alignment = 1;
    map_clear(&p->register_rows);
    map_clear(&p->constant_rows);
    return p->kernel->name ? CUDA_SUCCESS : CU_NO_MEMORY();
}

static int varying_first(const void *a, const void *b) {
    return ((const ptx_preset *)b)->kind - ((const ptx_preset *)a)->kind;
}

static CUresult finish_kernel(parser *p) {
    ptx_kernel *kernel = p->kernel;
    if (p->branches.count) {
        token label = p->branches.items[0].label;
        return PTX_INVALID(label.line, "there is no label `%.*s`", QUOTE(label));
    }
    kernel->shared_bytes = round_up(kernel->shared_bytes, p->dynamic_alignment);
    /* Lanes' local memories lie end to end, and each must be aligned for the widest scalar. */
    kernel->local_bytes = round_up(kernel->local_bytes, sizeof(uint64_t));
    if (kernel->presets.count)
        qsort(kernel->presets.items, kernel->presets.count, sizeof(ptx_preset), varying_first);
    return append_exit(p);
}

static CUresult read_kernel(parser *p) {
    token name;
    CU_TRY(lexer_name(&p->in, &name));
    CU_TRY(start_kernel(p, name));
    size_t outer = enter_scope(p);
    CU_TRY(read_parameters(p));
    while (!lexer_accept(&p->in, "{"))
        CU_TRY(read_tuning_directive(p));
    CU_TRY(read_block(p, 1));
    leave_scope(p, outer);
    return finish_kernel(p);
}

/* Calls are refused, so no kernel can reach a function's body. Its name is kept for the sake of messages. */
static CUresult skip_function(parser *p) {
    if (lexer_accept(&p->in, "("))
        while (p->in.next.kind != TOKEN_END && !token_is(lexer_take(&p->in), ")")) {
        }
    token name;
    CU_TRY(lexer_name(&p->in, &name));
    if (!symbol_find(p, name))
        CU_TRY(symbol_add(p, (symbol){.name = name, .kind = SYMBOL_FUNCTION}));
    return skip_definition(p);
}

static CUresult read_definition(parser *p) {
    bool skipped;
    CU_TRY(skip_annotation(p, &skipped));
    if (skipped)
        return CUDA_SUCCESS;
    bool external = lexer_accept(&p->in, ".extern");
    (void)(external || lexer_accept(&p->in, ".visible") || lexer_accept(&p->in, ".weak"));
    if (!external && lexer_accept(&p->in, ".entry"))
        return read_kernel(p);
    if (lexer_accept(&p->in, ".func"))
        return skip_function(p);
    if (lexer_accept(&p->in, ".global"))
        return declare_variables(p, SPACE_GLOBAL, external);
    if (lexer_accept(&p->in, ".const"))
        return declare_variables(p, SPACE_CONST, external);
    if (lexer_accept(&p->in, ".shared"))
        return declare_variables(p, SPACE_SHARED, external);
    return refuse_directive(p, "a kernel or a variable");
}

static CUresult read_target(parser *p) {
    token target;
    CU_TRY(lexer_expect(&p->in, ".target"));
    CU_TRY(lexer_name(&p->in, &target));
    unsigned long architecture = strncmp(target.text, "sm_", 3) == 0 ? strtoul(target.text + 3, NULL, 10) : 0;
    if (!architecture || architecture > PTX_ARCHITECTURE)
        return PTX_INVALID(target.line, "target `%.*s` does not run on the CPU device, which is sm_%d",
                           QUOTE(target), PTX_ARCHITECTURE);
    while (lexer_accept(&p->in, ",")) {
        CU_TRY(lexer_name(&p->in, &target));
        if (!token_is(target, "debug"))
            return PTX_UNSUPPORTED(target.line, "the target option `%.*s`", QUOTE(target));
    }
    return CUDA_SUCCESS;
}

/* Any version will do, since whatever is unknown is refused where it stands. */
static CUresult read_unit(parser *p) {
    literal version;
    CU_TRY(lexer_expect(&p->in, ".version"));
    CU_TRY(lexer_literal(&p->in, &version));
    CU_TRY(read_target(p));
    CU_TRY(lexer_expect(&p->in, ".address_size"));
    CU_TRY(lexer_expect(&p->in, "64"));
    while (p->in.next.kind != TOKEN_END)
        CU_TRY(read_definition(p));
    return CUDA_SUCCESS;
}

CUresult ptx_parse(const char *text, ptx_program *program) {
    program->text_bytes += strnlen(text, MAX_TEXT_BYTES + 1);
    if (program->text_bytes > MAX_TEXT_BYTES)
        return CU_FAIL(CUDA_ERROR_INVALID_PTX, "the PTX is longer than %d bytes", MAX_TEXT_BYTES);
    parser p = {.program = program};
    lexer_start(&p.in, text);
    CUresult result = read_unit(&p);
    free(p.symbols.items);
    free(p.branches.items);
    map_clear(&p.symbols_by_hash);
    map_clear(&p.register_rows);
    map_clear(&p.constant_rows);
    return result;
}

void ptx_program_clear(ptx_program *program) {
    for (size_t i = 0; i < program->kernels.count; i++) {
        ptx_kernel *kernel = &program->kernels.items[i];
        free(kernel->name);
        free(kernel->parameters.items);
        free(kernel->code.items);
        free(kernel->presets.items);
    }
    for (size_t i = 0; i < program->variables.count; i++)
        free(program->variables.items[i].initial.items);
    free(program->kernels.items);
    free(program->variables.items);
    *program = (ptx_program){0};
}
