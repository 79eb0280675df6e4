/* Comes before every test that is compiled for Windows, with what the suites take from glibc. */
#pragma once

#include <io.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

/* The suites and Check ask for the checks of Microsoft's printf, which is not the one in use. */
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-extra-args"

/* MinGW-w64 has this, and the suites have a layout of that name. */
#undef UNALIGNED

#define M_PIl 3.141592653589793238462643383279502884L
/* The suites leave the rounding mode at its default. */
#define roundevenl nearbyintl
/* As references, MinGW-w64's own would have the faults that src/base/os/windows/maths.c avoids. */
#define sinl sine_by_quadmath
#define cosl cosine_by_quadmath
#define tanl tangent_by_quadmath
#define powl power_by_quadmath
#define acoshl acosh_by_quadmath
long double sinl(long double x), cosl(long double x), tanl(long double x), acoshl(long double x);
long double powl(long double x, long double y);

#define remove(path) (rmdir(path) == 0 ? 0 : remove(path))
#define mkdir(path, mode) mkdir(path)
/* One only tunes glibc's heap. The other is for tests with the tag "fork", which are left out. */
#define mallopt(setting, value) ((void)0)
#define alarm(seconds) ((void)0)

int setenv(const char *variable, const char *value, int replaces);
int unsetenv(const char *variable);
char *mkdtemp(char *pattern);
