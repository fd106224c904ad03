// datasets.c: keeps each sample's result both as it ran, so that shards merge exactly, and scaled.
#include "result/datasets.h"

#include <string.h>
#include <strings.h>

#include "fold/hash.h"
#include "result/internal.h"

static wf_status check_joins(const wf_result *result, const wf_dataset *given, wf_error *err) {
    const wf_result *run = given->run, *first = result->dataset_count ? result->datasets->run : run;
    bool fits = !run->dataset_count && !run->sample_count &&
                run->output_count == first->output_count &&
                run->events <= UINT64_MAX - result->events;
    for (int i = 0; fits && i < run->output_count; i++)
        fits = wf_output_equal(&run->outputs[i], &first->outputs[i]);
    for (size_t i = 0; fits && i < result->dataset_count; i++)
        fits = strcmp(result->datasets[i].name, given->name) != 0;
    if (fits) return WF_OK;
    return wf_fail(err, WF_EDATA, "sample '%s' does not belong with the others", given->name);
}

static wf_status append(wf_result *result, const wf_dataset *given, wf_error *err) {
    WF_TRY(check_joins(result, given, err));
    wf_arena *arena = &result->history;
    wf_dataset copy = *given;
    copy.name = wf_result_string(arena, given->name);
    copy.process = wf_result_string(arena, given->process);
    copy.variation = given->variation ? wf_result_string(arena, given->variation) : NULL;
    copy.scaled = given->run;
    wf_dataset *all = wf_arena_grow(arena, result->datasets, result->dataset_count, sizeof *all);
    if (!copy.name || !copy.process || (given->variation && !copy.variation) || !all)
        return wf_out_of_memory(err);
    result->datasets = all;
    const wf_result *run = given->run;
    for (size_t i = 0; i < run->device_count; i++)
        WF_TRY(wf_result_add_device(result, &run->devices[i], err));
    for (size_t i = 0; i < run->remark_count; i++)
        if (run->remarks[i].kind == WF_REMARK_SKIPPED)
            WF_TRY(wf_result_remark(result, &run->remarks[i], err));
    WF_TRY(wf_result_add_reads(result, run, err));
    if (copy.is_scaled)
        WF_TRY(wf_result_add_samples(&run, &copy.scale, &copy.name, 1, &copy.scaled, err));
    result->arithmetic = run->arithmetic;
    result->events += run->events;
    result->seconds += run->seconds;
    all[result->dataset_count++] = copy;
    return WF_OK;
}

wf_status wf_result_add_dataset(wf_result **result, const wf_dataset *given, wf_error *err) {
    const wf_result *run = given->run;
    wf_status status =
        *result ? WF_OK
                : wf_result_new(run->outputs, 0, run->kernel, run->fingerprint, result, err);
    if (!status) status = append(*result, given, err);
    if (status) wf_result_free(given->run);
    return status;
}

static wf_status check_alike(const wf_result *a, const wf_result *b, wf_error *err) {
    bool alike = a->dataset_count == b->dataset_count;
    for (size_t i = 0; alike && i < a->dataset_count; i++) {
        const wf_dataset *x = &a->datasets[i], *y = &b->datasets[i];
        alike = strcmp(x->name, y->name) == 0;
        if (alike && (x->is_scaled != y->is_scaled || x->scale != y->scale))
            return wf_fail(
                err, WF_EDATA, "the scale of sample '%s' is %s in one result and %s in the other",
                x->name, wf_format_double(x->scale).text, wf_format_double(y->scale).text);
    }
    return alike ? WF_OK : wf_fail(err, WF_EDATA, "the results do not have the same samples");
}

static wf_status add_merged(wf_result **sum, wf_dataset dataset, const wf_result *more,
                            wf_error *err) {
    WF_TRY(wf_result_clone(dataset.run, &dataset.run, err));
    wf_status status = more ? wf_result_absorb(dataset.run, more, err) : WF_OK;
    if (!status) return wf_result_add_dataset(sum, &dataset, err);
    wf_error_prefix(err, "sample '%s': ", dataset.name);
    wf_result_free(dataset.run);
    return status;
}

wf_status wf_datasets_merge(const wf_result *a, const wf_result *b, wf_result **out,
                            wf_error *err) {
    if (b) WF_TRY(check_alike(a, b, err));
    wf_result *sum = NULL;
    wf_status status = WF_OK;
    for (size_t i = 0; i < a->dataset_count && !status; i++)
        status = add_merged(&sum, a->datasets[i], b ? b->datasets[i].run : NULL, err);
    if (!status) status = wf_result_add_reads(sum, a, err);
    if (!status && b) status = wf_result_add_reads(sum, b, err);
    if (status)
        wf_result_free(sum);
    else
        *out = sum;
    return status;
}

void wf_result_hash_values(const wf_result *result, char digest[33]) {
    if (!result->dataset_count) {
        wf_tally_digest(result->tally, digest);
        return;
    }
    wf_hash hash;
    wf_hash_start(&hash);
    for (size_t i = 0; i < result->dataset_count; i++) {
        wf_tally_digest(result->datasets[i].scaled->tally, digest);
        wf_hash_string(&hash, result->datasets[i].name);
        wf_hash_string(&hash, digest);
    }
    wf_hash_finish(&hash, digest);
}

static int32_t find_nominal(const wf_axis *axis) {
    for (int32_t bin = 0; axis->names && bin < axis->bins; bin++)
        if (strcasecmp(axis->names[bin], "nominal") == 0) return bin;
    return -1;
}

int wf_variation_axis(const wf_output *output, int32_t *nominal) {
    int found = -1;
    for (int i = 0; i < output->axis_count; i++) {
        const wf_axis *axis = &output->axes[i];
        bool is_named = axis->names && axis->name && strcmp(axis->name, "variation") == 0;
        if (is_named || (found < 0 && find_nominal(axis) >= 0)) found = i;
    }
    *nominal = found < 0 ? 0 : find_nominal(&output->axes[found]);
    if (*nominal < 0) *nominal = 0;
    return found;
}
