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
    if (lexer_accept(in, "["))
        read->form = FORM_ADDRESS;
    else if (lexer_accept(in, "{"))
        read->form = FORM_VECTOR;
    else
        read->form = lexer_accept(in, "!") ? FORM_NEGATED : FORM_PLAIN;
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

static bool fits_opcode(const decoder *d) {
    size_t used = 0;
    for (const ptx_role *role = opcode_of(&d->in)->roles; role->direction != ROLE_END; role++)
        if (role->syntax != AS_IMPLIED_ONE &&
            (used == d->count || !operand_fits(d, &d->operands[used++], role)))
            return false;
    return used == d->count;
}

/* A kernel's parameter is the same in every thread, so a load of one by name becomes a move of a constant. */
static cupric_status fold_parameter_load(decoder *d, term address) {
    const ptx_instruction *in = &d->in;
    const symbol *found = address.name.length ? symbol_find(d->p, address.name) : NULL;
    unsigned bytes = type_bytes(in->type);
    if (!found || found->space != SPACE_PARAM || found->size < bytes || in->offset > found->size - bytes ||
        (found->offset + in->offset) & (bytes - 1))
        return CUPRIC_OK;
    ptx_instruction move = instruction_create(OP_mov, TYPE_b64, in->line);
    move.result = in->result;
    ptx_constant parameter = {
        .kind = CONSTANT_PARAMETER, .type = in->type, .offset = found->offset + in->offset};
    TRY(value_for_constant(d->p, parameter, &move.a));
    d->in = move;
    return CUPRIC_OK;
}

static cupric_status decode_operands(decoder *d) {
    TRY(read_operands(d));
    while (!fits_opcode(d))
        if (!mnemonic_match(d->mnemonic, d->in.opcode + 1, &d->in))
            return refuse_operands(d);
    const operand *given = d->operands;
    term address = {0};
    for (const ptx_role *role = opcode_of(&d->in)->roles; role->direction != ROLE_END; role++) {
        if (role->syntax == AS_ADDRESS)
            address = given->terms[0];
        TRY(bind_operand(d, role->syntax == AS_IMPLIED_ONE ? NULL : given++, role));
    }
    if (d->in.opcode == OP_ld && d->in.space == SPACE_PARAM && d->in.elements == 1)
        return fold_parameter_load(d, address);
    return CUPRIC_OK;
}

/* Starts after the opening parenthesis. */
static cupric_status read_call_slots(decoder *d) {
    parser *p = d->p;
    if (lexer_accept(&p->in, ")"))
        return CUPRIC_OK;
    do {
        const symbol *found = p->in.next.kind == TOKEN_NAME ? symbol_find(p, lexer_take(&p->in)) : NULL;
        if (!found || !found->is_argument)
            return PTX_UNSUPPORTED(d->in.line, "%s", "a `call` with arguments that are not .param variables");
        TRY(APPEND(p->function.body->call_slots, ((ptx_extent){found->offset, found->size})));
    } while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ")");
}

static cupric_status bind_callee(decoder *d) {
    token name;
    TRY(lexer_name(&d->p->in, &name));
    const symbol *found = symbol_find(d->p, name);
    if (found && found->kind == SYMBOL_FUNCTION)
        return value_for_constant(d->p, (ptx_constant){.kind = CONSTANT_FUNCTION, .index = found->index},
                                  &d->in.callee);
    d->p->function.body->calls_indirectly = true;
    return bind_register(d->p, (term){.name = name}, TYPE_b64, &d->in.callee);
}

/* call (result), callee, (arguments), prototype; all but the callee may be left out. */
static cupric_status decode_call(decoder *d) {
    parser *p = d->p;
    size_t first = p->function.body->call_slots.count;
    if (lexer_accept(&p->in, "(")) {
        TRY(read_call_slots(d));
        TRY(lexer_expect(&p->in, ","));
    }
    if (p->function.body->call_slots.count > first + 1)
        return refuse_operands(d);
    if (p->function.body->call_slots.count == first)
        TRY(APPEND(p->function.body->call_slots, (ptx_extent){0}));
    TRY(bind_callee(d));
    bool more = lexer_accept(&p->in, ",");
    if (more && lexer_accept(&p->in, "(")) {
        TRY(read_call_slots(d));
        more = lexer_accept(&p->in, ",");
    }
    token prototype;
    if (more)
        TRY(lexer_name(&p->in, &prototype));
    d->in.arguments = (ptx_range){first + 1, p->function.body->call_slots.count - first - 1};
    return lexer_expect(&p->in, ";");
}

static cupric_status append(parser *p, ptx_instruction in) {
    if (p->program->instruction_count++ == MAX_INSTRUCTIONS)
        return PTX_INVALID(in.line, "there are more than %d instructions", MAX_INSTRUCTIONS);
    return APPEND(p->function.code, in);
}

cupric_status append_return(parser *p) {
    return append(p, instruction_create(OP_ret, TYPE_none, p->in.next.line));
}

cupric_status read_instruction(parser *p, token mnemonic, const token *guard, bool guard_negated) {
    decoder d = {.p = p, .mnemonic = mnemonic};
    if (!mnemonic_match(mnemonic, 0, &d.in)) {
        if (mnemonic_exists(mnemonic))
            return PTX_UNSUPPORTED(mnemonic.line, "the instruction `%.*s`", QUOTE(mnemonic));
        return PTX_INVALID(mnemonic.line, "`%.*s` is no instruction", QUOTE(mnemonic));
    }
    TRY(opcode_of(&d.in)->roles[0].syntax == AS_CALL ? decode_call(&d) : decode_operands(&d));
    if (guard) {
        TRY(bind_register(p, (term){.name = *guard}, TYPE_pred, &d.in.guard));
        d.in.guard_negated = guard_negated;
    }
    d.in.used_bytes = p->used_bytes;
    p->used_bytes = 0;
    if (d.reads_clock)
        TRY(append(p, instruction_create(OP_read_clock, TYPE_none, mnemonic.line)));
    return append(p, d.in);
}
