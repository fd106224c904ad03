// samples.c: a list of samples, and the formulas of its scales. No file that it names is opened.
#include <string.h>

#include "fuzz/fuzz.h"
#include "source/samples.h"
#include "source/scale.h"

static wf_status value(void *context, const char *name, double *out, wf_error *err) {
    *out = 2;
    return wf_sample_find(context, name) ? WF_OK : wf_fail(err, WF_EUSAGE, "there is no %s", name);
}

static wf_status sum(void *context, const char *tree, const char *column, double *out,
                     wf_error *err) {
    (void)context, (void)err;
    *out = (double)strlen(tree ? tree : column);
    return WF_OK;
}

bool fuzz(const char *bytes, size_t size) {
    wf_sample_list *list;
    if (!SUCCEEDS(wf_samples_parse(bytes, size, "folder", &list, &error), STATUS(EDATA)))
        return false;
    REQUIRE(list->count > 0);
    for (const wf_listed_sample *s = list->samples; s < list->samples + list->count; s++) {
        REQUIRE(*s->name && s->process && !strchr(s->stem, '/') && s->file_count > 0);
        wf_scale_names names = {(void *)s->values, value, sum};
        if (s->scale)
            SUCCEEDS(wf_scale_compute(s->scale, &names, &(double){0}, &error), STATUS(EUSAGE));
    }
    wf_samples_free(list);
    return true;
}
