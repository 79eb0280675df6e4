/* The rule of clatch_attention_options, for a query whose number has the bits `noise`. */
INLINE bool is_kept(uint noise, uint key, uint least_kept)
{
    const uint x = noise * 0x85ebca6b + key * 0x9e3779b9;
    const ulong product = (ulong)x * (x ^ noise);
    return ((uint)product ^ (uint)(product >> 32)) >= least_kept;
}
