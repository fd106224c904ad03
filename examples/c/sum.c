// Sums three numbers exactly, and prints 2.  cc sum.c $(pkg-config --cflags --libs warpfold)
#include <stdio.h>
#include <warpfold.h>

int main(void) {
    const char *text = "input double x; param double scale = 1; output sum total;"
                       "void event(void) { fill(total, scale * x); }";
    const double x[] = {1, 1e30, -1e30};

    wf_error err;
    wf_kernel *kernel = NULL;
    wf_job *job = NULL;
    wf_result *result = NULL;
    wf_status status = wf_kernel_from_text("sum.wf", text, NULL, &kernel, &err);
    if (!status) status = wf_job_new(kernel, &job, &err);
    if (!status) status = wf_job_set_column(job, "x", WF_HOST_MEMORY, WF_F64, x, 3, &err);
    if (!status) status = wf_job_set_param_text(job, "scale", "2", &err);
    if (!status) status = wf_job_run(job, &result, &err);
    if (status) {
        fprintf(stderr, "%s\n", err.message);
    } else {
        printf("%g\n", wf_result_value(result, wf_result_find(result, "total"), 0));
    }
    wf_result_free(result);
    wf_job_free(job);
    wf_kernel_free(kernel);
    return status != WF_OK;
}
