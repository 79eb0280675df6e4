/* The parameters of the attention kernels. Both the plugin and the kernels compile this file. */
#ifndef CLATCH_KERNEL_ATTENTION_PARAMS_H
#define CLATCH_KERNEL_ATTENTION_PARAMS_H

typedef struct {
    int64_t queries, keys, cache_rows, split_length;
    /* Scratch memory for the splits' partial results, or for tensor maps. */
    int64_t scratch_offset;
    int64_t items;
    /* In bytes. A layout has no place left for the slopes. */
    int64_t slopes_offset, slope_step;
    int32_t heads, heads_per_kv, key_size, value_size;
    int32_t splits, groups, causal;
    float scale, soft_cap, inverse_cap;
} attention_params;

#endif
