// split.c: cuts outputs along their samples and categories into the named pieces that a fit reads.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fold/sparse.h"
#include "fold/state.h"
#include "result/datasets.h"
#include "result/derivatives.h"
#include "result/internal.h"

enum { MOST_PIECES = 1 << 17, WHOLE = -1 };
static const char separators[] = "_-.";

// A plain result, or the samples of one process and variation.
typedef struct group {
    const wf_result *result;
    wf_result *sum;            // if it is one
    const wf_dataset *dataset; // the first, or NULL
} group;

typedef struct piece {
    const wf_result *from;
    int output;
    int32_t slots[WF_MAX_AXES]; // WHOLE along an axis that it keeps
} piece;

typedef struct splitter {
    wf_arena arena;
    const char *pattern;
    bool by_variation;
    piece *pieces;
    wf_output *outputs;
    size_t count;
} splitter;

typedef struct field {
    const char *at; // its name, which a brace ends
    size_t size;
} field;

static field field_at(const char *brace) { return (field){brace + 1, strcspn(brace + 1, "{}")}; }

static bool is(field f, const char *name) {
    return name && strlen(name) == f.size && memcmp(f.at, name, f.size) == 0;
}

static int find_axis(const wf_output *output, field f) {
    if (is(f, "output") || is(f, "sample")) return -1;
    if (is(f, "variation")) return wf_variation_axis(output, &(int32_t){0});
    for (int i = 0; i < output->axis_count; i++)
        if (output->axes[i].names && is(f, output->axes[i].name)) return i;
    return -1;
}

static wf_status check_pattern(const wf_result *like, const char *pattern, wf_error *err) {
    if (strpbrk(pattern, "/;")) return wf_fail(err, WF_EUSAGE, "a name cannot hold / or ;");
    for (const char *at = pattern; (at = strpbrk(at, "{}"));) {
        field f = field_at(at);
        if (*at != '{' || f.at[f.size] != '}')
            return wf_fail(err, WF_EUSAGE, "its braces do not pair up");
        bool known = is(f, "output") || is(f, "sample") || is(f, "variation");
        for (int i = 0; !known && i < like->output_count; i++)
            known = find_axis(&like->outputs[i], f) >= 0;
        if (!known)
            return wf_fail(err, WF_EUSAGE,
                           "{%.*s} is not output, sample, variation, or the name of an axis of "
                           "categories",
                           (int)f.size, f.at);
        at = f.at + f.size + 1;
    }
    return WF_OK;
}

static void put_value(wf_text *name, const char *value) {
    for (; value && *value; value++) wf_text_append(name, strchr("/;", *value) ? "_" : value, 1);
}

static void put_field(const splitter *s, const group *g, const piece *p, field f, wf_text *name) {
    const wf_output *output = &p->from->outputs[p->output];
    const char *variation = g->dataset ? g->dataset->variation : NULL;
    int axis = find_axis(output, f);
    if (is(f, "output")) {
        put_value(name, output->name);
    } else if (is(f, "sample") && g->dataset) {
        put_value(name, g->dataset->process);
        if (variation && !s->by_variation) put_value(name, "_"), put_value(name, variation);
    } else if (is(f, "variation") && variation) {
        put_value(name, variation);
    } else if (axis >= 0) {
        const char *category = output->axes[axis].names[p->slots[axis]];
        if (!is(f, "variation") || strcasecmp(category, "nominal") != 0) put_value(name, category);
    }
}

// A field that has no value takes a separator with it.
static void put_name(const splitter *s, const group *g, const piece *p, wf_text *name) {
    for (const char *at = s->pattern; *at;) {
        size_t plain = strcspn(at, "{"), kept = plain;
        wf_text_append(name, at, plain);
        if (!at[plain]) break;
        field f = field_at(at + plain);
        size_t before = name->size;
        put_field(s, g, p, f, name);
        while (kept && strchr(separators, at[kept - 1])) kept--;
        if (name->size == before && !name->failed) name->size -= plain - kept;
        at = f.at + f.size + 1;
        if (!name->size) at += strspn(at, separators);
    }
}

// Releases the name.
static wf_status add_piece(splitter *s, const piece *p, wf_text *name, wf_error *err) {
    const wf_output *whole = &p->from->outputs[p->output];
    wf_output output = *whole;
    output.name =
        name->failed ? NULL : wf_arena_copy(&s->arena, name->size ? name->data : "", name->size);
    wf_text_release(name);
    if (s->count == MOST_PIECES)
        return wf_fail(err, WF_EUSAGE, "it makes more than %d pieces", MOST_PIECES);
    output.axis_count = 0;
    output.weighted = wf_output_shows_weights(whole);
    output.replicated = false;
    for (int i = 0; i < whole->axis_count; i++)
        if (p->slots[i] == WHOLE) output.axes[output.axis_count++] = whole->axes[i];
    if (!output.axis_count && output.kind == WF_OUTPUT_HISTOGRAM) output.kind = WF_OUTPUT_COUNT;
    s->pieces = wf_arena_grow(&s->arena, s->pieces, s->count, sizeof *s->pieces);
    s->outputs = wf_arena_grow(&s->arena, s->outputs, s->count, sizeof *s->outputs);
    if (!output.name || !s->pieces || !s->outputs) return wf_out_of_memory(err);
    if (!*output.name) return wf_fail(err, WF_EUSAGE, "it gives '%s' no name", whole->name);
    s->pieces[s->count] = *p;
    s->outputs[s->count++] = output;
    return WF_OK;
}

