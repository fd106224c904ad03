// api.h: the insides of the public handles, and what the files of this folder share.
#ifndef WF_API_API_H
#define WF_API_API_H

#include "base/file.h"
#include "base/state.h"
#include "cluster/checkpoint.h"
#include "data/kept.h"
#include "data/number.h"
#include "exec/run.h"
#include "format/rows.h"
#include "sink/store.h"
#include "source/friend_chain.h"
#include "source/identity.h"
#include "source/samples.h"

typedef struct wf_declarations {
    wf_declaration *items;
    int count;
} wf_declarations;

struct wf_kernel {
    wf_module *module;
    wf_declarations inputs, params, tables;
    wf_declarations *fields; // by output
};

// Fills in the lists from the module, and in its arena.
wf_status wf_kernel_list_declarations(wf_kernel *, wf_error *err);
// Makes optional what is never read, since a function on its own needs none of event()'s data.
wf_status wf_kernel_waive_unused(wf_kernel *, wf_error *err);

typedef struct wf_hold wf_hold;

typedef struct wf_variant wf_variant;

struct wf_job {
    const wf_module *module; // in use: the kernel's, which is `plain`, or one with derivatives
    const wf_module *plain;
    wf_variant *variant; // NULL until it is first asked for derivatives

    // The input. Arrays are by the kernel's inputs, but for `paths`.
    char **paths;
    int path_count;
    wf_paths lists; // the files that listed some of them
    wf_friend_chains friends;
    char *tree, *csv;
    bool allows_repeats;
    const wf_file_format *formats;
    char **column_names;       // NULL where it is as declared
    wf_memory_column *columns; // with no name where it is not set
    wf_input *inputs;          // the kernel's, with those names
    wf_device *holder;         // the GPU that has the source's columns, if they are on one
    wf_device *home;           // NULL, or the holder whatever the columns; it is lent
    wf_source *source;         // NULL until it is needed
    wf_identities identities;  // of that source, if it has files
    wf_hold *hold;             // NULL unless the source's events have been read
    uint64_t first_event;      // of columns in memory
    void *cuda_stream;
    wf_kept_offsets *offsets; // of the source's lists in CUDA memory; NULL if it has none

    wf_sample_list *samples; // or NULL
    char *scale, *bad_list;
    bool skips_bad_files;

    bool has_event_count;
    uint64_t event_count, begin, end;
    uint64_t shard;
    wf_split split; // its events are those of the latest run

    void **params; // NULL where it is as declared
    const void **param_values;
    wf_table *tables;
    char **table_files; // as they were given; NULL where there is none
    wf_bindings bindings;

    wf_rows_file *rows_files; // for each output
    char *copied_trees;
    wf_side_tree *side_trees; // during a run
    int side_tree_count;
    wf_arena side_arena;
    wf_device *rows_holder; // the GPU that keeps rows where `holder` does not; or NULL

    char *devices;
    wf_placement placement;
    wf_runner *runner; // NULL until it is needed

    wf_integration_spec integration;   // with no sampler if there is none
    const wf_stage_notes *stage_notes; // while a stage of it runs

    char *checkpoint; // or NULL
    double checkpoint_period;
    wf_cluster cluster; // zeroed if there is none

    wf_listener listener;
    wf_failure failure;
    bool has_mentioned_prints;
    char *trace;
    bool force, expects_not_finite;
    atomic_bool cancelled;
};

static inline bool wf_job_leads(const wf_job *job) { return job->cluster.rank == 0; }

// job.c

// Opens the input and the devices.
wf_status wf_job_make_task(wf_job *, wf_task *, wf_error *err);

// Adds what the runner does not know: the columns that were renamed, and the other shards.
wf_status wf_job_label_result(const wf_job *, wf_result *, wf_error *err);

// Takes the hidden outputs out of a finished result, and warns about its values. A stage of an
// integration is not finished.
void wf_job_conclude(const wf_job *, wf_result *);

// Runs the input that the job has now, whatever its samples. `rank` is NULL unless the caller has
// joined the cluster, and will leave it.
wf_status wf_job_run_input(wf_job *, wf_rank *, wf_result **out, wf_error *err);

// derivatives.c

// Calls that for the job's runner, and for those that it has parked. It must take NULL.
void wf_job_tell_runners(wf_job *, void (*tell)(wf_runner *));
void wf_job_close_parked_runners(wf_job *, int spared); // the latest so many stay open
void wf_job_drop_derivatives(wf_job *);
void wf_job_free_variants(wf_job *);

// samples.c

// Does what wf_job_run does, for a job that has samples or skips bad files.
wf_status wf_job_run_samples(wf_job *, wf_result **out, wf_error *err);

// integrate.c

// Does what wf_job_run does, for a job that integrates.
wf_status wf_job_run_integration(wf_job *, wf_result **out, wf_error *err);

// staged.c

// Does what wf_job_run_input does, for a job with a checkpoint or a cluster.
wf_status wf_job_run_in_stages(wf_job *, wf_rank *, wf_result **out, wf_error *err);

// common.c

// Gives the text to the caller, or releases it if `status` or the text has failed.
wf_status wf_hand_over(wf_status status, wf_text *, char **out, wf_error *err);

