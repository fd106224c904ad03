// cases.c: makes one case of many that differ only in their constants, which it takes from a table.
//
//     if (k == 4) { y = 2 * x + 7; exit }         if (k - 4 < 3u) {
//     if (k == 5) { y = 3 * x + 7; exit }    =>       y = {2, 3, 5}[k - 4] * x + 7; exit
//     if (k == 6) { y = 5 * x + 7; exit }         }
//
// Piecewise polynomials are written so, and lanes would take their cases one after another.
#include "opt/opt.h"

enum { FEWEST_CASES = 8 }; // fewer are quicker to run in turn than a table is to gather from
enum { MOST_FAMILIES = 32 };

typedef struct merger {
    wf_module *module;
    const wf_inst **insts; // by a later case's: its counterpart in the first
    const wf_var **vars;
} merger;

static bool is_plain(const wf_inst *inst) {
    if (inst->op == WF_OP_DECLARE || inst->op == WF_OP_LOAD || inst->op == WF_OP_STORE)
        return !inst->var->array;
    return inst->op == WF_OP_EXIT || inst->op == WF_OP_CONST || (wf_ops[inst->op].flags & WF_PURE);
}

static bool is_case(const wf_inst *inst) {
    if (!inst || inst->op != WF_OP_IF || inst->otherwise.first || !wf_ends_in_exit(&inst->body))
        return false;
    const wf_inst *test = inst->args[0];
    WF_EACH (inner, &inst->body)
        if (!is_plain(inner)) return false;
    return test->op == WF_OP_EQ && test->args[1]->op == WF_OP_CONST &&
           (test->args[1]->type == WF_I32 || test->args[1]->type == WF_U32);
}

static wf_inst *key_of(const wf_inst *branch) { return branch->args[0]->args[1]; }

static bool are_alike(merger *m, const wf_inst *first, const wf_inst *later) {
    if (first->op != later->op || first->type != later->type || first->index != later->index ||
        first->target != later->target)
        return false;
    bool may_differ = first->op == WF_OP_CONST && first->type != WF_BOOL;
    if (first->bits != later->bits && !may_differ) return false;
    if (first->op == WF_OP_DECLARE && first->var->type == later->var->type)
        m->vars[later->var->id] = first->var;
    if (first->var != later->var && first->var != m->vars[later->var->id]) return false;
    for (int i = 0; i < first->arg_count; i++)
        if (first->args[i] != later->args[i] && first->args[i] != m->insts[later->args[i]->id])
            return false;
    m->insts[later->id] = first;
    return true;
}

static bool have_one_form(merger *m, const wf_inst *first, const wf_inst *later) {
    const wf_inst *a = first->body.first, *b = later->body.first;
    for (; a && b && are_alike(m, a, b); a = a->next) b = b->next;
    return !a && !b;
}

// Cases of one form, with rising keys.
typedef struct family {
    wf_inst **cases, **places; // the second go through their bodies in step
    int count;
} family;

// The constants of one type that differ, with a row for each case. All families use the same
// columns, so that each is read only once.
typedef struct case_table {
    wf_scalar *values;
    wf_inst **columns;
    int width;
} case_table;

// Neighbouring cases whose keys count up. At most one is taken, so their order is free.
typedef struct run {
    wf_inst **cases;
    family *families;
    int count, family_count;
    case_table tables[WF_F64 + 1];
} run;

static int row_of(const run *r, const wf_inst *branch) {
    return (int)(key_of(branch)->bits - key_of(r->cases[0])->bits);
}

static bool differs(const family *f) {
    for (int i = 1; i < f->count; i++)
        if (f->places[i]->bits != f->places[0]->bits) return true;
    return false;
}

// Measures the tables, or fills them once they have columns.
static void tabulate(run *r, const family *f) {
    int used[WF_F64 + 1] = {0};
    for (int i = 0; i < f->count; i++) f->places[i] = f->cases[i]->body.first;
    for (wf_inst *own; (own = f->places[0]);) {
        case_table *table = &r->tables[own->type];
        int column = differs(f) ? used[own->type]++ : -1;
        if (column >= table->width) table->width = column + 1;
        bool fills = column >= 0 && table->columns;
        if (fills) own->replacement = table->columns[column];
        wf_follow_replacements(own);
        for (int i = 0; i < f->count; i++) {
            if (fills)
                table->values[row_of(r, f->cases[i]) * table->width + column] = f->places[i]->bits;
            f->places[i] = f->places[i]->next;
        }
    }
}

