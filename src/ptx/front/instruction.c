/* Reading an instruction, and choosing the opcode that its operands fit. */
#include "ptx/front/operand.h"

static cupric_status read_term(lexer *in, term *read) {
    *read = (term){0};
    if (in->next.kind == TOKEN_NAME) {
        read->name = lexer_take(in);
        if (!lexer_accept(in, "+") && !token_is(in->next, "-"))
            return CUPRIC_OK;
    }
    TRY(lexer_literal(in, &read->number));
    if (read->name.length && read->number.kind != LITERAL_INTEGER)
        return PTX_INVALID(read->name.line, "the offset from `%.*s` is not an integer", QUOTE(read->name));
    return CUPRIC_OK;
}

static cupric_status read_operand(decoder *d, operand *read) {
    lexer *in = &d->p->in;
    read->form = lexer_accept(in, "[")   ? FORM_ADDRESS
                 : lexer_accept(in, "{") ? FORM_VECTOR
                 : lexer_accept(in, "!") ? FORM_NEGATED
                                         : FORM_PLAIN;
    do {
        if (read->count == MAX_ELEMENTS || token_is(in->next, "("))
            return refuse_operands(d);
        TRY(read_term(in, &read->terms[read->count++]));
    } while (read->form == FORM_VECTOR && lexer_accept(in, ","));
    if (read->form == FORM_ADDRESS || read->form == FORM_VECTOR)
        return lexer_expect(in, read->form == FORM_ADDRESS ? "]" : "}");
    if (read->form == FORM_NEGATED || !lexer_accept(in, "|"))
        return CUPRIC_OK;
    read->form = FORM_PAIR;
    return read_term(in, &read->terms[read->count++]);
}

static cupric_status read_operands(decoder *d) {
    if (lexer_accept(&d->p->in, ";"))
        return CUPRIC_OK;
    do {
        if (d->count == MAX_OPERANDS)
            return refuse_operands(d);
        TRY(read_operand(d, &d->operands[d->count++]));
    } while (lexer_accept(&d->p->in, ","));
    return lexer_expect(&d->p->in, ";");
}

static bool is_filler(char letter) {
    return letter == '_' || letter == '0' || letter == '1';
}

static bool fits_opcode(const decoder *d) {
    size_t used = 0;
    for (const char *letter = ptx_opcodes[d->in.opcode].operands; *letter; letter++)
        if (!is_filler(*letter) && (used == d->count || !operand_fits(d, &d->operands[used++], *letter)))
            return false;
    return used == d->count;
}

static ptx_instruction instruction_named(const char *mnemonic, uint32_t line) {
    ptx_instruction in = {0};
    mnemonic_match((token){mnemonic, strlen(mnemonic), TOKEN_NAME, line}, &in);
    return in;
}

/* A parameter is the same in every thread, so loading one by name becomes a move from a preset row. */
static cupric_status fold_parameter_load(decoder *d) {
    const ptx_instruction *in = &d->in;
    if (strcmp(ptx_opcodes[in->opcode].spelling, "ld") != 0 || in->space != SPACE_PARAM || in->elements != 1)
        return CUPRIC_OK;
    token name = d->operands[1].terms[0].name;
    const symbol *found = name.length ? symbol_find(d->p, name) : NULL;
    unsigned bytes = type_bytes(in->type);
    if (!found || found->space != SPACE_PARAM || found->size < bytes || in->immediate > found->size - bytes ||
        (found->value + in->immediate) & (bytes - 1))
        return CUPRIC_OK;
    ptx_instruction move = instruction_named("mov.b64", in->line);
    move.operand[0] = in->operand[0];
    move.results = 1;
    ptx_preset preset = {.kind = PRESET_PARAMETER, .type = in->type, .value = found->value + in->immediate};
    TRY(row_for_preset(d->p, preset, &move.operand[1]));
    d->in = move;
    return CUPRIC_OK;
}

static cupric_status bind_filler(decoder *d, char letter) {
    uint16_t row = ROW_SINK;
    if (letter != '_')
        TRY(row_for_preset(d->p, (ptx_preset){.kind = PRESET_CONSTANT, .value = letter - '0'}, &row));
    for (unsigned i = 0; i < d->in.elements; i++)
        d->in.operand[d->rows_bound++] = row;
    return CUPRIC_OK;
}

