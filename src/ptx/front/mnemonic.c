/* Matching a mnemonic such as ld.global.v4.u32 to the opcode table. Every word must be accounted for. */
#include "ptx/front/parser.h"

enum { MAX_WORDS = 12 };

typedef struct {
    const char *word;
    unsigned class, value;
} modifier;

/* Cache hints and promises of uniformity are accepted and dropped, since neither can change a result. */
/* clang-format off */
static const modifier modifiers[] = {
    {".rn", MOD_ROUND, ROUND_NEAREST}, {".rni", MOD_ROUND_INTEGER, ROUND_NEAREST},
    {".rz", MOD_ROUND, ROUND_ZERO},    {".rzi", MOD_ROUND_INTEGER, ROUND_ZERO},
    {".rm", MOD_ROUND, ROUND_DOWN},    {".rmi", MOD_ROUND_INTEGER, ROUND_DOWN},
    {".rp", MOD_ROUND, ROUND_UP},      {".rpi", MOD_ROUND_INTEGER, ROUND_UP},
    {".ftz", MOD_FTZ, 0}, {".sat", MOD_SAT, 0}, {".relu", MOD_RELU, 0}, {".satfinite", MOD_FINITE, 0},
    {".global", MOD_SPACE, SPACE_GLOBAL}, {".const", MOD_SPACE, SPACE_CONST},
    {".shared", MOD_SPACE, SPACE_SHARED}, {".shared::cta", MOD_SPACE, SPACE_SHARED},
    {".param", MOD_SPACE, SPACE_PARAM},   {".local", MOD_SPACE, SPACE_LOCAL},
    {".param::entry", MOD_SPACE, SPACE_PARAM}, {".param::func", MOD_SPACE, SPACE_PARAM},
    {".v2", MOD_VECTOR, 2}, {".v4", MOD_VECTOR, 4},
    {".weak", MOD_ORDER, ORDER_WEAK},       {".volatile", MOD_ORDER, ORDER_VOLATILE},
    {".relaxed", MOD_ORDER, ORDER_RELAXED}, {".acquire", MOD_ORDER, ORDER_ACQUIRE},
    {".release", MOD_ORDER, ORDER_RELEASE}, {".acq_rel", MOD_ORDER, ORDER_ACQ_REL}, {".sc", MOD_ORDER, ORDER_SC},
    {".cta", MOD_SCOPE, SCOPE_CTA}, {".cluster", MOD_SCOPE, SCOPE_CLUSTER}, {".gpu", MOD_SCOPE, SCOPE_GPU},
    {".gl", MOD_SCOPE, SCOPE_GPU},  {".sys", MOD_SCOPE, SCOPE_SYS},         {".cta", MOD_CTA, SCOPE_CTA},
    {".mmio", MOD_CACHE, ORDER_MMIO}, /* not of MOD_ORDER, since it is written together with .relaxed */
    {".nc", MOD_CACHE, 0}, {".ca", MOD_CACHE, 0}, {".cg", MOD_CACHE, 0}, {".cs", MOD_CACHE, 0},
    {".lu", MOD_CACHE, 0}, {".cv", MOD_CACHE, 0}, {".wb", MOD_CACHE, 0}, {".wt", MOD_CACHE, 0},
    {".L1", MOD_CACHE, 0}, {".L1::evict_normal", MOD_CACHE, 0}, {".L1::evict_unchanged", MOD_CACHE, 0},
    {".L1::evict_first", MOD_CACHE, 0}, {".L1::evict_last", MOD_CACHE, 0}, {".L1::no_allocate", MOD_CACHE, 0},
    {".L2", MOD_CACHE, 0}, {".L2::evict_normal", MOD_CACHE, 0}, {".L2::evict_last", MOD_CACHE, 0},
    {".L2::evict_first", MOD_CACHE, 0}, {".L2::evict_unchanged", MOD_CACHE, 0},
    {".L2::64B", MOD_CACHE, 0}, {".L2::128B", MOD_CACHE, 0}, {".L2::256B", MOD_CACHE, 0},
    {".eq", MOD_RELATION, IS_EQUAL},             {".equ", MOD_RELATION, IS_UNORDERED | IS_EQUAL},
    {".ne", MOD_RELATION, IS_LESS | IS_GREATER}, {".neu", MOD_RELATION, IS_UNORDERED | IS_LESS | IS_GREATER},
    {".lt", MOD_RELATION, IS_LESS},              {".ltu", MOD_RELATION, IS_UNORDERED | IS_LESS},
    {".le", MOD_RELATION, IS_LESS | IS_EQUAL},   {".leu", MOD_RELATION, IS_UNORDERED | IS_LESS | IS_EQUAL},
    {".gt", MOD_RELATION, IS_GREATER},           {".gtu", MOD_RELATION, IS_UNORDERED | IS_GREATER},
    {".ge", MOD_RELATION, IS_GREATER | IS_EQUAL}, {".geu", MOD_RELATION, IS_UNORDERED | IS_GREATER | IS_EQUAL},
    {".lo", MOD_RELATION, IS_LESS},              {".ls", MOD_RELATION, IS_LESS | IS_EQUAL},
    {".hi", MOD_RELATION, IS_GREATER},           {".hs", MOD_RELATION, IS_GREATER | IS_EQUAL},
    {".num", MOD_RELATION, IS_LESS | IS_EQUAL | IS_GREATER}, {".nan", MOD_RELATION, IS_UNORDERED},
    {".and", MOD_COMBINATION, COMBINE_AND}, {".or", MOD_COMBINATION, COMBINE_OR}, {".xor", MOD_COMBINATION, COMBINE_XOR},
    {".uni", MOD_UNIFORM, 0}, {".aligned", MOD_UNIFORM, 0},
};
/* clang-format on */

