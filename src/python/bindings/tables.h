/* The rows that tools/emit_tables.py generates from api/. */
#ifndef CUPRIC_PYTHON_BINDINGS_TABLES_H
#define CUPRIC_PYTHON_BINDINGS_TABLES_H

#include "python/common/state.h"

#include "loader/symbols.h"
#include "python/common/objects.h"

#define API_MAX_PARAMETERS 20
#define IS_SIGNED(type) ((type)-1 < (type)1)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a narrow value is kept in the first bytes of a word");

/* One argument or result. A struct that is passed by value is passed to the thunk by address. */
typedef union {
    uint64_t bits;
    void *pointer;
} api_word;

/* Room for what any function returns. A narrow result leaves the rest of `bits` zero. */
typedef union {
    uint64_t bits;
    int status;
    CUfileError_t cufile_status;
    ssize_t byte_count;
    char bytes[32];
} api_result;

typedef enum {
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_CHAR, /* an integer whose sign varies between machines */
    TYPE_BOOL,
    TYPE_FLOAT,
    TYPE_ADDRESS,     /* an integer, None, a buffer or a struct */
    TYPE_RAW_ADDRESS, /* an integer or None */
    TYPE_OPTION,      /* as an address, or a float to truncate */
    TYPE_STRING,      /* bytes */
    TYPE_TEXT,        /* str */
    TYPE_ANY_TEXT,    /* str, bytes or an address */
    /* The rest have a Python class. */
    TYPE_ENUM,
    TYPE_SCALAR,
    TYPE_HANDLE,
    TYPE_RECORD,
} type_kind;

/* Names are stored inline in the long tables: one with no pointers needs no relocation, which keeps imports
 * fast. */
typedef char api_name[80];

typedef struct {
    api_name name;
    int64_t value;
    const struct api_type *selects; /* for an attribute, the type of its value */
} api_enumerator;

typedef struct api_type {
    const char *name;
    const struct api_module *module;
    const struct api_type *base;    /* what this is a typedef of; that row has the members */
    const struct api_type *like;    /* the driver's handle that this one is interchangeable with */
    const struct api_type *accepts; /* another kind of handle that may stand in for this one */
    union {
        const api_enumerator *enumerators; /* of a TYPE_ENUM, sorted by value */
        const struct api_field *members;   /* of a TYPE_RECORD */
    };
    const void *initial; /* what a new struct holds, if that is not zeros */
    uint32_t count;      /* of enumerators or of members */
    uint32_t size, alignment;
    type_kind kind;
    bool is_signed, is_stream, is_array;
} api_type;

typedef enum {
    /* Inputs */
    ROLE_VALUE,
    ROLE_POINTER,     /* to one instance, or None */
    ROLE_LIST,        /* a pointer to copies of a list's items */
    ROLE_FIXED_ARRAY, /* a member of `array_length` items */
    ROLE_KERNEL_PARAMS,
    ROLE_CALLER_BUFFER, /* a buffer to write to, of as many bytes as `sized_by` says */
    ROLE_SELECTED,      /* a pointer to a value of the type that the sibling `by` selects */
    /* Both */
    ROLE_INOUT,
    /* Outputs */
    ROLE_OUT,
    ROLE_OUT_SELECTED,
    ROLE_OUT_TEXT,
    ROLE_OUT_LIST,     /* as many items as the caller asked for */
    ROLE_OUT_BORROWED, /* the library's own array, which we copy */
    /* Left to the wrapper */
    ROLE_HIDDEN,
} field_role;

/* Another field of the same struct or function, or 0 for none. */
typedef uint8_t sibling;
#define SIBLING(index) ((index) + 1)
#define INDEX_OF(sibling) ((sibling)-1)

/* A struct's member or a function's parameter. api/README.md explains the notes that these come from. */
typedef struct api_field {
    const char *name;
    const api_type *type; /* of the value, or of what the role's pointer points to */
    uint32_t offset;
    uint16_t sized_by;      /* for ROLE_CALLER_BUFFER, the index in api_functions of what gives its size */
    uint16_t array_length;  /* of a member that is a fixed array */
    uint16_t padded_length; /* a list or an output always has room for this many items */
    uint16_t needed_bytes;  /* the library may read this much of a buffer */
    uint8_t role;           /* a field_role */
    sibling count, rows, pitch, by, options, each;
    bool is_written : 1, is_optional : 1, takes_address : 1, takes_device : 1, is_added : 1, keeps_inputs : 1;
    bool in_union : 1, is_filled_by_driver : 1, is_text : 1, shows_hex : 1;
} api_field;

