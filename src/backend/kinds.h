/* The table of task kinds. The core checks, fuses and describes tasks by it, and each backend finds
 * its function in it. <clatch/task.h> says what each kind computes. */
#pragma once

#include "base/task.h"

#include <stdbool.h>

enum type_class {
    ANY_TYPE,
    FLOAT_TYPE,
    FLOAT_OR_F64_TYPE,
    FLOAT_OR_QUANTISED_TYPE,
    UNQUANTISED_TYPE,
    REAL_TYPE,
    NUMBER_TYPE,
    INDEX_TYPE,
    BOOL_TYPE,
    F32_TYPE,
};

enum operand_trait {
    IS_WRITTEN = 1 << 0,
    IS_OPTIONAL = 1 << 1,
    /* An input that may be the very same view as an output that has its letters. */
    IN_PLACE = 1 << 2,
    /* Indices that decide which rows of the output are written. */
    PICKS_ROWS = 1 << 3,
    /* After its batch axes come one or more that are reduced. */
    IS_REDUCED = 1 << 4,
    /* An output that takes the place of a copy of it, in any layout and float type. */
    ABSORBS_COPY = 1 << 5,
    /* With this operand, the result is as quickly stored in 16 bits, so a graph may do that. */
    NARROWS = 1 << 6,
    RESULT = IS_WRITTEN | ABSORBS_COPY,
};

struct operand_rule {
    const char *name;
    /* The shape rule: a letter for each axis after the batch axes. Axes with one capital letter
     * have one length, and an axis with the small letter broadcasts to it. */
    const char *axes;
    enum type_class types;
    unsigned traits;
};

/* clang-format off */
#define MAP_INPUT {"in", "", UNQUANTISED_TYPE, IN_PLACE}
#define NORM_OPERANDS \
    {"out", "D", FLOAT_TYPE, RESULT | NARROWS}, {"x", "d", FLOAT_TYPE, IN_PLACE}, \
    {"weight", "d", FLOAT_TYPE, IS_OPTIONAL}, {"residual", "d", FLOAT_TYPE, IS_OPTIONAL | IN_PLACE}, \
    {"sum", "D", FLOAT_TYPE, IS_OPTIONAL | IS_WRITTEN}
#define TRAINED_ATTENTION_INPUTS \
    {"q", "HTD", FLOAT_TYPE, 0}, {"k", "GSD", FLOAT_TYPE, 0}, {"v", "GSE", FLOAT_TYPE, 0}, \
    {"mask", "hts", FLOAT_TYPE, IS_OPTIONAL}, {"noise", "ht", F32_TYPE, IS_OPTIONAL}

