/* ACTIVATION: the FORMULA of an op of one input. */

#define FORMULA(Type, Unsigned, formula, code) formula
#define K(literal) literal##f
#undef erfc
#define erfc quick_erfc

INLINE float activate(float a)
{
    return ACTIVATION;
}