static void build_columns(wf_builder *b, case_table *table, wf_type type, int rows, wf_inst *row) {
    wf_var *var = wf_new_var(b->module, "cases", WF_STORAGE_CONSTANT, type);
    var->array = true;
    var->size = rows * table->width;
    var->values = table->values = WF_NOTES(b->module, wf_scalar, var->size);
    table->columns = WF_NOTES(b->module, wf_inst *, table->width);
    wf_inst *first = wf_build_with(b, WF_OP_MUL, row, (wf_scalar)table->width);
    for (int i = 0; i < table->width; i++)
        table->columns[i] = wf_build_load(b, var, wf_build_with(b, WF_OP_ADD, first, (wf_scalar)i));
}

// One comparison for each stretch of keys.
static wf_inst *build_membership(wf_builder *b, const run *r, const family *f, wf_inst *row) {
    wf_inst *found = wf_build_const(b, WF_BOOL, false);
    for (int i = 0, end = 1; i < f->count; i = end++) {
        int first = row_of(r, f->cases[i]);
        while (end < f->count && row_of(r, f->cases[end]) == first + end - i) end++;
        wf_inst *offset = wf_build_with(b, WF_OP_SUB, row, (wf_scalar)first);
        wf_inst *within = wf_build_with(b, WF_OP_LT, offset, (wf_scalar)(end - i));
        found = wf_build_binary(b, WF_OP_OR, found, within);
    }
    return found;
}

// Returns the size of the largest.
static int find_families(merger *m, run *r) {
    wf_arena *arena = &m->module->arena;
    int largest = 0;
    for (int i = 0; i < r->count; i++) {
        int k = 0;
        while (k < r->family_count && !have_one_form(m, r->families[k].cases[0], r->cases[i])) k++;
        if (k == MOST_FAMILIES) return 0;
        if (k == r->family_count) WF_PUSH(arena, r->families, r->family_count, (family){0});
        family *f = &r->families[k];
        WF_PUSH(arena, f->cases, f->count, r->cases[i]);
        if (f->count > largest) largest = f->count;
    }
    return largest;
}

static void merge(wf_builder b, run *r) {
    for (family *f = r->families; f < r->families + r->family_count; f++) {
        f->places = WF_NOTES(b.module, wf_inst *, f->count);
        tabulate(r, f);
    }
    wf_inst *first = r->cases[0];
    wf_inst *offset = wf_build_binary(&b, WF_OP_SUB, first->args[0]->args[0], key_of(first));
    wf_inst *row = wf_build_convert(&b, WF_U32, offset);
    b.block = &wf_build_if(&b, wf_build_with(&b, WF_OP_LT, row, (wf_scalar)r->count))->body;
    for (wf_type type = WF_I32; type <= WF_F64; type++)
        if (r->tables[type].width)
            build_columns(&b, &r->tables[type], type, r->count,
                          wf_build_convert(&b, WF_I32, offset));
    for (const family *f = r->families; f < r->families + r->family_count; f++) {
        tabulate(r, f);
        wf_build_if(&b, build_membership(&b, r, f, row))->body = f->cases[0]->body;
    }
}

static bool follows(const wf_inst *earlier, const wf_inst *inst) {
    return is_case(inst) && inst->args[0]->args[0] == earlier->args[0]->args[0] &&
           key_of(inst)->bits == key_of(earlier)->bits + 1;
}

static void merge_within(merger *m, wf_block *block) {
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        if (!is_case(inst)) {
            merge_within(m, &inst->body);
            merge_within(m, &inst->otherwise);
            wf_block_append(block, inst);
            continue;
        }
        run r = {0};
        WF_PUSH(&m->module->arena, r.cases, r.count, inst);
        for (; follows(r.cases[r.count - 1], next); next = next->next)
            WF_PUSH(&m->module->arena, r.cases, r.count, next);
        if (find_families(m, &r) >= FEWEST_CASES) {
            merge((wf_builder){m->module, block, inst->where}, &r);
        } else {
            for (int i = 0; i < r.count; i++) wf_block_append(block, r.cases[i]);
        }
    }
}

void wf_merge_cases(wf_optimiser *o) {
    wf_module *module = o->module;
    merger m = {module, WF_NOTES(module, const wf_inst *, module->inst_count),
                WF_NOTES(module, const wf_var *, module->var_count)};
    WF_EACH_FUNCTION (function, module) merge_within(&m, &function->body);
}
