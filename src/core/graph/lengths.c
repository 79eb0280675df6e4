/* Symbols for the lengths that vary in a graph, and arithmetic on them. */
#include "base/numbers.h"
#include "core/graph/graph.h"

#include <inttypes.h>
#include <stdlib.h>

/* A symbol is the tag, the low bits of its script's serial, its term's number, and a 1. So it is
 * more than any length, and no double converts to it. */
#define SYMBOL_TAG (INT64_C(0x5c1a) << 48)
enum {
    TAG_SHIFT = 48,
    SERIAL_SHIFT = 25,
};

struct mutex scripts_lock;
static struct script *open_scripts;

static bool has_tag(int64_t number)
{
    return number >> TAG_SHIFT == SYMBOL_TAG >> TAG_SHIFT;
}

static int64_t symbol_of(const struct script *script, int term)
{
    const int64_t serial = (int64_t)(script->serial % (1 << (TAG_SHIFT - SERIAL_SHIFT)));
    return SYMBOL_TAG | serial << SERIAL_SHIFT | term << 1 | 1;
}

/* The term's number, or -1 if this is no symbol of that script. */
static int term_of(const struct script *script, int64_t number)
{
    const int term = (int)(number & ((1 << SERIAL_SHIFT) - 1)) >> 1;
    return script && term < script->term_count && number == symbol_of(script, term) ? term : -1;
}

struct script *script_with_serial(uint64_t serial)
{
    struct script *script = open_scripts;
    while (script && script->serial != serial)
        script = script->next_open;
    return script;
}

struct script *script_of_symbol(int64_t number)
{
    struct script *script = open_scripts;
    while (script && term_of(script, number) < 0)
        script = script->next_open;
    return script;
}

int64_t script_value(const struct script *script, const int64_t *values, int64_t length)
{
    const int term = script ? term_of(script, length) : -1;
    return term < 0 ? length : values ? values[term] : script->terms[term].value;
}

int64_t length_peek(int64_t length)
{
    return script_value(script_of_symbol(length), NULL, length);
}

int64_t length_fix(int64_t length)
{
    struct script *script = script_of_symbol(length);
    if (script)
        script->terms[term_of(script, length)].is_fixed = true;
    return script_value(script, NULL, length);
}

int64_t length_in(const struct script *script, int64_t length)
{
    const int term = term_of(script, length);
    return term < 0 || script->terms[term].is_fixed ? length_fix(length) : length;
}

bool lengths_peek(int count, const int64_t *lengths, int64_t *values)
{
    bool has_symbol = false;
    for (int at = 0; at < count; at++) {
        int64_t value = lengths[at];
        if (has_tag(value)) {
            LOCK_SCOPE(&scripts_lock);
            value = length_peek(value);
        }
        has_symbol |= value != lengths[at];
        values[at] = value;
    }
    return has_symbol;
}

static clatch_status add_term(struct script *script, struct term term, int64_t *symbol)
{
    TRY(array_reserve(&script->terms, sizeof term, script->term_count + 1, &script->term_capacity));
    *symbol = symbol_of(script, script->term_count);
    script->terms[script->term_count++] = term;
    return CLATCH_OK;
}

clatch_status lengths_unite(struct script *script, int64_t *length, int64_t other)
{
    if (*length == other)
        return CLATCH_OK;
    if (has_tag(*length) && has_tag(other))
        return add_term(script, (struct term){CLATCH_OP_EQUAL, true, *length, other, 1}, &other);
    length_fix(other);
    *length = length_fix(*length);
    return CLATCH_OK;
}

static clatch_status evaluate(clatch_op op, int64_t a, int64_t b, int64_t *result)
{
    bool overflows = false;
    switch (op) {
    case CLATCH_OP_ADD:
        overflows = __builtin_add_overflow(a, b, result);
        break;
    case CLATCH_OP_SUBTRACT:
        overflows = __builtin_sub_overflow(a, b, result);
        break;
    case CLATCH_OP_MULTIPLY:
        overflows = __builtin_mul_overflow(a, b, result);
        break;
    case CLATCH_OP_FLOOR_DIVIDE:
        if (b <= 0)
            return REFUSE("a length is divided by %" PRId64 ", which is not positive", b);
        *result = a / b - (a % b < 0);
        break;
    case CLATCH_OP_MINIMUM:
    case CLATCH_OP_MAXIMUM:
        *result = op == CLATCH_OP_MINIMUM ? min_i64(a, b) : max_i64(a, b);
        break;
    case CLATCH_OP_EQUAL:
    case CLATCH_OP_LESS:
        *result = op == CLATCH_OP_EQUAL ? a == b : a < b;
        break;
    default:
        return REFUSE("op is %d, which is no op on lengths", (int)op);
    }
    return overflows ? REFUSE("a length overflows") : CLATCH_OK;
}