// Replaces a file with the text, unless `status` or the text has failed, and releases it.
wf_status wf_save_text(wf_status status, wf_text *, const char *path, wf_error *err);

// Frees *kept and replaces it with a copy of `string`, which may be NULL.
wf_status wf_keep_string(char **kept, const char *string, wf_error *err);

bool wf_has_extension(const char *path, const char *extension);

// Finds out, without touching the file, whether it could be replaced.
wf_status wf_check_writable(const char *path, wf_error *err);

// The index of the declaration of a name, or WF_EUSAGE with a suggestion.
typedef enum wf_name_kind {
    WF_DECLARED_INPUT,
    WF_DECLARED_PARAM,
    WF_DECLARED_TABLE,
    WF_DECLARED_OUTPUT
} wf_name_kind;

wf_status wf_find_declared(const wf_module *, wf_name_kind, const char *name, int *out, wf_error *);

// hold.c. It takes NULL.

void wf_hold_free(wf_hold *);

// input.c

// The next run opens the input anew. After the first, it is expected to be as quick as the last.
void wf_job_drop_source(wf_job *);
void wf_job_close_source(wf_job *);

// An input as it is declared, but for a column name that the job has set.
wf_input wf_job_renamed_input(const wf_job *, int index);

bool wf_job_has_columns(const wf_job *);

// Fails if the job reads files, and so can take no columns.
wf_status wf_job_check_no_files(const wf_job *, wf_error *err);

// The job takes over the column's Arrow data, if it has any.
void wf_job_replace_column(wf_job *, int index, wf_memory_column);

// open.c

// For the job's files as they are now.
wf_source_request wf_job_source_request(wf_job *);

// Sets the job's holder.
wf_status wf_job_open_holder(wf_job *, const char *name, wf_error *err);

// Opens the job's source, unless it is open or there is no input, and fills in the task's events.
wf_status wf_job_open_input(wf_job *, wf_task *, wf_error *err);

// provenance.c

int wf_job_reading_threads(const wf_job *);

// The first is for a source of files that has just been opened, and the second for a new result.
wf_status wf_job_identify_files(wf_job *, wf_error *err);
void wf_job_identify_parts(const wf_job *, wf_result *);

// Where files of the two share a fingerprint, reads them if they are still there, and notes their
// identities if they differ. Returns whether any did.
bool wf_results_tell_files_apart(wf_result *, wf_result *);

// bindings.c

// Each gives some their defaults: the tables; the seed and the parameters.
void wf_job_reset_tables(wf_job *);
void wf_job_reset_params(wf_job *);

// A caller's values in a declared type, which must hold each unchanged. The caller frees *out, even
// after a failure.
wf_status wf_convert_given(wf_type to, wf_type from, const void *values, size_t count, void **out,
                           wf_error *err);

// Takes over the values.
void wf_job_keep_table(wf_job *, int index, wf_table);

// Fails if a parameter or a table that the kernel needs has no value.
// struct_tables.c: binds a table of structs to copies of each member's values, in its own type.
wf_status wf_job_keep_members(wf_job *, int index, void *const *values, size_t rows, wf_error *err);
wf_status wf_job_check_bindings(const wf_job *, wf_error *err);

// reports.c

// Whether the path names a format for this report, and saving may replace what is there.
wf_status wf_check_report_path(wf_saved, const char *path, unsigned flags, wf_error *);

// overwrite_check.c

// Notes in the result the files of the job's tables.
wf_status wf_job_note_reads(const wf_job *, wf_result *, wf_error *err);

// Fails if the job's trace, checkpoint or rows would replace a file that they may not.
wf_status wf_job_check_outputs(const wf_job *, wf_error *err);

// Fails if the job reads the file, or writes there its trace or the rows of another output.
// In place of an output, the file may be for one of these.
enum { WF_FOR_CHECKPOINT = -1, WF_FOR_RESULT = -2 };
wf_status wf_job_check_unused(const wf_job *, int output, const char *path, wf_error *err);

// kept_rows.c

void wf_job_stop_rows(wf_job *, int output); // they go nowhere
bool wf_job_keeps_rows_on_gpu(const wf_job *);

// Checks the arrays that were given for rows, and finds the GPU that has the columns or is to keep
// the rows, or NULL.
wf_status wf_job_place_rows(wf_job *, wf_device **gpu, wf_error *err);

// skims.c. The first comes before any rows file is opened, and the second after all are closed.

wf_status wf_job_open_skims(wf_job *, const wf_task *, wf_error *err);
void wf_job_close_skims(wf_job *);

// rows.c

wf_status wf_job_find_rows(const wf_job *, const char *output, int *index, wf_error *err);

// Starts the job's rows files. The sink has no context if there are none.
wf_status wf_job_start_rows(wf_job *, const wf_task *, wf_row_sink *out, wf_error *err);

// The sink for those that are open.
wf_row_sink wf_job_row_sink(wf_job *);

// Ends them: puts them in place if `status` is WF_OK, and otherwise drops them and returns it.
wf_status wf_job_finish_rows(wf_job *, wf_status status, wf_error *err);

#endif
