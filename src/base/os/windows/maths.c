/* These take the place of MinGW-w64's, which miss the accuracy that the ops promise. Its sine and
 * cosine reduce angles with the x87's 66 bits of pi, and its powers multiply roundings. */
#include <math.h>

/* Microsoft's own, which only their imports lead to. */
extern double (*const system_sin)(double) __asm__("__imp_sin");
extern double (*const system_cos)(double) __asm__("__imp_cos");
extern double (*const system_pow)(double, double) __asm__("__imp_pow");

double sin(double x)
{
    return system_sin(x);
}

double cos(double x)
{
    return system_cos(x);
}

/* GCC calls these for a sine and a cosine of one angle. */
void sincos(double x, double *p_sin, double *p_cos)
{
    *p_sin = system_sin(x);
    *p_cos = system_cos(x);
}

void sincosf(float x, float *p_sin, float *p_cos)
{
    *p_sin = (float)system_sin(x);
    *p_cos = (float)system_cos(x);
}

/* MinGW-w64 has the three in one object, so this keeps its others out. */
void sincosl(long double x, long double *p_sin, long double *p_cos)
{
    /* Otherwise GCC would join the two into a call of this function. */
    const volatile long double again = x;
    *p_sin = sinl(x);
    *p_cos = cosl(again);
}

/* Microsoft's is older than these cases of C99. */
double pow(double x, double y)
{
    return x == 1 || y == 0 || (x == -1 && fabs(y) == INFINITY) ? 1 : system_pow(x, y);
}

/* From the excess over 1, which does not cancel. The x87's range has room for its square. */
double acosh(double x)
{
    const long double excess = (long double)x - 1;
    return x < 1 ? NAN : (double)log1pl(excess + sqrtl(excess * (excess + 2)));
}

/* MinGW-w64's rounds parts of the product, which f64 holds whole. */
float fmaf(float x, float y, float z)
{
    return (float)((double)x * y + z);
}
