// profile.c: a device's profile. It must read back as it is written, and explain a kernel.
#include "cost/probe/profile.h"
#include "fuzz/fuzz.h"

static const wf_kernel *kernel(void) {
    static wf_kernel *kept;
    static const char text[] = "const float t[4] = {1, 2, 3};"
                               "output weighted histogram h(integer(0, 3)); output sum s;"
                               "void event(void) { int k = event_number() % 4;"
                               "for (int i = 0; i < k; i++) fill(h, i, t[k]), fill(s, k); }";
    if (!kept) MUST_SUCCEED(wf_kernel_from_text("explained", text, NULL, &kept, &error));
    return kept;
}

static void check_written(const wf_profile *profile) {
    wf_text first = {0}, second = {0};
    wf_profile again;
    wf_profile_write(profile, &first);
    REQUIRE(is_json(first.data));
    MUST_SUCCEED(wf_profile_parse(first.data, first.size, &again, &error));
    wf_profile_write(&again, &second);
    require_equal(second.data, first.data);
    wf_text_release(&first);
    wf_text_release(&second);
}

static void explain(const char *path) {
    wf_job *job;
    MUST_SUCCEED(wf_job_new(kernel(), &job, &error));
    wf_job_set_event_count(job, 40);
    wf_explanation *explanation;
    if (SUCCEEDS(wf_job_explain(job, path, 0, &explanation, &error), STATUS(EDECLINED))) {
        char *text, *json;
        MUST_SUCCEED(wf_explanation_describe(explanation, 0, &text, &error));
        MUST_SUCCEED(wf_explanation_describe(explanation, WF_AS_JSON, &json, &error));
        REQUIRE(is_harmless(text));
        REQUIRE(is_json(json));
        wf_text_free(text);
        wf_text_free(json);
        wf_explanation_free(explanation);
    }
    wf_job_free(job);
}

bool fuzz(const char *bytes, size_t size) {
    wf_profile profile;
    if (!SUCCEEDS(wf_profile_parse(bytes, size, &profile, &error), STATUS(EDATA))) return false;
    // Only the probe writes profiles, and it writes no name that would need escapes.
    if (is_harmless(profile.name) && is_harmless(profile.description)) check_written(&profile);
    explain(as_file(bytes, size));
    return true;
}
