/* The rows that tools/emit_tables.py generates from api/. */
#ifndef CUPRIC_PYTHON_BINDINGS_TABLES_H
#define CUPRIC_PYTHON_BINDINGS_TABLES_H

#include "python/state.h"

#include "loader/symbols.h"

#define API_MAX_PARAMETERS 20
#define IS_SIGNED(type) ((type)-1 < (type)1)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a narrow value is kept in the first bytes of a word");

/* One argument or result. A struct that is passed by value is passed to the thunk by address. */
typedef union {
    uint64_t bits;
    void *pointer;
} api_word;

typedef enum {
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_CHAR, /* an integer whose sign varies between machines */
    TYPE_FLOAT,
    TYPE_ADDRESS,     /* an integer, None or a buffer */
    TYPE_RAW_ADDRESS, /* an integer or None */
    TYPE_STRING,
    /* The rest have a Python class. */
    TYPE_ENUM,
    TYPE_SCALAR,
    TYPE_HANDLE,
    TYPE_RECORD,
} type_kind;

typedef struct {
    const char *name;
    int64_t value;
} api_enumerator;

typedef struct api_type {
    const char *name;
    const struct api_module *module;
    const struct api_type *base;    /* what this is a typedef of; that row has the members */
    const struct api_type *accepts; /* another kind of handle that may stand in for this one */
    union {
        const api_enumerator *enumerators;
        const struct api_field *members;
    };
    uint32_t count, size, alignment;
    type_kind kind;
    bool is_signed;
} api_type;

typedef enum {
    ROLE_VALUE,
    ROLE_POINTER,     /* to one instance, or None */
    ROLE_LIST,        /* a pointer to copies of a list's items */
    ROLE_FIXED_ARRAY, /* a member of `length` items */
    ROLE_KERNEL_PARAMS,
    ROLE_FILL, /* the caller's buffer, which needs as many bytes as `sized_by` says */
    ROLE_OUT,  /* these last leave the arguments and join the result */
    ROLE_OUT_TEXT,
} field_role;

/* A struct's member or a function's parameter. */
typedef struct api_field {
    const char *name;
    const api_type *type; /* of the value, or of what the role's pointer points to */
    const struct api_function *sized_by;
    field_role role;
    uint32_t offset, length;
    int16_t count;   /* the index of the sibling that counts it, or -1 */
    bool is_written; /* a pointer without const */
    bool shows_hex;  /* in its struct's repr */
} api_field;

typedef enum {
    RETURNS_STATUS,
    RETURNS_VALUE,
    RETURNS_CUFILE_STATUS,
    RETURNS_CUFILE_COUNT, /* a byte count, or -1 with errno */
} result_kind;

struct api_call;
/* Finishes an irregular call, whose inputs are already converted. */
typedef PyObject *api_wrapper(struct api_call *call);

typedef struct api_function {
    const char *name, *doc;
    const struct api_module *module;
    void (*thunk)(any_function function, const api_word *arguments, api_word *result);
    api_wrapper *wrapper;
    const api_field *parameters;
    const char *const *input_names;
    const api_type *result; /* null for a status or void */
    symbol_id symbol;
    result_kind returns;
    uint8_t count, input_count;
} api_function;

/* A function, a type, or else a constant. */
typedef struct {
    const char *name;
    const api_function *function;
    const api_type *type;
    int64_t value;
} api_export;

typedef struct api_module {
    const char *name;
    const api_type *status;    /* what leads each result tuple; null where failures raise */
    const api_export *exports; /* sorted by name */
    size_t count;
} api_module;

extern const api_type api_types[];
extern const api_function api_functions[];
extern const api_module api_modules[];
extern const size_t api_type_count, api_function_count, api_module_count;

static inline const api_type *type_root(const api_type *type) {
    while (type->base)
        type = type->base;
    return type;
}

#endif
