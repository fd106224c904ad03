// skims.c: readies what a job's rows files take from its input: columns, and whole trees.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "sink/skim.h"

wf_status wf_job_copy_trees(wf_job *job, const char *trees, wf_error *err) {
    return wf_keep_string(&job->copied_trees, trees, err);
}

void wf_job_close_skims(wf_job *job) {
    for (int i = 0; i < job->module->output_count; i++) {
        wf_skim_close(job->rows_files[i].skim);
        job->rows_files[i].skim = NULL;
        job->rows_files[i].layout = &job->module->outputs[i];
    }
    for (int i = 0; i < job->side_tree_count; i++) wf_text_release(&job->side_trees[i].batch);
    wf_arena_release(&job->side_arena);
    job->side_trees = NULL;
    job->side_tree_count = 0;
}

static void warn_of_missing(const wf_job *job, const wf_skim *skim) {
    const wf_source *source = wf_skim_source(skim);
    const wf_output *layout = wf_skim_layout(skim);
    for (int k = 0; job->listener.warning && k < wf_source_part_count(source); k++) {
        const wf_source_part *part = wf_source_part_at(source, k);
        for (int i = 0; part->entries && i < wf_skim_column_count(skim); i++) {
            if (part->present[i]) continue;
            wf_error text;
            wf_error_set(&text, "flags that a file lacks are kept as false, such as '%s' in %s",
                         layout->fields[i].name, part->name);
            job->listener.warning(job->listener.warning_context, text.message);
            return;
        }
    }
}

// A file's trees go with its first event, so that the shards of a job hold them once between them.
static bool starts_in_task(const wf_job *job, const wf_task *task, const wf_source_part *part) {
    if (part->first_event < wf_source_events(task->source))
        return part->first_event >= task->begin && part->first_event < task->end;
    return task->end == part->first_event && job->shard + 1 == job->split.shards;
}

static wf_status check_tree_name(const wf_job *job, const char *name, wf_error *err) {
    bool is_taken = false;
    for (int i = 0; i < job->module->output_count; i++)
        is_taken |= job->rows_files[i].path && strcmp(job->module->outputs[i].name, name) == 0;
    for (int i = 0; i + 1 < job->side_tree_count; i++)
        is_taken |= strcmp(job->side_trees[i].layout.name, name) == 0;
    return is_taken ? wf_fail(err, WF_EUSAGE, "the file would have two trees '%s'", name) : WF_OK;
}

static wf_status copy_trees(wf_job *job, const wf_task *task, wf_error *err) {
    wf_arena *arena = &job->side_arena;
    size_t size = strlen(job->copied_trees);
    char *rest = wf_arena_copy(arena, job->copied_trees, size);
    bool *wanted = WF_NEW(arena, bool, (size_t)job->path_count);
    job->side_trees = WF_NEW(arena, wf_side_tree, size + 1);
    if (!rest || !wanted || !job->side_trees) return wf_out_of_memory(err);
    for (int i = 0; i < job->path_count; i++)
        wanted[i] = starts_in_task(job, task, wf_source_part_at(task->source, i));
    wf_source_request request = wf_job_source_request(job);
    while ((request.tree = strsep(&rest, ","))) {
        request.tree += strspn(request.tree, " ");
        wf_side_tree *tree = &job->side_trees[job->side_tree_count++];
        WF_TRY(wf_skim_copy_tree(request, wanted, arena, tree, err));
        WF_TRY(check_tree_name(job, tree->layout.name, err));
    }
    return WF_OK;
}

wf_status wf_job_open_skims(wf_job *job, const wf_task *task, wf_error *err) {
    wf_job_close_skims(job);
    bool is_chain = job->path_count && wf_source_part_count(task->source) == job->path_count;
    bool writes_root = false;
    for (int i = 0; i < job->module->output_count; i++) {
        const wf_output *output = &job->module->outputs[i];
        wf_rows_file *file = &job->rows_files[i];
        writes_root |= file->path && wf_has_extension(file->path, ".root");
        if (!file->path || !output->keep) continue;
        if (!is_chain)
            return wf_fail(err, WF_EUSAGE, "'%s' keeps columns, so it needs a chain of files",
                           output->name);
        WF_TRY(wf_skim_open(output, wf_job_source_request(job), &file->skim, err));
        file->layout = wf_skim_layout(file->skim);
        if (wf_source_events(wf_skim_source(file->skim)) != wf_source_events(task->source))
            return wf_fail(err, WF_EDATA,
                           "the columns that '%s' keeps have other events than its "
                           "inputs",
                           output->name);
        if (wf_job_leads(job)) warn_of_missing(job, file->skim);
    }
    if (!job->copied_trees) return WF_OK;
    if (!writes_root || !is_chain)
        return wf_fail(err, WF_EUSAGE,
                       "trees are copied from a chain of files to rows in a .root file");
    return wf_job_leads(job) ? copy_trees(job, task, err) : WF_OK;
}
