// show.c: `warpfold show`: prints a saved result, and saves it in other formats.
#include "cli.h"

static int show(const arguments *given) {
    wf_result *result = NULL;
    wf_error err;
    int failure = check_outputs(given, WF_SAVED_RESULT);
    if (!failure) failure = report(wf_result_load(given->operands[0], &result, &err), &err);
    if (!failure) failure = deliver_result(given, result);
    wf_result_free(result);
    return failure;
}

const command show_command = {.name = "show",
                              .operands = "RESULT",
                              .summary = "print a saved result",
                              .least_operands = 1,
                              .most_operands = 1,
                              .options = {result_options},
                              .run = show};
