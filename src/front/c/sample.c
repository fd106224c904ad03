// sample.c: a `sample` is per-event state, which the sampler sets before it calls event().
#include "front/c/sample.h"

#include <string.h>
#include <xxhash.h>

#include "front/c/imported.h"

#define SAMPLER_FILE "stdlib/sampler/sampler.wf"

static wf_symbol *builtin(wf_compiler *c, const char *name) {
    return wf_name_of(c, name)->globals[LEVEL_BUILTIN];
}

// It is a keyword only before a type and a name, and a typedef may take it.
bool wf_starts_sample(const wf_compiler *c) {
    if (!wf_spells(c->token, "sample") || wf_starts_type(c, c->token)) return false;
    const wf_token *next = wf_peek(c);
    return wf_starts_type(c, next) || (next->kind == TOKEN_NAME && next[1].kind == '[');
}

// sample = "sample" specifiers declarator ("," declarator)* ";"
void wf_parse_sample(wf_compiler *c) {
    const wf_token *word = c->token++;
    if (!wf_starts_type(c, c->token))
        wf_reject(c, c->token->where, "'%s' needs a type, as in: sample double %s[3]",
                  c->token->name->text, c->token->name->text);
    const wf_ctype *base = wf_parse_specifiers(c).type;
    if (base->kind != TYPE_NUMBER || base->number != WF_F64)
        wf_reject(c, word[1].where, "a sample is a double, between 0 and 1, not %s",
                  wf_describe(c, base));
    do {
        wf_declared declared = wf_parse_declarator(c, wf_const_type(c, base), NAME_REQUIRED);
        const wf_token *name = declared.name;
        wf_shape shape = wf_shape_of(c, declared, "a sample");
        if (shape.open)
            wf_reject(c, name->where, "a sample needs a fixed size, as in %s[3]", name->name->text);
        if (c->options->function) { // which is called with no sampler
            wf_declare(c, name->name, name->where, SYMBOL_FAULTY, (wf_value){0})->error =
                wf_diagnose(
                    c, name->where,
                    "a function that is called alone has no sample; pass '%s' to it as an argument",
                    name->name->text);
            continue;
        }
        if (wf_shape_width(&shape) > WF_MAX_SAMPLE_DIMENSIONS - c->module->sampler.dimensions)
            wf_reject(c, name->where,
                      "the samples have at most %d dimensions; draw the others with uniform()",
                      WF_MAX_SAMPLE_DIMENSIONS);
        c->module->sampler.dimensions += wf_shape_width(&shape);
        wf_value object = wf_new_variables(c, name->name->text, declared.type, WF_STORAGE_STATE);
        object.readonly = true;
        wf_declare(c, name->name, name->where, SYMBOL_VALUE, object);
        WF_PUSH(&c->arena, c->samples, c->sample_count, object.vars[0]);
    } while (wf_accept(c, ','));
    wf_expect(c, ';');
}

void wf_add_replicas(wf_compiler *c, const wf_token *name, wf_output *output) {
    static const char *const unnamed[WF_INTEGRAL_REPLICAS] = {
#define EIGHT "", "", "", "", "", "", "", ""
        EIGHT, EIGHT, EIGHT, EIGHT};
    if (output->axis_count == WF_MAX_AXES)
        wf_reject(c, name->where, "an integral has at most %d axes", WF_MAX_AXES - 1);
    int32_t cells = wf_output_cells(output);
    if (cells > WF_MAX_CELLS / WF_INTEGRAL_REPLICAS)
        wf_reject(c, name->where, "an integral has at most %d bins, with the flow bins",
                  WF_MAX_CELLS / WF_INTEGRAL_REPLICAS);
    c->cells += (int64_t)cells * (WF_INTEGRAL_REPLICAS - 1);
    output->axes[output->axis_count++] =
        (wf_axis){WF_AXIS_CATEGORY, WF_INTEGRAL_REPLICAS, .names = unnamed};
}

// How many of the outputs before this one are integrals.
static int count_integrals(const wf_module *module, int end) {
    int count = 0;
    for (int i = 0; i < end; i++) count += module->outputs[i].kind == WF_OUTPUT_INTEGRAL;
    return count;
}

static void declare_constant(wf_compiler *c, const char *name, int32_t value) {
    wf_symbol *symbol = wf_declare(c, wf_name_of(c, name), (wf_location){0}, SYMBOL_ENUMERATOR,
                                   (wf_value){.type = wf_number_type(WF_I32)});
    symbol->enumerator = value;
    symbol->private = true;
}

static bool mentions(const wf_compiler *c, const char *name) {
    for (const wf_tokens *unit = c->units; unit < c->units + c->unit_count; unit++)
        for (size_t i = 0; i < unit->count; i++)
            if (wf_spells(&unit->items[i], name)) return true;
    return false;
}

