/* Kernels and device functions: their signatures, directives, blocks and labels. */
#include "ptx/front/analysis.h"
#include "ptx/front/parser.h"
#include "ptx/program.h"

#include <stdlib.h>

static cupric_status read_jump_table(parser *p, token name) {
    symbol table = {
        .name = name, .kind = SYMBOL_JUMP_TABLE, .first_target = p->function.body->jump_targets.count};
    do {
        unresolved_branch branch = {.index = table.first_target + table.size++, .in_table = true};
        TRY(lexer_name(&p->in, &branch.label));
        TRY(APPEND(p->branches, branch));
        TRY(APPEND(p->function.body->jump_targets, 0));
    } while (lexer_accept(&p->in, ","));
    TRY(symbol_add(p, table));
    return lexer_expect(&p->in, ";");
}

static cupric_status read_labelled(parser *p, token name) {
    if (lexer_accept(&p->in, ".branchtargets"))
        return read_jump_table(p, name);
    /* Every call is checked against the function that it reaches, so these lists are not needed. */
    if (lexer_accept(&p->in, ".callprototype") || lexer_accept(&p->in, ".calltargets"))
        return skip_definition(p);
    return symbol_add(p, (symbol){.name = name, .kind = SYMBOL_LABEL, .pc = p->function.code.count});
}

static cupric_status read_instruction_or_label(parser *p) {
    token guard, name;
    bool guarded = lexer_accept(&p->in, "@"), negated = guarded && lexer_accept(&p->in, "!");
    if (guarded)
        TRY(lexer_name(&p->in, &guard));
    TRY(lexer_name(&p->in, &name));
    if (!guarded && lexer_accept(&p->in, ":"))
        return read_labelled(p, name);
    return read_instruction(p, name, guarded ? &guard : NULL, negated);
}

static cupric_status read_statement(parser *p) {
    static const struct {
        const char *directive;
        ptx_space space;
    } spaces[] = {{".param", SPACE_PARAM},
                  {".local", SPACE_LOCAL},
                  {".shared", SPACE_SHARED},
                  {".global", SPACE_GLOBAL},
                  {".const", SPACE_CONST}};
    if (p->in.next.kind == TOKEN_NAME || token_is(p->in.next, "@"))
        return read_instruction_or_label(p);
    if (lexer_accept(&p->in, ".reg"))
        return declare_registers(p);
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (lexer_accept(&p->in, spaces[i].directive))
            return declare_variables(p, spaces[i].space, LINKAGE_PRIVATE);
    bool found;
    TRY(read_annotation(p, &found));
    return found ? CUPRIC_OK : refuse_directive(p, "an instruction or }");
}

/* A label may follow the branch to it, so a branch is resolved when the block with its label ends. */
static void resolve_branches(parser *p, size_t first) {
    size_t kept = first;
    for (size_t i = first; i < p->branches.count; i++) {
        unresolved_branch branch = p->branches.items[i];
        const symbol *label = symbol_find(p, branch.label);
        if (!label || label->kind != SYMBOL_LABEL || label < p->symbols.items + p->scope_start)
            p->branches.items[kept++] = branch;
        else if (branch.in_table)
            p->function.body->jump_targets.items[branch.index] = label->pc;
        else
            p->function.code.items[branch.index].target = label->pc;
    }
    p->branches.count = kept;
}

/* Starts after the opening brace. */
static cupric_status read_block(parser *p, unsigned depth) {
    if (depth > MAX_NESTING)
        return PTX_INVALID(p->in.next.line, "blocks are nested more than %d deep", MAX_NESTING);
    size_t outer = p->scope_start, start = symbols_enter_scope(p), first_branch = p->branches.count;
    uint32_t frame_used = p->frame_used, local_bytes = p->function.local_bytes;
    while (!lexer_accept(&p->in, "}"))
        TRY(lexer_accept(&p->in, "{") ? read_block(p, depth + 1) : read_statement(p));
    resolve_branches(p, first_branch);
    symbols_leave_scope(p, start, outer);
    /* If the block declared only the arguments of a call, the next call can reuse their part of the frame. */
    if (p->function.local_bytes == local_bytes)
        p->frame_used = frame_used;
    return CUPRIC_OK;
}

static cupric_status read_parameter(parser *p, ptx_extent *read) {
    return lexer_accept(&p->in, ".param") ? declare_parameter(p, read) : refuse_directive(p, ".param");
}

static cupric_status read_parameters(parser *p) {
    if (!lexer_accept(&p->in, "(") || lexer_accept(&p->in, ")"))
        return CUPRIC_OK;
    do {
        ptx_extent read;
        TRY(read_parameter(p, &read));
        TRY(APPEND(p->function.parameters, read));
    } while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ")");
}

static cupric_status read_amount(parser *p, uint32_t *amount) {
    uint64_t read;
    TRY(lexer_count(&p->in, "a directive's value", UINT16_MAX, &read));
    *amount = read;
    return read ? CUPRIC_OK : PTX_INVALID(p->in.next.line, "a directive's value cannot be %d", 0);
}

