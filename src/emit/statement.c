// statement.c: prints functions and their statements, in the C that all three dialects share.
//
// No vector is wider than a register, because compilers make a poor job of wider ones. A statement
// about a gang is repeated for each of its registers instead.
#include "emit/printer.h"
#include "opt/opt.h"

// Whether some instruction in or below the block, or in what it calls, passes the test.
static bool contains(const wf_block *block, bool (*test)(const wf_inst *), const bool *callees) {
    WF_EACH (inst, block) {
        if (test(inst) || (inst->callee && callees[inst->callee->id])) return true;
        if (contains(&inst->body, test, callees) || contains(&inst->otherwise, test, callees))
            return true;
    }
    return false;
}

static bool is_check(const wf_inst *inst) { return inst->op == WF_OP_CHECK; }

static bool uses_thread(const wf_inst *inst) {
    return (wf_ops[inst->op].flags & WF_INDEXED) || inst->op == WF_OP_EVENT ||
           inst->op == WF_OP_GET || inst->op == WF_OP_PUT || inst->op == WF_OP_STREAM_SHIFT ||
           inst->op == WF_OP_POSITION;
}

// On a GPU a function returns whether it faulted, and takes the thread's state only if it must:
// state whose address is passed to a real call cannot live in registers.
typedef struct function_printer {
    wf_printer *p;
    bool *faults, *takes_thread; // by function
    const wf_inst *refuge;       // the statement whose end a fault goes to first, or NULL
    bool takes_turns;            // the function is one loop over events, which no fault may leave
} function_printer;

static void indent(wf_printer *p) {
    wf_text_printf(p->out, "%*s", 4 * (p->depth < 20 ? p->depth : 20), "");
}

static void line(wf_printer *p, const char *template) {
    indent(p);
    wf_print(p, template);
    wf_text_put(p->out, "\n");
}

// What follows the condition under which a GPU's thread has faulted.
static void print_fault(const function_printer *f) {
    if (f->refuge) {
        wf_text_printf(f->p->out, " wf_fault_to(end%d);\n", f->refuge->id);
    } else {
        wf_text_put(f->p->out, f->takes_turns ? " wf_retire(t);\n" : " return 1;\n");
    }
}

static void print_check(const function_printer *f) {
    indent(f->p);
    wf_print(f->p, wf_for_cpu(f->p) ? "wf_check($0);\n" : "if (WF_RARELY(!$0))");
    if (!wf_for_cpu(f->p)) print_fault(f);
}

static int parts(const wf_printer *p, bool varying) { return varying ? p->lowered->registers : 1; }

static void print_definition(wf_printer *p) {
    const wf_inst *inst = p->inst;
    const int step = 1 + p->paired;
    for (int part = 0; inst->op != WF_OP_CONST && part < parts(p, inst->varying); part += step) {
        p->vector = inst->varying;
        p->part = part;
        if (inst->op == WF_OP_TWINS)
            line(p, p->vector ? "const wf_gang_twins both_$v = wf_gather_twins((const f64 *)(data "
                                "+ $b), $0, $m);"
                              : "const wf_twins both_$v = wf_read_twins((WF_GLOBAL const f64 "
                                "*)(data + $b) + $0);");
        indent(p);
        wf_print(p, "const $T ");
        wf_print_value(p, inst);
        wf_text_put(p->out, " = ");
        wf_print_expression(p);
        wf_text_put(p->out, ";\n");
    }
}

static const char *type_of(const wf_var *var) {
    return var->type == WF_BOOL ? "bit" : wf_c_type(var->type);
}

static const char *prefix_of(const wf_printer *p, const wf_var *var) {
    return !var->varying ? "" : wf_holds_pairs(p->lowered, var) ? "w" : "v";
}

// The values or registers that one element of a variable takes.
static int slots(const wf_printer *p, const wf_var *var) {
    return parts(p, var->varying) >> wf_holds_pairs(p->lowered, var);
}