void wf_add_sampler(wf_compiler *c) {
    wf_module *module = c->module;
    wf_sampler *sampler = &module->sampler;
    wf_symbol *event = wf_resolve(c, wf_event_name(c));
    const wf_routine *routine = event ? event->value.routine : NULL;
    if (!sampler->dimensions && c->options->point && !c->error_count)
        wf_reject(c, (wf_location){0}, "%s has no sample, and so takes no point", module->name);
    if (!sampler->dimensions || !routine || !routine->body || routine->type->parameter_count ||
        routine->type->base->kind != TYPE_VOID)
        return; // and linking says what is wrong with it
    if (c->early_fill.file)
        wf_reject(c, c->early_fill, "with a sample, no constant may call a function that fills");
    int integrals = count_integrals(module, module->output_count);
    sampler->integrals =
        integrals < WF_SAMPLE_MOST_INTEGRALS ? integrals : WF_SAMPLE_MOST_INTEGRALS;
    sampler->first_table = module->table_count;
    sampler->first_output = module->output_count;
    sampler->shows_weight = mentions(c, "sample_weight");

    const wf_token *end = c->token;
    c->frame->level = LEVEL_BUILTIN;
#define DECLARE(name, value) declare_constant(c, #name, value);
    WF_SAMPLER_CONSTANTS(DECLARE)
    declare_constant(c, "SAMPLE_DIMENSIONS", sampler->dimensions);
    declare_constant(c, "SAMPLE_INTEGRALS", integrals ? sampler->integrals : 1);
    declare_constant(c, "SAMPLE_REPLICAS", WF_INTEGRAL_REPLICAS);
    wf_declare(c, wf_name_of(c, "user_event"), event->where, SYMBOL_VALUE, event->value)->private =
        true;
    wf_parse_unit(c, wf_preprocess_library(c, SAMPLER_FILE, &c->sampler));
    c->frame->level = LEVEL_USER;
    c->token = end;

    sampler->point = builtin(c, "sample_point")->value.vars[0]->id;
    event->value = builtin(c, "sampled_event")->value;
    for (int i = sampler->first_table; i < module->table_count; i++)
        module->tables[i].hidden = true;
    for (int i = sampler->first_output; i < module->output_count; i++)
        module->outputs[i].hidden = true;
}

// Overwrites the sampler's point with the one that the options give.
static void pin_point(wf_compiler *c, wf_var *point) {
    const char *text = c->options->point;
    uint8_t *fingerprint = c->module->fingerprint; // it is another kernel now
    XXH64_hash_t hash = XXH3_64bits(text, strlen(text));
    for (size_t i = 0; i < sizeof hash; i++) fingerprint[i] ^= (uint8_t)(hash >> 8 * i);
    for (int d = 0, count = c->module->sampler.dimensions; d < count; d++) {
        char *end;
        double x = wf_parse_double(text, &end);
        if (!(x > 0 && x < 1) || *end != (d + 1 < count ? ',' : 0))
            wf_reject(c, (wf_location){0},
                      "a point of %s is %d number%s between 0 and 1, not '%.200s'", c->module->name,
                      count, count > 1 ? "s" : "", c->options->point);
        wf_build_store(&c->b, point, wf_build_double(&c->b, x), wf_build_int(&c->b, d));
        text = end + 1;
    }
}

// set-samples = "__set_samples" "(" ")"
wf_value wf_parse_set_samples(wf_compiler *c, const wf_token *name) {
    if (c->frame->level != LEVEL_BUILTIN) wf_reject_unknown(c, name, "function");
    wf_end_arguments(c, name, 0);
    wf_var *point = builtin(c, "sample_point")->value.vars[0];
    if (c->options->point) pin_point(c, point);
    for (int i = 0, dimension = 0; i < c->sample_count; i++) {
        wf_var *var = c->samples[i];
        for (int32_t k = 0; k < (var->array ? var->size : 1); k++) {
            wf_inst *x = wf_build_load(&c->b, point, wf_build_int(&c->b, dimension++));
            wf_build_store(&c->b, var, x, var->array ? wf_build_int(&c->b, k) : NULL);
        }
    }
    return wf_no_value(name);
}

// A function that a constant calls is parsed before the sampler is.
static bool has_sampler(wf_compiler *c) {
    if (!c->sampler.count) c->early_fill = c->b.where;
    return c->sampler.count;
}

wf_inst *wf_build_replica(wf_compiler *c) {
    wf_inst *event = wf_build(&c->b, WF_OP_EVENT, WF_U64, 0, NULL);
    return wf_build_convert(&c->b, WF_I32,
                            wf_build_with(&c->b, WF_OP_AND, event, WF_INTEGRAL_REPLICAS - 1));
}

wf_inst *wf_weigh_by_sample(wf_compiler *c, int output, wf_inst *value) {
    value = wf_cast_number(c, value, WF_F64);
    if (!has_sampler(c)) return value;
    int number = count_integrals(c->module, output);
    if (!number) {
        wf_inst *late = wf_build_load(&c->b, builtin(c, "sample_is_decided")->value.vars[0], NULL);
        wf_check(c, wf_build_unary(&c->b, WF_OP_NOT, late), WF_FAULT_ASSERT,
                 wf_phrase(c, "an event fills '%s' before any row, as unweighting needs",
                           c->module->outputs[output].name),
                 NULL);
    }
    return wf_call_builtin(c, "sample_weigh", value, wf_build_double(&c->b, number));
}

void wf_divert_to_sampled_rows(wf_compiler *c) {
    if (!has_sampler(c)) return;
    wf_inst *wanted =
        wf_call_builtin(c, "sample_takes_row", wf_build_const(&c->b, WF_BOOL, 1), NULL);
    wf_divert(c, &wf_build_if(&c->b, wanted)->body);
}