static bool is_cut(const splitter *s, const wf_output *output, int axis) {
    for (const char *at = s->pattern; (at = strchr(at, '{')); at++)
        if (find_axis(output, field_at(at)) == axis) return true;
    return false;
}

// Data have no variations, and a sample that is one has no others.
static wf_status add_pieces(splitter *s, const group *g, piece *p, int axis, wf_error *err) {
    const wf_output *output = &p->from->outputs[p->output];
    if (axis == output->axis_count) {
        wf_text name = {0};
        put_name(s, g, p, &name);
        return add_piece(s, p, &name, err);
    }
    int32_t nominal, first = WHOLE, last = WHOLE;
    if (is_cut(s, output, axis)) first = 0, last = output->axes[axis].bins - 1;
    if (s->by_variation && g->dataset && (g->dataset->is_data || g->dataset->variation) &&
        axis == wf_variation_axis(output, &nominal))
        first = last = nominal;
    for (p->slots[axis] = first; p->slots[axis] <= last; p->slots[axis]++)
        WF_TRY(add_pieces(s, g, p, axis + 1, err));
    return WF_OK;
}

// A piece of a derivative's sum is cut as its output's is, and keeps its components.
static wf_status add_derivatives(splitter *s, size_t of, wf_error *err) {
    const piece own = s->pieces[of];
    const wf_output *outputs = own.from->outputs;
    for (wf_derivative kind = WF_GRADIENT; (int)kind <= WF_MOST_DERIVATIVES; kind++) {
        piece p = own;
        p.output = wf_find_derivative(outputs, own.from->output_count, own.output, kind);
        if (p.output < 0) continue;
        for (int i = outputs[own.output].axis_count; i < WF_MAX_AXES; i++) p.slots[i] = WHOLE;
        wf_text name = {0};
        wf_name_derivative(s->outputs[of].name, kind, &name);
        WF_TRY(add_piece(s, &p, &name, err));
    }
    return WF_OK;
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static wf_status check_names(splitter *s, wf_error *err) {
    const char **names = WF_NEW(&s->arena, const char *, s->count + 1);
    if (!names) return wf_out_of_memory(err);
    for (size_t i = 0; i < s->count; i++) names[i] = s->outputs[i].name;
    qsort(names, s->count, sizeof *names, by_name);
    for (size_t i = 1; i < s->count; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            return wf_fail(err, WF_EUSAGE,
                           "it names two pieces '%s'; tell them apart with {output} or {sample}",
                           names[i]);
    return WF_OK;
}

static wf_status copy_cell(wf_tally *into, int index, int32_t cell, const piece *p, int32_t source,
                           wf_error *err) {
    const wf_output *whole = &p->from->outputs[p->output];
    const wf_state *given = &p->from->tally->states[p->output];
    if (whole->replicated) {
        wf_cell estimate = wf_tally_cell(p->from->tally, p->output, source);
        return wf_tally_add_estimate(into, index, cell, &estimate, 1, err);
    }
    for (wf_role role = WF_ROLE_W; role <= WF_ROLE_XX; role++) {
        if (!wf_output_has(whole, role)) continue;
        wf_big sum;
        double special = wf_state_sum(given, role, source, &sum);
        wf_words flags = {.seen = isnan(special) ? WF_SEEN_NAN
                                  : special > 0  ? WF_SEEN_PLUS_INFINITY
                                                 : WF_SEEN_MINUS_INFINITY};
        WF_TRY(isfinite(special) ? wf_tally_add_big(into, index, role, cell, &sum, err)
                                 : wf_tally_add_words(into, index, role, cell, &flags, err));
    }
    if (wf_output_has(whole, WF_ROLE_FILLS))
        wf_tally_add_count(into, index, WF_ROLE_FILLS, cell,
                           wf_tally_count(p->from->tally, p->output, source));
    const wf_best *best = given->best ? &given->best[source] : NULL;
    if (best && best->rank)
        wf_tally_add_best(into, index, cell, wf_best_value(whole->kind, best->rank), best->event);
    return WF_OK;
}

static wf_status copy_piece(wf_tally *into, int index, const piece *p, wf_error *err) {
    const wf_output *whole = &p->from->outputs[p->output];
    int32_t cells = 1;
    for (int i = 0; i < whole->axis_count; i++)
        if (p->slots[i] == WHOLE) cells *= wf_axis_slots(&whole->axes[i]);
    size_t count;
    const uint64_t *items = wf_tally_items(p->from->tally, p->output, &count);
    WF_TRY(wf_tally_set_items(into, index, items, count, err));
    for (int32_t cell = 0; cell < wf_tally_cells(into, index); cell++) {
        int32_t source = cell / cells * wf_output_cells(whole), stride = 1, rest = cell;
        for (int i = whole->axis_count; i--;) {
            int32_t slots = wf_axis_slots(&whole->axes[i]);
            source += stride * (p->slots[i] == WHOLE ? rest % slots : p->slots[i]);
            if (p->slots[i] == WHOLE) rest /= slots;
            stride *= slots;
        }
        WF_TRY(copy_cell(into, index, cell, p, source, err));
    }
    wf_state *state = &into->states[index];
    const wf_state *given = &p->from->tally->states[p->output];
    if (into->outputs[index].axis_count == whole->axis_count) state->nans = given->nans;
    state->rows = given->rows;
    state->row_hashes = given->row_hashes;
    return WF_OK;
}

static bool belong_together(const wf_dataset *a, const wf_dataset *b) {
    return strcmp(a->process, b->process) == 0 && !a->variation == !b->variation &&
           (!a->variation || strcmp(a->variation, b->variation) == 0);
}

// Leaves the group empty unless that sample is its first.
static wf_status gather(splitter *s, const wf_result *result, size_t index, group *g,
                        wf_error *err) {
    const wf_dataset *all = result->datasets;
    for (size_t i = 0; i < index; i++)
        if (belong_together(&all[i], &all[index])) return WF_OK;
    size_t count = 0;
    for (size_t i = index; i < result->dataset_count; i++)
        count += belong_together(&all[i], &all[index]);
    *g = (group){all[index].scaled, .dataset = &all[index]};
    if (count == 1) return WF_OK;
    const wf_result **terms = WF_NEW(&s->arena, const wf_result *, count);
    const char **names = WF_NEW(&s->arena, const char *, count);
    double *ones = WF_NEW(&s->arena, double, count);
    if (!terms || !names || !ones) return wf_out_of_memory(err);
    for (size_t i = index, k = 0; k < count; i++)
        if (belong_together(&all[i], &all[index]))
            terms[k] = all[i].scaled, names[k] = all[i].name, ones[k++] = 1;
    WF_TRY(wf_result_add_samples(terms, ones, names, count, &g->sum, err));
    g->result = g->sum;
    return WF_OK;
}

static wf_status describe(wf_result *split, const wf_result *result, wf_error *err) {
    char digest[33];
    wf_result_hash_values(result, digest);
    split->arithmetic = result->arithmetic;
    WF_TRY(wf_result_add_sample(split, &(wf_sample){"the whole", digest, 1, result->events}, err));
    WF_TRY(wf_result_gather_spans(split, &result, err));
    WF_TRY(wf_result_add_reads(split, result, err));
    WF_TRY(wf_result_add_remarks(split, result, err));
    if (result->sample_count || wf_result_is_complete(result)) return WF_OK;
    wf_text missing = {0};
    wf_result_name_missing(result, &missing);
    wf_remark remark = {WF_REMARK_INCOMPLETE, .name = missing.data};
    wf_status status = wf_text_status(&missing, err);
    if (!status) status = wf_result_remark(split, &remark, err);
    wf_text_release(&missing);
    return status;
}

// Sets *out as soon as there is something to free.
static wf_status split(splitter *s, const wf_result *result, group *groups, wf_result **out,
                       wf_error *err) {
    WF_TRY(check_pattern(result->dataset_count ? result->datasets->run : result, s->pattern, err));
    if (!result->dataset_count) groups->result = result;
    for (size_t i = 0; i < result->dataset_count; i++)
        WF_TRY(gather(s, result, i, &groups[i], err));
    for (const group *g = groups; g <= groups + result->dataset_count; g++)
        for (int i = 0; g->result && i < wf_own_outputs(g->result); i++)
            WF_TRY(add_pieces(s, g, &(piece){g->result, .output = i}, 0, err));
    for (size_t i = 0, own = s->count; i < own; i++) WF_TRY(add_derivatives(s, i, err));
    WF_TRY(check_names(s, err));
    WF_TRY(wf_result_new(s->count ? s->outputs : result->outputs, (int)s->count, result->kernel,
                         result->fingerprint, out, err));
    for (size_t i = 0; i < s->count; i++)
        WF_TRY(copy_piece((*out)->tally, (int)i, &s->pieces[i], err));
    return describe(*out, result, err);
}

wf_status wf_result_split_by(const wf_result *result, const char *pattern, wf_result **out,
                             wf_error *err) {
    splitter s = {.pattern = pattern, .by_variation = strstr(pattern, "{variation}")};
    group *groups = WF_NEW(&s.arena, group, result->dataset_count + 1);
    wf_result *pieces = NULL;
    wf_status status = groups ? split(&s, result, groups, &pieces, err) : wf_out_of_memory(err);
    for (size_t i = 0; groups && i < result->dataset_count; i++) wf_result_free(groups[i].sum);
    wf_arena_release(&s.arena);
    if (status == WF_EUSAGE) wf_error_prefix(err, "cannot split by '%s': ", pattern);
    if (status)
        wf_result_free(pieces);
    else
        *out = pieces;
    return status;
}
