/* On x86-64, loops over a row are compiled twice: for any processor, and for those with AVX2 and FMA. Both
 * give the same bits. The compiler's own dispatch is not used, because it needs a constructor. */
#ifndef CUPRIC_PTX_MACHINE_SIMD_H
#define CUPRIC_PTX_MACHINE_SIMD_H

#include <stdatomic.h>
#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))

/* False until simd_detect has run. */
extern __attribute__((visibility("hidden"))) atomic_bool simd_has_avx2;
void simd_detect(void);

/* SIMD_VARIANTS compiles the inline function NAME_body for each kind of processor, and SIMD_BEST gives the
 * function for this one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define SIMD_VARIANT(result, name, suffix, parameters, arguments) \
    static result name##suffix parameters {                       \
        return name##_body arguments;                             \
    }
#if defined(__x86_64__) && !defined(__AVX2__)
#define SIMD_VARIANTS(result, name, parameters, arguments)       \
    SIMD_VARIANT(result, name, _portable, parameters, arguments) \
    __attribute__((target("avx2,fma"))) SIMD_VARIANT(result, name, _avx2, parameters, arguments)
#define SIMD_BEST(name) \
    (atomic_load_explicit(&simd_has_avx2, memory_order_relaxed) ? name##_avx2 : name##_portable)
#else
#define SIMD_VARIANTS(result, name, parameters, arguments) \
    SIMD_VARIANT(result, name, _portable, parameters, arguments)
#define SIMD_BEST(name) name##_portable
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
