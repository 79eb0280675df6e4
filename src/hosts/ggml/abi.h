/* The part of ggml's binary interface that the adapter relies on, so that it builds without ggml.
 * It is the same from 0.11 to 1.0; tables.h has what is not. With --with-ggml, ggml's own headers
 * take this one's place. tests/hosts/llama/compare_abi.py holds every declaration here against
 * them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GGML_MAX_DIMS = 4,
    GGML_MAX_SRC = 10,
    GGML_MAX_OP_PARAMS = 64,
    GGML_MAX_NAME = 64,
    GGML_MEM_ALIGN = sizeof(void *) == 4 ? 4 : 16,
};

/* The adapter knows the other types, and all ops, by their names. */
enum ggml_type {
    GGML_TYPE_F32 = 0,
    GGML_TYPE_F16 = 1,
    GGML_TYPE_I32 = 26,
    GGML_TYPE_I64 = 27,
    GGML_TYPE_BF16 = 30,
};

enum ggml_op {
    GGML_OP_NONE = 0
};

/* Values of parameters. */
enum {
    GGML_OP_POOL_MAX = 0,
    GGML_OP_POOL_AVG = 1,
    GGML_ROPE_TYPE_NORMAL = 0,
    GGML_ROPE_TYPE_NEOX = 2,
    GGML_ROPE_TYPE_MROPE = 8,
    GGML_ROPE_TYPE_VISION = 24,
    GGML_ROPE_TYPE_IMROPE = 40,
    GGML_SCALE_MODE_NEAREST = 0,
    GGML_SCALE_MODE_BILINEAR = 1,
    GGML_SCALE_MODE_BICUBIC = 2,
    GGML_SCALE_FLAG_ALIGN_CORNERS = 0x100,
    GGML_SCALE_FLAG_ANTIALIAS = 0x200,
    GGML_SORT_ORDER_ASC = 0,
    GGML_SORT_ORDER_DESC = 1,
    GGML_TRI_TYPE_UPPER_DIAG = 0,
    GGML_TRI_TYPE_UPPER = 1,
    GGML_TRI_TYPE_LOWER_DIAG = 2,
    GGML_TRI_TYPE_LOWER = 3,
};

enum {
    GGML_TENSOR_FLAG_INPUT = 0x01,
    GGML_TENSOR_FLAG_OUTPUT = 0x02,
    GGML_TENSOR_FLAG_COMPUTE = 0x10,
};

enum ggml_status {
    GGML_STATUS_ALLOC_FAILED = -2,
    GGML_STATUS_FAILED = -1,
    GGML_STATUS_SUCCESS = 0,
};

enum ggml_log_level {
    GGML_LOG_LEVEL_DEBUG = 1,
    GGML_LOG_LEVEL_INFO = 2,
    GGML_LOG_LEVEL_WARN = 3,
    GGML_LOG_LEVEL_ERROR = 4,
};

enum ggml_backend_buffer_usage {
    GGML_BACKEND_BUFFER_USAGE_WEIGHTS = 1,
    GGML_BACKEND_BUFFER_USAGE_COMPUTE = 2,
};

enum ggml_backend_dev_type {
    GGML_BACKEND_DEVICE_TYPE_CPU = 0,
    GGML_BACKEND_DEVICE_TYPE_GPU = 1,
    GGML_BACKEND_DEVICE_TYPE_IGPU = 2,
};

typedef struct ggml_backend *ggml_backend_t;
typedef struct ggml_backend_buffer *ggml_backend_buffer_t;
typedef struct ggml_backend_buffer_type *ggml_backend_buffer_type_t;
typedef struct ggml_backend_device *ggml_backend_dev_t;
typedef struct ggml_backend_event *ggml_backend_event_t;
typedef struct ggml_backend_reg *ggml_backend_reg_t;
typedef uint8_t ggml_guid[16];
typedef void (*ggml_log_callback)(enum ggml_log_level, const char *, void *);