/* X(kind, name, the CPU's function, the OpenCL plugin's function, free axes, operands in order...) */
#define TASK_KINDS(X) \
    X(CLATCH_TASK_MAP, "map", cpu_map, choose_map, "", \
      {"out", "", UNQUANTISED_TYPE, RESULT | NARROWS}, \
      MAP_INPUT, MAP_INPUT, MAP_INPUT, MAP_INPUT, MAP_INPUT, MAP_INPUT) \
    X(CLATCH_TASK_FILL, "fill", cpu_copy, choose_fill, "", \
      {"out", "", UNQUANTISED_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_COPY, "copy", cpu_copy, choose_copy, "", \
      {"out", "", ANY_TYPE, RESULT}, {"x", "", ANY_TYPE, IN_PLACE}) \
    X(CLATCH_TASK_REDUCE, "reduce", cpu_reduce, choose_reduce, "", \
      {"out", "", UNQUANTISED_TYPE, RESULT}, {"x", "", UNQUANTISED_TYPE, IS_REDUCED}, \
      {"factor", "", UNQUANTISED_TYPE, IS_REDUCED}) \
    X(CLATCH_TASK_RMS_NORM, "rms_norm", cpu_normalise, choose_norm, "D", NORM_OPERANDS) \
    X(CLATCH_TASK_LAYER_NORM, "layer_norm", cpu_normalise, choose_norm, "D", NORM_OPERANDS, \
      {"bias", "d", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_SOFTMAX, "softmax", cpu_normalise, choose_softmax, "D", \
      {"out", "D", FLOAT_TYPE, RESULT}, {"x", "d", FLOAT_TYPE, IN_PLACE}, \
      {"mask", "d", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_ROPE, "rope", cpu_rope, choose_rope, "", \
      {"out", "D", FLOAT_TYPE, RESULT | NARROWS}, {"x", "d", FLOAT_TYPE, IN_PLACE}, \
      {"positions", "s", INDEX_TYPE, IS_OPTIONAL}, {"divisors", "p", F32_TYPE, IS_OPTIONAL}, \
      {"indices", "", INDEX_TYPE, IS_OPTIONAL | PICKS_ROWS}, \
      {"components", "p", INDEX_TYPE, IS_OPTIONAL}, {"gain", "d", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_GATHER, "gather", cpu_gather, choose_indexed_rows, "NRC", \
      {"out", "NC", ANY_TYPE, RESULT}, {"table", "Rc", ANY_TYPE, 0}, \
      {"indices", "n", INDEX_TYPE, 0}) \
    X(CLATCH_TASK_SCATTER, "scatter", cpu_scatter, choose_indexed_rows, "NRC", \
      {"table", "RC", ANY_TYPE, IS_WRITTEN}, {"rows", "nc", ANY_TYPE, 0}, \
      {"indices", "N", INDEX_TYPE, PICKS_ROWS}) \
    X(CLATCH_TASK_EXPERTS, "experts", cpu_experts, choose_experts, "", \
      {"out", "RVN", FLOAT_TYPE, RESULT}, {"x", "ruK", FLOAT_TYPE, 0}, \
      {"weights", "ENK", FLOAT_OR_QUANTISED_TYPE, 0}, {"choices", "RU", INDEX_TYPE, 0}, \
      {"bias", "en", FLOAT_TYPE, IS_OPTIONAL}, \
      {"up", "ENK", FLOAT_OR_QUANTISED_TYPE, IS_OPTIONAL | NARROWS}, \
      {"shares", "ru", FLOAT_TYPE, IS_OPTIONAL}, \
      {"addend", "rvn", FLOAT_TYPE, IS_OPTIONAL | IN_PLACE}) \
    X(CLATCH_TASK_ROUTE, "route", cpu_route, choose_route, "", \
      {"shares", "U", FLOAT_TYPE, RESULT}, {"scores", "E", FLOAT_TYPE, 0}, \
      {"choices", "U", INDEX_TYPE, IS_WRITTEN}, {"keys", "E", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_RECURRENCE, "recurrence", cpu_recurrence, choose_recurrence, "", \
      {"out", "TV", FLOAT_TYPE, IS_WRITTEN}, {"q", "TK", FLOAT_TYPE, 0}, {"k", "TK", FLOAT_TYPE, 0}, \
      {"v", "TV", FLOAT_TYPE, 0}, {"gates", "tk", FLOAT_TYPE, 0}, \
      {"state", "vk", FLOAT_TYPE, IN_PLACE}, {"terms", "tk", FLOAT_TYPE, IS_OPTIONAL}, \
      {"next_state", "VK", FLOAT_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_MATMUL, "matmul", cpu_matmul, choose_matmul, "MNK", \
      {"out", "MN", NUMBER_TYPE, RESULT}, {"a", "MK", ANY_TYPE, 0}, {"b", "NK", ANY_TYPE, 0}, \
      {"bias", "mn", FLOAT_TYPE, IS_OPTIONAL}, \
      {"addend", "mn", FLOAT_TYPE, IS_OPTIONAL | IN_PLACE}, \
      {"up", "NK", FLOAT_OR_QUANTISED_TYPE, IS_OPTIONAL | NARROWS}, \
      {"gain", "mk", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_ATTENTION, "attention", cpu_attention, choose_attention, "TS", \
      {"out", "HTE", FLOAT_TYPE, RESULT | NARROWS}, {"q", "hTD", FLOAT_TYPE, 0}, \
      {"k", "gSD", FLOAT_OR_QUANTISED_TYPE, 0}, {"v", "gSE", FLOAT_OR_QUANTISED_TYPE, 0}, \
      {"mask", "hts", FLOAT_TYPE, IS_OPTIONAL}, {"key_rows", "S", INDEX_TYPE, IS_OPTIONAL}, \
      {"sinks", "h", F32_TYPE, IS_OPTIONAL}, {"slopes", "h", F32_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_SCAN, "scan", cpu_scan, choose_scan, "D", \
      {"out", "D", UNQUANTISED_TYPE, RESULT}, {"x", "D", UNQUANTISED_TYPE, IN_PLACE}) \
    X(CLATCH_TASK_CONV, "conv", cpu_conv, choose_conv, "N", \
      {"out", "NFPQ", FLOAT_TYPE, RESULT | NARROWS}, {"x", "NCHW", FLOAT_TYPE, 0}, \
      {"filters", "FGRS", FLOAT_TYPE, 0}, {"bias", "f", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_POOL, "pool", cpu_pool, choose_pool, "", \
      {"out", "PQ", FLOAT_TYPE, RESULT | NARROWS}, {"x", "HW", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_TOP_K, "top_k", cpu_top_k, choose_top_k, "", \
      {"values", "K", NUMBER_TYPE, IS_WRITTEN}, {"x", "D", NUMBER_TYPE, 0}, \
      {"places", "K", INDEX_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_PAD, "pad", cpu_pad, choose_pad, "", \
      {"out", "ABCDEFGH", UNQUANTISED_TYPE, IS_WRITTEN}, {"x", "IJKLMNOP", UNQUANTISED_TYPE, 0}) \
    X(CLATCH_TASK_FOLD, "fold", cpu_fold, choose_fold, "", \
      {"out", "PQ", FLOAT_TYPE, RESULT}, {"windows", "HWRS", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_RESIZE, "resize", cpu_resize, choose_resize, "", \
      {"out", "PQ", FLOAT_TYPE, RESULT}, {"x", "HW", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_SOLVE, "solve", cpu_solve, choose_solve, "NK", \
      {"out", "NK", F32_TYPE, IS_WRITTEN}, {"a", "NN", FLOAT_TYPE, 0}, \
      {"b", "NK", FLOAT_TYPE, IN_PLACE}) \
    X(CLATCH_TASK_SINKHORN, "sinkhorn", cpu_sinkhorn, choose_sinkhorn, "", \
      {"out", "RC", FLOAT_TYPE, RESULT}, {"x", "RC", FLOAT_TYPE, IN_PLACE}) \
    X(CLATCH_TASK_COMBINE, "combine", cpu_combine, choose_combine, "NRC", \
      {"out", "RC", UNQUANTISED_TYPE, IS_WRITTEN}, {"table", "rc", UNQUANTISED_TYPE, IN_PLACE}, \
      {"rows", "nc", UNQUANTISED_TYPE, 0}, {"indices", "N", INDEX_TYPE, 0}) \
    X(CLATCH_TASK_NONZERO, "nonzero", cpu_nonzero, choose_nonzero, "N", \
      {"count", "", INDEX_TYPE, IS_WRITTEN}, {"x", "N", BOOL_TYPE, 0}, \
      {"places", "N", INDEX_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_SUPPRESS, "suppress", cpu_suppress, choose_suppress, "KN", \
      {"places", "K", INDEX_TYPE, IS_WRITTEN}, {"scores", "N", FLOAT_TYPE, 0}, \
      {"boxes", "NF", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_RANDOM, "random", cpu_random, choose_random, "N", \
      {"out", "N", F32_TYPE, IS_WRITTEN}, {"state", "S", INDEX_TYPE, 0}) \
    X(CLATCH_TASK_CELLS, "cells", cpu_cells, choose_cells, "T", \
      {"next_state", "SH", FLOAT_TYPE, IS_WRITTEN}, {"inputs", "TG", FLOAT_TYPE, 0}, \
      {"weights", "GH", FLOAT_TYPE, 0}, {"state", "Sh", FLOAT_TYPE, IN_PLACE}, \
      {"out", "TH", FLOAT_TYPE, IS_WRITTEN}, {"terms", "P", FLOAT_TYPE, IS_OPTIONAL}, \
      {"steps", "", INDEX_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_SAMPLE, "sample", cpu_sample, choose_sample, "DHW", \
      {"out", "", FLOAT_TYPE, IS_WRITTEN}, {"points", "A", FLOAT_TYPE, 0}, \
      {"x", "DHW", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_REGIONS, "regions", cpu_regions, choose_regions, "RN", \
      {"out", "RCPQ", FLOAT_TYPE, IS_WRITTEN}, {"x", "NCHW", FLOAT_TYPE, 0}, \
      {"boxes", "RF", FLOAT_TYPE, 0}, {"images", "R", INDEX_TYPE, 0}) \
    X(CLATCH_TASK_DETERMINANT, "determinant", cpu_determinant, choose_determinant, "N", \
      {"out", "", FLOAT_TYPE, IS_WRITTEN}, {"x", "NN", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_GROUP_TERMS, "group_terms", cpu_group_terms, choose_group_terms, "", \
      {"factors", "GC", F32_TYPE, IS_WRITTEN}, {"x", "DS", FLOAT_TYPE, 0}, \
      {"shifts", "GC", F32_TYPE, IS_WRITTEN}, \
      {"weight", "gc", FLOAT_TYPE, IS_OPTIONAL}, {"bias", "gc", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_COMPLEX_MAP, "complex_map", cpu_complex_map, choose_complex_map, "", \
      {"out", "", UNQUANTISED_TYPE, IS_WRITTEN}, MAP_INPUT, MAP_INPUT, MAP_INPUT) \
    X(CLATCH_TASK_MOMENTS, "moments", cpu_moments, choose_moments, "", \
      {"means", "", FLOAT_TYPE, IS_WRITTEN}, {"x", "AB", FLOAT_TYPE, 0}, \
      {"variances", "", FLOAT_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_NORM_SUMS, "norm_sums", cpu_norm_sums, choose_norm_sums, "", \
      {"sums", "", FLOAT_TYPE, IS_WRITTEN}, {"x", "AB", FLOAT_TYPE, 0}, \
      {"products", "", FLOAT_TYPE, IS_WRITTEN}, {"gradient", "ab", FLOAT_TYPE, 0}, \
      {"means", "ab", FLOAT_TYPE, 0}, {"factors", "ab", FLOAT_TYPE, 0}, \
      {"weight", "ab", FLOAT_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_CROSS_ENTROPY, "cross_entropy", cpu_cross_entropy, choose_cross_entropy, "", \
      {"losses", "", FLOAT_TYPE, IS_WRITTEN}, {"x", "D", FLOAT_TYPE, 0}, \
      {"labels", "", INDEX_TYPE, 0}, {"scales", "", FLOAT_TYPE, IS_OPTIONAL}, \
      {"of_x", "D", FLOAT_TYPE, IS_OPTIONAL | IS_WRITTEN}) \
    X(CLATCH_TASK_FILTER_GRADIENT, "filter_gradient", cpu_filter_gradient, choose_filter_gradient, "", \
      {"out", "FGRS", FLOAT_TYPE, RESULT}, {"x", "NCHW", FLOAT_TYPE, 0}, \
      {"gradient", "NFPQ", FLOAT_TYPE, 0}) \
    X(CLATCH_TASK_POOL_PLACES, "pool_places", cpu_pool_places, choose_pool_places, "", \
      {"out", "PQ", FLOAT_TYPE, IS_WRITTEN}, {"x", "HW", FLOAT_TYPE, 0}, \
      {"places", "PQ", INDEX_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_POOL_GRADIENT, "pool_gradient", cpu_pool_gradient, choose_pool_gradient, "", \
      {"out", "HW", FLOAT_TYPE, RESULT}, {"gradient", "PQ", FLOAT_TYPE, 0}, \
      {"places", "PQ", INDEX_TYPE, IS_OPTIONAL}) \
    X(CLATCH_TASK_DROPOUT_ATTENTION, "dropout_attention", cpu_trained_attention, \
      choose_trained_attention, "", {"out", "HTE", FLOAT_TYPE, RESULT}, TRAINED_ATTENTION_INPUTS) \
    X(CLATCH_TASK_ATTENTION_GRADIENT, "attention_gradient", cpu_trained_attention, \
      choose_trained_attention, "", {"of_q", "HTD", FLOAT_TYPE, IS_WRITTEN}, TRAINED_ATTENTION_INPUTS, \
      {"gradient", "HTE", FLOAT_TYPE, 0}, {"out", "HTE", FLOAT_TYPE, 0}, \
      {"of_k", "GSD", FLOAT_TYPE, IS_WRITTEN}, {"of_v", "GSE", FLOAT_TYPE, IS_WRITTEN}) \
    X(CLATCH_TASK_ADAM, "adam", cpu_adam, choose_adam, "", \
      {"weights", "", FLOAT_TYPE, IS_WRITTEN}, {"gradient", "", FLOAT_TYPE, 0}, \
      {"means", "", FLOAT_TYPE, IS_WRITTEN}, {"squares", "", FLOAT_TYPE, IS_WRITTEN}, \
      {"peaks", "", FLOAT_TYPE, IS_OPTIONAL | IS_WRITTEN}, {"step", "", FLOAT_TYPE, 0}, \
      {"rate_factor", "", FLOAT_TYPE, IS_OPTIONAL}, {"weights", "", FLOAT_TYPE, IN_PLACE}, \
      {"means", "", FLOAT_TYPE, IN_PLACE}, {"squares", "", FLOAT_TYPE, IN_PLACE}, \
      {"peaks", "", FLOAT_TYPE, IS_OPTIONAL | IN_PLACE})

/* One above the highest number of a kind. The numbers may have gaps. */
#define ROOM_FOR_KIND(kind, ...) char room_for_##kind[(kind) + 1];
enum { TASK_KIND_END = sizeof(union { TASK_KINDS(ROOM_FOR_KIND) }) };
/* clang-format on */

struct task_kind {
    const char *name;
    /* The letters whose lengths no check or parameter depends on, so that a graph may resize them.
     */
    const char *free_axes;
    struct operand_rule operands[CLATCH_TASK_MAX_OPERANDS];
};

extern const struct task_kind task_kinds[TASK_KIND_END];

static inline bool operand_has(const clatch_task *task, int place, enum operand_trait trait)
{
    return task_kinds[task->kind].operands[place].traits & trait;
}

/* Whether an operand that is present has the trait. */
static inline bool task_has(const clatch_task *task, enum operand_trait trait)
{
    for (int place = 0; place < task->operand_count; place++)
        if (operand_has(task, place, trait) && task_operand(task, place))
            return true;
    return false;
}
