// outputs.c: obeys -o, --split, --force, --json and --partial.
#include <string.h>
#include <strings.h>

#include "cli.h"

unsigned flags_of(const arguments *given) {
    return last_value(given, OPTION_JSON) ? WF_AS_JSON : 0;
}

unsigned save_flags_of(const arguments *given) {
    return last_value(given, OPTION_FORCE) ? WF_FORCE : 0;
}

// NULL unless the file gets the result in pieces.
static const char *split_for(const arguments *given, const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".root") == 0 ? last_value(given, OPTION_SPLIT) : NULL;
}

static int check_paths(const arguments *given, wf_saved what, unsigned flags) {
    wf_error err;
    int failure = 0, at = 0;
    bool splits = false;
    for (const char *path; !failure && (path = next_value(given, OPTION_OUTPUT, &at));) {
        failure = report(wf_check_path(what, path, flags, &err), &err);
        splits |= split_for(given, path) != NULL;
    }
    if (!failure && !splits && last_value(given, OPTION_SPLIT))
        return complain(EXIT_USAGE, "--split needs -o FILE.root");
    return failure;
}

int check_outputs(const arguments *given, wf_saved what) {
    return check_paths(given, what, save_flags_of(given));
}

int check_output_formats(const arguments *given, wf_saved what) {
    return check_paths(given, what, WF_FORCE);
}

int check_outputs_of(const wf_job *job, const arguments *given, wf_saved what) {
    wf_error err;
    int failure = 0, at = 0;
    for (const char *path; !failure && (path = next_value(given, OPTION_OUTPUT, &at));) {
        const char *pattern = split_for(given, path);
        failure = report(pattern ? wf_job_check_split_path(job, pattern, path, &err)
                                 : wf_job_check_result_path(job, path, &err),
                         &err);
    }
    return failure ? failure : check_outputs(given, what);
}

int check_complete(const arguments *given, const wf_result *result, const char *name) {
    wf_error err;
    if (!wf_result_check_complete(result, &err)) return 0;
    if (last_value(given, OPTION_PARTIAL))
        return complain(0, "warning: %s is incomplete: %s", name, err.message);
    return complain(EXIT_FAILED, "%s is incomplete: %s; --partial takes it as it is", name,
                    err.message);
}

static int save(const arguments *given, const wf_result *result, const char *path) {
    const char *pattern = split_for(given, path);
    wf_result *pieces = NULL;
    wf_error err;
    wf_status status = pattern ? wf_result_split(result, pattern, &pieces, &err) : WF_OK;
    if (!status)
        status = wf_result_save_with(pieces ? pieces : result, path, save_flags_of(given), &err);
    wf_result_free(pieces);
    return report(status, &err);
}

// Files come first, as a closed pipe on standard output ends the process. One that cannot be
// written does not cost the user the others.
int deliver_result(const arguments *given, const wf_result *result) {
    int failure = 0, at = 0;
    for (const char *path; (path = next_value(given, OPTION_OUTPUT, &at));) {
        int status = save(given, result, path);
        if (status) failure = status;
    }
    return print_result(result, last_value(given, OPTION_JSON)) ? EXIT_FAILED : failure;
}
