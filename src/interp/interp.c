// interp.c: runs events, one step at a time.
#include "interp/interp.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/state.h"
#include "interp/fault.h"
#include "interp/sparse.h"

// The front end bounds what is fixed. This is for arrays that grow with an event's lists.
enum { MOST_BUFFERED_VALUES = 1 << 27 };

// Where a variable's values are at the moment. A call copies one of these to each reference.
typedef struct place {
    wf_scalar *scalars; // of a variable that may be stored to
    const void *values; // of any variable, as `type`
    wf_type type;       // wf_scalars read as WF_U64
    int64_t size;       // in values
    int32_t length;     // in items, for an input or a table
    bool present;
} place;

// The memory of a local array, kept from one DECLARE to the next.
typedef struct buffer {
    wf_scalar *scalars;
    int64_t capacity;
} buffer;

struct wf_interp {
    wf_arena arena;
    const wf_module *module;
    const wf_bindings *bindings;
    wf_interp_program program;
    int var_count;
    place *places;         // by variable id
    buffer *buffers;       // likewise
    int64_t buffered;      // the values in them all
    const wf_var **inputs; // the variables that are inputs
    int input_count;
    wf_ledger *ledgers;      // by output
    wf_sparse_ledger *books; // likewise

    wf_watch *watch; // or NULL
    wf_location fault_place;

    // The event that is running.
    uint64_t event, steps;
    uint64_t *ordinals; // by output
    wf_rows *rows;
    const wf_step **calls;
    int call_count;
    uint64_t run[WF_LONGEST_RUN]; // of the latest GET, whose GOTs follow it at once
};

static void bind_var(wf_interp *interp, const wf_var *var) {
    const wf_module *module = interp->module;
    place *at = &interp->places[var->id];
    if (wf_var_has_slot(var)) {
        wf_scalar *slot = &interp->program.slots[interp->program.first_var_slot + var->id];
        *at = (place){.scalars = slot, .values = slot, .type = WF_U64, .size = 1};
    } else if (var->storage == WF_STORAGE_CONSTANT) {
        *at = (place){.values = var->values, .type = WF_U64, .size = var->array ? var->size : 1};
    } else if (var->storage == WF_STORAGE_PARAM) {
        const wf_shape *shape = &module->params[var->index].shape;
        *at = (place){.values = interp->bindings->params[var->index],
                      .type = shape->type,
                      .size = wf_shape_width(shape)};
    } else if (var->storage == WF_STORAGE_TABLE) {
        const wf_shape *shape = &module->tables[var->index].shape;
        const wf_table *table = &interp->bindings->tables[var->index];
        *at = (place){.values = table->values,
                      .type = shape->type,
                      .size = (int64_t)table->rows * wf_shape_width(shape),
                      .length = table->rows,
                      .present = table->present};
    } else if (var->storage == WF_STORAGE_INPUT) {
        interp->inputs[interp->input_count++] = var;
    }
}

static void bind_inputs(wf_interp *interp, const wf_chunk *chunk, int32_t event) {
    for (int i = 0; i < interp->input_count; i++) {
        const wf_var *var = interp->inputs[i];
        const wf_shape *shape = &interp->module->inputs[var->index].shape;
        const wf_column *column = &chunk->columns[var->index];
        int64_t width = wf_shape_width(shape), first = shape->open ? column->offsets[event] : event;
        int32_t length = shape->open ? column->offsets[event + 1] - column->offsets[event] : 1;
        size_t skipped = (size_t)(first * width) * wf_type_size(shape->type);
        interp->places[var->id] =
            (place){.values = length ? (const char *)column->values + skipped : NULL,
                    .type = shape->type,
                    .size = length * width,
                    .length = length,
                    .present = column->present};
    }
}

static wf_status prepare(wf_interp *interp, wf_error *err) {
    const wf_module *module = interp->module;
    wf_arena *arena = &interp->arena;
    WF_TRY(wf_interp_translate(arena, module, interp->watch && interp->watch->transcript,
                               &interp->program, err));
    size_t vars = (size_t)module->var_count, outputs = (size_t)module->output_count;
    interp->places = WF_NEW(arena, place, vars);
    interp->buffers = WF_NEW(arena, buffer, vars);
    interp->inputs = WF_NEW(arena, const wf_var *, vars);
    interp->ledgers = WF_NEW(arena, wf_ledger, outputs);
    interp->books = WF_NEW(arena, wf_sparse_ledger, outputs);
    interp->ordinals = WF_NEW(arena, uint64_t, outputs);
    interp->calls = WF_NEW(arena, const wf_step *, (size_t)module->function_count);
    if (!interp->places || !interp->buffers || !interp->inputs || !interp->ledgers ||
        !interp->books || !interp->ordinals || !interp->calls)
        return wf_out_of_memory(err);
    interp->var_count = module->var_count;
    for (int id = 0; id < interp->var_count; id++)
        if (interp->program.vars[id]) bind_var(interp, interp->program.vars[id]);
    return WF_OK;
}

