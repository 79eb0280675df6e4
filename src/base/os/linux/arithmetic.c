#include "base/os/arithmetic.h"

#include <assert.h>
#include <fenv.h>

static_assert(sizeof(femode_t) <= sizeof(struct arithmetic_mode), "a mode has too little room");

/* The modes alone are quicker to switch than the whole environment. */
struct arithmetic_mode arithmetic_reset(void)
{
    struct arithmetic_mode mode = {0};
    fegetmode((femode_t *)&mode);
    fesetmode(FE_DFL_MODE);
    return mode;
}

void arithmetic_restore(const struct arithmetic_mode *mode)
{
    fesetmode((const femode_t *)mode);
}
