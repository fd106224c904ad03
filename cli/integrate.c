// integrate.c: `warpfold integrate`: a run that adapts its points to the integrand.
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"

static const option options[] = {
    {"--rtol", "R", OPTION_RTOL, "stop at this relative error (default 1e-3, unless -n is given)"},
    {"--atol", "A", OPTION_ATOL, "or at this absolute error"},
    {"-n", "MOST", OPTION_COUNT, "the most points (default 1e9)"},
    {"--sampler", "NAME", OPTION_SAMPLER,
     "vegas (default), sobol (the same with no strata) or flat"},
    {"--unweight", "N", OPTION_UNWEIGHT, "make the rows those of N events of equal weight"},
    {0},
};

static int read_tolerance(const arguments *given, option_id id, const char *name, double *out) {
    const char *text = last_value(given, id);
    char *end = NULL;
    *out = text ? strtod(text, &end) : 0;
    if (!text || (!*end && *out > 0)) return 0;
    return complain(EXIT_USAGE, "%s takes a number above 0, such as 1e-4, not '%s'", name, text);
}

static int read_unweighted(const arguments *given, uint64_t *out) {
    const char *text = last_value(given, OPTION_UNWEIGHT);
    wf_error err;
    if (!text) return 0;
    if (wf_parse_count(text, out, &err)) return complain(EXIT_USAGE, "--unweight: %s", err.message);
    if (!*out) return complain(EXIT_USAGE, "--unweight takes a number of events above 0");
    if (last_value(given, OPTION_ROWS)) return 0;
    return complain(EXIT_USAGE, "--unweight needs a file for the events: --rows OUTPUT=FILE");
}

static void show_iteration(void *context, const wf_integration *so_far) {
    (void)context;
    const wf_iteration *last = &so_far->iterations[so_far->iteration_count - 1];
    erase_progress();
    fprintf(stderr, "%3d %13" PRIu64 " points  %.10g +- %.2g", so_far->iteration_count,
            last->points, last->value, last->error);
    if (so_far->dof) fprintf(stderr, "  chi2/dof %.2f", so_far->chi2 / so_far->dof);
    fputc('\n', stderr);
}

static int integrate_job(wf_job *job, const arguments *given) {
    wf_integration_spec spec = {.size = sizeof spec,
                                .sampler = last_value(given, OPTION_SAMPLER),
                                .on_iteration = isatty(STDERR_FILENO) ? show_iteration : NULL};
    wf_error err;
    int failure = read_tolerance(given, OPTION_RTOL, "--rtol", &spec.rtol);
    if (!failure) failure = read_tolerance(given, OPTION_ATOL, "--atol", &spec.atol);
    if (!failure) failure = read_unweighted(given, &spec.unweighted);
    if (!failure) failure = report(wf_job_set_integration(job, &spec, &err), &err);
    return failure ? failure : run_job(job, given);
}

static int integrate(const arguments *given) { return with_job(given, integrate_job); }

const command integrate_command = {.name = "integrate",
                                   .operands = "KERNEL",
                                   .summary = "integrate over a kernel's sample, to a tolerance",
                                   .least_operands = 1,
                                   .most_operands = 1,
                                   .options = {options, saving_options, binding_options,
                                               worker_options, running_options, result_options,
                                               kernel_options},
                                   .run = integrate};