static void print_declaration(wf_printer *p) {
    const wf_var *var = p->inst->var;
    // A growing array is zeroed by the code that follows.
    bool zeroed = p->inst->arg_count == 0 && !var->is_tape;
    int count = (var->array ? var->size : 1) * slots(p, var);
    p->vector = var->varying;
    indent(p);
    wf_text_printf(p->out, "%s%s ", prefix_of(p, var), type_of(var));
    if (var->scratch_at) {
        wf_text_printf(p->out, "*const x%d = wf_scratch(t, %zu, %d * sizeof *x%d);\n", var->id,
                       var->scratch_at - 1, zeroed ? count : 0, var->id);
    } else if (var->array || var->varying) {
        wf_text_printf(p->out, "x%d[%d]%s;\n", var->id, count, zeroed ? " = {0}" : "");
    } else {
        wf_print(p, "$x = 0;\n");
    }
}

static void print_store(wf_printer *p) {
    const wf_inst *store = p->inst;
    const wf_var *var = store->var;
    for (p->part = 0; p->part < parts(p, var->varying); wf_next_part(p)) {
        p->vector = store->mask;
        if (store->mask) {
            line(p, "wf_scatter($a, ($a *)$x, wf_lane_places($1, $r), $0, $m);");
            continue;
        }
        indent(p);
        if (var->array) {
            wf_print(p, var->varying ? "$x[$1 * $S + $s]" : "$x[$1]");
        } else {
            wf_print(p, var->varying                           ? "$x[$s]"
                        : var->storage == WF_STORAGE_REFERENCE ? "*$x"
                                                               : "$x");
        }
        p->vector = var->varying;
        wf_print(p, " = $0;\n");
    }
}

// Prints ", " and the value: once, or for each register of a gang.
static void print_passed(wf_printer *p, const wf_inst *value, bool vector) {
    p->vector = vector;
    for (p->part = 0; p->part < parts(p, p->vector); wf_next_part(p)) {
        wf_text_put(p->out, ", ");
        wf_print_value(p, value);
    }
}

static void print_argument(wf_printer *p, const wf_inst *value) {
    print_passed(p, value, p->lowered->registers);
}

static void print_call(function_printer *f) {
    wf_printer *p = f->p;
    const wf_inst *call = p->inst;
    int id = call->callee->id;
    indent(p);
    wf_text_printf(p->out, "%sfunction%d(%sdata", f->faults[id] ? "if (" : "", id,
                   f->takes_thread[id] ? "t, " : "");
    for (int i = 0; i < call->arg_count; i++) {
        p->paired = wf_holds_pairs(p->lowered, call->callee->values[i]);
        print_passed(p, call->args[i], call->callee->values[i]->varying);
    }
    for (int i = 0; i < call->callee->reference_count; i++) {
        const wf_var *var = call->references[i];
        bool is_pointer = var->array || var->varying || var->storage == WF_STORAGE_REFERENCE;
        wf_text_printf(p->out, ", %sx%d", is_pointer ? "" : "&", var->id);
    }
    wf_text_put(p->out, f->faults[id] ? "))" : ");\n");
    if (f->faults[id]) print_fault(f);
}

// The CPU's prelude takes each operand, and then the mask, as an array of registers.
static void print_accumulation(wf_printer *p) {
    const wf_inst *inst = p->inst;
    bool binned = inst->arg_count > (inst->op != WF_OP_COUNT);
    bool by_call = p->lowered->calls_fills && inst->op != WF_OP_BEST &&
                   p->lowered->channels[inst->index].slot < 0;
    indent(p);
    wf_print(p, by_call ? "wf_call_" : "wf_");
    bool in_one_cell =
        wf_for_cpu(p) && inst->op == WF_OP_COUNT && binned && !inst->args[0]->varying;
    wf_print(p, in_one_cell ? "$n_in" : binned ? "$n_at" : "$n");
    if (inst->op == WF_OP_DEPOSIT) wf_print(p, "_$a");
    if (by_call) {
        wf_print(p, "(t, $i");
        for (int i = 0; i < inst->arg_count; i++) print_argument(p, inst->args[i]);
        if (inst->mask) print_argument(p, inst->mask);
        wf_text_put(p->out, wf_for_cpu(p) && !inst->mask ? ", 1);\n" : ");\n");
        return;
    }
    wf_print(p, "(t, wf_channel_of(t, $i)");
    for (int i = 0; i < inst->arg_count; i++) {
        if (wf_for_cpu(p)) wf_text_printf(p->out, ", wf_gang(v%s", wf_c_type(inst->args[i]->type));
        print_argument(p, inst->args[i]);
        if (wf_for_cpu(p)) wf_text_put(p->out, ")");
    }
    if (inst->mask) {
        wf_text_put(p->out, ", wf_gang(vbit");
        print_argument(p, inst->mask);
        wf_text_put(p->out, ")");
    }
    wf_text_put(p->out, wf_for_cpu(p) && !inst->mask ? ", wf_gang(vbit, 1));\n" : ");\n");
}

