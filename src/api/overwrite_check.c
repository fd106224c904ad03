// overwrite_check.c: keeps a job from writing a file that it also reads, or writes for another
// purpose.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/api.h"
#include "api/file_kind.h"
#include "io/url.h"

// The folder that holds a path's file, which need not exist.
static bool stat_folder(const char *path, const char **name, struct stat *out) {
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(*name - path), path);
    return stat(folder, out) == 0;
}

static bool same_file(const char *first, const char *second) {
    wf_path_text room;
    first = wf_local_path(first, &room);
    struct stat a, b;
    const char *a_name, *b_name;
    if (stat(first, &a) != 0 || stat(second, &b) != 0)
        if (!stat_folder(first, &a_name, &a) || !stat_folder(second, &b_name, &b) ||
            strcmp(a_name, b_name) != 0)
            return false;
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
}

// A table's file may have a choice behind a colon.
static void find_table_file(const char *given, char file[PATH_MAX]) {
    snprintf(file, PATH_MAX, "%s", WF_LOCAL(given));
    for (char *colon; access(file, F_OK) != 0 && (colon = strrchr(file, ':'));) *colon = 0;
}

static bool is_table_file(const char *given, const char *path) {
    char file[PATH_MAX];
    find_table_file(given, file);
    return same_file(file, path);
}

wf_status wf_job_note_reads(const wf_job *job, wf_result *result, wf_error *err) {
    char file[PATH_MAX];
    for (int i = 0; i < job->module->table_count; i++) {
        if (!job->table_files[i] || wf_is_remote(job->table_files[i])) continue;
        find_table_file(job->table_files[i], file);
        WF_TRY(wf_result_note_read(result, file, err));
    }
    for (int i = 0; i < job->module->import_count; i++)
        WF_TRY(wf_result_note_read(result, WF_LOCAL(job->module->imports[i].path), err));
    return WF_OK;
}

static bool job_reads(const wf_job *job, const char *path) {
    if (access(path, F_OK) != 0) return false;
    for (int i = 0; i < job->path_count; i++) {
        const char *given = job->paths[i], *equals = strchr(given, '=');
        if (same_file(equals && access(given, F_OK) != 0 ? equals + 1 : given, path)) return true;
    }
    for (const struct wf_friend_chain *chain = job->friends.chains;
         chain < job->friends.chains + job->friends.count; chain++) {
        if (*chain->argument == '@' && same_file(chain->argument + 1, path)) return true;
        for (int i = 0; i < chain->files.count; i++)
            if (same_file(chain->files.items[i], path)) return true;
    }
    for (int part = 0; job->source && part < wf_source_part_count(job->source); part++)
        for (int i = 0; wf_source_friend(job->source, part, i); i++)
            if (same_file(wf_source_friend(job->source, part, i), path)) return true;
    for (int i = 0; i < job->lists.count; i++)
        if (same_file(job->lists.items[i], path)) return true;
    for (int i = 0; i < job->module->table_count; i++)
        if (job->table_files[i] && is_table_file(job->table_files[i], path)) return true;
    for (int i = 0; i < job->module->import_count; i++)
        if (job->module->imports[i].path && same_file(job->module->imports[i].path, path))
            return true;
    for (int i = 0; i < job->module->other_file_count; i++)
        if (same_file(job->module->other_files[i], path)) return true;
    return same_file(job->module->name, path);
}

static wf_status check_rows_and_input(const wf_job *job, int output, const char *path,
                                      wf_error *err) {
    for (int i = 0; i < job->module->output_count; i++)
        if (i != output && job->rows_files[i].path && same_file(job->rows_files[i].path, path))
            return wf_fail(err, WF_EUSAGE, "%s already takes the rows of '%s'", path,
                           job->module->outputs[i].name);
    if (!job_reads(job, path)) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "cannot write %s: the job reads it", path);
}

wf_status wf_job_check_unused(const wf_job *job, int output, const char *path, wf_error *err) {
    if (job->trace && path != job->trace && same_file(job->trace, path))
        return wf_fail(err, WF_EUSAGE, "%s already takes the trace", path);
    if (job->checkpoint && output != WF_FOR_CHECKPOINT && same_file(job->checkpoint, path))
        return wf_fail(err, WF_EUSAGE, "%s already takes the checkpoint", path);
    return check_rows_and_input(job, output, path, err);
}

static wf_status check_rows_file(const wf_job *job, int output, wf_error *err) {
    const char *path = job->rows_files[output].path;
    WF_TRY(wf_job_check_unused(job, output, path, err));
    wf_error draft;
    wf_error_set(&draft, "%s.part", path);
    if (job->checkpoint) WF_TRY(wf_job_check_unused(job, output, draft.message, err));
    return wf_check_replaceable(path, WF_FILE_ROWS, job->force || !wf_job_leads(job), err);
}

wf_status wf_job_check_outputs(const wf_job *job, wf_error *err) {
    if (job->trace) {
        WF_TRY(wf_job_check_unused(job, WF_FOR_RESULT, job->trace, err));
        WF_TRY(wf_check_replaceable(job->trace, WF_FILE_TRACE, job->force, err));
    }
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].path) WF_TRY(check_rows_file(job, i, err));
    return WF_OK;
}

void wf_job_set_force(wf_job *job, int force) { job->force = force; }
