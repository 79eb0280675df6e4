/* The matrix instruction of sm_80 and later, on values of A_TYPE: f16 or bf16. */

#if A_TYPE == TYPE_F16
#define MMA_TYPES ".f16.f16"
#else
#define MMA_TYPES ".bf16.bf16"
#endif

/* A warp's sums[16, 8] += wide[16, 16] narrow[8, 16]^T. */
INLINE void mma(float *sums, uint4 wide, uint2 narrow)
{
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32" MMA_TYPES ".f32"
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(wide.x), "r"(wide.y), "r"(wide.z), "r"(wide.w), "r"(narrow.x),
                       "r"(narrow.y));
}
