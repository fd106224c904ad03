// derive.c: scales results and adds them up, as samples of one analysis.
//
// A factor multiplies the weight of every fill. The products are exact, down to the unit of a sum,
// so the order of the samples does not matter.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fold/sparse.h"
#include "fold/state.h"
#include "io/url.h"
#include "result/internal.h"

static wf_output scaled_form(const wf_output *output) {
    wf_output form = *output;
    form.weighted = wf_output_takes_weights(output->kind);
    form.integer = form.replicated = false;
    return form;
}

// Samples mostly have their outputs in one order, which spares a search for each.
static int find_output(const wf_result *result, const char *name, int likely) {
    if (likely < result->output_count && strcmp(result->outputs[likely].name, name) == 0)
        return likely;
    return wf_result_find(result, name);
}

static wf_status check_has_outputs(const wf_result *listed, const char *listed_name,
                                   const wf_result *other, const char *other_name, wf_error *err) {
    for (int i = 0; i < listed->output_count; i++) {
        const char *name = listed->outputs[i].name;
        int found = find_output(other, name, i);
        if (found < 0)
            return wf_fail(err, WF_EDATA, "%s has the output '%s', and %s does not", listed_name,
                           name, other_name);
        wf_output ours = scaled_form(&listed->outputs[i]);
        wf_output theirs = scaled_form(&other->outputs[found]);
        if (ours.kind != theirs.kind)
            return wf_fail(err, WF_EDATA, "'%s' is a %s in %s and a %s in %s", name,
                           wf_output_kind_name(ours.kind), listed_name,
                           wf_output_kind_name(theirs.kind), other_name);
        if (!wf_output_equal(&ours, &theirs))
            return wf_fail(err, WF_EDATA, "'%s' has other %s in %s than in %s", name,
                           ours.field_count > 0 ? "fields"
                           : ours.kept          ? "sizes, types or payloads"
                                                : "axes",
                           other_name, listed_name);
    }
    return WF_OK;
}

// Drops the bits below the unit of a sum.
static void cut_to_units(wf_big *x) {
    int64_t lowest = WF_UNIT_EXPONENT >> 5;
    for (int i = 0; i < x->size && x->scale + i <= lowest; i++)
        x->limbs[i] &= x->scale + i == lowest ? UINT32_MAX << (WF_UNIT_EXPONENT & 31) : 0;
    wf_big_trim(x);
}

// WF_EDECLINED if they must be scaled one by one.
static wf_status add_scaled_counts(wf_sums *into, const wf_state *from, const wf_big *times,
                                   wf_error *err) {
    enum { PLANE = -WF_UNIT_EXPONENT / 32 }; // which the bit for 1 lies in
    uint64_t all = 0;
    for (int32_t cell = 0; cell < from->cells; cell++) all |= from->fills[cell];
    if (all > INT64_MAX) return WF_EDECLINED;
    wf_big factor;
    wf_big_set(&factor, 1, -WF_UNIT_EXPONENT % 32);
    wf_big_multiply(&factor, &factor, times);
    wf_sums counts = {.cells = from->cells};
    wf_status status = wf_sums_reserve(&counts, wf_plane_bit(PLANE), false, err);
    if (!status) wf_sums_add_planes(&counts, wf_plane_bit(PLANE), (const int64_t *)from->fills, 0);
    if (!status) status = wf_sums_add_scaled(into, &counts, &factor, err);
    wf_sums_clear(&counts);
    return status;
}

static wf_status add_sums(wf_tally *into, int output, const wf_tally *from, int source,
                          wf_role role, double factor, wf_error *err) {
    const wf_state *state = &from->states[source];
    bool counted = !wf_output_has(&from->outputs[source], role); // each weight was 1
    wf_big times, sum;
    wf_big_set_double(&times, factor);
    if (role == WF_ROLE_WW) wf_big_multiply(&times, &times, &times);
    wf_sums *sums = wf_tally_sums(into, output, role);
    wf_status status = counted
                           ? add_scaled_counts(sums, state, &times, err)
                           : wf_sums_add_scaled(sums, &state->sums[role - WF_ROLE_W], &times, err);
    if (status != WF_EDECLINED) return status;
    for (int32_t cell = 0; cell < state->cells; cell++) {
        double special = counted ? 0 : wf_state_sum(state, role, cell, &sum);
        if (counted) wf_big_set(&sum, state->fills[cell], 0);
        if (!isfinite(special)) {
            special *= role == WF_ROLE_WW ? fabs(factor) : factor;
            wf_words flags = {.seen = isnan(special) ? WF_SEEN_NAN
                                      : special > 0  ? WF_SEEN_PLUS_INFINITY
                                                     : WF_SEEN_MINUS_INFINITY};
            WF_TRY(wf_tally_add_words(into, output, role, cell, &flags, err));
        } else if (sum.size) {
            wf_big_multiply(&sum, &sum, &times);
            cut_to_units(&sum);
            WF_TRY(wf_tally_add_big(into, output, role, cell, &sum, err));
        }
    }
    return WF_OK;
}

