#include "core/compiler.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cupric_status flags_add(flag_list *list, const char *format, ...) {
    char **items = realloc(list->items, (list->count + 2) * sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY();
    list->items = items;
    va_list arguments;
    va_start(arguments, format);
    bool is_made = vasprintf(&items[list->count], format, arguments) >= 0;
    va_end(arguments);
    list->count += is_made;
    items[list->count] = NULL;
    return is_made ? CUPRIC_OK : FAIL_NO_MEMORY();
}

cupric_status flags_add_all(flag_list *list, const char *const *flags) {
    for (size_t i = 0; flags && flags[i]; i++)
        TRY(flags_add(list, "%s", flags[i]));
    return CUPRIC_OK;
}

bool flags_have(const flag_list *list, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < list->count; i++) {
        const char *flag = list->items[i] + strspn(list->items[i], "-");
        if (strncmp(flag, name, length) == 0 && (!flag[length] || flag[length] == '='))
            return true;
    }
    return false;
}

void flags_clear(flag_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (flag_list){0};
}

cupric_status arch_settle(const char *given, char **arch) {
    char current[16];
    if (!given) {
        cupric_device *device;
        TRY(cupric_device_current(&device));
        snprintf(current, sizeof current, "sm_%d", cupric_device_arch(device));
    }
    return (*arch = strdup(given ? given : current)) ? CUPRIC_OK : FAIL_NO_MEMORY();
}

unsigned arch_number(const char *arch) {
    return (unsigned)strtoul(arch + strcspn(arch, "0123456789"), NULL, 10);
}

cupric_status output_allocate(size_t size, char **data) {
    free(*data);
    return (*data = calloc(size + 1, 1)) ? CUPRIC_OK : FAIL_NO_MEMORY();
}

cupric_status fail_with_log(cupric_status status, const char *log) {
    if (log && *log)
        error_record(cupric_error_code(), "%s, compilation log:\n%s", cupric_error_message(), log);
    return status;
}
