#include "opencl/runtime/sources.h"

/* clang-format off */
#define EMBED_SOURCE(name, path) \
    __asm__(".pushsection .rodata\n" \
            ".globl " #name "\n" \
            ".hidden " #name "\n" \
            #name ": .incbin \"" SOURCE_ROOT "/" path "\"\n" \
            ".byte 0\n" \
            ".popsection");
/* clang-format on */

KERNEL_SOURCES(EMBED_SOURCE)
