/* Standing between Cupric's libraries and all others, by rewriting their tables of imports. NVIDIA's
 * libraries, the C library and the test itself go on calling the real functions. */
#ifndef CUPRIC_TESTS_FAULTS_IMPORTS_H
#define CUPRIC_TESTS_FAULTS_IMPORTS_H

#include <link.h>
#include <stdbool.h>

typedef struct {
    const char *name;
    void (*function)(void);
} substitute;

/* `fake_NAME` stands for `NAME`. */
#define SUBSTITUTE(name) \
    { #name, (void (*)(void))fake_##name }

/* Each ends with a null name. */
extern const substitute memory_substitutes[], thread_substitutes[], file_substitutes[], vendor_substitutes[];

bool is_our_library(const struct dl_phdr_info *library);

/* In those that are now loaded. */
void imports_substitute(void);

#endif
