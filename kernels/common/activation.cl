/* ACTIVATION: the FORMULA of an op of one input. */

#define FORMULA(Type, Unsigned, formula, code) formula
#define K(literal) literal##f

INLINE float activate(float a)
{
    return ACTIVATION;
}
