/* The files of kernels/, for compiler.c. Paths and texts take turns, each with a 0 at its end,
 * until an empty path. Only ELF can return to the section before, so nothing else is in this file.
 */

/* clang-format off */
#define EMBED(path) ".asciz \"" path "\"\n.incbin \"" SOURCE_ROOT "/kernels/" path "\"\n.byte 0\n"
__asm__(".section .rodata\n.globl kernel_files\nkernel_files:\n"
        EMBED("../src/base/formulas.h")
        EMBED("../src/backend/complex_math.h")
#include "kernel_files.inc"
        ".byte 0\n.text");
/* clang-format on */
