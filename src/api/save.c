// save.c: writes a result in the format that a path names.
#include <string.h>

#include "api/api.h"
#include "api/file_kind.h"
#include "format/root/write_result.h"
#include "report/report.h"
#include "result/datasets.h"

typedef struct format {
    const char *extension;
    wf_status (*write)(const wf_result *, wf_text *out, wf_error *);
    wf_status (*check)(const wf_output *, wf_error *); // NULL if it holds any output
} format;

static wf_status write_text(const wf_result *result, wf_text *out, wf_error *err) {
    return wf_report_text(result, &(wf_report_style){.unicode = true}, out, err);
}

static wf_status write_root(const wf_result *result, wf_text *out, wf_error *err) {
    if (!result->dataset_count) return wf_root_write_result(result, out, err);
    wf_result *pieces;
    WF_TRY(wf_result_split_by(result, "{output}_{sample}", &pieces, err));
    wf_status status = WF_OK;
    for (int i = 0; i < pieces->output_count && !status; i++)
        status = wf_root_check_output(&pieces->outputs[i], err);
    if (!status) status = wf_root_write_result(pieces, out, err);
    wf_result_free(pieces);
    return status;
}

static const format formats[] = {{".json", wf_result_to_json, NULL},
                                 {".root", write_root, wf_root_check_output},
                                 {".html", wf_report_html, NULL},
                                 {".svg", wf_report_svg, NULL},
                                 {".txt", write_text, NULL}};

static wf_status find_format(const char *path, const wf_output *outputs, int count,
                             const format **out, wf_error *err) {
    for (const format *f = formats; f < formats + WF_COUNT_OF(formats); f++) {
        if (!wf_has_extension(path, f->extension)) continue;
        *out = f;
        wf_error why;
        for (int i = 0; f->check && i < count; i++) {
            wf_output shown = wf_output_as_shown(&outputs[i]);
            if (f->check(&shown, &why))
                return wf_fail(err, WF_EUSAGE, "cannot write a result to %s: %s; use .json", path,
                               why.message);
        }
        return WF_OK;
    }
    bool suits_rows = wf_has_extension(path, ".csv") || wf_has_extension(path, ".npz");
    return wf_fail(err, WF_EUSAGE,
                   "cannot write a result to %s: the format must be .root, .html, .svg, .json or "
                   ".txt%s",
                   path, suits_rows ? "; rows go to a file with --rows OUTPUT=FILE" : "");
}

wf_status wf_check_path(wf_saved what, const char *path, unsigned flags, wf_error *err) {
    if (what == WF_SAVED_RESULT) {
        const format *found;
        WF_TRY(find_format(path, NULL, 0, &found, err));
        WF_TRY(wf_check_replaceable(path, WF_FILE_RESULT, flags & WF_FORCE, err));
    } else {
        WF_TRY(wf_check_report_path(what, path, flags, err));
    }
    return wf_check_writable(path, err);
}

wf_status wf_result_check_path(const char *path, wf_error *err) {
    return wf_check_path(WF_SAVED_RESULT, path, 0, err);
}

wf_status wf_job_check_result_path(const wf_job *job, const char *path, wf_error *err) {
    const format *found;
    WF_TRY(find_format(path, job->module->outputs, job->module->output_count, &found, err));
    return wf_job_check_unused(job, WF_FOR_RESULT, path, err);
}

wf_status wf_job_check_split_path(const wf_job *job, const char *pattern, const char *path,
                                  wf_error *err) {
    WF_IN_STANDARD_STATE;
    const wf_module *module = job->module;
    if (job->samples && job->samples->count > 1 && !strstr(pattern, "{sample}"))
        return wf_fail(err, WF_EUSAGE, "cannot split by '%s': it needs {sample}", pattern);
    wf_result *blank = NULL, *pieces = NULL;
    const format *found;
    wf_status status = wf_result_new_from(&module->arena, module->outputs, module->output_count,
                                          module->name, module->fingerprint, &blank, err);
    if (!status) status = wf_result_split_by(blank, pattern, &pieces, err);
    if (!status) status = find_format(path, pieces->outputs, pieces->output_count, &found, err);
    wf_result_free(pieces);
    wf_result_free(blank);
    return status ? status : wf_job_check_unused(job, WF_FOR_RESULT, path, err);
}

wf_status wf_result_render(const wf_result *result, const char *extension, char **out, size_t *size,
                           wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_error path;
    wf_error_set(&path, "result%s", extension);
    const format *found;
    WF_TRY(find_format(path.message, result->outputs, result->output_count, &found, err));
    wf_text text = {0};
    wf_status status = found->write(result, &text, err);
    size_t written = text.size;
    WF_TRY(wf_hand_over(status, &text, out, err));
    *size = written;
    return WF_OK;
}

wf_status wf_result_save(const wf_result *result, const char *path, wf_error *err) {
    return wf_result_save_with(result, path, 0, err);
}

wf_status wf_result_save_with(const wf_result *result, const char *path, unsigned flags,
                              wf_error *err) {
    WF_IN_STANDARD_STATE;
    const format *found;
    WF_TRY(find_format(path, result->outputs, result->output_count, &found, err));
    if (wf_result_has_read(result, path))
        return wf_fail(err, WF_EUSAGE, "cannot write %s: the result was made from it", path);
    WF_TRY(wf_check_replaceable(path, WF_FILE_RESULT, flags & WF_FORCE, err));
    wf_text text = {0};
    return wf_save_text(found->write(result, &text, err), &text, path, err);
}