static void print_run(wf_printer *p, const wf_inst *cell) {
    int terms = p->inst->arg_count - 1;
    const wf_inst *value = p->inst->args[0];
    bool narrow = value->op == WF_OP_CONVERT && wf_type_size(value->args[0]->type) <= 4;
    p->vector = true;
    for (p->part = 0; p->part < p->lowered->registers; p->part++) {
        indent(p);
        wf_text_printf(p->out, "wf_deposit_run(t, %d, %d, (const vf64[]){", p->inst->index, terms);
        for (int i = 0; i < terms; i++) {
            wf_print_value(p, p->inst->args[i]);
            wf_text_put(p->out, i + 1 < terms ? ", " : "}, ");
        }
        wf_print_value(p, cell);
        wf_print(p, ", $m, ");
        wf_print_first_lane(p, cell);
        wf_text_printf(p->out, ", %d, %d);\n", wf_lane_step(cell, false) != 0, narrow);
    }
}

static void print_deposit_all(wf_printer *p) {
    const wf_inst *inst = p->inst, *cell = inst->args[inst->arg_count - 1];
    if (p->lowered->layout.tiles[inst->index].step) {
        print_run(p, cell);
        return;
    }
    indent(p);
    wf_text_printf(p->out, "wf_deposit_all_%s_%d(t, %d, wf_gang(vf64", cell->varying ? "at" : "in",
                   inst->arg_count - 1, inst->index);
    for (int i = 0; i < inst->arg_count - 1; i++) print_argument(p, inst->args[i]);
    wf_text_put(p->out, "), wf_gang(vi32");
    print_argument(p, cell);
    wf_text_put(p->out, "), wf_gang(vbit");
    if (inst->mask) print_argument(p, inst->mask);
    wf_text_put(p->out, inst->mask ? "));\n" : ", 1));\n");
}

static void print_append(wf_printer *p) {
    static const char *const ways[] = {[WF_ROWS_STORED] = "store_row",
                                       [WF_ROWS_COMPACTED] = "compact_row",
                                       [WF_ROWS_APPENDED] = "append"};
    const wf_inst *inst = p->inst;
    p->vector = inst->mask;
    for (p->part = 0; p->part < parts(p, p->vector); p->part++) {
        indent(p);
        wf_print(p, p->vector ? "{ const vu64 row[] = {" : "{ const u64 row[] = {");
        for (int i = 0; i < inst->arg_count; i++) {
            wf_text_put(p->out, i ? ", " : "");
            wf_print_value(p, inst->args[i]);
        }
        wf_text_printf(p->out, "}; wf_%s(t, %d, row, %d", ways[p->lowered->rows[inst->index].route],
                       inst->index, inst->arg_count);
        wf_print(p, p->vector ? ", $m); }\n" : wf_for_cpu(p) ? ", 1); }\n" : "); }\n");
    }
}

static void print_park(wf_printer *p) {
    indent(p);
    wf_print(p, "wf_park($a, ");
    wf_print_row(p, 1);
    wf_print(p, ", wf_gang(v$a");
    print_argument(p, p->inst->args[0]);
    wf_text_put(p->out, "), wf_gang(vbit");
    print_argument(p, p->inst->mask);
    wf_text_put(p->out, "));\n");
}

static void print_block(function_printer *f, const wf_block *block);

// clang, and so most OpenCL compilers, allow 256 brackets within each other. Each `else if` takes
// one or two. Names are unique, so braces can give way to jumps, which C lets pass declarations.
enum { MOST_BRACES = 100 };

