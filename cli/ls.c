// ls.c: `warpfold ls`: lists what a file holds.
#include "cli.h"

static int list_file(const arguments *given) {
    char *text = NULL;
    wf_error err;
    unsigned flags = flags_of(given) | (last_value(given, OPTION_DECLARE) ? WF_AS_INPUTS : 0);
    wf_status status = wf_describe_file_of(NULL, last_value(given, OPTION_CSV), given->operands[0],
                                           last_value(given, OPTION_TREE), flags, &text, &err);
    return print_text(status, text, &err);
}

static const option options[] = {
    {"--tree", "PATH", OPTION_TREE, "list only this tree"},
    {"--csv", "OPTIONS", OPTION_CSV, "how text is written, such as decimal=comma,header=2"},
    {"--declare", NULL, OPTION_DECLARE, "print them as a kernel declares them"},
    {"--json", NULL, OPTION_JSON, "print JSON"},
    {0},
};

const command ls_command = {.name = "ls",
                            .operands = "FILE",
                            .summary = "list a file's trees and columns, corrections or model",
                            .least_operands = 1,
                            .most_operands = 1,
                            .options = {options},
                            .run = list_file};