/* The root, then each suffix with its dot. */
typedef struct {
    token items[MAX_WORDS];
    size_t count;
} word_list;

static bool split(const char *text, size_t length, word_list *words) {
    words->count = 0;
    for (size_t start = 0, end; start < length; start = end) {
        for (end = start + 1; end < length && text[end] != '.';)
            end++;
        if (words->count == MAX_WORDS)
            return false;
        words->items[words->count++] = (token){.text = text + start, .length = end - start};
    }
    return words->count > 0;
}

static bool remove_word(word_list *words, token wanted) {
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i].length == wanted.length &&
            memcmp(words->items[i].text, wanted.text, wanted.length) == 0) {
            memmove(&words->items[i], &words->items[i + 1], (--words->count - i) * sizeof(token));
            return true;
        }
    return false;
}

static bool remove_spelling(word_list *words, const char *spelling) {
    word_list required;
    split(spelling, strlen(spelling), &required);
    for (size_t i = 0; i < required.count; i++)
        if (!remove_word(words, required.items[i]))
            return false;
    return true;
}

/* The last type need not be the last word: modifiers may follow it. */
static ptx_type remove_last_type(word_list *words) {
    for (size_t i = words->count; i-- > 0;) {
        ptx_type type = type_named(words->items[i]);
        if (type != TYPE_none) {
            memmove(&words->items[i], &words->items[i + 1], (--words->count - i) * sizeof(token));
            return type;
        }
    }
    return TYPE_none;
}

static bool first_type_fits(ptx_type_rule rule, ptx_type type) {
    switch (rule) {
    case OF_FIRST_INT:
        return type_kind(type) == KIND_SIGNED || type_kind(type) == KIND_UNSIGNED;
    case OF_FIRST_F32:
        return type == TYPE_f32;
    case OF_FIRST_F64:
        return type == TYPE_f64;
    case OF_FIRST_SMALL:
        return type_kind(type) == KIND_SMALL;
    default:
        return type_bytes(type) > 0;
    }
}

static ptx_type_rule result_rule(const ptx_instruction *in) {
    const ptx_role *first = opcode_of(in)->roles;
    return first->direction == ROLE_OUTPUT ? first->type_rule : OF_TYPE;
}

static bool read_types(word_list *words, ptx_instruction *in) {
    in->type = remove_last_type(words);
    if (!(opcode_of(in)->types >> in->type & 1))
        return false;
    ptx_type_rule rule = result_rule(in);
    if (rule < OF_FIRST) {
        in->result_type = rule == OF_PRED ? TYPE_pred : in->type;
        return true;
    }
    in->result_type = remove_last_type(words);
    return first_type_fits(rule, in->result_type);
}

static void apply(const modifier *applied, ptx_instruction *in) {
    switch (applied->class) {
    case MOD_ROUND:
    case MOD_ROUND_INTEGER:
        in->rounding = applied->value;
        in->rounds_to_integer |= applied->class == MOD_ROUND_INTEGER;
        break;
    case MOD_SPACE:
        in->space = applied->value;
        break;
    case MOD_VECTOR:
        in->elements = applied->value;
        break;
    case MOD_ORDER:
        in->ordering = applied->value;
        in->may_poll = true;
        break;
    case MOD_SCOPE:
    case MOD_CTA:
        in->scope = applied->value;
        break;
    case MOD_RELATION:
        in->relation = applied->value;
        break;
    case MOD_COMBINATION:
        in->combination = applied->value;
        break;
    default:
        in->ftz |= applied->class == MOD_FTZ;
        in->saturate |= applied->class == MOD_SAT;
        in->relu |= applied->class == MOD_RELU;
        in->satfinite |= applied->class == MOD_FINITE;
    }
}

