/* Loops over a row are compiled twice on x86-64: for any processor, and for those with AVX2 and FMA. Both
 * give the same bits. The compiler's own dispatch would bring a constructor with it. */
#ifndef CUPRIC_PTX_MACHINE_SIMD_H
#define CUPRIC_PTX_MACHINE_SIMD_H

#include <stdatomic.h>
#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))

/* False until this has run. */
extern __attribute__((visibility("hidden"))) atomic_bool vectors_are_wide;
void vectors_detect(void);

/* Defines NAME from the inline function NAME_body. An earlier declaration can make it static. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#if defined(__x86_64__) && !defined(__AVX2__)
#define FOR_EITHER_WIDTH(result, name, parameters, arguments)                                \
    __attribute__((target("avx2,fma"))) static result name##_wide parameters {               \
        return name##_body arguments;                                                        \
    }                                                                                        \
    result name parameters {                                                                 \
        bool wide = atomic_load_explicit(&vectors_are_wide, memory_order_relaxed);           \
        return __builtin_expect(wide, true) ? name##_wide arguments : name##_body arguments; \
    }
#else
#define FOR_EITHER_WIDTH(result, name, parameters, arguments) \
    result name parameters {                                  \
        return name##_body arguments;                         \
    }
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
