// kernel.c: makes the kernel that a command line names, and its job.
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static wf_status compile(const arguments *given, char **flags, wf_kernel **out, char **errors,
                         wf_error *err) {
    for (int i = 0, count = 0; i < given->setting_count; i++) {
        const setting *s = &given->settings[i];
        bool is_long = s->option->id == OPTION_IMPORT || s->option->id == OPTION_POINT;
        if (!is_long && s->option->id != OPTION_INCLUDE && s->option->id != OPTION_DEFINE) continue;
        char *flag;
        if (asprintf(&flag, "%s%s%s", s->option->name, is_long ? "=" : "", s->value) < 0)
            return WF_ENOMEM;
        flags[count++] = flag;
    }
    wf_status status =
        wf_kernel_compile(given->operands[0], NULL, (const char *const *)flags, out, errors, err);
    return status == WF_EIO ? WF_EUSAGE : status;
}

int load_kernel(const arguments *given, wf_kernel **out) {
    wf_error err = {"out of memory"};
    char **flags = calloc((size_t)given->setting_count + 1, sizeof *flags);
    char *errors = NULL;
    wf_status status = flags ? compile(given, flags, out, &errors, &err) : WF_ENOMEM;
    for (int i = 0; flags && flags[i]; i++) free(flags[i]);
    free(flags);
    int failure = errors ? report_compile_errors(errors) : report(status, &err);
    wf_text_free(errors);
    return failure;
}

int set_up_study(wf_job *job, const arguments *given, wf_saved what) {
    int failure = check_output_formats(given, what);
    if (!failure) failure = configure_job(job, given);
    if (!failure) failure = check_outputs_of(job, given, what);
    watch_job(job);
    return failure;
}

static int set_derivatives(wf_job *job, const arguments *given) {
    char *list = NULL;
    int failure = join_values(given, OPTION_GRAD, ",", &list);
    int order = last_value(given, OPTION_HESSIAN) ? 2 : list != NULL;
    const char **names = calloc((list ? strlen(list) : 0) + 2, sizeof *names);
    size_t count = 0;
    for (char *rest = list; names && rest;) names[count++] = strsep(&rest, ",");
    wf_error err = {"out of memory"};
    if (!failure)
        failure = report(names ? wf_job_set_derivatives(job, order, names, &err) : WF_ENOMEM, &err);
    free(names);
    free(list);
    return failure;
}

int with_job(const arguments *given, int (*use)(wf_job *, const arguments *)) {
    wf_kernel *kernel = NULL;
    wf_job *job = NULL;
    wf_error err;
    int failure = load_kernel(given, &kernel);
    if (!failure) failure = report(wf_job_new(kernel, &job, &err), &err);
    if (!failure) failure = set_derivatives(job, given);
    if (!failure) failure = use(job, given);
    finish_guarded_jobs();
    wf_job_free(job);
    wf_kernel_free(kernel);
    return failure;
}
