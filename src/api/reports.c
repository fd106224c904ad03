// reports.c: describes and saves a machine, a tuning or an explanation.
#include "api/api.h"
#include "api/file_kind.h"
#include "report/explain.h"
#include "report/machine.h"
#include "report/tuning.h"

typedef enum format { HTML, JSON, TEXT, FORMATS } format;

#define WRITE(name, subject, as, out)         \
    ((as) == HTML   ? wf_report_##name##_html \
     : (as) == JSON ? wf_report_##name##_json \
                    : wf_report_##name##_text)(subject, out)

static wf_text write_report(wf_saved what, const void *subject, format as) {
    wf_text text = {0};
    if (what == WF_SAVED_MACHINE) WRITE(machine, subject, as, &text);
    if (what == WF_SAVED_TUNING) WRITE(tuning, subject, as, &text);
    if (what == WF_SAVED_EXPLANATION) WRITE(explanation, subject, as, &text);
    return text;
}

// The format that a path names, provided that saving may replace what is there.
static wf_status find_format(wf_saved what, const char *path, unsigned flags, format *out,
                             wf_error *err) {
    static const char *const extensions[] = {[HTML] = ".html", [JSON] = ".json", [TEXT] = ".txt"};
    wf_file_kind kind = what == WF_SAVED_MACHINE  ? WF_FILE_MACHINE
                        : what == WF_SAVED_TUNING ? WF_FILE_TUNING
                                                  : WF_FILE_EXPLANATION;
    for (*out = HTML; *out < FORMATS; ++*out)
        if (wf_has_extension(path, extensions[*out]))
            return wf_check_replaceable(path, kind, flags & WF_FORCE, err);
    return wf_fail(err, WF_EUSAGE, "cannot write %s to %s: the format must be .html, .json or .txt",
                   wf_file_kind_name(kind), path);
}

wf_status wf_check_report_path(wf_saved what, const char *path, unsigned flags, wf_error *err) {
    format found;
    return find_format(what, path, flags, &found, err);
}

static wf_status describe(wf_saved what, const void *subject, unsigned flags, char **out,
                          wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text text = write_report(what, subject, flags & WF_AS_JSON ? JSON : TEXT);
    return wf_hand_over(WF_OK, &text, out, err);
}

static wf_status save(wf_saved what, const void *subject, const char *path, unsigned flags,
                      wf_error *err) {
    WF_IN_STANDARD_STATE;
    format as;
    WF_TRY(find_format(what, path, flags, &as, err));
    wf_text text = write_report(what, subject, as);
    return wf_save_text(WF_OK, &text, path, err);
}

wf_status wf_machine_describe(const wf_machine *machine, unsigned flags, char **out,
                              wf_error *err) {
    return describe(WF_SAVED_MACHINE, machine, flags, out, err);
}

wf_status wf_machine_check_path(const char *path, wf_error *err) {
    return wf_check_path(WF_SAVED_MACHINE, path, 0, err);
}

wf_status wf_machine_save(const wf_machine *machine, const char *path, wf_error *err) {
    return save(WF_SAVED_MACHINE, machine, path, 0, err);
}

wf_status wf_machine_save_with(const wf_machine *machine, const char *path, unsigned flags,
                               wf_error *err) {
    return save(WF_SAVED_MACHINE, machine, path, flags, err);
}

wf_status wf_tuning_describe(const wf_tuning *tuning, unsigned flags, char **out, wf_error *err) {
    return describe(WF_SAVED_TUNING, tuning, flags, out, err);
}

wf_status wf_tuning_check_path(const char *path, wf_error *err) {
    return wf_check_path(WF_SAVED_TUNING, path, 0, err);
}

wf_status wf_tuning_save(const wf_tuning *tuning, const char *path, wf_error *err) {
    return save(WF_SAVED_TUNING, tuning, path, 0, err);
}

wf_status wf_tuning_save_with(const wf_tuning *tuning, const char *path, unsigned flags,
                              wf_error *err) {
    return save(WF_SAVED_TUNING, tuning, path, flags, err);
}

wf_status wf_explanation_describe(const wf_explanation *explanation, unsigned flags, char **out,
                                  wf_error *err) {
    return describe(WF_SAVED_EXPLANATION, explanation, flags, out, err);
}

wf_status wf_explanation_check_path(const char *path, wf_error *err) {
    return wf_check_path(WF_SAVED_EXPLANATION, path, 0, err);
}

wf_status wf_explanation_save(const wf_explanation *explanation, const char *path, wf_error *err) {
    return save(WF_SAVED_EXPLANATION, explanation, path, 0, err);
}

wf_status wf_explanation_save_with(const wf_explanation *explanation, const char *path,
                                   unsigned flags, wf_error *err) {
    return save(WF_SAVED_EXPLANATION, explanation, path, flags, err);
}
