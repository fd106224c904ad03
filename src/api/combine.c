// combine.c: merges public results, scales and adds them, and says what they lack.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "result/datasets.h"

wf_status wf_result_copy(const wf_result *result, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    return wf_result_clone(result, out, err);
}

wf_status wf_result_merge(wf_result *into, const wf_result *other, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (into == other) return wf_fail(err, WF_EDATA, "a result cannot be merged with itself");
    wf_status status = wf_result_absorb(into, other, err);
    wf_result *copy;
    if (status != WF_EDATA || wf_result_clone(other, &copy, NULL)) return status;
    if (wf_results_tell_files_apart(into, copy)) status = wf_result_absorb(into, copy, err);
    wf_result_free(copy);
    return status;
}

wf_status wf_result_check_complete(const wf_result *result, wf_error *err) {
    if (wf_result_is_complete(result)) return WF_OK;
    wf_text missing = {0};
    wf_result_name_missing(result, &missing);
    wf_status status = wf_text_status(&missing, err);
    if (!status) status = wf_fail(err, WF_EDATA, "missing %s", missing.data);
    wf_text_release(&missing);
    return status;
}

wf_status wf_result_gaps(const wf_result *result, char **out, wf_error *err) {
    wf_text text = {0};
    wf_result_name_uncovered(result, &text);
    return wf_hand_over(WF_OK, &text, out, err);
}

wf_status wf_result_add(const wf_result *const *results, const double *factors,
                        const char *const *names, size_t count, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    for (size_t i = 0; i < count; i++)
        if (results[i]->dataset_count)
            return wf_fail(err, WF_EDATA,
                           "a run over samples has its scales, and cannot be added or scaled");
    return wf_result_add_samples(results, factors, names, count, out, err);
}

wf_status wf_result_scale(const wf_result *result, double factor, wf_result **out, wf_error *err) {
    return wf_result_add(&result, &factor, NULL, 1, out, err);
}

size_t wf_result_samples(const wf_result *result) { return result->sample_count; }

static const wf_dataset *dataset_at(const wf_result *result, int index) {
    return index >= 0 && (size_t)index < result->dataset_count ? &result->datasets[index] : NULL;
}

const wf_result *wf_result_sample(const wf_result *result, int index) {
    return dataset_at(result, index) ? result->datasets[index].scaled : NULL;
}

const char *wf_result_sample_name(const wf_result *result, int index) {
    return dataset_at(result, index) ? result->datasets[index].name : NULL;
}

double wf_result_sample_scale(const wf_result *result, int index) {
    return dataset_at(result, index) ? result->datasets[index].scale : NAN;
}

wf_status wf_result_split(const wf_result *result, const char *pattern, wf_result **out,
                          wf_error *err) {
    WF_IN_STANDARD_STATE;
    return wf_result_split_by(result, pattern, out, err);
}

static const wf_remark *find_remark(const wf_result *result, wf_remark_kind kind,
                                    const char *name) {
    for (size_t i = 0; i < result->remark_count; i++)
        if (result->remarks[i].kind == kind && strcmp(result->remarks[i].name, name) == 0)
            return &result->remarks[i];
    return NULL;
}

static const char *remarked_on(const wf_result *result, wf_remark_kind kind, int index) {
    for (size_t i = 0; i < result->remark_count; i++)
        if (result->remarks[i].kind == kind && index-- == 0) return result->remarks[i].name;
    return NULL;
}

const char *wf_result_table_left_out(const wf_result *result, int index) {
    return remarked_on(result, WF_REMARK_LEFT_OUT, index);
}

const char *wf_result_skipped_file(const wf_result *result, int index) {
    return remarked_on(result, WF_REMARK_SKIPPED, index);
}

uint64_t wf_result_defaults(const wf_result *result, const char *input) {
    const wf_remark *remark = find_remark(result, WF_REMARK_DEFAULTS, input);
    return remark ? remark->number : 0;
}

double wf_result_quantile(const wf_result *result, double probability) {
    WF_IN_STANDARD_STATE;
    const wf_remark *remark =
        find_remark(result, WF_REMARK_QUANTILE, wf_format_double(probability + 0).text);
    return remark ? strtod(remark->place, NULL) : NAN;
}

uint64_t wf_result_first_not_finite(const wf_result *result, const char *output) {
    const wf_remark *remark = find_remark(result, WF_REMARK_NOT_FINITE, output);
    return remark ? remark->number : UINT64_MAX;
}
