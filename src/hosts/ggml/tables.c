#include "tables.h"

#include "base/numbers.h"

#include <stddef.h>

/* The lengths of the tables, in slots of one pointer. */
enum {
    TYPE_SLOTS_OF_API_2 = 6,
    /* With alloc_buffer_n and get_alloc_size_n in mid-table. */
    TYPE_SLOTS_OF_API_3 = 8,
    BUFFER_SLOTS = 11,
    /* With set_tensor_n, get_tensor_n and cpy_tensor_n at the end. */
    BATCHING_BUFFER_SLOTS = 14,
    MOST_PROBED_SLOTS = 128,
};

#define SLOT_OF(type, field) (offsetof(type, field) / sizeof(void *))

_Static_assert(SLOT_OF(struct ggml_backend_buffer_i, reset) == BUFFER_SLOTS - 1,
               "these headers of ggml are newer than the adapter: update Clatch");

static size_t type_slots, buffer_slots;

/* Each of these structs has a pointer right after its table, and the host has a getter for it.
 * Handed an array in which every slot points to itself, the getter shows where it looked. */
static void *probe[MOST_PROBED_SLOTS];
#define MEASURE_SLOT(getter) ((size_t)((void **)host.getter((void *)probe) - probe))

bool tables_measure(void)
{
    for (size_t slot = 0; slot < MOST_PROBED_SLOTS; slot++)
        probe[slot] = &probe[slot];
    type_slots = MEASURE_SLOT(ggml_backend_buft_get_device);
    buffer_slots = MEASURE_SLOT(ggml_backend_buffer_get_type);

    /* A tensor's overhead is its struct and a header of four words. */
    const int64_t tensor_overhead = sizeof(struct ggml_tensor) + 4 * sizeof(size_t);
    const char *changed = NULL;
    if (type_slots != TYPE_SLOTS_OF_API_2 && type_slots != TYPE_SLOTS_OF_API_3)
        changed = "buffer types";
    else if (buffer_slots != BUFFER_SLOTS && buffer_slots != BATCHING_BUFFER_SLOTS)
        changed = "buffers";
    else if (MEASURE_SLOT(ggml_backend_get_device) != SLOT_OF(struct ggml_backend, device))
        changed = "backends";
    else if (MEASURE_SLOT(ggml_backend_dev_backend_reg) != SLOT_OF(struct ggml_backend_device, reg))
        changed = "devices";
    else if (host.ggml_tensor_overhead() != (size_t)round_up(tensor_overhead, GGML_MEM_ALIGN))
        changed = "tensors";
    if (changed)
        host_report_mismatch("offering no device: the host's ggml lays out its %s in a way that "
                             "this adapter does not know; update Clatch, or use an older llama.cpp",
                             changed);
    return !changed;
}

int tables_api_version(void)
{
    return type_slots == TYPE_SLOTS_OF_API_3 ? 3 : 2;
}

ggml_backend_buffer_type_t tables_make_buffer_type(struct buffer_type_storage *storage,
                                                   const struct buffer_type_calls *calls,
                                                   ggml_backend_dev_t device)
{
    *storage = (struct buffer_type_storage){0};
    void **slot = storage->slots;
    *slot++ = (void *)calls->get_name;
    *slot++ = (void *)calls->allocate;
    if (type_slots == TYPE_SLOTS_OF_API_3)
        *slot++ = (void *)calls->allocate_tensors;
    *slot++ = (void *)calls->get_alignment;
    *slot = (void *)calls->get_max_size;
    storage->slots[type_slots - 1] = (void *)calls->is_host;
    storage->slots[type_slots] = device;
    return (ggml_backend_buffer_type_t)storage;
}

bool tables_type_has_calls(ggml_backend_buffer_type_t type, const struct buffer_type_calls *calls)
{
    return *(void **)type == (void *)calls->get_name;
}

/* The host takes the table by value, so each length is a signature of its own. */
#define MAKE_BUFFER_WITH(slot_count)                                                          \
    struct table {                                                                            \
        void *slots[slot_count];                                                              \
    } table = {0};                                                                            \
    memcpy(&table, calls, BUFFER_SLOTS * sizeof(void *));                                     \
    ggml_backend_buffer_t (*make)(ggml_backend_buffer_type_t, struct table, void *, size_t) = \
        (void *)host.ggml_backend_buffer_init;                                                \
    return make(type, table, context, size)

ggml_backend_buffer_t tables_make_buffer(ggml_backend_buffer_type_t type,
                                         const struct ggml_backend_buffer_i *calls, void *context,
                                         size_t size)
{
    if (buffer_slots == BATCHING_BUFFER_SLOTS) {
        MAKE_BUFFER_WITH(BATCHING_BUFFER_SLOTS);
    }
    MAKE_BUFFER_WITH(BUFFER_SLOTS);
}

/* The table is followed by the buffer's type, and then by its context. */
void *tables_buffer_context(ggml_backend_buffer_t buffer)
{
    return ((void **)buffer)[buffer_slots + 1];
}
