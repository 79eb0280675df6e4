#include "base/os/clocks.h"

#include <time.h>

int64_t clock_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

void sleep_nanoseconds(int64_t time)
{
    nanosleep(&(struct timespec){.tv_sec = time / 1000000000, .tv_nsec = time % 1000000000}, NULL);
}
