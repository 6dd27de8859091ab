/* Settings from cufile.json and from the environment. */
#include "file/cufile/settings.h"

#include "file/cufile/json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYSTEM_FILE "/etc/cufile.json"
#define DEEPEST 64

/* Values as text */

/* Digits, which may go on as in 128.0, since some tools write every number so. */
static cupric_status parse_size(const setting *row, const char *text, size_t *size) {
    char *rest;
    errno = 0;
    *size = strtoull(text, &rest, 10);
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0");
    if (*text < '0' || *text > '9' || *rest || errno)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must be a whole number in digits, not \"%.60s\"", row->key,
                    text);
    return CUPRIC_OK;
}

static cupric_status parse_bool(const setting *row, const char *text, size_t *flag) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *flag = i % 2;
        if (strcasecmp(text, words[i]) == 0)
            return CUPRIC_OK;
    }
    return FAIL(CUPRIC_INVALID_ARGUMENT, "%s must be true or false, not \"%.60s\"", row->key, text);
}

static cupric_status put_text(settings *values, const setting *row, const char *text) {
    if (row->kind == SETTING_STRING)
        return settings_put_string(values, row, text);
    size_t number;
    TRY((row->kind == SETTING_BOOL ? parse_bool : parse_size)(row, text, &number));
    return settings_put_number(values, row, number);
}

static const char *variable(const char *name) {
    const char *value = name ? secure_getenv(name) : NULL;
    return value && *value ? value : NULL;
}

cupric_status settings_read_environment(settings *values) {
    cupric_status status = CUPRIC_OK;
    const setting *row;
    /* It goes on after a failure, so that the variable which names the log is read too. */
    for (size_t i = 0; (row = setting_at(i)); i++)
        if (variable(row->variable) && put_text(values, row, variable(row->variable)) != CUPRIC_OK)
            status = FAIL(CUPRIC_INVALID_ARGUMENT, "%s: %s", row->variable, cupric_error_message());
    return status;
}

/* The file. Each function starts at its value's first token, and ends on the token after the value. */

typedef struct {
    json_reader json;
    settings *values;
    unsigned depth;
    const char *array_starts[CUFILE_PARAM_GPU_BOUNCE_BUFFER_SLAB_COUNT + 1];
} parser;

static cupric_status fail_expecting(const json_reader *json, const char *expected) {
    if (json->kind == JSON_END)
        return JSON_FAIL(json, json->start, "expected %s, but the file ends", expected);
    return JSON_FAIL(json, json->start, "expected %s, not %.*s", expected,
                     (int)min_size((size_t)(json->next - json->start), 60), json->start);
}

static cupric_status locate(const json_reader *json, const char *at, cupric_status status) {
    return status == CUPRIC_OK ? status : JSON_FAIL(json, at, "%s", cupric_error_message());
}

static bool is_scalar(const json_reader *json) {
    return json->kind == JSON_STRING || json->kind == JSON_WORD;
}

static bool is_null(const json_reader *json) {
    return json->kind == JSON_WORD && strcmp(json->text, "null") == 0;
}

static bool is_section(const char *key) {
    const setting *row;
    for (size_t i = 0, length = strlen(key); (row = setting_at(i)); i++)
        if (strncmp(row->key, key, length) == 0 && row->key[length] == '.')
            return true;
    return false;
}

/* Skips the comma after an item. A trailing comma is allowed. */
static cupric_status pass_comma(json_reader *json, char closer) {
    if (json->kind == ',')
        return json_advance(json);
    return json->kind == closer ? CUPRIC_OK : fail_expecting(json, closer == '}' ? ", or }" : ", or ]");
}

static cupric_status read_slabs(parser *parser, const setting *row) {
    json_reader *json = &parser->json;
    const char *start = parser->array_starts[row->parameter] = json->start;
    size_t items[MAX_SLABS], length = 0;
    if (json->kind != '[')
        return JSON_FAIL(json, start, "%s must be a list of numbers", row->key);
    TRY(json_advance(json));
    for (; json->kind != ']'; length++) {
        if (!is_scalar(json))
            return fail_expecting(json, "a number or ]");
        TRY(locate(json, json->start, parse_size(row, json->text, &items[length % MAX_SLABS])));
        TRY(json_advance(json));
        TRY(pass_comma(json, ']'));
    }
    TRY(locate(json, start, settings_put_array(parser->values, row, items, length)));
    return json_advance(json);
}

