#include "detour.h"

#include "base/numbers.h"
#include "liveness.h"
#include "translate.h"

#include <stdlib.h>

/* A node's sources, and then the node. */
#define OPERAND_COUNT (GGML_MAX_SRC + 1)

struct early_copy {
    const struct ggml_tensor *writer, *source;
    struct ggml_tensor *destination;
};

bool early_copies_note(struct early_copies *copies, const struct ggml_tensor *source,
                       struct ggml_tensor *destination)
{
    if (copies->are_old)
        copies->count = 0;
    copies->are_old = false;
    const struct ggml_tensor *writer = translate_look_through_views(source);
    if (!writer->view_src)
        return true;
    struct early_copy *entries = realloc(copies->entries, (copies->count + 1) * sizeof *entries);
    if (!entries)
        return false;
    entries[copies->count++] = (struct early_copy){writer, source, destination};
    copies->entries = entries;
    return true;
}

/* A split that is cut up for an eval callback needs its list for every piece. */
void early_copies_begin_graph(struct early_copies *copies, const struct ggml_cgraph *cgraph)
{
    if (copies->are_old && !liveness_is_inspected(cgraph))
        copies->count = 0;
    copies->are_old = true;
}

/* Operands of one root overlap in their copy as they do in the original. */
struct mirror {
    const struct ggml_tensor *operands[OPERAND_COUNT];
    size_t offsets[OPERAND_COUNT];
    size_t size;
};

static void place_operands_of(struct mirror *mirror, const struct ggml_tensor *root)
{
    uintptr_t start = UINTPTR_MAX;
    for (int place = 0; place < OPERAND_COUNT; place++) {
        const struct ggml_tensor *operand = mirror->operands[place];
        if (operand && root_of(operand) == root)
            start = MIN(start, (uintptr_t)operand->data);
    }
    const size_t base = (size_t)round_up((int64_t)mirror->size, GGML_MEM_ALIGN);
    for (int place = 0; place < OPERAND_COUNT; place++) {
        const struct ggml_tensor *operand = mirror->operands[place];
        if (operand && root_of(operand) == root) {
            mirror->offsets[place] = base + ((uintptr_t)operand->data - start);
            mirror->size = MAX(mirror->size, mirror->offsets[place] + host.ggml_nbytes(operand));
        }
    }
}

static struct mirror plan_mirror(const struct ggml_tensor *node)
{
    struct mirror mirror = {.operands[GGML_MAX_SRC] = node};
    memcpy(mirror.operands, node->src, sizeof node->src);
    for (int place = 0; place < OPERAND_COUNT; place++)
        mirror.offsets[place] = SIZE_MAX;
    for (int place = 0; place < OPERAND_COUNT; place++)
        if (mirror.operands[place] && mirror.offsets[place] == SIZE_MAX)
            place_operands_of(&mirror, root_of(mirror.operands[place]));
    return mirror;
}

/* Returns why it failed, or NULL. */
static const char *compute_on_cpu(const struct mirror *mirror, char *bytes)
{
    struct ggml_tensor copies[OPERAND_COUNT];
    for (int place = 0; place < OPERAND_COUNT; place++) {
        if (!mirror->operands[place])
            continue;
        copies[place] = *mirror->operands[place];
        copies[place].data = bytes + mirror->offsets[place];
        copies[place].buffer = NULL;
        copies[place].view_src = NULL;
        copies[place].extra = NULL;
    }
    struct ggml_tensor *node = &copies[GGML_MAX_SRC];
    for (int place = 0; place < GGML_MAX_SRC; place++)
        node->src[place] = mirror->operands[place] ? &copies[place] : NULL;

    /* This is in ggml's registry, which a host that calls the adapter directly need not have. */
    __typeof__(ggml_backend_init_by_type) *open = host_find_function("ggml_backend_init_by_type");
    ggml_backend_t cpu = open ? open(GGML_BACKEND_DEVICE_TYPE_CPU, NULL) : NULL;
    if (!cpu)
        return "it needs ggml's CPU backend, which is not loaded";
    struct ggml_cgraph graph = {.n_nodes = 1, .nodes = &node};
    const bool computed = host.ggml_backend_supports_op(cpu, node) &&
                          host.ggml_backend_graph_compute(cpu, &graph) == GGML_STATUS_SUCCESS;
    host.ggml_backend_free(cpu);
    return computed ? NULL : "ggml's CPU backend cannot run it either";
}

/* `bytes` has room for the mirror twice. Some ops also write to their sources, such as an
 * optimiser's step to its moments, so whatever has changed goes back. */
static const char *run_in_mirror(const struct mirror *mirror, char *bytes)
{
    for (int place = 0; place < OPERAND_COUNT; place++) {
        const struct ggml_tensor *operand = mirror->operands[place];
        if (operand)
            host.ggml_backend_tensor_get(operand, bytes + mirror->offsets[place], 0,
                                         host.ggml_nbytes(operand));
    }
    const char *before = memcpy(bytes + mirror->size, bytes, mirror->size);
    const char *failure = compute_on_cpu(mirror, bytes);
    for (int place = 0; place < OPERAND_COUNT && !failure; place++) {
        const struct ggml_tensor *operand = mirror->operands[place];
        const size_t offset = mirror->offsets[place];
        if (operand && memcmp(bytes + offset, before + offset, host.ggml_nbytes(operand)) != 0)
            host.ggml_backend_tensor_set((struct ggml_tensor *)operand, bytes + offset, 0,
                                         host.ggml_nbytes(operand));
    }
    return failure;
}

clatch_status detour_run(const struct ggml_tensor *node, const struct early_copies *copies)
{
    const struct mirror mirror = plan_mirror(node);
    char *bytes = calloc(2, mirror.size + 1);
    const char *failure = bytes ? run_in_mirror(&mirror, bytes) : "out of host memory";
    const clatch_status status = bytes ? CLATCH_ERROR_UNSUPPORTED : CLATCH_ERROR_OUT_OF_MEMORY;
    free(bytes);
    if (failure) {
        host_log_failed_node(node, failure);
        return status;
    }
    for (size_t index = 0; index < copies->count; index++) {
        const struct early_copy *copy = &copies->entries[index];
        if (copy->writer == node)
            host.ggml_backend_tensor_copy(copy->source, copy->destination);
    }
    return CLATCH_OK;
}
