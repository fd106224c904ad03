// add.c: `warpfold add`: scales samples and adds them.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

// Numbers with * and / between them, such as a cross section times a luminosity over a count.
static bool parse_factor(const char *text, double *out) {
    *out = 1;
    for (char operation = '*', *end; operation; text = end + 1) {
        double number = strtod(text, &end);
        if (end == text || !isfinite(number) || (*end && !strchr("*/", *end))) return false;
        *out = operation == '*' ? *out * number : *out / number;
        operation = *end;
    }
    return isfinite(*out);
}

// Cuts the factor off RESULT:FACTOR, unless a file has that whole name.
static int take_factor(char *operand, double *factor) {
    char *colon = strrchr(operand, ':');
    *factor = 1;
    if (!colon || access(operand, F_OK) == 0) return 0;
    double tried;
    if (strstr(operand, "://") && !parse_factor(colon + 1, &tried)) return 0;
    if (!parse_factor(colon + 1, factor))
        return complain(EXIT_USAGE, "there is no file %s, and '%s' is not a finite factor", operand,
                        colon + 1);
    *colon = 0;
    return 0;
}

static int add_samples(const arguments *given, wf_result **samples, double *factors) {
    wf_error err;
    int failure = check_outputs(given, WF_SAVED_RESULT);
    for (int i = 0; i < given->operand_count && !failure; i++) {
        char *path = given->operands[i];
        failure = take_factor(path, &factors[i]);
        if (!failure) failure = report(wf_result_load(path, &samples[i], &err), &err);
        if (!failure) failure = check_complete(given, samples[i], path);
    }
    if (failure) return failure;
    wf_result *sum = NULL;
    wf_status status = wf_result_add((const wf_result *const *)samples, factors,
                                     (const char *const *)given->operands,
                                     (size_t)given->operand_count, &sum, &err);
    failure = status ? report(status, &err) : deliver_result(given, sum);
    wf_result_free(sum);
    return failure;
}

static int add(const arguments *given) {
    wf_result **samples = calloc((size_t)given->operand_count, sizeof(wf_result *));
    double *factors = calloc((size_t)given->operand_count, sizeof *factors);
    int failure = samples && factors ? add_samples(given, samples, factors)
                                     : complain(EXIT_FAILED, "out of memory");
    for (int i = 0; samples && i < given->operand_count; i++) wf_result_free(samples[i]);
    free(samples);
    free(factors);
    return failure;
}

const command add_command = {.name = "add",
                             .operands = "RESULT[:FACTOR]...",
                             .summary = "scale samples and add them up",
                             .least_operands = 1,
                             .most_operands = INT_MAX,
                             .options = {result_options, partial_options},
                             .run = add};
