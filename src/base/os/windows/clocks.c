#include "base/os/clocks.h"

#include <windows.h>

int64_t clock_nanoseconds(void)
{
    const int64_t second = 1000000000;
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    return now.QuadPart / rate.QuadPart * second +
           now.QuadPart % rate.QuadPart * second / rate.QuadPart;
}

/* Sleep waits for the system's tick of 16 ms. Windows 10 has finer timers from version 1803. */
void sleep_nanoseconds(int64_t time)
{
    const DWORD high_resolution = 2;
    const LARGE_INTEGER from_now = {.QuadPart = -(time + 99) / 100};
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, high_resolution, TIMER_ALL_ACCESS);
    if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)((time + 999999) / 1000000));
    if (timer)
        CloseHandle(timer);
}