static void print_without_braces(function_printer *f, const wf_inst *inst) {
    wf_printer *p = f->p;
    int id = inst->id;
    indent(p);
    if (inst->op == WF_OP_IF) wf_print(p, "if (!$0) goto ");
    wf_text_printf(p->out, inst->op == WF_OP_IF ? "otherwise%d;\n" : "start%d:;\n", id);
    print_block(f, &inst->body);
    indent(p);
    wf_text_printf(p->out, "goto %s%d; otherwise%d:;\n", inst->op == WF_OP_LOOP ? "start" : "end",
                   id, id);
    print_block(f, &inst->otherwise);
    indent(p);
    wf_text_printf(p->out, "end%d:;\n", id);
}

// gcc would put such bodies out of line, in reverse, and hundreds of them are then slow to fetch.
static bool guards_fill(const wf_printer *p, const wf_inst *branch) {
    const wf_inst *last = branch->body.last;
    return p->lowered->registers && branch->args[0]->op == WF_OP_ANY && last &&
           (last->op == WF_OP_DEPOSIT_ALL || (last->op == WF_OP_COUNT && last->arg_count));
}

static void print_control(function_printer *f, const wf_inst *inst) {
    wf_printer *p = f->p;
    if (p->depth > MOST_BRACES && p->lowered->target.dialect != WF_DIALECT_CUDA) {
        print_without_braces(f, inst);
        return;
    }
    if (inst->op == WF_OP_IF && guards_fill(p, inst)) {
        line(p, "if (!WF_RARELY(!$0)) {");
    } else if (inst->op == WF_OP_IF) {
        line(p, inst->body.first ? "if ($0) {" : "if (!$0) {");
    } else {
        line(p, inst->op == WF_OP_LOOP ? "for (;;) {" : "{");
    }
    print_block(f, &inst->body);
    if (inst->body.first && inst->otherwise.first) line(p, "} else {");
    print_block(f, &inst->otherwise);
    indent(p);
    wf_text_put(p->out, "}");
    if (inst->op != WF_OP_IF || inst == f->refuge) wf_text_printf(p->out, " end%d:;", inst->id);
    wf_text_put(p->out, "\n");
}

// The threads of a warp meet again only where all their paths do. If a fault left the event at
// once, those that had parted at one loop would run all later ones apart. So it leaves step by
// step. Within a loop, it goes straight to the loop's end: compilers see that for the break that it
// is.
static void print_guarded_control(function_printer *f, const wf_inst *inst) {
    const wf_inst *outer = f->refuge;
    bool is_turns = f->takes_turns && !outer && inst->op == WF_OP_LOOP;
    bool is_spread = inst->op == WF_OP_IF && inst->index == WF_IF_SPREAD; // all must leave, or none
    bool shelters = !wf_for_cpu(f->p) && !is_turns &&
                    (inst->op == WF_OP_LOOP || is_spread || !outer || outer->op != WF_OP_LOOP) &&
                    (contains(&inst->body, is_check, f->faults) ||
                     contains(&inst->otherwise, is_check, f->faults));
    if (shelters) f->refuge = inst;
    print_control(f, inst);
    f->refuge = outer;
    if (!shelters) return;
    indent(f->p);
    wf_text_put(f->p->out,
                is_spread ? "if (WF_RARELY(wf_any(faulted)))" : "if (wf_has_faulted(faulted))");
    print_fault(f);
}

