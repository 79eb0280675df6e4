#include "opencl/runtime/sources.h"

#include <string.h>

/* Paths and texts take turns, each with a 0 at its end, until an empty path. */
/* clang-format off */
#define EMBED(path) ".asciz \"" path "\"\n.incbin \"" SOURCE_ROOT "/kernels/" path "\"\n.byte 0\n"
__asm__(".pushsection .rodata\n.globl kernel_files\n.hidden kernel_files\nkernel_files:\n"
        EMBED("../src/base/formulas.h")
#include "kernel_files.inc"
        ".byte 0\n.popsection");
/* clang-format on */
extern const char kernel_files[];

const char *kernel_source(const char *path)
{
    for (const char *name = kernel_files; *name;) {
        const char *text = name + strlen(name) + 1;
        if (strcmp(name, path) == 0)
            return text;
        name = text + strlen(text) + 1;
    }
    return NULL;
}