static cupric_status read_shape(parser *p, uint32_t shape[3]) {
    for (unsigned axis = 0; axis < 3; axis++) {
        shape[axis] = 1;
        if (axis == 0 || lexer_accept(&p->in, ","))
            TRY(read_amount(p, &shape[axis]));
    }
    return CUPRIC_OK;
}

static cupric_status read_directive(parser *p) {
    ptx_function *function = &p->function;
    uint32_t values[3];
    if (lexer_accept(&p->in, ".reqntid"))
        return read_shape(p, function->required_block);
    if (lexer_accept(&p->in, ".reqnctapercluster"))
        return read_shape(p, function->required_cluster);
    if (lexer_accept(&p->in, ".maxclusterrank"))
        return read_amount(p, &function->max_cluster_blocks);
    if (lexer_accept(&p->in, ".maxnreg"))
        return read_amount(p, &function->max_registers);
    /* These guide a register allocator, and there is none. */
    if (lexer_accept(&p->in, ".minnctapersm") || lexer_accept(&p->in, ".maxnctapersm"))
        return read_amount(p, values);
    if (lexer_accept(&p->in, ".maxntid")) {
        TRY(read_shape(p, values));
        function->max_threads = min_size((size_t)values[0] * values[1] * values[2], PTX_MAX_BLOCK_THREADS);
        return CUPRIC_OK;
    }
    function->needs_cluster |= token_is(p->in.next, ".explicitcluster");
    if (lexer_accept(&p->in, ".explicitcluster") || lexer_accept(&p->in, ".noreturn"))
        return CUPRIC_OK;
    bool found;
    TRY(read_annotation(p, &found));
    return found ? CUPRIC_OK : refuse_directive(p, "{");
}

static cupric_status read_signature_and_body(parser *p, bool *defined) {
    token name;
    if (!p->function.is_kernel && lexer_accept(&p->in, "(")) {
        if (!token_is(p->in.next, ")"))
            TRY(read_parameter(p, &p->function.body->result));
        TRY(lexer_expect(&p->in, ")"));
    }
    TRY(lexer_name(&p->in, &name));
    TRY(read_parameters(p));
    while (!(*defined = lexer_accept(&p->in, "{"))) {
        if (lexer_accept(&p->in, ";"))
            return CUPRIC_OK;
        TRY(read_directive(p));
    }
    TRY(read_block(p, 1));
    if (p->branches.count) {
        token label = p->branches.items[0].label;
        return PTX_INVALID(label.line, "there is no label `%.*s`", QUOTE(label));
    }
    TRY(append_return(p));
    return analyse_function(&p->function);
}

/* Keeps the current error message as the function's refusal, and skips all of its text. */
static cupric_status refuse_function(parser *p, lexer start, bool *defined) {
    p->function.refusal = strdup(cupric_error_message());
    if (!p->function.refusal)
        return FAIL_NO_MEMORY();
    p->branches.count = 0;
    p->in = start;
    while (p->in.next.kind != TOKEN_END && !token_is(p->in.next, "{") && !token_is(p->in.next, ";"))
        lexer_take(&p->in);
    *defined = token_is(p->in.next, "{");
    return skip_definition(p);
}

/* Looks past the result for the name, which must be declared before the function's own scope is entered. */
static cupric_status peek_name(lexer ahead, token *name) {
    lexer_accept(&ahead, ".attribute");
    for (size_t depth = 0; ahead.next.kind != TOKEN_END && (depth || token_is(ahead.next, "("));) {
        token taken = lexer_take(&ahead);
        depth += token_is(taken, "(") - token_is(taken, ")");
    }
    return lexer_name(&ahead, name);
}

static cupric_status read_declared_function(parser *p, const symbol *declared, linkage scope) {
    lexer start = p->in;
    size_t outer = p->scope_start, first_symbol = symbols_enter_scope(p);
    bool defined = false;
    cupric_status result = token_is(p->in.next, ".attribute") ? refuse_directive(p, "a name")
                                                              : read_signature_and_body(p, &defined);
    symbols_leave_scope(p, first_symbol, outer);
    if (result == CUPRIC_UNSUPPORTED)
        result = refuse_function(p, start, &defined);
    TRY(result);
    return defined ? link_define_function(p, declared, scope, &p->function) : CUPRIC_OK;
}

cupric_status read_function(parser *p, bool is_kernel, linkage scope) {
    symbol declared = {.kind = SYMBOL_FUNCTION};
    TRY(peek_name(p->in, &declared.name));
    TRY(link_declare(p, &declared, scope));
    ptx_body *body = malloc(sizeof *body);
    if (!body)
        return FAIL_NO_MEMORY();
    *body = (ptx_body){
        .first_line = declared.name.line, .frame_alignment = WIDEST_ACCESS, .value_count = BUILT_IN_VALUES};
    p->function = (ptx_function){.is_kernel = is_kernel,
                                 .unit = p->program->units.count - 1,
                                 .body = body,
                                 .max_threads = PTX_MAX_BLOCK_THREADS};
    p->frame_used = p->used_bytes = 0;
    map_clear(&p->register_values);
    map_clear(&p->literal_values);
    map_clear(&p->constant_values);
    cupric_status result = read_declared_function(p, &declared, scope);
    function_clear(&p->function);
    return result;
}
