#include "windows/posix.h"

#include "base/os/environment.h"
#include "fake/scratch.h"

#include <fcntl.h>
#include <stdlib.h>

/* Their header comes only with GCC, and not with clang-tidy. */
__float128 sinq(__float128), cosq(__float128), tanq(__float128), acoshq(__float128);
__float128 powq(__float128, __float128);

long double sinl(long double x)
{
    return (long double)sinq(x);
}

long double cosl(long double x)
{
    return (long double)cosq(x);
}

long double tanl(long double x)
{
    return (long double)tanq(x);
}

long double acoshl(long double x)
{
    return (long double)acoshq(x);
}

long double powl(long double x, long double y)
{
    return (long double)powq(x, y);
}

__attribute__((constructor)) static void leave_line_ends_alone(void)
{
    _fmode = _O_BINARY;
}

int setenv(const char *variable, const char *value, int replaces)
{
    (void)replaces;
    return environment_set(variable, value) ? 0 : -1;
}

int unsetenv(const char *variable)
{
    environment_unset(variable);
    return 0;
}

char *mkdtemp(char *pattern)
{
    return _mktemp(pattern) && mkdir(pattern, S_IRWXU) == 0 ? pattern : NULL;
}

void run_in_processes(int count, bool (*work)(int index))
{
    (void)count, (void)work;
    ck_abort_msg("Windows cannot fork; set CK_EXCLUDE_TAGS=fork");
}