/* Fields that the adapter never touches are called `unused`. */
struct ggml_tensor {
    enum ggml_type type;
    ggml_backend_buffer_t buffer;
    int64_t ne[GGML_MAX_DIMS];
    size_t nb[GGML_MAX_DIMS];
    enum ggml_op op;
    int32_t op_params[GGML_MAX_OP_PARAMS / sizeof(int32_t)], flags;
    struct ggml_tensor *src[GGML_MAX_SRC], *view_src;
    size_t view_offs;
    void *data;
    char name[GGML_MAX_NAME];
    void *extra;
    char unused[8];
};

/* Open addressing, with a bit for each slot that is taken. */
struct ggml_hash_set {
    size_t size;
    uint32_t *used;
    struct ggml_tensor **keys;
};

#define GGML_HASHSET_FULL SIZE_MAX

static inline bool ggml_bitset_get(const uint32_t *bits, size_t slot)
{
    return bits[slot / 32] >> slot % 32 & 1;
}

/* The tensor's slot, or the free one where it would go. */
static inline size_t ggml_hash_find(const struct ggml_hash_set *set,
                                    const struct ggml_tensor *tensor)
{
    const size_t home = (uintptr_t)tensor / 16 % set->size;
    for (size_t probe = home; probe < home + set->size; probe++) {
        const size_t slot = probe < set->size ? probe : probe - set->size;
        if (!ggml_bitset_get(set->used, slot) || set->keys[slot] == tensor)
            return slot;
    }
    return GGML_HASHSET_FULL;
}

struct ggml_cgraph {
    int size, n_nodes, unused_count;
    struct ggml_tensor **nodes, **unused_lists[3];
    int32_t *use_counts;
    struct ggml_hash_set visited_hash_set;
    int unused_order;
    uint64_t uid;
};

struct ggml_backend_buffer_i {
    void (*free_buffer)(ggml_backend_buffer_t);
    void *(*get_base)(ggml_backend_buffer_t);
    void *unused_initialiser;
    void (*memset_tensor)(ggml_backend_buffer_t, struct ggml_tensor *, uint8_t, size_t, size_t);
    void (*set_tensor)(ggml_backend_buffer_t, struct ggml_tensor *, const void *, size_t, size_t);
    void (*get_tensor)(ggml_backend_buffer_t, const struct ggml_tensor *, void *, size_t, size_t);
    void *unused_transfers[2];
    bool (*cpy_tensor)(ggml_backend_buffer_t, const struct ggml_tensor *, struct ggml_tensor *);
    void (*clear)(ggml_backend_buffer_t, uint8_t);
    void (*reset)(ggml_backend_buffer_t);
};

struct ggml_backend {
    ggml_guid *guid;
    struct {
        const char *(*get_name)(ggml_backend_t);
        void (*free)(ggml_backend_t);
        void (*set_tensor_async)(ggml_backend_t, struct ggml_tensor *, const void *, size_t,
                                 size_t);
        void (*get_tensor_async)(ggml_backend_t, const struct ggml_tensor *, void *, size_t,
                                 size_t);
        void *unused_transfers[2];
        bool (*cpy_tensor_async)(ggml_backend_t, ggml_backend_t, const struct ggml_tensor *,
                                 struct ggml_tensor *);
        void (*synchronize)(ggml_backend_t);
        void *unused_plans[4];
        enum ggml_status (*graph_compute)(ggml_backend_t, struct ggml_cgraph *);
        void (*event_record)(ggml_backend_t, ggml_backend_event_t);
        void (*event_wait)(ggml_backend_t, ggml_backend_event_t);
        void *unused_optimiser;
    } iface;
    ggml_backend_dev_t device;
    void *context;
};

struct ggml_backend_event {
    ggml_backend_dev_t device;
    void *context;
};

struct ggml_backend_dev_props {
    const char *name, *description;
    size_t memory_free, memory_total;
    enum ggml_backend_dev_type type;
    const char *unused_id;
    struct {
        bool async, host_buffer, unused, events;
    } caps;
};

