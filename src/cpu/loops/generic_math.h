/* Stands in for <tgmath.h> in the op list's formulas. It goes by the formula's type T: f32 takes
 * the functions that vectorise, and f64 mostly those of libm. */
#pragma once

#include "cpu/loops/angles.h"

#define BY_TYPE(for_f32, for_f64) _Generic((T)0, float : (for_f32), default : (for_f64))

#define acos(...) BY_TYPE(simd_acos, acos)(__VA_ARGS__)
#define acosh(...) BY_TYPE(simd_acosh, acosh)(__VA_ARGS__)
#define asin(...) BY_TYPE(simd_asin, asin)(__VA_ARGS__)
#define asinh(...) BY_TYPE(simd_asinh, asinh)(__VA_ARGS__)
#define atan(...) BY_TYPE(simd_atan, atan)(__VA_ARGS__)
#define atan2(...) BY_TYPE(simd_atan2, atan2)(__VA_ARGS__)
#define atanh(...) BY_TYPE(simd_atanh, atanh)(__VA_ARGS__)
#define ceil(...) BY_TYPE(ceilf, ceil)(__VA_ARGS__)
#define copysign(...) BY_TYPE(copysignf, copysign)(__VA_ARGS__)
#define cos(...) BY_TYPE(simd_cos, cos)(__VA_ARGS__)
#define cosh(...) BY_TYPE(simd_cosh, cosh)(__VA_ARGS__)
#define erf(...) BY_TYPE(simd_erf, erf)(__VA_ARGS__)
#define erfc(...) BY_TYPE(simd_erfc, erfc)(__VA_ARGS__)
#define exp(...) BY_TYPE(simd_exp, simd_exp_f64)(__VA_ARGS__)
#define expm1(...) BY_TYPE(simd_expm1, expm1)(__VA_ARGS__)
#define fabs(...) BY_TYPE(fabsf, fabs)(__VA_ARGS__)
#define floor(...) BY_TYPE(floorf, floor)(__VA_ARGS__)
#define fmod(...) BY_TYPE(simd_fmod, fmod)(__VA_ARGS__)
#define hypot(...) BY_TYPE(simd_hypot, hypot)(__VA_ARGS__)
#define log(...) BY_TYPE(simd_log, simd_log_f64)(__VA_ARGS__)
#define log10(...) BY_TYPE(simd_log10, log10)(__VA_ARGS__)
#define log1p(...) BY_TYPE(simd_log1p, log1p)(__VA_ARGS__)
#define log2(...) BY_TYPE(simd_log2, log2)(__VA_ARGS__)
#define pow(...) BY_TYPE(simd_pow, pow)(__VA_ARGS__)
#define rint(...) BY_TYPE(rintf, rint)(__VA_ARGS__)
#define sin(...) BY_TYPE(simd_sin, sin)(__VA_ARGS__)
#define sinh(...) BY_TYPE(simd_sinh, sinh)(__VA_ARGS__)
#define sqrt(...) BY_TYPE(sqrtf, sqrt)(__VA_ARGS__)
#define tan(...) BY_TYPE(simd_tan, tan)(__VA_ARGS__)
#define tanh(...) BY_TYPE(simd_tanh, tanh)(__VA_ARGS__)
#define trunc(...) BY_TYPE(truncf, trunc)(__VA_ARGS__)
