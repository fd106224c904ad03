// program_cache.c: a program as one run of bytes, under a key that is quick to make.
//
// The key hashes the kernel's IR and this very build of Warpfold, so an entry can hold structs as
// they lie in memory. A plan always uses such bytes, even when they have just been made.
#include "device/program_cache.h"

#include <string.h>

static void describe_var(const wf_var *var, bool *seen, wf_text *out) {
    int32_t fields[] = {var->id,   var->storage, var->type, var->array,
                        var->size, var->degree,  var->index};
    wf_text_append(out, fields, sizeof fields);
    if (var->values && !seen[var->id])
        wf_text_append(out, var->values, (size_t)(var->array ? var->size : 1) * sizeof(wf_scalar));
    seen[var->id] = true;
}

static void describe_block(const wf_block *block, bool *seen, wf_text *out) {
    WF_EACH (inst, block) {
        int32_t fields[] = {
            inst->id,    inst->op,
            inst->type,  inst->arg_count,
            inst->index, inst->callee ? inst->callee->id : inst->target ? inst->target->id : -1};
        wf_text_append(out, fields, sizeof fields);
        wf_text_append(out, &inst->bits, sizeof inst->bits);
        for (int i = 0; i < inst->arg_count; i++)
            wf_text_append(out, &inst->args[i]->id, sizeof(int));
        if (inst->var) describe_var(inst->var, seen, out);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            describe_var(inst->references[i], seen, out);
        if (!(wf_ops[inst->op].flags & WF_CONTROL)) continue;
        describe_block(&inst->body, seen, out);
        describe_block(&inst->otherwise, seen, out);
    }
    wf_text_append(out, &(int32_t){-1}, sizeof(int32_t));
}

// The fingerprint stands for the declarations, but code need not all come from the kernel's text.
static bool make_key(const wf_plan *plan, const wf_recipe *recipe, wf_cache_key *key) {
    const wf_module *module = plan->module;
    wf_arena arena = {0};
    wf_text code = {0};
    int count = 0;
    wf_function **functions = wf_reachable(&arena, module, module->event, &count);
    bool *seen = WF_NEW(&arena, bool, (size_t)module->var_count + 1);
    for (int i = 0; functions && seen && i < count; i++)
        describe_block(&functions[i]->body, seen, &code);
    *key = (wf_cache_key){0};
    bool made = code.size && !code.failed && wf_cache_key_add_build(key);
    wf_cache_key_add(key, code.data, code.size);
    wf_cache_key_add(key, module->fingerprint, sizeof module->fingerprint);
    wf_cache_key_add(key, &module->open_numbers, sizeof module->open_numbers);
    wf_cache_key_add(key, &plan->device->info.target, sizeof(wf_target));
    wf_cache_key_add(key, &recipe->schedule, sizeof recipe->schedule);
    wf_cache_key_add(key, &recipe->max_steps, sizeof recipe->max_steps);
    wf_cache_key_add(key, &recipe->longest, sizeof recipe->longest);
    wf_text_release(&code);
    wf_arena_release(&arena);
    return made;
}

// An entry is a list of pieces, each after its size and padded to a multiple of that word.
static void put(wf_text *entry, const void *bytes, size_t size) {
    wf_text_append(entry, &size, sizeof size);
    if (size) wf_text_append(entry, bytes, size);
    wf_text_append(entry, &(size_t){0}, sizeof size - size % sizeof size); // text ends in a NUL
}

static wf_text next(char **at) {
    size_t size;
    memcpy(&size, *at, sizeof size);
    wf_text piece = {.data = size ? *at + sizeof size : NULL, .size = size};
    *at += 2 * sizeof size + size - size % sizeof size;
    return piece;
}

static wf_status write_entry(wf_plan *plan, const wf_recipe *recipe, wf_error *err) {
    wf_program program;
    WF_TRY(wf_program_make(plan->module, &plan->device->info.target, recipe, &program, err));
    wf_packer packer = {0};
    wf_status status = wf_packer_make(program.lowered, &packer, err);
    const wf_layout *layout = &program.layout;
    put(&plan->entry, &program, sizeof program);
    put(&plan->entry, program.source.data, program.source.size);
    put(&plan->entry, program.row_order.data, program.row_order.size);
    put(&plan->entry, program.rows, (size_t)plan->module->output_count * sizeof *program.rows);
    put(&plan->entry, layout->accumulators,
        (size_t)layout->accumulator_count * sizeof(wf_accumulator));
    put(&plan->entry, layout->tiles, (size_t)layout->tile_count * sizeof(wf_tile));
    put(&plan->entry, layout->row_counters, (size_t)plan->module->output_count * sizeof(size_t));
    put(&plan->entry, packer.bytes.data, packer.bytes.size);
    wf_text_release(&packer.bytes);
    wf_program_release(&program);
    return status ? status : wf_text_status(&plan->entry, err);
}

// Every pointer of a wf_program is set anew.
static void read_entry(wf_plan *plan) {
    char *at = plan->entry.data;
    wf_program *program = memcpy(&plan->program, at + sizeof(size_t), sizeof *program);
    next(&at);
    program->lowered = NULL;
    program->source = next(&at);
    program->row_order = next(&at);
    program->rows = (const wf_row_plan *)next(&at).data;
    program->layout.accumulators = (const wf_accumulator *)next(&at).data;
    program->layout.tiles = (const wf_tile *)next(&at).data;
    program->layout.row_counters = (const size_t *)next(&at).data;
    plan->packer.bytes = next(&at);
}

wf_status wf_plan_find_program(wf_plan *plan, const wf_recipe *recipe, wf_compile_mode mode,
                               wf_cache_key *key, bool *fresh, wf_error *err) {
    wf_cache cache;
    wf_cache_locate(&cache);
    bool has_key = make_key(plan, recipe, key);
    if (!has_key || !wf_cache_load(&cache, *key, &plan->entry)) {
        // Other numbers may have left the same code.
        if (has_key && mode == WF_ONLY_IF_CACHED && !plan->module->open_numbers) return WF_OK;
        WF_TRY(write_entry(plan, recipe, err));
        *fresh = has_key;
    }
    read_entry(plan);
    return WF_OK;
}