static const modifier *find_modifier(token word, unsigned classes) {
    for (const modifier *found = modifiers; found < modifiers + COUNT_OF(modifiers); found++)
        if (found->class & classes && token_is(word, found->word))
            return found;
    return NULL;
}

static bool read_modifiers(const word_list *words, ptx_instruction *in) {
    unsigned allowed = opcode_of(in)->modifiers, seen = 0;
    bool is_mmio = false;
    for (size_t i = 0; i < words->count; i++) {
        /* Only cache hints may come more than once. */
        const modifier *found = find_modifier(words->items[i], allowed & ~(seen & ~MOD_CACHE));
        if (!found)
            return false;
        seen |= found->class;
        is_mmio |= found->class == MOD_CACHE && found->value == ORDER_MMIO;
        apply(found, in);
    }
    if (is_mmio && in->ordering == ORDER_RELAXED)
        in->ordering = ORDER_MMIO;
    /* PTX treats a volatile access as a relaxed one of system scope. */
    if (in->ordering == ORDER_VOLATILE && in->scope == SCOPE_NONE)
        in->scope = SCOPE_SYS;
    if (allowed & ~seen & (MOD_RELATION | MOD_COMBINATION))
        return false;
    return !(allowed & MOD_MUST_ROUND) || seen & (MOD_ROUND | MOD_ROUND_INTEGER);
}

static bool modifiers_suit_types(const ptx_instruction *in) {
    if (opcode_of(in)->modifiers & MOD_IN_MEANING)
        return true;
    return (!in->ftz || in->type == TYPE_f32 || in->result_type == TYPE_f32) &&
           (!in->saturate || in->result_type == TYPE_f32 || result_rule(in) == OF_FIRST_F64) &&
           in->elements * type_bytes(in->type) <= WIDEST_ACCESS;
}

static bool has_root(const char *spelling, token root) {
    return *spelling == *root.text && strncmp(spelling, root.text, root.length) == 0 &&
           (spelling[root.length] == '.' || !spelling[root.length]);
}

bool mnemonic_exists(token mnemonic) {
    /* clang-format off */
    static const char *const unsupported[] = {
        "applypriority", "clusterlaunchcontrol", "discard", "getctarank", "istypep",
        "ldmatrix", "mapa", "mma", "movmatrix", "multimem", "pmevent", "setmaxnreg",
        "stmatrix", "suld", "suq", "sured", "sust", "tcgen05", "tensormap", "tex", "tld4", "txq",
        "vabsdiff", "vadd", "vadd2", "vadd4", "vavrg2", "vavrg4", "vmad", "vmax", "vmax2",
        "vmax4", "vmin", "vmin2", "vmin4", "vset", "vset2", "vset4", "vshl", "vshr", "vsub", "vsub2", "vsub4",
        "wgmma", "wmma"};
    /* clang-format on */
    const char *dot = memchr(mnemonic.text, '.', mnemonic.length);
    mnemonic.length = dot ? (size_t)(dot - mnemonic.text) : mnemonic.length;
    for (size_t i = 0; i < OP_COUNT; i++)
        if (has_root(ptx_opcodes[i].spelling, mnemonic))
            return true;
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (has_root(unsupported[i], mnemonic))
            return true;
    return false;
}

ptx_instruction instruction_create(ptx_opcode opcode, ptx_type type, uint32_t line) {
    const ptx_opcode_info *info = &ptx_opcodes[opcode];
    ptx_instruction in = {.opcode = opcode,
                          .line = line,
                          .type = type,
                          .result_type = type,
                          .elements = 1,
                          .scope = info->default_scope,
                          .ordering = info->default_ordering,
                          .may_poll = (info->effects & POLLS) != 0};
    for (unsigned i = 0; i < MAX_OUTPUTS; i++)
        in.outputs[i] = VALUE_SINK;
    return in;
}

bool mnemonic_match(token mnemonic, size_t first, ptx_instruction *in) {
    word_list all;
    if (!split(mnemonic.text, mnemonic.length, &all))
        return false;
    for (size_t opcode = first; opcode < OP_COUNT; opcode++) {
        const char *spelling = ptx_opcodes[opcode].spelling;
        if (!has_root(spelling, all.items[0]))
            continue;
        word_list words = all;
        if (!remove_spelling(&words, spelling))
            continue;
        *in = instruction_create(opcode, TYPE_none, mnemonic.line);
        if (read_types(&words, in) && read_modifiers(&words, in) && modifiers_suit_types(in))
            return true;
    }
    return false;
}
