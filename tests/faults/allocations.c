#include "faults/allocations.h"

#include "base/numbers.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

/* AddressSanitizer allocates before its own checks can run. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

struct fault allocations;

static struct {
    uintptr_t start, bytes;
} code[8];
static size_t code_count;

static int note_code(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < library->dlpi_phnum && strstr(basename(library->dlpi_name), "clatch");
         i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && code_count < COUNT_OF(code)) {
            code[code_count].start = library->dlpi_addr + segment->p_vaddr;
            code[code_count++].bytes = segment->p_memsz;
        }
    }
    return 0;
}

void allocations_watch(void)
{
    code_count = 0;
    dl_iterate_phdr(note_code, NULL);
}

UNCHECKED static bool must_fail(const void *caller)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    bool fails = false;
    for (size_t i = 0; i < code_count; i++) {
        if ((uintptr_t)caller - code[i].start < code[i].bytes) {
            pthread_mutex_lock(&lock);
            fails = fault_strikes(&allocations);
            pthread_mutex_unlock(&lock);
        }
    }
    if (fails)
        errno = ENOMEM;
    return fails;
}

/* Only the symbol has libc's name, so that no declaration clashes with libc's own. */
#define REPLACE(type, name, failure, parameters, ...)                                  \
    CLATCH_API type failing_##name parameters __asm__(#name);                          \
    UNCHECKED type failing_##name parameters                                           \
    {                                                                                  \
        static __typeof__(&failing_##name) real;                                       \
        if (!real)                                                                     \
            real = (__typeof__(real))dlsym(RTLD_NEXT, #name);                          \
        return must_fail(__builtin_return_address(0)) ? (failure) : real(__VA_ARGS__); \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses) */
REPLACE(void *, malloc, NULL, (size_t a), a)
REPLACE(void *, calloc, NULL, (size_t a, size_t b), a, b)
REPLACE(void *, realloc, NULL, (void *a, size_t b), a, b)
REPLACE(void *, reallocarray, NULL, (void *a, size_t b, size_t c), a, b, c)
REPLACE(int, posix_memalign, ENOMEM, (void **a, size_t b, size_t c), a, b, c)
REPLACE(char *, strdup, NULL, (const char *a), a)
REPLACE(char *, strndup, NULL, (const char *a, size_t b), a, b)
REPLACE(int, vasprintf, -1, (char **a, const char *b, va_list c), a, b, c)
REPLACE(int, scandir, -1, (const char *a, void *b, void *c, void *d), a, b, c, d)
REPLACE(int, scandirat, -1, (int a, const char *b, void *c, void *d, void *e), a, b, c, d, e)
REPLACE(int, pthread_create, EAGAIN, (void *a, void *b, void *c, void *d), a, b, c, d)
/* NOLINTEND(bugprone-macro-parentheses) */

CLATCH_API int failing_asprintf(char **text, const char *format, ...) __asm__("asprintf");
int failing_asprintf(char **text, const char *format, ...)
{
    if (must_fail(__builtin_return_address(0)))
        return -1;
    va_list arguments;
    va_start(arguments, format);
    const int length = failing_vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}
