#include "spirv.h"

#include "base/numbers.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Numbers from the SPIR-V specification. */
enum {
    MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    HEADER_ID_BOUND = 3,
    MAX_ID_BOUND = 4194303,

    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FORWARD_POINTER = 39,
    OP_CONSTANT = 43,
    OP_FUNCTION = 54,
    OP_FUNCTION_PARAMETER = 55,
    OP_FUNCTION_END = 56,
    OP_DECORATE = 71,
    OP_GROUP_DECORATE = 74,

    ADDRESSING_PHYSICAL_64 = 2,
    POINTER_BYTES = 8,
    MODEL_KERNEL = 6,
    DECORATION_PACKED = 10,

    STORAGE_CONSTANT = 0,
    STORAGE_LOCAL = 4,
    STORAGE_GLOBAL = 5,
    STORAGE_FUNCTION = 7,
};

static const char damaged[] = "the SPIR-V module is damaged or cut short";
static const char no_memory[] = "the host is out of memory";

/* What is known of one id. Types come before their uses, so one pass fills these in. */
struct entity {
    /* Of a type: its layout in memory, with 0 bytes if that is unknown, and how it is passed. */
    uint32_t bytes, alignment;
    struct parameter passed;
    bool is_packed;
    /* Of a constant. */
    uint32_t value;
    /* Of a function: its part of the module's parameters. */
    bool is_complete;
    uint32_t first_parameter, parameter_count;
};

struct instruction {
    uint32_t opcode, count;
    const uint32_t *operands;
};

struct reader {
    struct spirv *spirv;
    size_t position;
    uint32_t id_bound, parameter_count, addressing;
    /* Entity 0, which is no valid id, stands in for those that are out of range. */
    struct entity *entities, *function;
    bool is_damaged;
};

static bool next_instruction(struct reader *reader, struct instruction *instruction)
{
    const size_t left = reader->spirv->bytes / sizeof(uint32_t) - reader->position;
    if (left == 0 || reader->is_damaged)
        return false;
    const uint32_t *words = reader->spirv->words + reader->position;
    const uint32_t length = words[0] >> 16;
    if (length == 0 || length > left) {
        reader->is_damaged = true;
        return false;
    }
    *instruction = (struct instruction){words[0] & 0xFFFF, length - 1, words + 1};
    reader->position += length;
    return true;
}

static uint32_t operand(struct reader *reader, struct instruction instruction, uint32_t index)
{
    reader->is_damaged |= index >= instruction.count;
    return index < instruction.count ? instruction.operands[index] : 0;
}

static struct entity *entity(struct reader *reader, struct instruction instruction, uint32_t index)
{
    const uint32_t id = operand(reader, instruction, index);
    reader->is_damaged |= id == 0 || id >= reader->id_bound;
    return &reader->entities[id < reader->id_bound ? id : 0];
}

static void lay_out(struct entity *type, uint64_t bytes, uint64_t alignment)
{
    if (bytes == 0 || bytes > UINT32_MAX || alignment == 0)
        return;
    type->bytes = (uint32_t)bytes;
    type->alignment = (uint32_t)alignment;
    type->passed = (struct parameter){PARAMETER_VALUE, type->bytes};
}

static void read_struct(struct reader *reader, struct instruction instruction)
{
    struct entity *type = entity(reader, instruction, 0);
    int64_t bytes = 0, alignment = 1;
    for (uint32_t i = 1; i < instruction.count; i++) {
        const struct entity *member = entity(reader, instruction, i);
        if (member->bytes == 0)
            return;
        const uint32_t step = type->is_packed ? 1 : member->alignment;
        bytes = round_up(bytes, step) + member->bytes;
        alignment = max_i64(step, alignment);
    }
    lay_out(type, (uint64_t)round_up(bytes, alignment), (uint64_t)alignment);
}

static void read_pointer(struct reader *reader, struct instruction instruction)
{
    struct entity *type = entity(reader, instruction, 0);
    const uint32_t storage = operand(reader, instruction, 1);
    lay_out(type, POINTER_BYTES, POINTER_BYTES);
    type->passed.kind = PARAMETER_UNSUPPORTED;
    if (storage == STORAGE_GLOBAL || storage == STORAGE_CONSTANT)
        type->passed.kind = PARAMETER_GLOBAL;
    if (storage == STORAGE_LOCAL)
        type->passed.kind = PARAMETER_LOCAL;
    /* This is how a kernel takes a struct by value. */
    if (storage == STORAGE_FUNCTION && instruction.opcode == OP_TYPE_POINTER) {
        const uint32_t bytes = entity(reader, instruction, 2)->bytes;
        type->passed = (struct parameter){bytes ? PARAMETER_VALUE : PARAMETER_UNSUPPORTED, bytes};
    }
}

static void read_type(struct reader *reader, struct instruction instruction)
{
    struct entity *type = entity(reader, instruction, 0);
    if (instruction.opcode == OP_TYPE_BOOL) {
        lay_out(type, 1, 1);
    } else if (instruction.opcode == OP_TYPE_VECTOR) {
        const uint64_t lanes = operand(reader, instruction, 2);
        const uint64_t bytes = entity(reader, instruction, 1)->bytes * (lanes == 3 ? 4 : lanes);
        lay_out(type, bytes, bytes);
    } else if (instruction.opcode == OP_TYPE_ARRAY) {
        const struct entity *element = entity(reader, instruction, 1);
        const uint64_t length = entity(reader, instruction, 2)->value;
        lay_out(type, element->bytes * length, element->alignment);
    } else {
        const uint32_t bytes = operand(reader, instruction, 1) / 8;
        lay_out(type, bytes, bytes);
    }
}

