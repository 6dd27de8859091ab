/* The parser builds no tree. For each type it keeps only what a launch needs, and it reads the rest to find
 * where that ends, and to number the substitutions: the back references to earlier types and prefixes. */
#include "image/mangled_name.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 256 * 1024, MOST_DEPTH = 128 };

typedef struct {
    parameter_letter letter;
    unsigned size;
    unsigned template_parameter; /* counted from 1, if the type is just that */
    unsigned pack;               /* likewise, a pack that it mentions */
    bool is_dependent;           /* it mentions a template parameter */
    bool is_complex;             /* it is the complex type whose parts the other fields describe */
    bool is_complex_template;
    bool is_expansion;
} type;

typedef struct {
    size_t first, count; /* among the parser's `elements` */
    bool is_pack;
} template_argument;

typedef struct {
    const char *at;
    bool has_failed;
    unsigned depth;
    /* Each entry of these arrays takes at least one character of the name, whose length so bounds them. */
    type *substitutions, *elements;
    template_argument *arguments; /* the kernel's own */
    size_t substitution_count, element_count, argument_count;
    unsigned pack; /* these two describe what has been read of the innermost type */
    bool is_dependent;
} parser;

static const type unknown = {.letter = PARAMETER_UNKNOWN};

static type read_type(parser *p);
static void read_expression(parser *p);
static void read_encoding(parser *p);

/* After a failure the parser sees only the end of the name, so that every loop terminates. */
static type fail(parser *p) {
    p->has_failed = true;
    p->at = "";
    return unknown;
}

static bool take(parser *p, const char *text) {
    bool is_there = strncmp(p->at, text, strlen(text)) == 0;
    p->at += is_there ? strlen(text) : 0;
    return is_there;
}

static bool is_at_one_of(const parser *p, const char *characters) {
    return *p->at && strchr(characters, *p->at);
}

static bool is_at_digit(const parser *p) {
    return *p->at >= '0' && *p->at <= '9';
}

static void expect(parser *p, const char *text) {
    if (!take(p, text))
        fail(p);
}

/* Whether a list has more items. If not, takes the E at its end. */
static bool has_more(parser *p) {
    if (!*p->at)
        fail(p);
    return !p->has_failed && !take(p, "E");
}

/* Bounds the recursion. The caller counts `depth` down again, whatever this gives. */
static bool descend(parser *p) {
    if (++p->depth > MOST_DEPTH)
        fail(p);
    return !p->has_failed;
}

static size_t read_number(parser *p, unsigned base) {
    size_t number = 0;
    for (; is_at_digit(p) || (base > 10 && *p->at >= 'A' && *p->at <= 'Z'); p->at++)
        number = min_size(number * base + (is_at_digit(p) ? *p->at - '0' : *p->at - 'A' + 10), LONGEST_NAME);
    return number;
}

/* "_" is 0, "0_" is 1, and so on. */
static size_t read_index(parser *p, unsigned base) {
    if (take(p, "_"))
        return 0;
    size_t number = read_number(p, base);
    expect(p, "_");
    return number + 1;
}

static type add_substitution(parser *p, type added) {
    added.pack = p->pack;
    added.is_dependent = p->is_dependent;
    if (!p->has_failed)
        p->substitutions[p->substitution_count++] = added;
    return added;
}

/* Names */

static bool has_prefix(const char *name, size_t length, const char *prefix) {
    return length >= strlen(prefix) && strncmp(name, prefix, strlen(prefix)) == 0;
}

