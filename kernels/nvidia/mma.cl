/* The matrix instruction of sm_75 and later, and those that feed it. Addresses in local memory are
 * uints. Before sm_80 there is no bf16, and copies pass through registers. */

#define MMA(name)                                                                         \
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." name "." name ".f32"        \
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"   \
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])         \
                     : "r"(wide.x), "r"(wide.y), "r"(wide.z), "r"(wide.w), "r"(narrow.x), \
                       "r"(narrow.y))

#define HALF_DEEP_MMA(wide, narrow)                                               \
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"           \
                     " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"       \
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
                     : "r"(wide.x), "r"(wide.y), "r"(narrow))

/* A warp's sums[16, 8] += wide[16, 16] narrow[8, 16]^T, in f16 or else in bf16. */
INLINE void mma(int type, float *sums, uint4 wide, uint2 narrow)
{
    if (type != TYPE_F16) {
        MMA("bf16");
    } else if (SM >= 80) {
        MMA("f16");
    } else {
        HALF_DEEP_MMA(wide.xy, narrow.x);
        HALF_DEEP_MMA(wide.zw, narrow.y);
    }
}

/* A warp's sums[16, 8] gain the products of each lane's 8 values of two rows, 8 apart, with the
 * same places of one row of x. A dot product does not mind the order of its terms. */
INLINE void add_pieces(int type, float *sums, uint4 low, uint4 high, uint4 x)
{
    mma(type, sums, (uint4)(low.x, high.x, low.y, high.y), x.xy);
    mma(type, sums, (uint4)(low.z, high.z, low.w, high.w), x.zw);
}

#define LOAD_QUARTERS(how)                                                                     \
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)                                      \
                     : "r"(line))

/* Four blocks of 8 x 8, of which each lane names one line. */
INLINE uint4 load_quarters(uint line, bool transposes)
{
    uint x, y, z, w;
    if (transposes)
        LOAD_QUARTERS(".trans");
    else
        LOAD_QUARTERS("");
    return (uint4)(x, y, z, w);
}

/* Starts to fill 16 aligned bytes: that many from `from`, and the rest with zeros. */
INLINE void start_copy(uint to, input from, int bytes)
{
#if SM >= 80
    __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                     "r"(bytes)
                     : "memory");
#else
    const uint4 halves_kept =
        as_uint4(bytes > (int4)(0, 4, 8, 12)) >> 16 | as_uint4(bytes > (int4)(2, 6, 10, 14));
    const uint4 bits = (bytes > 0 ? *(const __global uint4 *)from : 0) & halves_kept;
    __asm__ volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(bits.x), "r"(bits.y),
                     "r"(bits.z), "r"(bits.w));
#endif
}

INLINE void close_batch(void)
{
    if (SM >= 80)
        __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits for the whole group's copies, except those in the last batches. */
#define AWAIT_COPIES(batches_left)                                                      \
    do {                                                                                \
        if (SM >= 80)                                                                   \
            __asm__ volatile("cp.async.wait_group %0;" ::"n"(batches_left) : "memory"); \
        barrier(CLK_LOCAL_MEM_FENCE);                                                   \
    } while (0)