wf_status wf_interp_new(const wf_module *module, const wf_bindings *bindings, wf_interp **out,
                        wf_error *err) {
    return wf_interp_new_watched(module, bindings, NULL, out, err);
}

wf_status wf_interp_new_watched(const wf_module *module, const wf_bindings *bindings,
                                wf_watch *watch, wf_interp **out, wf_error *err) {
    wf_interp *interp = calloc(1, sizeof *interp);
    if (!interp) return wf_out_of_memory(err);
    interp->module = module;
    interp->bindings = bindings;
    interp->watch = watch;
    wf_status status = prepare(interp, err);
    if (status)
        wf_interp_free(interp);
    else
        *out = interp;
    return status;
}

static void clear_ledgers(wf_interp *interp) {
    for (int i = 0; interp->ledgers && interp->books && i < interp->module->output_count; i++) {
        wf_ledger_release(&interp->ledgers[i]);
        wf_sparse_ledger_release(&interp->books[i]);
    }
}

void wf_interp_free(wf_interp *interp) {
    if (!interp) return;
    clear_ledgers(interp);
    for (int id = 0; id < interp->var_count; id++) free(interp->buffers[id].scalars);
    wf_arena_release(&interp->arena);
    free(interp);
}

static wf_fault state_at(const wf_interp *interp, const wf_inst *inst) {
    return (wf_fault){.inst = inst,
                      .slots = interp->program.slots,
                      .variables = interp->program.slots + interp->program.first_var_slot,
                      .calls = interp->calls,
                      .call_count = interp->call_count,
                      .max_steps = interp->bindings->max_steps};
}

static wf_status fault_at(wf_interp *interp, const wf_inst *inst, wf_error *err) {
    wf_fault fault = state_at(interp, inst);
    const wf_sampler *sampler = &interp->module->sampler;
    if (sampler->dimensions && !interp->module->original) {
        fault.point = interp->places[sampler->point].values;
        fault.dimensions = sampler->dimensions;
    }
    interp->fault_place = wf_users_place(&fault);
    return wf_fault_describe(&fault, err);
}

wf_location wf_interp_fault_place(const wf_interp *interp) { return interp->fault_place; }

static wf_status show(wf_interp *interp, const wf_inst *inst, wf_error *err) {
    wf_fault now = state_at(interp, inst);
    return wf_watch_step(interp->watch, interp->module, &now) ? fault_at(interp, inst, err) : WF_OK;
}

// The front end should have checked, or refused, what was about to happen.
static wf_status unchecked(const wf_inst *inst, int64_t number, wf_error *err) {
    return wf_fail(
        err, WF_EINTERNAL, "internal error: an unchecked %s of %s at %" PRId64 ", on line %d",
        wf_ops[inst->op].spelling, inst->var->name, number, wf_location_line(inst->where));
}

static wf_status enlarge(wf_interp *interp, const wf_var *var, int64_t size, wf_error *err) {
    buffer *room = &interp->buffers[var->id];
    int64_t buffered = interp->buffered - room->capacity + size;
    if (buffered > MOST_BUFFERED_VALUES)
        return wf_fail(err, WF_ENOMEM,
                       "with '%s' of event %" PRIu64 ", the local arrays hold more than %d values",
                       var->name, interp->event, MOST_BUFFERED_VALUES);
    wf_scalar *larger = calloc((size_t)size, sizeof *larger);
    if (!larger) return wf_out_of_memory(err);
    free(room->scalars);
    *room = (buffer){larger, size};
    interp->buffered = buffered;
    return WF_OK;
}

