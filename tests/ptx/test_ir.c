/* The IR names each operand, and keeps each instruction's state space, scope and ordering. */
// LINK: cupric_base cupric_ptx
#include "engine.h"
#include "ptx/ir.h"

static ptx_program program;

static const ptx_body *body(void) {
    return program.kernels.items[0]->body;
}

/* The first instruction of the text. It lasts until the next call. */
static const ptx_instruction *parsed(const char *text) {
    ptx_program_clear(&program);
    program = program_with(text);
    const ptx_instruction *in = program.kernels.items[0]->code.items;
    while (in->line < BODY_LINE)
        in++;
    return in;
}

/* The prologue writes %global first, and %thread second. */
static ptx_value global_register(void) {
    return program.kernels.items[0]->code.items[0].result;
}

static ptx_value thread_register(void) {
    return program.kernels.items[0]->code.items[1].result;
}

static uint64_t literal(ptx_value value) {
    for (size_t i = 0; i < body()->launch_constants.count; i++) {
        const ptx_constant *constant = &body()->launch_constants.items[i];
        if (constant->value == value && constant->kind == CONSTANT_LITERAL)
            return constant->bits;
    }
    FAIL_TEST("value %u is no literal", value);
}

static bool is_live_in(ptx_value value) {
    for (size_t i = 0; i < body()->live_in.count; i++)
        if (body()->live_in.items[i].value == value)
            return true;
    return false;
}

