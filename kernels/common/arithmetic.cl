/* T: the type that a reduction or a running sum works in, whose number is ARITHMETIC. */

#define IS_REAL (ARITHMETIC == TYPE_F32 || ARITHMETIC == TYPE_F64)

#if ARITHMETIC == TYPE_F32
typedef float T;
#elif ARITHMETIC == TYPE_F64
typedef double T;
#elif ARITHMETIC == TYPE_I64
typedef long T;
#else
typedef ulong T;
#endif

/* Elements of `type`, cast to `through` and then to T. */
INLINE void unpack_terms(T *terms, int count, int type, int through, uint8 loaded)
{
    ulong carried[8];
    unpack_carried(carried, count, type, loaded);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        if (i < count)
            terms[i] =
                UNCARRY(T, cast(through, ARITHMETIC, cast(CARRIED(type), through, carried[i])));
}

INLINE ulong carry(T value)
{
    return CARRY(T, value);
}
