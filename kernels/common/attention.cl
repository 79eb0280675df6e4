/* What the attention kernels share. CLEARS_NANS. */

/* Whether a query whose weights have that total gives zeros. */
INLINE bool gives_zeros(float total)
{
    return total == 0 || (CLEARS_NANS && isnan(total));
}