static void read_function_part(struct reader *reader, struct instruction instruction)
{
    if (instruction.opcode == OP_FUNCTION) {
        reader->is_damaged |= reader->function != NULL;
        reader->function = entity(reader, instruction, 1);
        *reader->function = (struct entity){.first_parameter = reader->parameter_count};
    } else if (!reader->function) {
        reader->is_damaged = true;
    } else if (instruction.opcode == OP_FUNCTION_PARAMETER) {
        reader->spirv->parameters[reader->parameter_count++] =
            entity(reader, instruction, 0)->passed;
        reader->function->parameter_count++;
    } else {
        reader->function->is_complete = true;
        reader->function = NULL;
    }
}

static void read_instruction(struct reader *reader, struct instruction instruction)
{
    switch (instruction.opcode) {
    case OP_MEMORY_MODEL:
        reader->addressing = operand(reader, instruction, 0);
        break;
    case OP_DECORATE:
        if (operand(reader, instruction, 1) == DECORATION_PACKED)
            entity(reader, instruction, 0)->is_packed = true;
        break;
    case OP_GROUP_DECORATE:
        for (uint32_t i = 1; i < instruction.count; i++)
            entity(reader, instruction, i)->is_packed |= entity(reader, instruction, 0)->is_packed;
        break;
    case OP_TYPE_BOOL:
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
    case OP_TYPE_VECTOR:
    case OP_TYPE_ARRAY:
        read_type(reader, instruction);
        break;
    case OP_TYPE_STRUCT:
        read_struct(reader, instruction);
        break;
    case OP_TYPE_POINTER:
    case OP_TYPE_FORWARD_POINTER:
        read_pointer(reader, instruction);
        break;
    case OP_CONSTANT:
        /* Past 32 bits it stays 0, which gives an array no size. */
        if (instruction.count < 4 || instruction.operands[3] == 0)
            entity(reader, instruction, 1)->value = operand(reader, instruction, 2);
        break;
    case OP_FUNCTION:
    case OP_FUNCTION_PARAMETER:
    case OP_FUNCTION_END:
        read_function_part(reader, instruction);
        break;
    default:
        break;
    }
}

static const char *read_entry_point(struct reader *reader, struct instruction instruction)
{
    const struct entity *function = entity(reader, instruction, 1);
    if (!function->is_complete || instruction.count < 3)
        return damaged;
    const char *name = (const char *)&instruction.operands[2];
    if (!memchr(name, '\0', (instruction.count - 2) * sizeof(uint32_t)))
        return damaged;
    if (function->parameter_count > SPIRV_MAX_PARAMETERS)
        return "a kernel has more than 255 parameters";
    struct spirv *spirv = reader->spirv;
    if (instruction.operands[0] == MODEL_KERNEL)
        spirv->kernels[spirv->kernel_count++] = (struct signature){
            name, function->parameter_count, spirv->parameters + function->first_parameter};
    return NULL;
}

static size_t count_instructions(struct reader *reader, uint32_t opcode)
{
    size_t count = 0;
    struct instruction instruction;
    for (reader->position = HEADER_WORDS; next_instruction(reader, &instruction);)
        count += instruction.opcode == opcode;
    return count;
}

static const char *read_module(struct reader *reader)
{
    struct spirv *spirv = reader->spirv;
    reader->id_bound = spirv->words[HEADER_ID_BOUND];
    if (reader->id_bound == 0 || reader->id_bound > MAX_ID_BOUND)
        return damaged;
    reader->entities = calloc(reader->id_bound, sizeof *reader->entities);
    spirv->kernels = calloc(count_instructions(reader, OP_ENTRY_POINT) + 1, sizeof *spirv->kernels);
    spirv->parameters =
        calloc(count_instructions(reader, OP_FUNCTION_PARAMETER) + 1, sizeof *spirv->parameters);
    if (!reader->entities || !spirv->kernels || !spirv->parameters)
        return no_memory;

    struct instruction instruction;
    for (reader->position = HEADER_WORDS; next_instruction(reader, &instruction);)
        read_instruction(reader, instruction);
    if (reader->is_damaged || reader->function)
        return damaged;
    if (reader->addressing != ADDRESSING_PHYSICAL_64)
        return "the SPIR-V module is not for OpenCL with 64-bit addresses: its target needs "
               "caps=Addresses,Int64,Kernel, and convert-gpu-to-spirv needs use-64bit-index=true";

    const char *refusal = NULL;
    for (reader->position = HEADER_WORDS; !refusal && next_instruction(reader, &instruction);)
        if (instruction.opcode == OP_ENTRY_POINT)
            refusal = read_entry_point(reader, instruction);
    return reader->is_damaged ? damaged : refusal;
}

const char *spirv_read(const void *code, size_t bytes, struct spirv *spirv)
{
    const uint32_t magic = MAGIC;
    *spirv = (struct spirv){.bytes = bytes};
    if (!code || bytes < sizeof magic || memcmp(code, &magic, sizeof magic) != 0)
        return "the module is not SPIR-V in the host's byte order";
    if (bytes > SPIRV_MAX_BYTES)
        return "the SPIR-V module is larger than 16 MiB";
    if (bytes < HEADER_WORDS * sizeof(uint32_t) || bytes % sizeof(uint32_t) != 0)
        return damaged;
    spirv->words = malloc(bytes);
    if (!spirv->words)
        return no_memory;
    memcpy(spirv->words, code, bytes);

    struct reader reader = {.spirv = spirv};
    const char *refusal = read_module(&reader);
    free(reader.entities);
    if (refusal)
        spirv_release(spirv);
    return refusal;
}

void spirv_release(struct spirv *spirv)
{
    free(spirv->words);
    free(spirv->kernels);
    free(spirv->parameters);
    *spirv = (struct spirv){0};
}