static wf_status declare_array(wf_interp *interp, const wf_inst *inst, int64_t size,
                               wf_error *err) {
    if (size < 0 || size > WF_MAX_LOCAL_VALUES) return unchecked(inst, size, err);
    const buffer *room = &interp->buffers[inst->var->id];
    if (size > room->capacity)
        WF_TRY(enlarge(interp, inst->var, size, err));
    else if (size)
        memset(room->scalars, 0, (size_t)size * sizeof *room->scalars);
    interp->places[inst->var->id] =
        (place){.scalars = room->scalars, .values = room->scalars, .type = WF_U64, .size = size};
    return WF_OK;
}

static wf_status append_row(wf_interp *interp, const wf_inst *fill, wf_error *err) {
    const wf_output *output = &interp->module->outputs[fill->index];
    size_t width = wf_row_words(output);
    if ((size_t)fill->arg_count + 2 != width)
        return wf_fail(err, WF_EINTERNAL, "a row of %s has the wrong length", output->name);
    uint64_t *row;
    WF_TRY(wf_records_append(&interp->rows[fill->index].records, output, &row, err));
    row[0] = interp->event;
    row[1] = interp->ordinals[fill->index]++;
    for (int i = 0; i < fill->arg_count; i++) row[2 + i] = interp->program.slots[fill->args[i]->id];
    return WF_OK;
}

static wf_status fill(wf_interp *interp, const wf_inst *inst, wf_error *err) {
    const wf_output *output = &interp->module->outputs[inst->index];
    if (output->field_count) return append_row(interp, inst, err);
    if (wf_output_is_sparse(output))
        return wf_sparse_ledger_fill(&interp->books[inst->index], output, inst,
                                     interp->program.slots, interp->event,
                                     interp->ordinals[inst->index]++, err);
    return wf_ledger_fill(&interp->ledgers[inst->index], output, inst, interp->program.slots,
                          interp->event, err);
}

// A device's memory is read for the tuner's proof, and the device alone writes to it.
static wf_status transfer(wf_interp *interp, const wf_inst *inst, uint64_t address, wf_error *err) {
    wf_scalar *slots = interp->program.slots;
    const wf_inst *run = inst->op == WF_OP_GOT ? inst->args[0] : inst;
    wf_type type = (wf_type)run->index;
    const wf_bindings *bindings = interp->bindings;
    if (inst->op == WF_OP_PUT) {
        for (int i = 2; i < inst->arg_count && !bindings->space; i++)
            wf_scalar_store(type, (void *)address, (size_t)i - 2, slots[inst->args[i]->id]);
        return WF_OK;
    }
    if (inst == run) {
        const void *from = bindings->memory ? bindings->memory : (void *)address;
        WF_TRY(wf_space_read(bindings->space, from, bindings->memory ? address : 0,
                             run->bits * wf_type_size(type), interp->run, err));
    }
    slots[inst->id] = wf_scalar_load(type, interp->run, inst == run ? 0 : inst->bits);
    return WF_OK;
}

// Runs an instruction that is neither pure nor control. Operands that it lacks read as zero.
static wf_status run_instruction(wf_interp *interp, const wf_step *step, wf_error *err) {
    const wf_inst *inst = step->inst;
    wf_scalar *slots = interp->program.slots, *result = &slots[step->to];
    wf_scalar x = slots[step->from[0]], y = slots[step->from[1]];
    const place *at;
    switch (inst->op) {
    case WF_OP_EVENT: *result = interp->event; return WF_OK;
    case WF_OP_SEED: *result = interp->bindings->seed; return WF_OK;
    case WF_OP_STREAM_SHIFT:
        *result = wf_stream_run_of(&interp->bindings->streams, interp->event).shift;
        return WF_OK;
    case WF_OP_LENGTH: *result = (wf_scalar)interp->places[inst->var->id].length; return WF_OK;
    case WF_OP_HAS: *result = interp->places[inst->var->id].present; return WF_OK;
    case WF_OP_LOAD:
        at = &interp->places[inst->var->id];
        if (x >= (uint64_t)at->size) return unchecked(inst, (int64_t)x, err);
        *result = at->scalars ? at->scalars[x] : wf_scalar_load(at->type, at->values, x);
        return WF_OK;
    case WF_OP_STORE:
        at = &interp->places[inst->var->id];
        if (y >= (uint64_t)at->size || !at->scalars) return unchecked(inst, (int64_t)y, err);
        at->scalars[y] = x;
        return WF_OK;
    case WF_OP_DECLARE:
        return declare_array(interp, inst, inst->arg_count ? (int64_t)x : inst->var->size, err);
    case WF_OP_CHECK_INDEX: // a negative index, taken as unsigned, is above any length
        return (int64_t)y > 0 && x < y ? WF_OK : fault_at(interp, inst, err);
    case WF_OP_CHECK: return x ? WF_OK : fault_at(interp, inst, err);
    case WF_OP_STEP:
        return ++interp->steps <= interp->bindings->max_steps ? WF_OK : fault_at(interp, inst, err);
    case WF_OP_GET:
    case WF_OP_GOT:
    case WF_OP_PUT: return transfer(interp, inst, x + y, err);
    case WF_OP_FILL: return (interp->watch ? show : fill)(interp, inst, err);
    case WF_OP_PRINT: return show(interp, inst, err);
    default:
        return wf_fail(err, WF_EINTERNAL, "the interpreter cannot run the lowered operation %s",
                       wf_ops[inst->op].spelling);
    }
}

