/* Matching a mnemonic such as ld.global.v4.u32 to the opcode table. Every word must be accounted for. */
#include "ptx/front/parser.h"

enum { MAX_WORDS = 12 };

typedef struct {
    const char *word;
    unsigned class, value;
} modifier;

/* Scopes, cache hints and promises of uniformity carry no value: the host has one coherent memory, and
 * divergence is always allowed for. An order's value says whether it needs a fence. */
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
    {".weak", MOD_ORDER, false},   {".volatile", MOD_ORDER, false}, {".relaxed", MOD_ORDER, false},
    {".acquire", MOD_ORDER, true}, {".release", MOD_ORDER, true},   {".acq_rel", MOD_ORDER, true},
    {".sc", MOD_ORDER, true},
    {".cta", MOD_SCOPE, 0}, {".gl", MOD_SCOPE, 0}, {".gpu", MOD_SCOPE, 0}, {".sys", MOD_SCOPE, 0},
    {".cluster", MOD_SCOPE, 0}, {".cta", MOD_BLOCK, 0},
    {".nc", MOD_CACHE, 0}, {".ca", MOD_CACHE, 0}, {".cg", MOD_CACHE, 0}, {".cs", MOD_CACHE, 0},
    {".lu", MOD_CACHE, 0}, {".cv", MOD_CACHE, 0}, {".wb", MOD_CACHE, 0}, {".wt", MOD_CACHE, 0},
    {".L1", MOD_CACHE, 0}, {".L1::evict_normal", MOD_CACHE, 0}, {".L1::evict_unchanged", MOD_CACHE, 0},
    {".L1::evict_first", MOD_CACHE, 0}, {".L1::evict_last", MOD_CACHE, 0}, {".L1::no_allocate", MOD_CACHE, 0},
    {".L2", MOD_CACHE, 0}, {".L2::evict_normal", MOD_CACHE, 0}, {".L2::evict_last", MOD_CACHE, 0},
    {".L2::evict_first", MOD_CACHE, 0}, {".L2::evict_unchanged", MOD_CACHE, 0},
    {".L2::64B", MOD_CACHE, 0}, {".L2::128B", MOD_CACHE, 0}, {".L2::256B", MOD_CACHE, 0}, {".mmio", MOD_CACHE, 0},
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

/* Modifiers may follow it. */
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

static bool result_fits(char letter, ptx_type type) {
    switch (letter) {
    case 'I':
        return type_kind(type) == KIND_SIGNED || type_kind(type) == KIND_UNSIGNED;
    case 'F':
        return type == TYPE_f32;
    case 'D':
        return type == TYPE_f64;
    case 'S':
        return type_kind(type) == KIND_SMALL;
    default:
        return type_bytes(type) > 0;
    }
}

static bool read_types(const ptx_opcode *opcode, word_list *words, ptx_instruction *in) {
    in->type = remove_last_type(words);
    char letter = opcode->operands[0];
    bool named = letter && strchr("IFDST", letter);
    in->result_type = named ? remove_last_type(words) : letter == 'p' || letter == 'P' ? TYPE_pred : in->type;
    return opcode->handlers[in->type] && (!named || result_fits(letter, in->result_type));
}

static void apply(const modifier *applied, ptx_instruction *in) {
    if (applied->class & (MOD_ROUND | MOD_ROUND_INTEGER))
        in->rounding = applied->value;
    else if (applied->class == MOD_SPACE)
        in->space = applied->value;
    else if (applied->class == MOD_VECTOR)
        in->elements = applied->value;
    else if (applied->class == MOD_ORDER)
        in->fenced = applied->value;
    else if (applied->class == MOD_RELATION)
        in->relation = applied->value;
    else if (applied->class == MOD_COMBINATION)
        in->combination = applied->value;
    in->to_whole |= applied->class == MOD_ROUND_INTEGER;
    in->relu |= applied->class == MOD_RELU;
    in->finite |= applied->class == MOD_FINITE;
    in->flush |= applied->class == MOD_FTZ;
    in->saturate |= applied->class == MOD_SAT;
}