static void print_block(function_printer *f, const wf_block *block) {
    wf_printer *p = f->p;
    p->depth++;
    WF_EACH (inst, block) {
        p->inst = inst;
        p->vector = false;
        p->paired = wf_is_paired(p->lowered, inst);
        switch (inst->op) {
        case WF_OP_DECLARE: print_declaration(p); break;
        case WF_OP_STORE: print_store(p); break;
        case WF_OP_CHECK: print_check(f); break;
        case WF_OP_PARK: print_park(p); break;
        case WF_OP_PARKED:
        case WF_OP_CLAIM:
            indent(p);
            wf_print_lanes_call(p);
            wf_text_put(p->out, ";\n");
            break;
        case WF_OP_CALL: print_call(f); break;
        case WF_OP_COUNT:
        case WF_OP_DEPOSIT:
        case WF_OP_BEST: print_accumulation(p); break;
        case WF_OP_DEPOSIT_ALL: print_deposit_all(p); break;
        case WF_OP_POST: wf_print_post(p); break;
        case WF_OP_APPEND: print_append(p); break;
        case WF_OP_GET:
        case WF_OP_GOT:
        case WF_OP_PUT: wf_print_direct(p); break;
        case WF_OP_IF:
        case WF_OP_BLOCK:
        case WF_OP_LOOP: print_guarded_control(f, inst); break;
        case WF_OP_EXIT:
            indent(p);
            wf_text_printf(p->out, "goto end%d;\n", inst->target->id);
            break;
        default: print_definition(p);
        }
    }
    p->depth--;
}

// A gang's values arrive register by register, and are gathered into rows.
static void print_parameters(wf_printer *p, const wf_function *function) {
    for (int i = 0; i < function->value_count; i++) {
        const wf_var *var = function->values[i];
        if (!var->varying) wf_text_printf(p->out, ", %s x%d", type_of(var), var->id);
        for (int r = 0; var->varying && r < slots(p, var); r++)
            wf_text_printf(p->out, ", %s%s x%d_%d", prefix_of(p, var), type_of(var), var->id, r);
    }
    for (int i = 0; i < function->reference_count; i++)
        wf_text_printf(p->out, ", %s%s *x%d", prefix_of(p, function->references[i]),
                       type_of(function->references[i]), function->references[i]->id);
    wf_text_put(p->out, ") {\n");
    for (int i = 0; i < function->value_count; i++) {
        const wf_var *var = function->values[i];
        if (!var->varying) continue;
        wf_text_printf(p->out, "    %s%s x%d[] = {", prefix_of(p, var), type_of(var), var->id);
        for (int r = 0; r < slots(p, var); r++)
            wf_text_printf(p->out, "%sx%d_%d", r ? ", " : "", var->id, r);
        wf_text_put(p->out, "};\n");
    }
}

static void print_function(function_printer *f, const wf_function *function) {
    wf_printer *p = f->p;
    int id = function->id;
    bool is_event = function == p->lowered->module.event, cpu = wf_for_cpu(p);
    f->faults[id] = !cpu && (is_event || contains(&function->body, is_check, f->faults));
    f->takes_turns = is_event && p->lowered->recipe.schedule.refill != WF_OFF;
    f->takes_thread[id] =
        cpu || is_event || contains(&function->body, uses_thread, f->takes_thread);

    // PoCL's passes over the kernel's own function take minutes if hundreds of fills are in it.
    bool kept_apart = is_event && p->lowered->calls_fills && p->lowered->target.serial;
    const char *linkage = kept_apart                    ? "WF_OUTLINE"
                          : is_event                    ? "WF_INLINE"
                          : f->takes_thread[id] && !cpu ? "WF_FUNCTION"
                                                        : "WF_OUTLINE";
    wf_text_printf(p->out, "\n%s %s ", linkage, f->faults[id] ? "bit" : "void");
    if (is_event) {
        wf_text_put(p->out, "wf_event");
    } else {
        wf_text_printf(p->out, "function%d", id);
    }
    wf_text_printf(p->out, "(%sWF_GLOBAL const u8 *data",
                   f->takes_thread[id] ? "wf_thread *t, " : "");
    print_parameters(p, function);
    if (f->faults[id]) wf_text_put(p->out, "    u32 faulted = 0;\n");
    print_block(f, &function->body);
    wf_text_put(p->out, f->faults[id] ? "    return 0;\n}\n" : "}\n");
}

void wf_print_functions(wf_printer *p) {
    wf_arena arena = {0};
    size_t count = (size_t)p->lowered->module.function_count;
    function_printer f = {p, WF_NEW(&arena, bool, count), WF_NEW(&arena, bool, count), NULL, false};
    p->out->failed |= !f.faults || !f.takes_thread;
    for (int i = 0; f.faults && f.takes_thread && i < p->lowered->module.listed; i++)
        print_function(&f, p->lowered->module.functions[i]);
    wf_arena_release(&arena);
}