static void enter_call(wf_interp *interp, const wf_step *step) {
    const wf_inst *call = step->inst;
    for (int i = 0; i < call->callee->reference_count; i++)
        interp->places[call->callee->references[i]->id] = interp->places[call->references[i]->id];
    interp->calls[interp->call_count++] = step;
}

static wf_status run_event(wf_interp *interp, wf_error *err) {
    const wf_step *steps = interp->program.steps, *next = steps + interp->program.entry;
    wf_scalar *slots = interp->program.slots;
    interp->steps = 0;
    interp->call_count = 0;
    memset(interp->ordinals, 0, (size_t)interp->module->output_count * sizeof *interp->ordinals);
    for (;;) {
        const wf_step *step = next++;
        switch (step->action) {
        case WF_DO_EVALUATE: {
            wf_scalar args[] = {slots[step->from[0]], slots[step->from[1]], slots[step->from[2]]};
            if (!wf_evaluate(step->inst, args, &slots[step->to]))
                return fault_at(interp, step->inst, err);
            if (interp->watch) WF_TRY(show(interp, step->inst, err));
            break;
        }
        case WF_DO_MOVE: slots[step->to] = slots[step->from[0]]; break;
        case WF_DO_JUMP: next = steps + step->to; break;
        case WF_DO_JUMP_UNLESS:
            if (!slots[step->from[0]]) next = steps + step->to;
            break;
        case WF_DO_CALL:
            enter_call(interp, step);
            next = steps + step->to;
            break;
        case WF_DO_RETURN:
            if (!interp->call_count) return WF_OK;
            next = interp->calls[--interp->call_count] + 1;
            if (interp->watch) WF_TRY(show(interp, next[-1].inst, err));
            break;
        case WF_DO_INSTRUCTION: WF_TRY(run_instruction(interp, step, err)); break;
        }
    }
}

wf_status wf_interp_run(wf_interp *interp, const wf_chunk *chunk, wf_rows *rows, uint64_t *faulted,
                        wf_error *err) {
    for (int i = 0; i < interp->module->input_count; i++)
        if (chunk->columns[i].space)
            return wf_fail(err, WF_EDECLINED, "the interpreter cannot read %s from GPU memory",
                           interp->module->inputs[i].name);

    wf_float_mode saved = wf_float_mode_enter();
    interp->rows = rows;
    wf_status status = WF_OK;
    for (int32_t i = 0; i < chunk->events && !status; i++) {
        interp->event = chunk->first_event + (uint64_t)i;
        bind_inputs(interp, chunk, i);
        if (interp->watch) wf_watch_inputs(interp->watch, interp->module, chunk, i);
        status = run_event(interp, err);
    }
    wf_float_mode_leave(&saved);
    if (status == WF_EFAULT && faulted) *faulted = interp->event;
    if (status) clear_ledgers(interp);
    return status;
}

wf_status wf_interp_drain(wf_interp *interp, wf_tally *into, wf_error *err) {
    const wf_module *module = interp->module;
    wf_tally *whole; // so that *into gets everything or nothing
    WF_TRY(wf_tally_new(module->outputs, module->output_count, &whole, err));
    wf_status status = WF_OK;
    for (int i = 0; i < module->output_count && !status; i++)
        status = wf_output_is_sparse(&module->outputs[i])
                     ? wf_sparse_ledger_post(&interp->books[i], &module->outputs[i], i, whole, err)
                     : wf_ledger_post(&interp->ledgers[i], &module->outputs[i], i, 0, whole, err);
    if (!status) status = wf_tally_add(into, whole, err);
    if (!status) clear_ledgers(interp);
    wf_tally_free(whole);
    return status;
}
