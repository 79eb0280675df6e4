/* What a recording with varying lengths keeps, so that it can be played at other lengths: how each
 * length, view and operand followed from the earlier ones, and what must stay as it was. Nothing is
 * inferred from two numbers being equal. */
#pragma once

#include "core/graph/recording.h"
#include "core/tensor/view.h"

/* A symbol's meaning: `a op b`, or with CLATCH_OP_NONE the declared length number `a`. */
struct term {
    clatch_op op;
    /* Something relied on its recorded value. */
    bool is_fixed;
    int64_t a, b, value;
};

enum {
    NO_STEP = -1,
    NO_AXIS = -1,
};

/* A tensor whose layout may vary: a view of an earlier step, or without one a whole temporary. */
struct step {
    int base;
    struct view_change change;
    /* As recorded, and its shape with symbols. */
    clatch_operand view;
    int64_t lengths[CLATCH_MAX_RANK];
    /* Something relied on its recorded strides or offset. */
    bool is_rigid;
    /* Its storage: one of the recording's temporaries, or with -1 these bytes. */
    int temporary;
    const char *address;
    int64_t bytes;
};

struct scripted_operand {
    /* NULL if it is absent. */
    struct storage *storage;
    /* With symbols in its shape. */
    clatch_operand view;
    /* The step that gives it its offset, and the axis of that which gives each stride. */
    int step;
    signed char axes[CLATCH_MAX_RANK];
};

/* A task up to its operands, which are the script's next. */
struct scripted_op {
    char head[offsetof(clatch_task, operands)];
    /* A bit for each pass that fused at this op's place. */
    uint32_t passes;
};

struct script {
    atomic_size_t references;
    /* That of its recording. */
    uint64_t serial;
    struct script *next_open;
    int length_count;
    struct term *terms;
    struct step *steps;
    struct scripted_op *ops;
    struct scripted_operand *operands;
    int term_count, step_count, op_count, operand_count;
    int term_capacity, step_capacity, op_capacity, operand_capacity;
    /* These come when the recording ends. */
    struct temporary *temporaries;
    int temporary_count;
};

/* Views and arithmetic have no stream, so the scripts that are being recorded are in one list. Its
 * lock guards them too, and comes after a stream's. */
extern struct mutex scripts_lock;

/* These need the lock. The first two give NULL if there is no such open script. */
struct script *script_with_serial(uint64_t serial);
struct script *script_of_symbol(int64_t number);
/* The recorded value of a symbol. */
int64_t length_peek(int64_t length);
int64_t length_fix(int64_t length);
/* A symbol of this script that may still vary, or else the fixed number. */
int64_t length_in(const struct script *script, int64_t length);
/* Makes `*length` one that both must equal. */
clatch_status lengths_unite(struct script *script, int64_t *length, int64_t other);

/* The rest take the lock themselves, and only where a symbol or a step is involved. */

/* Takes the script off the list, before the passes change the recording. */
clatch_status script_finish(struct script *script, const struct recording *recording);
void script_release(struct script *script);

/* Fills `values`, one for each term, or says what the lengths contradict. */
clatch_status script_evaluate(const struct script *script, const int64_t *lengths, int64_t *values);
int64_t script_value(const struct script *script, const int64_t *values, int64_t length);

/* The recorded values of numbers that may be symbols. Says whether any is. */
bool lengths_peek(int count, const int64_t *lengths, int64_t *values);

/* A temporary that no op has used follows these lengths. */
clatch_status script_note_temporary(clatch_tensor *tensor, const int64_t *lengths);
clatch_status script_note_view(const clatch_tensor *base, const struct view_change *change,
                               clatch_tensor *view);

/* For every op, on any stream. `script` is that of the stream's recording, or NULL. The bits of a
 * fill may be a symbol, which becomes its value. */
struct call;
clatch_status script_note_op(struct script *script, struct call *call, bool has_work);

/* Someone has seen the tensor's shape, or all of its layout. */
void script_fix_shape(const clatch_tensor *tensor);
void script_fix_layout(const clatch_tensor *tensor);