static cupric_status decode_operands(decoder *d) {
    TRY(read_operands(d));
    while (!fits_opcode(d)) {
        d->in.opcode++;
        if (!mnemonic_match(d->mnemonic, &d->in))
            return refuse_operands(d);
    }
    const operand *given = d->operands;
    for (const char *letter = ptx_opcodes[d->in.opcode].operands; *letter; letter++) {
        TRY(is_filler(*letter) ? bind_filler(d, *letter) : bind_operand(d, given++, *letter));
    }
    return fold_parameter_load(d);
}

/* Starts after the opening parenthesis. */
static cupric_status read_arguments(decoder *d) {
    parser *p = d->p;
    if (lexer_accept(&p->in, ")"))
        return CUPRIC_OK;
    do {
        const symbol *found = p->in.next.kind == TOKEN_NAME ? symbol_find(p, lexer_take(&p->in)) : NULL;
        if (!found || !found->is_argument)
            return PTX_UNSUPPORTED(d->in.line, "%s", "a `call` with arguments that are not .param variables");
        TRY(APPEND(p->function.arguments, ((ptx_extent){found->value, found->size})));
    } while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ")");
}

static cupric_status bind_callee(decoder *d) {
    token name;
    TRY(lexer_name(&d->p->in, &name));
    const symbol *found = symbol_find(d->p, name);
    if (found && found->kind == SYMBOL_FUNCTION)
        return row_for_preset(d->p, (ptx_preset){.kind = PRESET_FUNCTION, .value = found->value},
                              &d->in.base);
    d->p->function.calls_indirectly = true;
    return bind_register(d->p, (term){.name = name}, TYPE_b64, &d->in.base);
}

/* call (result), callee, (arguments), prototype; all but the callee may be left out. */
static cupric_status decode_call(decoder *d) {
    parser *p = d->p;
    size_t first = d->in.immediate = p->function.arguments.count;
    if (lexer_accept(&p->in, "(")) {
        TRY(read_arguments(d));
        TRY(lexer_expect(&p->in, ","));
    }
    if (p->function.arguments.count > first + 1)
        return refuse_operands(d);
    if (p->function.arguments.count == first)
        TRY(APPEND(p->function.arguments, (ptx_extent){0}));
    TRY(bind_callee(d));
    bool more = lexer_accept(&p->in, ",");
    if (more && lexer_accept(&p->in, "(")) {
        TRY(read_arguments(d));
        more = lexer_accept(&p->in, ",");
    }
    token prototype;
    if (more)
        TRY(lexer_name(&p->in, &prototype));
    d->in.listed = p->function.arguments.count - first - 1;
    return lexer_expect(&p->in, ";");
}

static cupric_status append(parser *p, ptx_instruction in) {
    if (p->program->instructions++ == MAX_INSTRUCTIONS)
        return PTX_INVALID(in.line, "there are more than %d instructions", MAX_INSTRUCTIONS);
    return APPEND(p->function.code, in);
}

cupric_status append_return(parser *p) {
    return append(p, instruction_named("ret", p->in.next.line));
}

cupric_status decode_instruction(parser *p, token mnemonic, const token *guard, bool guard_negated) {
    decoder d = {.p = p, .mnemonic = mnemonic};
    if (!mnemonic_match(mnemonic, &d.in))
        return mnemonic_exists(mnemonic)
                   ? PTX_UNSUPPORTED(mnemonic.line, "the instruction `%.*s`", QUOTE(mnemonic))
                   : PTX_INVALID(mnemonic.line, "`%.*s` is no instruction", QUOTE(mnemonic));
    TRY(ptx_opcodes[d.in.opcode].operands[0] == '(' ? decode_call(&d) : decode_operands(&d));
    if (guard) {
        TRY(bind_register(p, (term){.name = *guard}, TYPE_pred, &d.in.guard));
        d.in.guard_flip = guard_negated ? UINT32_MAX : 0;
    }
    d.in.used_bytes = p->used_bytes;
    p->used_bytes = 0;
    if (d.reads_clock)
        TRY(append(p, instruction_named("<clock>", mnemonic.line)));
    return append(p, d.in);
}
