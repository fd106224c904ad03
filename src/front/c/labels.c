// labels.c: parses gotos and their labels.
#include "front/c/labels.h"

enum { MAX_LABELS = 1 << 10 };

// The names in scope whose types have a size that some code computes. No jump may skip that code.
typedef struct sized_names {
    const wf_symbol **items;
    int count;
} sized_names;

typedef struct label {
    const wf_token *first_goto, *definition;
    wf_name *name;
    wf_inst *mark;
    sized_names sized; // at the definition, or until then at the first goto
} label;

typedef struct wf_labels {
    label *items;
    int count, first_id;
} wf_labels;

void wf_open_labels(wf_compiler *c) {
    int depth = 0;
    for (const wf_token *t = c->token; t->kind != TOKEN_END && !c->frame->labels; t++) {
        depth += (t->kind == '{') - (t->kind == '}');
        if (!depth) return;
        if (t->kind != TOKEN_GOTO) continue;
        c->frame->labels = WF_NEW(&c->arena, wf_labels, 1);
        c->frame->labels->first_id = c->module->inst_count;
    }
}

bool wf_is_label(const wf_token *t) {
    int before = t[-1].kind;
    return t->kind == TOKEN_NAME && t[1].kind == ':' && t[2].kind != ':' &&
           (before == ';' || before == '{' || before == '}' || before == ':' || before == ')' ||
            before == TOKEN_ELSE || before == TOKEN_DO || t->starts_line);
}

bool wf_has_label(const wf_token *first, const wf_token *end) {
    while (first < end && !wf_is_label(first)) first++;
    return first < end;
}

static label *find(wf_compiler *c, const wf_token *name) {
    wf_labels *labels = c->frame->labels;
    for (int i = 0; i < labels->count; i++)
        if (labels->items[i].name == name->name) return &labels->items[i];
    if (labels->count == MAX_LABELS)
        wf_give_up(c, wf_diagnose(c, name->where, "a function has at most %d labels", MAX_LABELS));
    WF_PUSH(&c->arena, labels->items, labels->count,
            ((label){.name = name->name, .mark = wf_new_mark(c)}));
    return &labels->items[labels->count - 1];
}

static sized_names sized_in_scope(wf_compiler *c, wf_location where) {
    sized_names sized = {0};
    for (const wf_scope *scope = c->frame->scope; scope; scope = scope->outer) {
        for (const wf_symbol *symbol = scope->latest; symbol; symbol = symbol->earlier) {
            const wf_ctype *type = symbol->value.type;
            wf_spend(c, where, 1);
            if (type && wf_is_variable(type->kind == TYPE_POINTER ? type->base : type))
                WF_PUSH(&c->arena, sized.items, sized.count, symbol);
        }
    }
    return sized;
}

// Code may be parsed twice, so a name is known by its place.
static void check_jump(wf_compiler *c, const wf_token *jump, sized_names from, sized_names to) {
    for (int i = 0; i < to.count; i++) {
        const wf_symbol *wanted = to.items[i];
        int k = 0;
        while (k < from.count && (from.items[k]->name != wanted->name ||
                                  from.items[k]->where.offset != wanted->where.offset))
            k++;
        if (k < from.count) continue;
        wf_report(c, wf_diagnose(c, jump->where,
                                 "this goto skips the declaration of '%s', which is sized at run "
                                 "time; declare that before the goto, or in a block of its own",
                                 wanted->name->text));
    }
}

// goto = "goto" NAME ";"
void wf_parse_goto(wf_compiler *c) {
    const wf_token *name = wf_expect(c, TOKEN_NAME);
    wf_expect(c, ';');
    label *target = find(c, name);
    if (target->definition && target->definition < name) {
        check_jump(c, name, sized_in_scope(c, name->where), target->sized);
    } else if (!target->first_goto) {
        target->first_goto = name;
        target->sized = sized_in_scope(c, name->where);
    }
    wf_build_exit(&c->b, target->mark);
}

// goto-label = NAME ":"
void wf_parse_goto_label(wf_compiler *c) {
    const wf_token *name = c->token;
    c->token += 2;
    if (!c->frame->labels) return;
    label *here = find(c, name);
    if (here->definition && here->definition != name) {
        wf_report(c, wf_diagnose(c, name->where, "the label '%s' is already on line %d",
                                 name->name->text, wf_location_line(here->definition->where)));
        return;
    }
    sized_names sized = sized_in_scope(c, name->where);
    if (here->first_goto && !here->definition) check_jump(c, here->first_goto, here->sized, sized);
    here->definition = name;
    here->sized = sized;
    here->mark->where = name->where;
    wf_block_append(c->b.block, here->mark);
}

// A statement with an error is skipped, with any label in it.
static bool is_written(const wf_compiler *c, const wf_name *name) {
    for (const wf_token *t = c->frame->instance->routine->body + 1; t < c->token; t++)
        if (t->name == name && wf_is_label(t)) return true;
    return false;
}

void wf_close_labels(wf_compiler *c, wf_block *body) {
    const wf_labels *labels = c->frame->labels;
    if (!labels) return;
    for (const label *l = labels->items; l < labels->items + labels->count; l++) {
        if (l->definition || (c->frame->instance->error && is_written(c, l->name))) continue;
        wf_nearest nearest = {.wanted = l->name->text};
        for (int i = 0; i < labels->count; i++)
            if (labels->items[i].definition)
                wf_nearest_offer(&nearest, labels->items[i].name->text);
        wf_report(c, wf_diagnose(c, l->first_goto->where, "this function has no label '%s'%s",
                                 l->name->text, wf_suggestion(c, &nearest)));
    }
    c->frame->has_strays = true;
    if (!c->frame->instance->error) wf_structure(c, body, labels->first_id);
}