static const modifier *find_modifier(token word, unsigned classes) {
    for (const modifier *found = modifiers; found < modifiers + COUNT_OF(modifiers); found++)
        if (found->class & classes && token_is(word, found->word))
            return found;
    return NULL;
}

static bool read_modifiers(const ptx_opcode *opcode, const word_list *words, ptx_instruction *in) {
    unsigned seen = 0;
    for (size_t i = 0; i < words->count; i++) {
        const modifier *found = find_modifier(words->items[i], opcode->modifiers & ~(seen & ~MOD_CACHE));
        if (!found)
            return false;
        seen |= found->class;
        apply(found, in);
    }
    in->polls = seen & MOD_ORDER || opcode->modifiers & MOD_POLLS;
    if (opcode->modifiers & ~seen & (MOD_RELATION | MOD_COMBINATION))
        return false;
    return !(opcode->modifiers & MOD_MUST_ROUND) || seen & (MOD_ROUND | MOD_ROUND_INTEGER);
}

static bool modifiers_suit_types(const ptx_instruction *in) {
    if (ptx_opcodes[in->opcode].modifiers & MOD_OWN_MODES)
        return true;
    return (!in->flush || in->type == TYPE_f32 || in->result_type == TYPE_f32) &&
           (!in->saturate || in->result_type == TYPE_f32 || ptx_opcodes[in->opcode].operands[0] == 'D') &&
           in->elements * type_bytes(in->type) <= WIDEST_ACCESS;
}

static bool has_root(const char *spelling, token root) {
    return *spelling == *root.text && strncmp(spelling, root.text, root.length) == 0 &&
           (spelling[root.length] == '.' || !spelling[root.length]);
}

bool mnemonic_exists(token mnemonic) {
    /* clang-format off */
    static const char *const absent[] = {
        "applypriority", "clusterlaunchcontrol", "discard", "getctarank", "istypep",
        "ldmatrix", "mapa", "mma", "movmatrix", "multimem", "pmevent", "setmaxnreg",
        "stmatrix", "suld", "suq", "sured", "sust", "tcgen05", "tensormap", "tex", "tld4", "txq",
        "vabsdiff", "vadd", "vadd2", "vadd4", "vavrg2", "vavrg4", "vmad", "vmax", "vmax2",
        "vmax4", "vmin", "vmin2", "vmin4", "vset", "vset2", "vset4", "vshl", "vshr", "vsub", "vsub2", "vsub4",
        "wgmma", "wmma"};
    /* clang-format on */
    const char *dot = memchr(mnemonic.text, '.', mnemonic.length);
    mnemonic.length = dot ? (size_t)(dot - mnemonic.text) : mnemonic.length;
    for (size_t i = 0; i < ptx_opcode_count + COUNT_OF(absent); i++)
        if (has_root(i < ptx_opcode_count ? ptx_opcodes[i].spelling : absent[i - ptx_opcode_count], mnemonic))
            return true;
    return false;
}

bool mnemonic_match(token mnemonic, ptx_instruction *in) {
    word_list all;
    if (!split(mnemonic.text, mnemonic.length, &all))
        return false;
    for (size_t index = in->opcode; index < ptx_opcode_count; index++) {
        const ptx_opcode *opcode = &ptx_opcodes[index];
        if (!has_root(opcode->spelling, all.items[0]))
            continue;
        word_list words = all;
        *in = (ptx_instruction){.opcode = index,
                                .elements = 1,
                                .second = ROW_SINK,
                                .line = mnemonic.line,
                                .guard_flip = UINT32_MAX};
        if (!remove_spelling(&words, opcode->spelling) || !read_types(opcode, &words, in) ||
            !read_modifiers(opcode, &words, in) || !modifiers_suit_types(in))
            continue;
        bool directed = in->rounding != ROUND_NEAREST && opcode->modifiers & MOD_ROUND;
        bool wrapped = (directed || in->flush || in->saturate) && !(opcode->modifiers & MOD_OWN_MODES);
        in->run = wrapped ? run_in_float_mode : opcode->handlers[in->type];
        return true;
    }
    return false;
}