struct ggml_backend_device {
    struct {
        const char *(*get_name)(ggml_backend_dev_t);
        const char *(*get_description)(ggml_backend_dev_t);
        void (*get_memory)(ggml_backend_dev_t, size_t *, size_t *);
        enum ggml_backend_dev_type (*get_type)(ggml_backend_dev_t);
        void (*get_props)(ggml_backend_dev_t, struct ggml_backend_dev_props *);
        ggml_backend_t (*init_backend)(ggml_backend_dev_t, const char *);
        ggml_backend_buffer_type_t (*get_buffer_type)(ggml_backend_dev_t);
        ggml_backend_buffer_type_t (*get_host_buffer_type)(ggml_backend_dev_t);
        void *unused_wrapper;
        bool (*supports_op)(ggml_backend_dev_t, const struct ggml_tensor *);
        bool (*supports_buft)(ggml_backend_dev_t, ggml_backend_buffer_type_t);
        bool (*offload_op)(ggml_backend_dev_t, const struct ggml_tensor *);
        ggml_backend_event_t (*event_new)(ggml_backend_dev_t);
        void (*event_free)(ggml_backend_dev_t, ggml_backend_event_t);
        void (*event_synchronize)(ggml_backend_dev_t, ggml_backend_event_t);
    } iface;
    ggml_backend_reg_t reg;
    void *context;
};

struct ggml_backend_reg {
    int api_version;
    struct {
        const char *(*get_name)(ggml_backend_reg_t);
        size_t (*get_device_count)(ggml_backend_reg_t);
        ggml_backend_dev_t (*get_device)(ggml_backend_reg_t, size_t);
        void *(*get_proc_address)(ggml_backend_reg_t, const char *);
    } iface;
    void *context;
};

/* Only the types of these are used. host.h looks the functions up. */
const char *ggml_version(void);
void ggml_log_get(ggml_log_callback *, void **);
void ggml_log_internal(enum ggml_log_level, const char *, ...);

int64_t ggml_blck_size(enum ggml_type);
size_t ggml_type_size(enum ggml_type);
const char *ggml_type_name(enum ggml_type);
size_t ggml_tensor_overhead(void);
bool ggml_is_contiguous(const struct ggml_tensor *);
bool ggml_is_empty(const struct ggml_tensor *);
size_t ggml_nbytes(const struct ggml_tensor *);
int64_t ggml_nelements(const struct ggml_tensor *);
const char *ggml_op_desc(const struct ggml_tensor *);

ggml_backend_buffer_type_t ggml_backend_cpu_buffer_type(void);
ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t, size_t);
ggml_backend_dev_t ggml_backend_buft_get_device(ggml_backend_buffer_type_t);
bool ggml_backend_buft_is_meta(ggml_backend_buffer_type_t);
ggml_backend_buffer_t ggml_backend_buffer_init(ggml_backend_buffer_type_t,
                                               struct ggml_backend_buffer_i, void *, size_t);
ggml_backend_buffer_t ggml_backend_multi_buffer_alloc_buffer(ggml_backend_buffer_t *, size_t);
void ggml_backend_buffer_free(ggml_backend_buffer_t);
ggml_backend_buffer_type_t ggml_backend_buffer_get_type(ggml_backend_buffer_t);
enum ggml_backend_buffer_usage ggml_backend_buffer_get_usage(ggml_backend_buffer_t);
bool ggml_backend_buffer_is_host(ggml_backend_buffer_t);
void ggml_backend_tensor_copy(const struct ggml_tensor *, struct ggml_tensor *);
void ggml_backend_tensor_get(const struct ggml_tensor *, void *, size_t, size_t);
void ggml_backend_tensor_set(struct ggml_tensor *, const void *, size_t, size_t);

ggml_backend_reg_t ggml_backend_dev_backend_reg(ggml_backend_dev_t);
ggml_backend_t ggml_backend_init_by_type(enum ggml_backend_dev_type, const char *);
void ggml_backend_free(ggml_backend_t);
ggml_backend_dev_t ggml_backend_get_device(ggml_backend_t);
bool ggml_backend_supports_op(ggml_backend_t, const struct ggml_tensor *);
enum ggml_status ggml_backend_graph_compute(ggml_backend_t, struct ggml_cgraph *);
