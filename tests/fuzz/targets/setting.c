// setting.c: a word of the command line: as a count, a parameter's value of each type, a macro
// and CSV options. A number that is accepted must be printed as one that reads the same.
#include <stdlib.h>
#include <string.h>

#include "data/convert.h"
#include "data/number.h"
#include "format/csv/options.h"
#include "fuzz/fuzz.h"

static bool as_scalar(const char *text, wf_type type) {
    wf_scalar value, again;
    if (!SUCCEEDS(wf_parse_scalar(type, text, &value, &error), STATUS(EUSAGE))) return false;
    uint64_t stored = 0;
    wf_scalar_store(type, &stored, 0, value);
    MUST_SUCCEED(wf_parse_scalar(type, wf_format_value(type, &stored, 0).text, &again, &error));
    REQUIRE(again == value);
    return true;
}

static bool as_param(const char *text) {
    static const char source[] = "param double a[2]; param float _Complex z, w[2]; void event() {}";
    static wf_kernel *kernel;
    if (!kernel) MUST_SUCCEED(wf_kernel_from_text("params", source, NULL, &kernel, &error));
    wf_job *job = short_job(kernel);
    bool accepted = false;
    for (int i = 0; wf_kernel_param(kernel, i); i++) {
        const char *name = wf_kernel_param(kernel, i)->name;
        accepted |= SUCCEEDS(wf_job_set_param_text(job, name, text, &error), STATUS(EUSAGE));
    }
    wf_job_free(job);
    return accepted;
}

static bool as_macro(const char *text) {
    static const char source[] = "#if N\noutput sum s; void event(void) { fill(s, F(1, N)); }\n"
                                 "#else\nvoid event(void) {}\n#endif\n";
    wf_text option = {0};
    wf_text_printf(&option, "-D%s", text);
    const char *options[] = {"-DN=1", option.data, NULL};
    wf_kernel *kernel = NULL;
    bool accepted = SUCCEEDS(wf_kernel_from_text("defined", source, options, &kernel, &error),
                             STATUS(ECOMPILE) | STATUS(EUSAGE));
    wf_kernel_free(kernel);
    wf_text_release(&option);
    return accepted;
}

bool fuzz(const char *bytes, size_t size) {
    char *text = as_string(bytes, size);
    uint64_t count;
    bool accepted = SUCCEEDS(wf_parse_count(text, &count, &error), STATUS(EUSAGE));
    for (int type = 0; type <= WF_F64; type++) accepted |= as_scalar(text, (wf_type)type);
    accepted |= as_param(text);
    if (strchr(text, '=') && !strstr(text, "include")) accepted |= as_macro(text);
    accepted |= SUCCEEDS(wf_csv_options_parse(text, &(wf_csv_options){0}, &error), STATUS(EUSAGE));
    free(text);
    return accepted;
}