static void test_memory_model(void) {
    static const struct {
        const char *text;
        ptx_space space;
        ptx_scope scope;
        ptx_ordering ordering;
    } cases[] = {
        {"add.u32 %r0, %r1, 1;", SPACE_GENERIC, SCOPE_NONE, ORDER_NONE},
        {"ld.u32 %r0, [%global];", SPACE_GENERIC, SCOPE_NONE, ORDER_WEAK},
        {"ld.u32 %r0, [tile];", SPACE_SHARED, SCOPE_NONE, ORDER_WEAK},
        {"ld.weak.const.u32 %r0, [%global];", SPACE_CONST, SCOPE_NONE, ORDER_WEAK},
        {"ld.volatile.global.u32 %r0, [%global];", SPACE_GLOBAL, SCOPE_SYS, ORDER_VOLATILE},
        {"ld.relaxed.cluster.shared::cta.u32 %r0, [tile];", SPACE_SHARED, SCOPE_CLUSTER, ORDER_RELAXED},
        {"ld.acquire.gpu.global.u32 %r0, [%global];", SPACE_GLOBAL, SCOPE_GPU, ORDER_ACQUIRE},
        {"ld.mmio.relaxed.sys.global.u32 %r0, [%global];", SPACE_GLOBAL, SCOPE_SYS, ORDER_MMIO},
        {"st.relaxed.mmio.sys.u32 [%global], 1;", SPACE_GENERIC, SCOPE_SYS, ORDER_MMIO},
        {"st.local.u32 [own], 1;", SPACE_LOCAL, SCOPE_NONE, ORDER_WEAK},
        {"st.release.cta.global.u32 [%global], 1;", SPACE_GLOBAL, SCOPE_CTA, ORDER_RELEASE},
        {"atom.global.add.u32 %r0, [%global], 1;", SPACE_GLOBAL, SCOPE_GPU, ORDER_RELAXED},
        {"atom.cta.exch.b32 %r0, [%global], 1;", SPACE_GENERIC, SCOPE_CTA, ORDER_RELAXED},
        {"atom.acq_rel.sys.cas.b32 %r0, [%global], 0, 1;", SPACE_GENERIC, SCOPE_SYS, ORDER_ACQ_REL},
        {"red.release.shared.or.b32 [tile], 1;", SPACE_SHARED, SCOPE_GPU, ORDER_RELEASE},
        {"cp.async.ca.shared.global [tile], [%global], 4;", SPACE_GLOBAL, SCOPE_NONE, ORDER_WEAK},
        {"fence.cluster;", SPACE_GENERIC, SCOPE_CLUSTER, ORDER_ACQ_REL},
        {"fence.sc.sys;", SPACE_GENERIC, SCOPE_SYS, ORDER_SC},
        {"membar.gl;", SPACE_GENERIC, SCOPE_GPU, ORDER_SC},
        {"membar.cta;", SPACE_GENERIC, SCOPE_CTA, ORDER_SC},
        {"bar.sync 0;", SPACE_GENERIC, SCOPE_CTA, ORDER_ACQ_REL},
        {"barrier.cta.arrive 1, 64;", SPACE_GENERIC, SCOPE_CTA, ORDER_RELEASE},
        {"bar.warp.sync -1;", SPACE_GENERIC, SCOPE_CTA, ORDER_ACQ_REL},
        {"mbarrier.arrive.shared.b64 _, [tile];", SPACE_SHARED, SCOPE_CTA, ORDER_RELEASE},
        {"mbarrier.arrive.relaxed.cluster.shared.b64 _, [tile];", SPACE_SHARED, SCOPE_CLUSTER, ORDER_RELAXED},
        {"mbarrier.try_wait.parity.shared.b64 %p0, [tile], 0;", SPACE_SHARED, SCOPE_CTA, ORDER_ACQUIRE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ptx_instruction *in = parsed(cases[i].text);
        if (in->space != cases[i].space || in->scope != cases[i].scope || in->ordering != cases[i].ordering)
            FAIL_TEST("`%s` has space %u, scope %u and ordering %u", cases[i].text, in->space, in->scope,
                      in->ordering);
    }
}

static void test_named_operands(void) {
    const ptx_instruction *in = parsed("@!%p0 mad.lo.u32 %thread, 2, 3, %thread;");
    CHECK(in->opcode == OP_mad_lo && in->type == TYPE_u32 && is_guarded(in) && in->guard_negated);
    CHECK(in->result == thread_register() && literal(in->a) == 2 && literal(in->b) == 3 &&
          in->c == in->result);
    CHECK(in->d == VALUE_ZERO && in->predicate_result == VALUE_SINK);

    in = parsed("st.global.v2.u32 [%global + 8], {5, %thread};");
    CHECK(in->address == global_register() && in->offset == 8 && in->elements == 2);
    CHECK(literal(in->values[0]) == 5 && in->values[1] == thread_register() && in->result == VALUE_SINK);

    in = parsed("atom.cas.b32 %thread, [%global], 6, 7;");
    CHECK(in->result == thread_register() && literal(in->expected) == 6 && literal(in->replacement) == 7);

    in = parsed("shfl.sync.down.b32 %r0|%p0, %thread, 1, 31, 0xff;");
    CHECK(in->a == thread_register() && literal(in->member_mask) == 0xff &&
          in->predicate_result != VALUE_SINK);

    in = parsed("bar.red.popc.u32 %r0, 3, 64, !%p0;");
    CHECK(literal(in->barrier) == 3 && literal(in->thread_count) == 64);
    CHECK(in->predicate != VALUE_ZERO && in->predicate_negated);

    in = parsed("cp.async.ca.shared.global [tile + 16], [%global + 32], 8, 4;");
    CHECK(literal(in->shared_offset) == 16 && in->offset == 32);
    CHECK(literal(in->copy_size) == 8 && literal(in->source_size) == 4);

    CHECK_EQUAL(literal(parsed("mbarrier.arrive.shared.b64 %rd0, [tile];")->count), 1);
    CHECK_EQUAL(parsed("bra there; trap; there: exit;")->target, 4);
}

static void test_effects(void) {
    CHECK_EQUAL(opcode_of(parsed("fma.rn.f32 %r0, %r1, %r2, %r3;"))->effects, 0);
    CHECK_EQUAL(opcode_of(parsed("ld.u32 %r0, [%global];"))->effects, LOADS);
    CHECK_EQUAL(opcode_of(parsed("st.u32 [%global], 0;"))->effects, STORES);
    CHECK_EQUAL(opcode_of(parsed("red.add.u32 [%global], 1;"))->effects, LOADS | STORES);
    CHECK_EQUAL(opcode_of(parsed("bar.sync 0;"))->effects, SYNCHRONISES);
    CHECK_EQUAL(opcode_of(parsed("addc.cc.u32 %r0, %r1, %r2;"))->effects, READS_CARRY | WRITES_CARRY);
}

/* The bytes of ptx_instruction that the role fills, as a mask. */
static uint64_t bytes_of(const ptx_role *role) {
    unsigned values = role->syntax == AS_VECTOR || role->syntax == AS_PARTS ? MAX_ELEMENTS : 1;
    values += role->syntax == AS_SHARED_ADDRESS;
    return ((UINT64_C(1) << values * sizeof(ptx_value)) - 1) << role->field;
}

/* Fields of different kinds of instruction share their storage, so a row could name two that collide. And an
 * analysis would miss an operand that is in the wrong array. */
static void test_every_row_has_sound_roles(void) {
    for (const ptx_opcode_info *opcode = ptx_opcodes; opcode < ptx_opcodes + OP_COUNT; opcode++) {
        uint64_t taken = 0;
        for (const ptx_role *role = opcode->roles; role->direction != ROLE_END; role++) {
            size_t in_outputs = role->field - offsetof(ptx_instruction, outputs);
            size_t in_inputs = role->field - offsetof(ptx_instruction, inputs);
            bool is_placed = role->direction == ROLE_OUTPUT ? in_outputs < MAX_OUTPUTS * sizeof(ptx_value)
                                                            : in_inputs < MAX_INPUTS * sizeof(ptx_value);
            bool is_value = role->syntax != AS_LABEL && role->syntax != AS_JUMP_TABLE;
            if (is_placed != is_value || taken & bytes_of(role) ||
                (role->direction == ROLE_OUTPUT && role != opcode->roles))
                FAIL_TEST("operand %td of %s is in the wrong place", role - opcode->roles, opcode->spelling);
            taken |= bytes_of(role);
        }
        if (opcode->effects & (LOADS | STORES) && opcode->default_ordering == ORDER_NONE)
            FAIL_TEST("%s accesses memory, and has no ordering", opcode->spelling);
    }
}

static void test_analyses(void) {
    const ptx_instruction *in =
        parsed("add.u32 %r0, %r1, %thread; @%p0 mov.u32 %r2, %r0; st.u32 [%global], %r2;");
    CHECK(is_live_in(in[0].a) && !is_live_in(in[0].b) && !is_live_in(in[0].result));
    CHECK(is_live_in(in[1].guard) && is_live_in(in[1].result));

    CHECK_EQUAL(parsed("ld.v4.u32 {%r0, %r1, %r2, %r3}, [%global]; st.u8 [%global], %r1;")->used_bytes, 5);

    CHECK(parsed("again: mbarrier.test_wait.parity.b64 %p0, [tile], 0; @!%p0 bra again;")->waits_only);
    CHECK(!parsed("again: mbarrier.test_wait.parity.b64 %p0, [tile], 0; @%p1 exit; @!%p0 bra again;")
               ->waits_only);
}

int main(void) {
    test_memory_model();
    test_named_operands();
    test_effects();
    test_every_row_has_sound_roles();
    test_analyses();
    ptx_program_clear(&program);
}