/* An option whose value is a buffer for the library to write to, and the option that gives its size. */
typedef struct {
    const api_type *keys; /* the enum of both */
    int buffer, size;
} api_buffer_option;

struct api_call;
/* Finishes an irregular call, whose inputs are already converted. */
typedef PyObject *api_wrapper(struct api_call *call);

typedef struct api_function {
    const char *name, *doc;
    const struct api_module *module;
    void (*thunk)(any_function function, const api_word *arguments, api_result *result);
    api_wrapper *wrapper;
    const api_field *parameters;
    const char *const *input_names;
    const char *const *old_names; /* the inputs in CUDA 12, if they differ */
    const api_type *result;       /* null for a status or void */
    const api_type *tracked_type; /* see tracked_handles.h */
    symbol_id symbol;
    enum { HANDLE_USED, HANDLE_CREATED, HANDLE_DESTROYED } handle_use;
    unsigned optional;      /* a bit for each input that defaults to zero */
    sibling tracked_handle; /* the parameter that is a tracked handle, or points to one */
    uint8_t count, input_count, output_count, old_count;
    bool has_status;
    bool has_errno;    /* a result of -1 is a failure, with its code in errno */
    bool is_instant;   /* it can neither block nor wait for a lock, so it keeps the GIL */
    bool keeps_inputs; /* an output keeps the inputs alive */
} api_function;

typedef struct {
    api_name name;
    enum { EXPORT_CONSTANT, EXPORT_FUNCTION, EXPORT_TYPE, EXPORT_DTYPE, EXPORT_ERROR } kind;
    uint32_t index; /* of its row: in api_functions, or for a type or a dtype in api_types */
    int64_t constant;
} api_export;

typedef struct api_module {
    const char *name;
    /* Whether it has style=raise: failures raise, pointers and handles are integers, and structs work with
     * NumPy. Otherwise a function returns a tuple that starts with its status. */
    bool raises;
    const char *error; /* the name of that exception */
    const api_type *status;
    bool status_has_cuda_code; /* cuFile's status is a struct of its own code and a CUresult */
    const api_export *exports; /* sorted by name */
    size_t count;
} api_module;

extern const api_type api_types[];
extern const api_function api_functions[];
extern const api_module api_modules[];
extern const api_buffer_option api_buffer_options[]; /* ends with a row that has no keys */
extern const size_t api_type_count, api_function_count, api_module_count;

static inline bool type_has_class(const api_type *type) {
    return type->kind >= TYPE_ENUM;
}

/* Whether the instances of its class are cdata. */
static inline bool type_has_cdata(const api_type *type) {
    return type->kind == TYPE_SCALAR || type->kind == TYPE_HANDLE || type->kind == TYPE_RECORD;
}

static inline bool field_is_input(const api_field *field) {
    return field->role <= ROLE_INOUT;
}

static inline bool field_is_output(const api_field *field) {
    return field->role >= ROLE_INOUT && field->role != ROLE_HIDDEN;
}

/* What a chain of typedefs ends in. */
static inline const api_type *type_root(const api_type *type) {
    while (type->base)
        type = type->base;
    return type;
}

/* The enumerator with this value that has a `selects`, or null. */
static inline const api_enumerator *find_selector(const api_type *type, int64_t value) {
    for (uint32_t i = 0; i < type->count; i++)
        if (type->enumerators[i].value == value && type->enumerators[i].selects)
            return &type->enumerators[i];
    return NULL;
}

/* The name of the first enumerator with this value, or null. */
static inline const char *enumerator_name(const api_type *type, int64_t value) {
    for (uint32_t i = 0; i < type->count; i++)
        if (type->enumerators[i].value == value)
            return type->enumerators[i].name;
    return NULL;
}

/* As memcpy, but without a call for the usual sizes. */
static inline void copy_word(void *target, const void *source, size_t size) {
    if (size == sizeof(uint64_t))
        memcpy(target, source, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(target, source, sizeof(uint32_t));
    else
        memcpy(target, source, size);
}

#endif
