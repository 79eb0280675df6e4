/* The parameters of the kernels for training. Both the plugin and the kernels compile this file. */
#ifndef CLATCH_KERNEL_TRAINING_PARAMS_H
#define CLATCH_KERNEL_TRAINING_PARAMS_H

/* In these two, each pair is for the rows and then the columns. */
typedef struct {
    int64_t vectors;
    int32_t size[2], padding[2], padded_end[2], windows[2], taps[2], stride[2], dilation[2];
} pooling_params;

typedef struct {
    /* A split takes `split_rows` of the rows of all images' gradients. */
    int64_t outputs, rows, split_rows, split_stride;
    int64_t size[2];
    int32_t windows[2], stride[2], tap_distance;
    /* Work-items that share an output, along the columns: a power of two. */
    int32_t lanes;
} filter_gradient_params;

typedef struct {
    /* Query t sees the keys up to t + lead. */
    int64_t queries, lead;
    /* The scalar is the scale. */
    row_params rows;
    uint32_t least_kept;
    float kept_gain;
} attention_weights_params;

typedef struct {
    int64_t vectors;
    float betas[2], shares[2], log_betas[2];
    float rate, epsilon, sign, added_decay, decoupled_decay;
} adam_params;

/* What a mask does to MASK_TILE queries and as many keys. */
#define MASK_TILE 64
enum {
    TILE_HIDDEN,
    TILE_CLEAR,
    TILE_MIXED,
};

enum {
    PASS_FORWARD,
    PASS_QUERIES,
    PASS_KEYS,
};

/* What the pass over the keys needs of a query. `mean` is that of the gradients by its weights. */
typedef struct {
    float peak, inverse_total, mean;
    uint32_t noise;
} query_record;

typedef struct {
    /* In scratch memory: the queries' records, and a byte for each tile of the mask. */
    int64_t records_offset, tiles_offset, tiles_batch_step, tiles_head_step;
    int32_t queries, keys, lead, heads, heads_per_kv, key_size, value_size;
    /* For each head. */
    int32_t groups;
    float scale, kept_gain;
    uint32_t least_kept;
} attention_passes_params;

#endif
