// describe.c: tells a user what a data file holds.
#include "api/api.h"
#include "front/import/import.h"
#include "source/declare.h"

wf_status wf_describe_file(const char *path, const char *tree, unsigned flags, char **out,
                           wf_error *err) {
    return wf_describe_file_of(NULL, NULL, path, tree, flags, out, err);
}

wf_status wf_describe_file_of(const wf_file_format *formats, const char *csv, const char *path,
                              const char *tree, unsigned flags, char **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text text = {0};
    if ((flags & WF_AS_INPUTS) && (flags & WF_AS_JSON))
        return wf_fail(err, WF_EUSAGE, "ask for either declarations or JSON, not both");
    wf_status status = wf_import_describe(path, flags, &text, err);
    if (status != WF_EDECLINED) return wf_hand_over(status, &text, out, err);
    status = flags & WF_AS_INPUTS
                 ? wf_source_declare(path, formats, csv, tree, &text, err)
                 : wf_source_list(path, formats, csv, tree, flags & WF_AS_JSON, &text, err);
    return wf_hand_over(status, &text, out, err);
}
