/* MinGW-w64's fesetenv does not reset the vector unit, and its libm uses the x87 too. */
#include "base/os/arithmetic.h"

#include <xmmintrin.h>

enum {
    /* Round to nearest, keep subnormals and mask every trap. The x87 has all 64 of its bits. */
    VECTOR_DEFAULT = 0x1f80,
    X87_DEFAULT = 0x37f,
};

struct arithmetic_mode arithmetic_reset(void)
{
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    const struct arithmetic_mode mode = {{_mm_getcsr(), x87}};
    arithmetic_restore(&(struct arithmetic_mode){{VECTOR_DEFAULT, X87_DEFAULT}});
    return mode;
}

/* A flag that the x87 has left pending would trap once it is unmasked. */
void arithmetic_restore(const struct arithmetic_mode *mode)
{
    const uint16_t x87 = (uint16_t)mode->opaque[1];
    _mm_setcsr((unsigned)mode->opaque[0]);
    __asm__ volatile("fnclex\nfldcw %0" : : "m"(x87));
}
