// cli.h: what the files of the command line share. They use the library through warpfold.h alone.
#ifndef WARPFOLD_CLI_H
#define WARPFOLD_CLI_H

#include <stdbool.h>
#include <stdio.h>

#include "warpfold.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef enum option_id {
    OPTION_COUNT,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_SAMPLER,
    OPTION_UNWEIGHT,
    OPTION_SEED,
    OPTION_SET,
    OPTION_TABLE,
    OPTION_TREE,
    OPTION_FRIEND,
    OPTION_CSV,
    OPTION_WHERE,
    OPTION_WEIGHT,
    OPTION_BINS,
    OPTION_BY,
    OPTION_QUANTILE,
    OPTION_MEDIAN,
    OPTION_METHOD,
    OPTION_KERNEL,
    OPTION_COLUMN,
    OPTION_EVENTS,
    OPTION_SHARD,
    OPTION_SAMPLES,
    OPTION_SCALE,
    OPTION_SKIP_BAD_FILES,
    OPTION_SPLIT,
    OPTION_KEEP,
    OPTION_COPY,
    OPTION_CHECKPOINT,
    OPTION_CHECKPOINT_EVERY,
    OPTION_PARTIAL,
    OPTION_FORCE,
    OPTION_ALLOW_REPEATS,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_SCHEDULE,
    OPTION_TUNE,
    OPTION_BUDGET,
    OPTION_EXHAUSTIVE,
    OPTION_NO_STUDY,
    OPTION_PROFILE,
    OPTION_NO_TIMING,
    OPTION_EVENT,
    OPTION_POINT,
    OPTION_TRAP,
    OPTION_MAX_STEPS,
    OPTION_TRACE,
    OPTION_ROWS,
    OPTION_OUTPUT,
    OPTION_INCLUDE,
    OPTION_DEFINE,
    OPTION_IMPORT,
    OPTION_GRAD,
    OPTION_HESSIAN,
    OPTION_IR,
    OPTION_LOWERED,
    OPTION_PASSES,
    OPTION_DECLARE,
    OPTION_JSON,
    OPTION_HELP
} option_id;

// A table of these ends in a row of zeros.
typedef struct option {
    const char *name;
    const char *value; // what the help calls its value; NULL if it takes none
    option_id id;
    const char *help;
} option;

typedef struct setting {
    const option *option;
    char *value;
} setting;

// A command line, sorted but not yet understood.
typedef struct arguments {
    setting *settings;
    char **operands;
    int setting_count, operand_count;
} arguments;

typedef struct command {
    const char *name, *operands, *summary;
    int least_operands, most_operands;
    const option *options[10];     // its tables, and then NULL
    bool formula_first;            // so the first operand may start with a minus sign
    int (*run)(const arguments *); // returns the exit status
} command;

// arguments.c

// The option with this number, through all the command's tables. NULL past the last.
const option *option_at(const command *, int index);

// Returns 0, or the exit status after a message. Release the arguments either way.
int parse_arguments(const command *, int count, char **words, arguments *out);
void release_arguments(arguments *);

// The option's last value, "" for a flag, or NULL if it was not given.
const char *last_value(const arguments *, option_id);

// Each of its values in turn, and then NULL. *position starts at 0.
const char *next_value(const arguments *, option_id, int *position);

// pipes.c

// Makes each pipe among the files a regular file. Returns 0, or the exit status after a message.
int spool_pipes(const command *, arguments *);

// terminal.c

// Prints one harmless line to standard error, and returns `exit_status`.
int complain(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// From now on messages go there, in place of standard error.
void send_messages_to(FILE *);

// The exit status for what the library returned, after its message if there is one.
int report(wf_status, const wf_error *);
int report_compile_errors(const char *errors);

// Prints and frees what the library has described, or reports why it could not.
int print_text(wf_status, char *text, const wf_error *);
int print_result(const wf_result *, bool json);

// Sends a job's warnings to standard error, and its progress too if that is a terminal.
void watch_job(wf_job *);
void erase_progress(void);

// interrupt.c

// From here on Ctrl-C and its like cancel the job, whose settings must be final.
void guard_job(wf_job *);

// After such a signal, ends the process by it, leaving no compiler and no partial file behind.
void end_if_interrupted(void);

// wf_job_run between those two.
wf_status run_guarded(wf_job *, wf_result **out, wf_error *err);

// May wait for the jobs' compilers, so it belongs after the result is out. The jobs may then
// be freed.
void finish_guarded_jobs(void);

// alone.c, or else mpi/launch.c: all that sets `warpfold` and `warpfold-mpi` apart

// Runs a command line, and returns its exit status.
int launch(int (*dispatch)(int argc, char **argv), int argc, char **argv);

// Whether this process is the one that gets results, and writes files.
bool is_leading(void);

// Each returns 0, or the exit status after a message, which another process may have given. Call
// the first on a new job, and the second just before it runs.
int join_cluster(wf_job *, const arguments *);
int agree_to_run(void);

// options.c: the tables that commands share

extern const option kernel_options[];   // of any command that compiles a kernel file
extern const option binding_options[];  // that gives it values
extern const option event_options[];    // that runs events
extern const option worker_options[];   // likewise, and any that integrates
extern const option saving_options[];   // that writes rows and checkpoints
extern const option running_options[];  // that runs all of them
extern const option studying_options[]; // that studies them on one device
extern const option result_options[], partial_options[], report_options[];

// settings.c. Here and below, an int is 0, or the exit status after a message.

int apply_setting(wf_job *, const setting *);
int configure_job(wf_job *, const arguments *); // with all its settings, and the files
int set_copied_trees(wf_job *, const arguments *);
// Joins an option's values by an operator or a comma. *out starts as NULL, and stays so without
// any.
int join_values(const arguments *, option_id, const char *joint, char **out);
int read_budget(const char *text, double *out); // 0 if the text is NULL

// kernel.c

int load_kernel(const arguments *, wf_kernel **out);
int with_job(const arguments *, int (*use)(wf_job *, const arguments *)); // of that kernel

// For a command that reports on a job: checks where the report goes, and configures the job.
int set_up_study(wf_job *, const arguments *, wf_saved);

// run.c

int run_job(wf_job *, const arguments *); // configures it, runs it, and delivers its result

// outputs.c

unsigned flags_of(const arguments *); // for what the library describes
unsigned save_flags_of(const arguments *);
int check_outputs(const arguments *, wf_saved);
// A command with a job calls these instead, at once and when the job has its files. So it never
// offers
// --force for a file that the job reads.
int check_output_formats(const arguments *, wf_saved);
int check_outputs_of(const wf_job *, const arguments *, wf_saved);
int check_complete(const arguments *, const wf_result *, const char *name);
int deliver_result(const arguments *, const wf_result *);

// The commands.
extern const command run_command, integrate_command, hist_command, stats_command, skim_command,
    ls_command, show_command, merge_command, add_command, emit_command, tune_command,
    explain_command, devices_command, probe_command, debug_command;

#endif
