/* What the operators of attention share. Heads are [B, H, T, D]. */
#pragma once

#include "tensors.h"

enum {
    HEAD_AXIS = 1,
    TOKEN_AXIS = 2,
    HEADS_RANK = 4,
};

/* x[B, T, H * D] as heads, or x itself if it has their rank. */
clatch_tensor *split_heads(struct recorder *recorder, clatch_tensor *x, int64_t count);

/* The reverse. */
clatch_tensor *merge_heads(struct recorder *recorder, const clatch_tensor *heads);

/* `heads` after the tokens of `past`, which may be NULL. */
clatch_tensor *append_tokens(struct recorder *recorder, const clatch_tensor *past,
                             clatch_tensor *heads);

/* A mask to add to scores: 0 where `is_seen`, and `hidden` elsewhere. */
clatch_tensor *mask_where(struct recorder *recorder, const clatch_tensor *is_seen, double hidden);

/* Either may be NULL. */
clatch_tensor *add_masks(struct recorder *recorder, clatch_tensor *a, clatch_tensor *b);

/* Whether each of `keys` lies at most `before` and `after` places from i64 places[..., T], as
 * [..., T, keys]. A negative bound is none. */
clatch_tensor *is_within(struct recorder *recorder, const clatch_tensor *places, int64_t keys,
                         int64_t before, int64_t after);

/* That as a mask for queries that follow `past` keys, or NULL if it hides nothing. Where it is
 * clatch_attention's own causal mask, it sets `*is_causal` instead, unless that is NULL. */
clatch_tensor *mask_after(struct recorder *recorder, int64_t past, int64_t queries, int64_t keys,
                          int64_t before, int64_t after, int32_t *is_causal);

/* Options with the node's `scale`, `softcap` and precision. */
clatch_attention_options attention_options(const struct recorder *recorder);

/* The scaled scores [B, H, T, S], for a node that gives them out. */
clatch_tensor *scores_of(struct recorder *recorder, const clatch_tensor *q, const clatch_tensor *k,
                         double factor);

/* A cap of 0 is none. */
clatch_tensor *cap_scores(struct recorder *recorder, clatch_tensor *scores, double cap);

/* Its tokens lie outside its heads in memory, so that merging those is free. */
clatch_tensor *attend(struct recorder *recorder, const clatch_tensor *q, const clatch_tensor *k,
                      const clatch_tensor *v, const clatch_attention_options *options);

/* The rows at i64 positions[B, T] of the node's inputs of cosines and, after it, of sines; or those
 * inputs themselves without positions. They come as f32 [B, 1, T, dimensions], for `rotate`. */
clatch_tensor *turns_at(struct recorder *recorder, int cosines, clatch_tensor *positions);
clatch_tensor *rotate(struct recorder *recorder, const clatch_tensor *heads,
                      const clatch_tensor *turns, bool is_interleaved);