static cupric_status read_setting(parser *parser, const setting *row) {
    json_reader *json = &parser->json;
    if (row->kind == SETTING_ARRAY)
        return read_slabs(parser, row);
    if (json->kind == '{' || json->kind == '[')
        return JSON_FAIL(json, json->start, "%s must be a single value", row->key);
    if (!is_scalar(json))
        return fail_expecting(json, "a value");
    TRY(locate(json, json->start, put_text(parser->values, row, json->text)));
    return json_advance(json);
}

static cupric_status read_value(parser *parser, const char *key);

/* `parent` is the enclosing object's dotted key. It is empty at the top level, and null inside a value that
 * is being skipped. */
static cupric_status read_member(parser *parser, const char *parent) {
    json_reader *json = &parser->json;
    char key[128] = "";
    if (json->kind != JSON_STRING)
        return fail_expecting(json, "a key in double quotes or }");
    if (parent)
        snprintf(key, sizeof key, "%s%s%s", parent, *parent ? "." : "", json->text);
    TRY(json_advance(json));
    if (json->kind != ':')
        return fail_expecting(json, ":");
    TRY(json_advance(json));
    const setting *row = setting_with_key(key);
    if (is_null(json) || (!row && !is_section(key)))
        return read_value(parser, NULL);
    if (row)
        return read_setting(parser, row);
    return json->kind == '{' ? read_value(parser, key)
                             : JSON_FAIL(json, json->start, "%s must be an object, in { and }", key);
}

static cupric_status read_value(parser *parser, const char *key) {
    json_reader *json = &parser->json;
    if (is_scalar(json))
        return json_advance(json);
    if (json->kind != '{' && json->kind != '[')
        return fail_expecting(json, "a value");
    if (++parser->depth > DEEPEST)
        return JSON_FAIL(json, json->start, "values are nested more than %d deep", DEEPEST);
    char closer = json->kind == '{' ? '}' : ']';
    TRY(json_advance(json));
    while (json->kind != closer) {
        TRY(closer == '}' ? read_member(parser, key) : read_value(parser, NULL));
        TRY(pass_comma(json, closer));
    }
    parser->depth--;
    return json_advance(json);
}

static cupric_status check_slab_pairs(const parser *parser) {
    const setting_array *arrays = parser->values->arrays;
    for (int sizes = 0, counts = 1; counts < (int)COUNT_OF(parser->array_starts); sizes += 2, counts += 2) {
        const char *at = parser->array_starts[parser->array_starts[counts] ? counts : sizes];
        if (arrays[sizes].length != arrays[counts].length)
            return JSON_FAIL(&parser->json, at, "%s has %zu items, but %s has %zu",
                             setting_for(SETTING_ARRAY, sizes)->key, arrays[sizes].length,
                             setting_for(SETTING_ARRAY, counts)->key, arrays[counts].length);
    }
    return CUPRIC_OK;
}

static cupric_status read_document(parser *parser) {
    json_reader *json = &parser->json;
    TRY(json_advance(json));
    if (json->kind == '{')
        TRY(read_value(parser, ""));
    else if (json->kind != JSON_END)
        return fail_expecting(json, "{");
    return json->kind == JSON_END ? check_slab_pairs(parser) : fail_expecting(json, "the end of the file");
}

/* Nobody chose the values in the file that NVIDIA's packages install, so those that would slow the engine are
 * not taken. */
static void ignore_vendor_defaults(settings *values) {
    const setting *row;
    for (size_t i = 0; (row = setting_at(i)); i++)
        if (row->vendor_default && values->sizes[row->parameter] == row->vendor_default)
            settings_put_number(values, row, row->initial);
}

cupric_status settings_read_file(settings *values) {
    const char *chosen = variable("CUFILE_ENV_PATH_JSON");
    parser parser = {.values = values};
    cupric_status status = json_open(chosen ? chosen : SYSTEM_FILE, &parser.json);
    if (status == CUPRIC_OK)
        status = read_document(&parser);
    else if (status == CUPRIC_SYSTEM_ERROR && chosen)
        error_record(cupric_error_code(), "CUFILE_ENV_PATH_JSON: %s", cupric_error_message());
    else if (status == CUPRIC_SYSTEM_ERROR)
        status = CUPRIC_OK;
    json_close(&parser.json);
    if (!chosen)
        ignore_vendor_defaults(values);
    return status;
}