static wf_status add_output(wf_tally *into, int output, const wf_tally *from, int source,
                            double factor, wf_error *err) {
    const wf_output *declared = &into->outputs[output];
    bool replicated = from->outputs[source].replicated;
    for (int32_t cell = 0; replicated && cell < into->states[output].cells; cell++) {
        wf_cell estimate = wf_tally_cell(from, source, cell);
        WF_TRY(wf_tally_add_estimate(into, output, cell, &estimate, factor, err));
    }
    for (wf_role role = WF_ROLE_W; !replicated && role <= WF_ROLE_XX; role++)
        if (wf_output_has(declared, role))
            WF_TRY(add_sums(into, output, from, source, role, factor, err));
    wf_state *state = &into->states[output];
    const wf_state *given = &from->states[source];
    for (int32_t cell = 0; (state->fills || state->best) && cell < state->cells; cell++) {
        if (state->fills) wf_tally_add_count(into, output, WF_ROLE_FILLS, cell, given->fills[cell]);
        if (!state->best || !given->best[cell].rank) continue;
        double best = wf_best_value(declared->kind, given->best[cell].rank);
        wf_tally_add_best(into, output, cell, best, given->best[cell].event);
    }
    state->nans += given->nans;
    state->rows += given->rows;
    state->row_hashes += given->row_hashes;
    return WF_OK;
}

// Its cells are scaled under their own items, which then join those of the sum.
static wf_status add_sparse(wf_tally *into, int output, const wf_tally *from, int source,
                            double factor, wf_error *err) {
    const wf_state *given = &from->states[source];
    wf_tally *scaled;
    WF_TRY(wf_tally_new(&into->outputs[output], 1, &scaled, err));
    wf_status status = wf_tally_set_items(scaled, 0, given->items, given->item_count, err);
    if (!status) status = add_output(scaled, 0, from, source, factor, err);
    if (!status) status = wf_tally_take_output(into, output, scaled, err);
    wf_tally_free(scaled);
    return status;
}

static wf_status remark_if_incomplete(wf_result *into, const wf_result *from, const char *name,
                                      wf_error *err) {
    if (!from->part_count || wf_result_is_complete(from)) return WF_OK;
    wf_text missing = {0};
    wf_text_printf(&missing, "from %s: ", name);
    wf_result_name_missing(from, &missing);
    wf_status status = wf_text_status(&missing, err);
    if (!status)
        status =
            wf_result_remark(into, &(wf_remark){WF_REMARK_INCOMPLETE, .name = missing.data}, err);
    wf_text_release(&missing);
    return status;
}

static wf_status add_sample(wf_result *into, const wf_result *from, double factor, const char *name,
                            wf_error *err) {
    if (!isfinite(factor)) return wf_fail(err, WF_EUSAGE, "the factor of %s is not finite", name);
    const char *first = into->sample_count ? into->samples->name : name;
    WF_TRY(check_has_outputs(into, first, from, name, err));
    WF_TRY(check_has_outputs(from, name, into, first, err));
    for (int i = 0; i < into->output_count; i++) {
        const char *output = into->outputs[i].name;
        int source = find_output(from, output, i);
        wf_status status = (wf_output_is_sparse(&into->outputs[i]) ? add_sparse : add_output)(
            into->tally, i, from->tally, source, factor, err);
        if (status == WF_EDATA) wf_error_prefix(err, "cannot scale '%s' of %s: ", output, name);
        WF_TRY(status);
    }
    for (size_t i = 0; i < from->device_count; i++)
        WF_TRY(wf_result_add_device(into, &from->devices[i], err));
    WF_TRY(wf_result_add_reads(into, from, err));
    WF_TRY(wf_result_add_remarks(into, from, err));
    wf_result_drop_quantiles(into);
    WF_TRY(remark_if_incomplete(into, from, name, err));
    into->seconds += from->seconds;
    char digest[33];
    wf_tally_digest(from->tally, digest);
    return wf_result_add_sample(into, &(wf_sample){name, digest, factor, from->events}, err);
}

// Keeps as much of the origin as all samples share.
static wf_status share_origin(wf_result *into, const wf_result *const *results, size_t count,
                              wf_error *err) {
    const wf_result *first = results[0];
    into->arithmetic = first->arithmetic;
    for (size_t i = 1; i < count; i++) {
        if (results[i]->arithmetic != first->arithmetic) into->arithmetic = 0;
        if (strcmp(results[i]->kernel, first->kernel) != 0) into->kernel = "";
        if (memcmp(results[i]->fingerprint, first->fingerprint, sizeof first->fingerprint) != 0)
            memset(into->fingerprint, 0, sizeof into->fingerprint);
    }
    for (size_t k = 0; k < first->setting_count; k++) {
        const wf_setting *setting = &first->settings[k];
        size_t i = 1;
        while (i < count && strcmp(wf_result_setting(results[i], setting), setting->value) == 0)
            i++;
        if (i == count)
            WF_TRY(wf_result_set(into, setting->kind, setting->name, setting->value, err));
    }
    return WF_OK;
}

static wf_status new_derived(const wf_result *like, wf_result **out, wf_error *err) {
    wf_output *outputs = calloc((size_t)like->output_count + 1, sizeof *outputs);
    if (!outputs) return wf_out_of_memory(err);
    for (int i = 0; i < like->output_count; i++) outputs[i] = scaled_form(&like->outputs[i]);
    wf_status status =
        wf_result_new(outputs, like->output_count, like->kernel, like->fingerprint, out, err);
    free(outputs);
    return status;
}

wf_status wf_result_add_samples(const wf_result *const *results, const double *factors,
                                const char *const *names, size_t count, wf_result **out,
                                wf_error *err) {
    if (!count) return wf_fail(err, WF_EUSAGE, "there are no results to add");
    wf_result *sum;
    WF_TRY(new_derived(results[0], &sum, err));
    wf_status status = share_origin(sum, results, count, err);
    for (size_t i = 0; i < count && !status; i++) {
        wf_error number;
        wf_error_set(&number, "sample %zu", i + 1);
        const char *name = names && names[i] ? WF_SHOWN(names[i]) : number.message;
        status = add_sample(sum, results[i], factors[i], name, err);
    }
    if (!status) status = wf_result_gather_spans(sum, results, err);
    if (status)
        wf_result_free(sum);
    else
        *out = sum;
    return status;
}
