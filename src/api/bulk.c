// bulk.c: all of a result's cells at once.
#include "api/api.h"

void wf_result_array(const wf_result *result, int output, wf_quantity quantity, double *out) {
    WF_IN_STANDARD_STATE;
    if (wf_result_cells(result, output)) wf_tally_array(result->tally, output, quantity, out);
}

wf_status wf_result_to_bytes(const wf_result *result, char **out, size_t *size, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text bytes = {0};
    WF_TRY(wf_hand_over(wf_result_write_image(result, &bytes, err), &bytes, out, err));
    *size = bytes.size;
    return WF_OK;
}

wf_status wf_result_from_bytes(const char *bytes, size_t size, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    return wf_result_is_image(bytes, size) ? wf_result_read_image(bytes, size, out, err)
                                           : wf_result_parse(bytes, size, out, err);
}