clatch_status script_evaluate(const struct script *script, const int64_t *lengths, int64_t *values)
{
    for (int index = 0; index < script->term_count; index++) {
        const struct term *term = &script->terms[index];
        const int64_t a = script_value(script, values, term->a),
                      b = script_value(script, values, term->b);
        if (term->op == CLATCH_OP_NONE)
            values[index] = lengths[a];
        else
            TRY(evaluate(term->op, a, b, &values[index]));
        if (!term->is_fixed || values[index] == term->value)
            continue;
        if (term->op == CLATCH_OP_NONE)
            return REFUSE("the recording relies on lengths[%" PRId64 "] being %" PRId64, a,
                          term->value);
        return REFUSE("the recording relies on %s(%" PRId64 ", %" PRId64 ") being %" PRId64,
                      clatch_op_name(term->op), a, b, term->value);
    }
    return CLATCH_OK;
}

clatch_status clatch_length_compute(clatch_op op, int64_t a, int64_t b, int64_t *result)
{
    API_CALL;
    REQUIRE(result);
    if (!has_tag(a) && !has_tag(b))
        return evaluate(op, a, b, result);
    LOCK_SCOPE(&scripts_lock);
    struct script *script = script_of_symbol(has_tag(a) ? a : b);
    struct term term = {.op = op, .a = length_in(script, a), .b = length_in(script, b)};
    TRY(evaluate(op, length_peek(a), length_peek(b), &term.value));
    *result = term.value;
    return script_of_symbol(term.a) || script_of_symbol(term.b) ? add_term(script, term, result)
                                                                : CLATCH_OK;
}

int clatch_length_is_symbol(int64_t length)
{
    return lengths_peek(1, &length, &length);
}

int64_t clatch_length_fix(int64_t length)
{
    if (!has_tag(length))
        return length;
    LOCK_SCOPE(&scripts_lock);
    return length_fix(length);
}

static clatch_status declare(struct recording *recording, int64_t value, int64_t *symbol)
{
    REQUIRE(symbol);
    LOCK_SCOPE(&scripts_lock);
    struct script *script = recording->script;
    if (!script && recording->op_count)
        return REFUSE("the first length must come before the first op");
    if (!script) {
        script = recording->script = calloc(1, sizeof *script);
        REQUIRE_MEMORY(script);
        atomic_init(&script->references, 1);
        script->serial = recording->serial;
        script->next_open = open_scripts;
        open_scripts = script;
    }
    TRY(add_term(script, (struct term){.a = script->length_count, .value = length_fix(value)},
                 symbol));
    script->length_count++;
    return CLATCH_OK;
}

clatch_status clatch_graph_length(clatch_stream *stream, int64_t value, int64_t *symbol)
{
    API_CALL;
    TRY(enter_recording(stream));
    return stream_leave(stream, declare(stream->recording, value, symbol));
}

static void script_close(struct script *script)
{
    LOCK_SCOPE(&scripts_lock);
    struct script **link = &open_scripts;
    while (*link && *link != script)
        link = &(*link)->next_open;
    if (*link)
        *link = script->next_open;
}

clatch_status script_finish(struct script *script, const struct recording *recording)
{
    script_close(script);
    script->temporaries = calloc((size_t)recording->temporary_count + 1, sizeof(struct temporary));
    REQUIRE_MEMORY(script->temporaries);
    for (; script->temporary_count < recording->temporary_count; script->temporary_count++) {
        const struct temporary *recorded = &recording->temporaries[script->temporary_count];
        refcount_take(&recorded->storage->references);
        script->temporaries[script->temporary_count] =
            (struct temporary){.storage = recorded->storage, .bytes = recorded->bytes};
    }
    return CLATCH_OK;
}

void script_release(struct script *script)
{
    if (!script || !refcount_drop(&script->references))
        return;
    script_close(script);
    for (int index = 0; index < script->operand_count; index++)
        storage_release(script->operands[index].storage);
    for (int index = 0; index < script->temporary_count; index++)
        storage_release(script->temporaries[index].storage);
    free(script->terms);
    free(script->steps);
    free(script->ops);
    free(script->operands);
    free(script->temporaries);
    free(script);
}
