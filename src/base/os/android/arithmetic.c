#include "base/os/arithmetic.h"

#include <assert.h>
#include <fenv.h>

static_assert(sizeof(fenv_t) <= sizeof(struct arithmetic_mode), "a mode has too little room");

struct arithmetic_mode arithmetic_reset(void)
{
    struct arithmetic_mode mode = {0};
    fegetenv((fenv_t *)&mode);
    fesetenv(FE_DFL_ENV);
    return mode;
}

void arithmetic_restore(const struct arithmetic_mode *mode)
{
    fesetenv((const fenv_t *)mode);
}