/* The types that CUDA's headers declare outside any namespace. */
static type global_type(const char *name, size_t length) {
    static const struct {
        const char *name;
        parameter_letter letter;
        unsigned size;
    } numbers[] = {{"__half", PARAMETER_HALF, 2},
                   {"__nv_bfloat16", PARAMETER_BFLOAT16, 2},
                   {"float2", PARAMETER_FLOAT_PAIR, 8},
                   {"double2", PARAMETER_FLOAT_PAIR, 16}};
    static const char *const vectors[] = {"char", "uchar", "short", "ushort", "int",      "uint",
                                          "long", "ulong", "float", "double", "longlong", "ulonglong"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (length == strlen(numbers[i].name) && has_prefix(name, length, numbers[i].name))
            return (type){numbers[i].letter, .size = numbers[i].size};
    bool is_struct = has_prefix(name, length, "__half") || has_prefix(name, length, "__nv_bfloat16") ||
                     (has_prefix(name, length, "__nv_fp") && name[length - 1] != 't');
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        is_struct |= length == strlen(vectors[i]) + 1 && has_prefix(name, length, vectors[i]) &&
                     strchr("1234", name[length - 1]);
    return (type){.letter = is_struct ? PARAMETER_STRUCT : PARAMETER_ENUM_OR_STRUCT};
}

static type read_source_name(parser *p, bool is_global) {
    size_t length = read_number(p, 10);
    const char *name = p->at;
    if (!length || strnlen(name, length) < length)
        return fail(p);
    p->at += length;
    type read = is_global ? global_type(name, length) : (type){.letter = PARAMETER_ENUM_OR_STRUCT};
    read.is_complex_template = length == strlen("complex") && has_prefix(name, length, "complex");
    return read;
}

typedef struct {
    type named;
    bool is_template, has_tag; /* of its last part */
} name;

static void read_unqualified_name(parser *p, bool is_global, name *read) {
    *read = (name){.named.letter = PARAMETER_ENUM_OR_STRUCT};
    take(p, "L"); /* internal linkage */
    if (take(p, "Ut")) {
        read_index(p, 10);
    } else if (take(p, "Ul")) { /* a lambda */
        while (has_more(p))
            read_type(p);
        read_index(p, 10);
        read->named.letter = PARAMETER_STRUCT;
    } else if (take(p, "cv")) {
        read_type(p);
    } else if ((is_at_one_of(p, "CD") || *p->at >= 'a') && p->at[1]) { /* a constructor or an operator */
        p->at += 2;
    } else {
        read->named = read_source_name(p, is_global);
    }
    while (take(p, "B")) {
        read_source_name(p, false);
        read->has_tag = true;
    }
}

static type read_substitution(parser *p) {
    if (is_at_one_of(p, "absiod")) { /* classes of the standard library */
        p->at++;
        return (type){.letter = PARAMETER_STRUCT};
    }
    size_t index = read_index(p, 36);
    if (index >= p->substitution_count)
        return fail(p);
    type found = p->substitutions[index];
    p->is_dependent |= found.is_dependent;
    p->pack = found.pack ? found.pack : p->pack;
    return found;
}

static type read_template_parameter(parser *p) {
    size_t index = read_index(p, 10);
    p->is_dependent = true;
    if (index < p->argument_count && p->arguments[index].is_pack)
        p->pack = index + 1;
    return (type){PARAMETER_UNKNOWN, .template_parameter = index + 1};
}

/* Templates and expressions */

/* The caller has taken the opening L. */
static void read_literal(parser *p) {
    if (take(p, "_Z") || take(p, "Z")) {
        read_encoding(p);
        return;
    }
    read_type(p);
    p->at += strcspn(p->at, "E");
    expect(p, "E");
}

static type read_template_argument(parser *p) {
    type read = unknown;
    if (!descend(p)) {
        read = unknown;
    } else if (take(p, "L")) {
        read_literal(p);
    } else if (take(p, "X")) {
        read_expression(p);
        expect(p, "E");
    } else if (take(p, "J") || take(p, "I")) {
        while (has_more(p))
            read_template_argument(p);
    } else {
        read = read_type(p);
    }
    p->depth--;
    return read;
}

static void keep_element(parser *p) {
    type read = read_template_argument(p);
    if (!p->has_failed)
        p->elements[p->element_count++] = read;
}

/* Here and in the next function, the caller has taken the opening I. */
static void read_kernel_arguments(parser *p) {
    p->argument_count = 0;
    while (has_more(p)) {
        template_argument read = {p->element_count, 0, take(p, "J") || take(p, "I")};
        if (!read.is_pack)
            keep_element(p);
        while (read.is_pack && has_more(p))
            keep_element(p);
        read.count = p->element_count - read.first;
        if (!p->has_failed)
            p->arguments[p->argument_count++] = read;
    }
}

/* Gives the instance of the template. */
static type read_template_arguments(parser *p, type template) {
    type last = unknown;
    size_t count = 0;
    for (; has_more(p); count++)
        last = read_template_argument(p);
    if (template.is_complex_template && count == 1 && !last.is_complex) {
        last.is_complex = true;
        return last;
    }
    /* An alias template can be a template's argument, and then the instance can be anything. */
    return template.letter == PARAMETER_UNKNOWN ? unknown : (type){.letter = PARAMETER_STRUCT};
}

static void read_simple_name(parser *p) {
    read_source_name(p, false);
    if (take(p, "I"))
        read_template_arguments(p, unknown);
}

/* After "sr": a qualified name that depends on a template parameter, such as is_same<T, int>::value. GCC has
 * forms of its own, with other substitutions, which must not be misread. */
static void read_unresolved_name(parser *p) {
    bool has_levels = is_at_digit(p);
    if (!has_levels) {
        has_levels = take(p, "N");
        type scope = read_type(p);
        if (has_levels && !scope.template_parameter)
            fail(p);
    }
    while (has_levels && has_more(p))
        read_simple_name(p);
    read_simple_name(p);
}

static bool take_operator(parser *p, const char *codes) {
    for (; *codes; codes += 2 + !!codes[2])
        if (take(p, (char[]){codes[0], codes[1], '\0'}))
            return true;
    return false;
}

/* Reads an operator and any type that it takes, and gives the number of expressions that follow. */
static unsigned read_operator(parser *p) {
    if (take_operator(p, "st at")) {
        read_type(p);
        return 0;
    }
    if (take_operator(p, "cv sc rc cc")) {
        read_type(p);
        return 1;
    }
    if (take_operator(p, "ps ng ad de co nt sz az sZ sp nx"))
        return 1;
    if (take_operator(p, "pl mi ml dv rm an or eo ls rs eq ne lt gt le ge aa oo cm ix dt pt"))
        return 2;
    expect(p, "qu");
    return 3;
}

static void read_expression(parser *p) {
    if (!descend(p)) {
        fail(p);
    } else if (take(p, "L")) {
        read_literal(p);
    } else if (take(p, "T")) {
        read_template_parameter(p);
    } else if (take(p, "sr")) {
        read_unresolved_name(p);
    } else if (take(p, "fp")) {
        p->at += strspn(p->at, "rVK");
        read_index(p, 10);
    } else if (take(p, "cl")) {
        while (has_more(p))
            read_expression(p);
    } else if (is_at_digit(p)) {
        read_simple_name(p);
    } else {
        for (unsigned operands = read_operator(p); operands; operands--)
            read_expression(p);
    }
    p->depth--;
}

static void read_instance(parser *p, bool is_kernel, name *read) {
    if (is_kernel)
        read_kernel_arguments(p);
    else
        read->named = read_template_arguments(p, read->named);
    read->is_template = true;
}

/* The caller has taken the opening N. Each prefix becomes a substitution. */
static name read_nested_name(parser *p, bool is_kernel) {
    name read = {unknown, false, false};
    p->at += strspn(p->at, "rVKRO");
    for (bool is_new = false; has_more(p);) {
        if (is_new)
            add_substitution(p, read.named);
        is_new = true;
        if (take(p, "St")) {
            is_new = false;
        } else if (take(p, "S")) {
            read.named = read_substitution(p);
            is_new = false;
        } else if (take(p, "T")) {
            read.named = read_template_parameter(p);
        } else if (take(p, "I")) {
            read_instance(p, is_kernel, &read);
        } else {
            read_unqualified_name(p, false, &read);
            take(p, "M"); /* the variable whose initialiser holds a lambda */
            /* A member of a dependent type can be a typedef. */
            if (p->is_dependent)
                read.named = unknown;
        }
    }
    return read;
}

/* The caller adds the whole name to the substitutions, if it is a type's. */
static name read_name(parser *p, bool is_kernel, bool is_global) {
    name read = {unknown, false, false};
    if (!descend(p)) {
        fail(p);
    } else if (take(p, "N")) {
        read = read_nested_name(p, is_kernel);
    } else if (take(p, "Z")) { /* local to a function */
        read_encoding(p);
        read = read_name(p, false, false);
        if (take(p, "__"))
            read_index(p, 10);
        else if (take(p, "_") && is_at_digit(p))
            p->at++;
    } else {
        read_unqualified_name(p, !take(p, "St") && is_global, &read);
        if (take(p, "I")) {
            add_substitution(p, read.named);
            read_instance(p, is_kernel, &read);
        }
    }
    p->depth--;
    return read;
}

/* Reads the encoding of a function or a variable, and the E after it. */
static void read_encoding(parser *p) {
    read_name(p, false, false);
    while (has_more(p))
        read_type(p);
}

/* Types */

static bool take_builtin(parser *p, type *read) {
    /* clang-format off */
    static const struct {
        const char *code;
        parameter_letter letter;
        unsigned size;
    } builtins[] = {
        {"b", PARAMETER_BOOL, 1}, {"c", PARAMETER_INTEGER, 1}, {"w", PARAMETER_INTEGER, 4},
        {"a", PARAMETER_SIGNED, 1}, {"s", PARAMETER_SIGNED, 2}, {"i", PARAMETER_SIGNED, 4},
        {"l", PARAMETER_SIGNED, 8}, {"x", PARAMETER_SIGNED, 8}, {"n", PARAMETER_SIGNED, 16},
        {"h", PARAMETER_UNSIGNED, 1}, {"t", PARAMETER_UNSIGNED, 2}, {"j", PARAMETER_UNSIGNED, 4},
        {"m", PARAMETER_UNSIGNED, 8}, {"y", PARAMETER_UNSIGNED, 8}, {"o", PARAMETER_UNSIGNED, 16},
        {"Du", PARAMETER_UNSIGNED, 1}, {"Ds", PARAMETER_UNSIGNED, 2}, {"Di", PARAMETER_UNSIGNED, 4},
        {"f", PARAMETER_FLOAT, 4}, {"d", PARAMETER_FLOAT, 8},
        {"DF32_", PARAMETER_FLOAT, 4}, {"DF64_", PARAMETER_FLOAT, 8},
        {"Dh", PARAMETER_HALF, 2}, {"DF16_", PARAMETER_HALF, 2}, {"DF16b", PARAMETER_BFLOAT16, 2},
        {"g", PARAMETER_STRUCT, 16}, {"DF128_", PARAMETER_STRUCT, 16}, {"Dn", PARAMETER_POINTER, 8},
        {"e", PARAMETER_UNKNOWN, 0}, {"v", PARAMETER_UNKNOWN, 0}, {"z", PARAMETER_UNKNOWN, 0},
        {"Da", PARAMETER_UNKNOWN, 0}, {"Dc", PARAMETER_UNKNOWN, 0},
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (take(p, builtins[i].code)) {
            *read = (type){builtins[i].letter, .size = builtins[i].size};
            return true;
        }
    }
    return false;
}

/* Arrays, vectors, functions and the like, none of which is a number. */
static bool take_other_type(parser *p) {
    if (take(p, "A") || take(p, "Dv")) {
        if (is_at_digit(p))
            read_number(p, 10);
        else if (*p->at != '_')
            read_expression(p);
        expect(p, "_");
        read_type(p);
    } else if (take(p, "F") || take(p, "DoF")) {
        take(p, "Y");
        while (has_more(p))
            read_type(p);
    } else if (take(p, "M")) {
        read_type(p);
        read_type(p);
    } else if (take(p, "DT") || take(p, "Dt")) {
        read_expression(p);
        expect(p, "E");
    } else if (take(p, "u")) {
        read_source_name(p, false);
    } else {
        return false;
    }
    return true;
}

/* A type that is a new substitution. */
static type read_compound_type(parser *p) {
    type read = unknown;
    if (is_at_one_of(p, "rVK")) {
        p->at += strspn(p->at, "rVK");
        read = read_type(p);
    } else if (is_at_one_of(p, "PRO")) {
        p->at++;
        read_type(p);
        read = (type){PARAMETER_POINTER, .size = 8};
    } else if (take(p, "C")) {
        read = read_type(p);
        read.is_complex = true;
    } else if (take(p, "Dp")) {
        read = read_type(p);
        read.is_expansion = true;
    } else if (take(p, "T")) {
        read = read_template_parameter(p);
        if (take(p, "I"))
            read = read_template_arguments(p, add_substitution(p, read));
    } else if (is_at_digit(p) || is_at_one_of(p, "NZS")) {
        read = read_name(p, false, true).named;
    } else if (!take_other_type(p)) {
        fail(p);
    }
    return read;
}

static type read_type(parser *p) {
    unsigned outer_pack = p->pack;
    bool is_outer_dependent = p->is_dependent;
    p->pack = 0;
    p->is_dependent = false;
    type read = unknown;
    if (descend(p) && !take_builtin(p, &read)) {
        if (strncmp(p->at, "St", 2) == 0 || !take(p, "S")) {
            read = add_substitution(p, read_compound_type(p));
        } else {
            read = read_substitution(p);
            if (take(p, "I"))
                read = add_substitution(p, read_template_arguments(p, read));
        }
    }
    p->depth--;
    /* Once a pack has been expanded, the enclosing type must not expand it again. */
    p->pack = p->pack && !read.is_expansion ? p->pack : outer_pack;
    p->is_dependent |= is_outer_dependent;
    return read;
}

/* The kernel */

/* `element` chooses within a pack. */
static mangled_parameter resolve(const parser *p, type read, size_t element) {
    bool is_complex = read.is_complex;
    if (read.template_parameter) {
        size_t index = read.template_parameter - 1;
        const template_argument *argument = index < p->argument_count ? &p->arguments[index] : NULL;
        element = argument && argument->is_pack ? element : 0;
        read = argument && element < argument->count ? p->elements[argument->first + element] : unknown;
    }
    if (is_complex || read.is_complex) {
        bool has_float_parts = read.letter == PARAMETER_FLOAT;
        return (mangled_parameter){has_float_parts ? PARAMETER_COMPLEX : PARAMETER_STRUCT, 0};
    }
    return (mangled_parameter){read.letter, read.size};
}

static bool read_kernel(parser *p, mangled_parameter *parameters, size_t count) {
    name kernel = read_name(p, true, false);
    /* Numba tags its kernels' names, which list Python's arguments and not the parameters. */
    if (kernel.has_tag)
        return false;
    if (kernel.is_template)
        read_type(p); /* the result */
    size_t done = 0;
    for (take(p, "v"); *p->at;) {
        type read = read_type(p);
        if (read.is_expansion && !read.pack)
            return false;
        size_t copies = read.is_expansion ? p->arguments[read.pack - 1].count : 1;
        if (copies > count - done)
            return false;
        for (size_t i = 0; i < copies; i++)
            parameters[done++] = resolve(p, read, i);
    }
    return !p->has_failed && done == count;
}

/* In relocatable code, a static kernel's name follows "__nv_static_", a length, and that much of its unit's.
 */
static void skip_unit_prefix(parser *p) {
    if (!take(p, "__nv_static_"))
        return;
    size_t length = read_number(p, 10);
    expect(p, "_");
    p->at += strnlen(p->at, length);
    expect(p, "_");
}

cupric_status mangled_name_read(const char *symbol, mangled_parameter *parameters, size_t count) {
    size_t length = strnlen(symbol, LONGEST_NAME);
    parser p = {.at = symbol};
    bool is_read = false;
    skip_unit_prefix(&p);
    if (length < LONGEST_NAME && take(&p, "_Z")) {
        p.substitutions = malloc(length * (2 * sizeof(type) + sizeof(template_argument)));
        if (!p.substitutions)
            return FAIL_NO_MEMORY();
        p.elements = p.substitutions + length;
        p.arguments = (template_argument *)(p.elements + length);
        is_read = read_kernel(&p, parameters, count);
        free(p.substitutions);
    }
    for (size_t i = 0; !is_read && i < count; i++)
        parameters[i] = (mangled_parameter){PARAMETER_UNKNOWN, 0};
    return CUPRIC_OK;
}
