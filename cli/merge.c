// merge.c: `warpfold merge`: joins the results of disjoint events.
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

// Results are not kept once they are merged, so the other party to a conflict is looked for anew.
static int report_conflict(const arguments *given, int index, const wf_result *refused,
                           const wf_error *cause) {
    const char *path = given->operands[index];
    for (int i = 0; i < index; i++) {
        wf_result *earlier = NULL;
        wf_error err;
        bool conflicts = !wf_result_load(given->operands[i], &earlier, &err) &&
                         wf_result_merge(earlier, refused, &err) == WF_EDATA;
        wf_result_free(earlier);
        if (conflicts)
            return complain(EXIT_FAILED, "cannot merge %s and %s: %s", given->operands[i], path,
                            err.message);
    }
    return complain(EXIT_FAILED, "cannot merge %s: %s", path, cause->message);
}

enum { MOST_READERS = 8 };

typedef struct reader {
    const char *path;
    pthread_t thread;
    bool has_thread;
    wf_result *result;
    wf_status status;
    wf_error err;
} reader;

static void *read_result(void *context) {
    reader *r = context;
    r->status = wf_result_load(r->path, &r->result, &r->err);
    return NULL;
}

static int count_readers(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    return cores < MOST_READERS ? cores : MOST_READERS;
}

// To read and check a file takes far longer than to add it, so several are read at once.
static int merge_some(const arguments *given, int first, int count, wf_result **whole) {
    reader readers[MOST_READERS];
    for (int i = 0; i < count; i++) {
        reader *r = &readers[i];
        *r = (reader){.path = given->operands[first + i]};
        r->has_thread = i > 0 && pthread_create(&r->thread, NULL, read_result, r) == 0;
    }
    int failure = 0;
    for (int i = 0; i < count; i++) {
        reader *r = &readers[i];
        if (r->has_thread) pthread_join(r->thread, NULL);
        if (!r->has_thread && !failure) read_result(r);
        if (!failure) failure = report(r->status, &r->err);
        if (!failure && !*whole) {
            *whole = r->result;
            continue;
        }
        if (!failure && wf_result_merge(*whole, r->result, &r->err))
            failure = report_conflict(given, first + i, r->result, &r->err);
        wf_result_free(r->result);
    }
    return failure;
}

static int warn_of_gaps(const wf_result *result) {
    if (wf_result_check_complete(result, NULL)) return 0; // they have been named
    char *gaps = NULL;
    wf_error err;
    int failure = report(wf_result_gaps(result, &gaps, &err), &err);
    if (!failure && *gaps) complain(0, "warning: no result holds %s", gaps);
    wf_text_free(gaps);
    return failure;
}

static int merge_files(const arguments *given) {
    wf_result *whole = NULL;
    int failure = check_outputs(given, WF_SAVED_RESULT), most = count_readers();
    for (int first = 0, left; !failure && (left = given->operand_count - first) > 0; first += most)
        failure = merge_some(given, first, left < most ? left : most, &whole);
    if (!failure) failure = check_complete(given, whole, "the merged result");
    if (!failure) failure = warn_of_gaps(whole);
    if (!failure) failure = deliver_result(given, whole);
    wf_result_free(whole);
    return failure;
}

static int add_operands(arguments *all, const char *argument, char **paths) {
    size_t count;
    wf_error err;
    int failure = report(wf_expand_path(argument, paths, &count, &err), &err);
    if (failure) return failure;
    char **operands =
        reallocarray(all->operands, (size_t)all->operand_count + count, sizeof(char *));
    if (!operands) return complain(EXIT_FAILED, "out of memory");
    all->operands = operands;
    for (char *path = *paths; count--; path += strlen(path) + 1)
        operands[all->operand_count++] = path;
    return 0;
}

// A large job has more shards than a command line holds, so patterns and lists serve too.
static int merge(const arguments *given) {
    arguments all = {.settings = given->settings, .setting_count = given->setting_count};
    char **paths = calloc((size_t)given->operand_count, sizeof *paths);
    if (!paths) return complain(EXIT_FAILED, "out of memory");
    int failure = 0;
    for (int i = 0; i < given->operand_count && !failure; i++)
        failure = add_operands(&all, given->operands[i], &paths[i]);
    if (!failure && all.operand_count) failure = merge_files(&all);
    for (int i = 0; i < given->operand_count; i++) wf_text_free(paths[i]);
    free(paths);
    free(all.operands);
    return failure;
}

const command merge_command = {.name = "merge",
                               .operands = "RESULT...",
                               .summary = "join the results of shards, or of other events, exactly",
                               .least_operands = 1,
                               .most_operands = INT_MAX,
                               .options = {result_options, partial_options},
                               .run = merge};
