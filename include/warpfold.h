// warpfold.h: runs a kernel over events, with the same bits on every device.
//
// A kernel is checked text. A job gives a kernel its events, parameters and devices, and can be run
// any number of times. Each run yields a result, which stands alone.
//
// Unless a function says otherwise:
//   - Errors. It returns WF_OK, or else sets the message and leaves its objects and *out unchanged.
//     Any call that returns a status may return WF_ENOMEM. Nothing prints, and nothing exits.
//   - Ownership. It copies the strings and values that it is given. What it returns through `out`
//     is the caller's to free, and text is freed with wf_text_free. A pointer that it returns
//     directly lasts as long as the object that it came from. Every free function takes NULL.
//   - Threads. There is no global state. Any number of threads may share a kernel or a result. A
//     job has one user at a time, and cannot be used in the child of a fork.
//
// Later releases only add: functions, values at the end of an enum, and members at the end of a
// struct that has a `size` or that the library allocates.
#ifndef WARPFOLD_H
#define WARPFOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// What every call that can fail returns.
typedef enum wf_status {
    WF_OK = 0,
    WF_EUSAGE,    // an argument, option or name is wrong
    WF_ECOMPILE,  // the kernel does not compile
    WF_EIO,       // a file cannot be opened, read or written
    WF_EDATA,     // a file is damaged, or does not hold what the kernel declares
    WF_EFAULT,    // an event failed the run
    WF_EDEVICE,   // a device is unusable, or failed
    WF_EDECLINED, // this kernel or schedule does not suit this device
    WF_ENOMEM,
    WF_ECANCELLED,
    WF_EINTERNAL // a bug in Warpfold
} wf_status;

// The reason for a failure. The caller owns it, and may pass NULL in its place.
typedef struct wf_error {
    char message[2048];
} wf_error;

// The type of one value.
typedef enum wf_type {
    WF_BOOL,
    WF_I8,
    WF_U8,
    WF_I16,
    WF_U16,
    WF_I32,
    WF_U32,
    WF_I64,
    WF_U64,
    WF_F32,
    WF_F64
} wf_type;

typedef struct wf_kernel wf_kernel;
typedef struct wf_job wf_job;
typedef struct wf_result wf_result;

// The release, such as "0.1.0".
const char *wf_version(void);

void wf_text_free(char *text);

// Copies as much of a name or a path as fits in `size` bytes, with \xNN for each byte that is not
// UTF-8, ends a line or could steer a terminal. Messages and reports are made so already.
void wf_make_printable(const char *name, char *out, size_t size);

// Finds what a misspelt name most likely meant. Start with *best NULL and offer each candidate in
// turn: it becomes *best if it is near enough, and nearer than the last.
void wf_offer_name(const char *name, const char *candidate, const char **best);

// Reads a whole number as people write counts: "1000", "0x3e8", "1e3", "2.5e6" or "2^30".
// Anything else, or more than 64 bits, is WF_EUSAGE.
wf_status wf_parse_count(const char *text, uint64_t *out, wf_error *err);

// Flags for the functions that describe something.
enum {
    WF_AS_JSON = 1,    // JSON in place of text for people
    WF_AS_UNICODE = 2, // plots may go beyond ASCII
    WF_AS_INPUTS = 4   // a file's columns as a kernel's `input` lines
};

// A format of files that the caller supplies, by turning their entries into Arrow's record batches.
// Its files then serve as any others do. Any thread may call its functions, several at once.
struct ArrowSchema;
struct ArrowArray;
typedef struct wf_input_file wf_input_file;

// What `open` finds. All of it must last until `close`.
typedef struct wf_file_layout {
    void *handle;
    const struct ArrowSchema *schema; // a struct, whose fields are the columns
    const uint64_t *group_ends;       // where reads had best end, rising to the number of entries
    size_t groups;
} wf_file_layout;

typedef struct wf_file_format {
    size_t size;                       // of this struct
    const char *name, *magic;          // its files begin with the magic, of up to 64 bytes
    const struct wf_file_format *next; // another format, or NULL
    void *context;
    // The file has `size` bytes, and may be read until `close`.
    wf_status (*open)(void *context, const wf_input_file *file, uint64_t size, wf_file_layout *out,
                      wf_error *err);
    // Hands over one batch, of the entries from `begin` up to `end`, with at least these columns. A
    // member of a struct is named "outer.inner".
    wf_status (*read)(void *handle, uint64_t begin, uint64_t end, const char *const *columns,
                      size_t count, struct ArrowSchema *schema, struct ArrowArray *array,
                      wf_error *err);
    // A column's size unpacked and in the file, for listings. May be NULL.
    void (*measure)(void *handle, const char *column, uint64_t *bytes, uint64_t *file_bytes);
    void (*close)(void *handle); // may be NULL
} wf_file_format;

// Reads all of a range, or fails with WF_EIO or WF_EDATA. Thread-safe.
wf_status wf_input_file_read(const wf_input_file *file, uint64_t at, size_t size, void *into,
                             wf_error *err);

// Lists a data file's trees and columns. `tree` may be NULL for all, or with WF_AS_INPUTS for the
// one that a run would read. It lists corrections and models too. WF_EIO, WF_EDATA.
wf_status wf_describe_file(const char *path, const char *tree, unsigned flags, char **out,
                           wf_error *err);

// The same, for a file that may also be of these formats, and with the options of wf_job_set_csv.
wf_status wf_describe_file_of(const wf_file_format *formats, const char *csv, const char *path,
                              const char *tree, unsigned flags, char **out, wf_error *err);

// No output replaces a file that its job or its result reads. Nor does it replace a file of another
// kind than it writes, unless it is forced. Both are WF_EUSAGE. Each function that ends in _save
// has a twin that ends in _save_with, and takes this flag; a job has wf_job_set_force.
enum { WF_FORCE = 1 << 8 };

// Finds out, before there is anything to save, whether saving would refuse the path. Each function
// that ends in _check_path does the same, with no flags.
typedef enum wf_saved {
    WF_SAVED_RESULT,
    WF_SAVED_MACHINE,
    WF_SAVED_TUNING,
    WF_SAVED_EXPLANATION
} wf_saved;
wf_status wf_check_path(wf_saved what, const char *path, unsigned flags, wf_error *err);

// ---- The machine --------------------------------------------------------------------------------

typedef struct wf_machine wf_machine;

// Finds each device and its parts, and for one that is unusable the cause and the fix. A device
// counts as usable only once it has compiled a kernel, so the first call can take seconds.
wf_status wf_machine_list(wf_machine **out, wf_error *err);

// Measures devices, and remembers their profiles for any later process. `devices` is a comma list,
// in which an unusable one is WF_EDEVICE, or NULL for all that are usable. `budget` is the seconds
// for each, apart from compiling; 0 means 6. `starting` is told of each in turn, and may be NULL.
wf_status wf_machine_probe(const char *devices, double budget,
                           void (*starting)(void *context, const char *device), void *context,
                           wf_machine **out, wf_error *err);
void wf_machine_free(wf_machine *machine);

// As text, or with WF_AS_JSON, which has a probe's raw curves too.
wf_status wf_machine_describe(const wf_machine *machine, unsigned flags, char **out, wf_error *err);

// Replaces a file atomically with .html, .json or .txt. Any other extension is WF_EUSAGE.
// wf_machine_check_path finds that, and WF_EIO, before a probe.
wf_status wf_machine_save(const wf_machine *machine, const char *path, wf_error *err);
wf_status wf_machine_save_with(const wf_machine *machine, const char *path, unsigned flags,
                               wf_error *err);
wf_status wf_machine_check_path(const char *path, wf_error *err);

// ---- Kernels ------------------------------------------------------------------------------------

// A kernel's option, which one-liners use. Its code is a little slower, but one compile serves any
// numbers in the comparisons and float arithmetic of `event`, and regular axes of about its size.
#define WF_OPEN_NUMBERS "-fopen-numbers"

// The start of another: with "--function=f" the kernel calls f in place of event(). Its inputs are
// then named like "f(x)" and "f(p.pt)", and the rows "f()" have "return" and what f may change.
#define WF_FUNCTION_OPTION "--function="

// With "--point=0.25,0.7" every event has those samples, so that wf_job_debug can replay the point
// at which an integration failed.
#define WF_POINT_OPTION "--point="

// Each checks a kernel, and uses no device. `options` is NULL, or a list of "-IFOLDER", "-DNAME",
// "-DNAME=VALUE", "--source=FILE" for a further C file with its own static names and macros,
// "--correction=NAME=FILE[:KEY]" and "--model=NAME=FILE[:KEY]" that ends in NULL. Those files are
// read now; a kernel that lacks one is checked, but its jobs do not run. Messages call a text by
// `name`, and look for its quoted includes beside that path. WF_EIO, WF_EUSAGE, WF_EDATA for a flaw
// in such a file, or WF_ECOMPILE with the source line and a caret.
wf_status wf_kernel_from_file(const char *path, const char *const *options, wf_kernel **out,
                              wf_error *err);
wf_status wf_kernel_from_text(const char *name, const char *text, const char *const *options,
                              wf_kernel **out, wf_error *err);

// The same from `text`, or from the file `name` if that is NULL. A wf_error has room for only the
// first few errors, so on WF_ECOMPILE *errors has them all, for wf_text_free. Otherwise it is NULL.
wf_status wf_kernel_compile(const char *name, const char *text, const char *const *options,
                            wf_kernel **out, char **errors, wf_error *err);

// Free a kernel after its jobs. Results do not need it.
void wf_kernel_free(wf_kernel *kernel);

// An input, a parameter, a table, or a field of a rows output.
typedef struct wf_declaration {
    const char *name;
    wf_type type;
    int is_open; // its first dimension is []: a list, or a table's rows
    int rank;    // how many fixed dimensions follow
    const int32_t *extents;
    const char *const *columns; // an input's names in a file
    int column_count;
    int is_complex; // the last dimension, of 2, is a real and an imaginary part
    // Of a table of structs. The members of an input or a parameter are declared as "cuts.pt".
    const struct wf_declaration *const *members;
    int member_count;
} wf_declaration;

// Each kind is numbered from 0, in order of declaration. Past the last they return NULL.
const wf_declaration *wf_kernel_input(const wf_kernel *kernel, int index);
const wf_declaration *wf_kernel_param(const wf_kernel *kernel, int index);
const wf_declaration *wf_kernel_table(const wf_kernel *kernel, int index);
const char *wf_kernel_output(const wf_kernel *kernel, int output);
const wf_declaration *wf_kernel_field(const wf_kernel *kernel, int output, int index);

typedef enum wf_stage {
    WF_STAGE_SOURCE,  // what the device's compiler is given
    WF_STAGE_IR,      // as the kernel was checked, for any device
    WF_STAGE_LOWERED, // the IR that the source is printed from
    WF_STAGE_PASSES,  // the IR after each pass, under a line "== after NAME"
} wf_stage;

// Prints the code for "cpu", "cuda" or "opencl", which need not be present. `schedule` may be NULL.
// WF_EUSAGE, WF_EDECLINED.
wf_status wf_kernel_emit(const wf_kernel *kernel, wf_stage stage, const char *device,
                         const char *schedule, char **out, wf_error *err);

// ---- Jobs ---------------------------------------------------------------------------------------
//
// A setting lasts until it is set again. A name that the kernel does not declare is WF_EUSAGE, and
// so is a value that its declaration cannot hold.

wf_status wf_job_new(const wf_kernel *kernel, wf_job **out, wf_error *err);

// Each stops any compiler that a run has left at work. Where earlier jobs have done so for the same
// kernel, it may first wait for up to 3 s. After the first, the next run opens the devices anew.
void wf_job_release_devices(wf_job *job);
void wf_job_free(wf_job *job);

// Makes the job as new, apart from its devices, threads, schedule, tuning, step limit, cluster and
// callbacks for progress and warnings. So it keeps its compiled code.
void wf_job_reset(wf_job *job);

// The same, but its tables stay bound, and on its devices.
void wf_job_reset_but_tables(wf_job *job);

// Appends a file or a URL to the chain, or all that a pattern such as "data/*.root" matches or that
// "@LIST" names; WF_EIO if there are none. "INPUT=PATH" sets a file beside others. Files are
// opened, and their errors found, by the next run. A job reads files or columns in memory, but not
// both.
wf_status wf_job_add_file(wf_job *job, const char *path, wf_error *err);

// Gives each file of the chain a friend, with further columns of the same entries. `files` is a
// path, a pattern or "@LIST", with ":TREE" behind it or not, and stands for as many files as the
// chain has. Once it is called, if only with "none", the friends that trees record are not looked
// for.
wf_status wf_job_add_friend(wf_job *job, const char *files, wf_error *err);

// The paths that a pattern or "@LIST" stands for, as above; any other path stands for itself. *out
// holds *count strings, one behind the other's terminator. Free it with wf_text_free.
wf_status wf_expand_path(const char *path, char **out, size_t *count, wf_error *err);

// Lets the job read files of these formats too, which are not copied. wf_job_reset keeps them.
void wf_job_set_formats(wf_job *job, const wf_file_format *formats);

// A file that is given twice, by any path or as a copy, fails the run with WF_EUSAGE unless this is
// set. Each repeat then draws random numbers of its own.
void wf_job_allow_repeats(wf_job *job, int allow);

// The tree to read in each file. NULL, the default, is the only tree, or else "Events".
wf_status wf_job_set_tree(wf_job *job, const char *tree, wf_error *err);

// States what files of text leave open, in a comma list such as "decimal=comma,header=2". A file
// that can be read two ways is refused with the option that settles it. NULL states nothing.
wf_status wf_job_set_csv(wf_job *job, const char *options, wf_error *err);

// Reads an input from this column of the files, in place of the declared one. Some file must have
// it.
wf_status wf_job_set_column_name(wf_job *job, const char *input, const char *column, wf_error *err);

typedef enum wf_memory { WF_HOST_MEMORY, WF_CUDA_MEMORY } wf_memory;

// Gives an input its `count` values, in C order, WITHOUT copying them: they must be valid
// whenever the job uses its input, and must not change during a run. In host memory they
// may be of any type, and a value that the declared type cannot hold fails the run. In CUDA memory
// they must have the declared type and be complete, with no stream still writing them, and the job
// then runs on the one GPU that holds them, which "auto" and "cuda" both find.
wf_status wf_job_set_column(wf_job *job, const char *input, wf_memory memory, wf_type type,
                            const void *values, uint64_t count, wf_error *err);

// The same for host memory in which one event's values lie together, but `stride` bytes after the
// last event's. That may be 0 or negative. They are gathered a chunk at a time.
wf_status wf_job_set_strided_column(wf_job *job, const char *input, wf_type type,
                                    const void *values, uint64_t count, int64_t stride,
                                    wf_error *err);

// Has each run on columns in CUDA memory wait first for a CUstream that may still be writing them,
// such as CU_STREAM_LEGACY. NULL, the default, waits for none.
void wf_job_set_cuda_stream(wf_job *job, void *stream);

// As wf_job_set_column, for a list per event. An event's items start at its offset, and end at the
// next. The `events` + 1 offsets lie in the same memory as the values, and must stay valid and
// unchanged. In CUDA memory a column may have 2^30 values, and the next run makes a 32-bit copy of
// its offsets.
wf_status wf_job_set_list_column(wf_job *job, const char *input, wf_memory memory, wf_type type,
                                 const void *values, uint64_t count, const int64_t *offsets,
                                 uint64_t events, wf_error *err);

// Gives inputs their columns through Arrow's C data or stream interface. With a NULL `input`, each
// input takes the field of its name, as it would a file's column. Otherwise that input alone is
// set, to its field or to the whole of an array that is no struct. A null takes the input's
// default, or else fails the run. Values are not copied where they have the declared type and no
// nulls.
//
// The job takes over the schema, array or stream, even if the call fails, and releases the arrays
// once no input uses them. A stream is read to its end at once. WF_EDATA, or WF_EIO if it fails.
struct ArrowArrayStream;
wf_status wf_job_set_arrow_array(wf_job *job, const char *input, struct ArrowSchema *schema,
                                 struct ArrowArray *array, wf_error *err);
wf_status wf_job_set_arrow_stream(wf_job *job, const char *input, struct ArrowArrayStream *stream,
                                  wf_error *err);

// Forgets all files and columns in memory.
void wf_job_clear_input(wf_job *job);

// Numbers the events of columns in memory from `first`, so that a stream can be run piece by piece
// and the results merged. The event count and range use those numbers too. The default is 0.
void wf_job_set_first_event(wf_job *job, uint64_t first);

// Reads the job's events now, and keeps them for all runs until the input or the devices change, or
// it is tuned or explained. They go to a GPU if the job names one CUDA device, or if it is left to
// "auto", has 2^20 events or more, and finds a CUDA device with room. Otherwise they stay in the
// host's memory, unpacked and converted. It fails and is cancelled as wf_job_run is.
wf_status wf_job_hold_input(wf_job *job, wf_error *err);

// Holds other events in place of the job's own, and keeps its code and all its settings. They are
// the files, friends or columns that were given to `from`, another job of the same kernel, which is
// left with none. The job keeps its old events until it has the new ones, and after a failure.
wf_status wf_job_rebind(wf_job *job, wf_job *from, wf_error *err);

// How many events a run would have. It opens the input, and fails as wf_job_run would.
wf_status wf_job_count_events(wf_job *job, uint64_t *out, wf_error *err);

// How many events a job without input has. With input, the most that are read.
void wf_job_set_event_count(wf_job *job, uint64_t count);

// Runs only the job's events from `begin` up to `end`, or up to its last if that comes first. They
// keep their numbers, and so their random numbers. The default is 0 to UINT64_MAX.
wf_status wf_job_set_event_range(wf_job *job, uint64_t begin, uint64_t end, wf_error *err);

// Cuts those events into `count` runs of equal length, and runs the one with this index, from 0.
// Its result is incomplete until it is merged with the others. The default is 0 of 1.
wf_status wf_job_set_shard(wf_job *job, uint64_t index, uint64_t count, wf_error *err);

// The default is 0.
void wf_job_set_seed(wf_job *job, uint64_t seed);

// Sets a parameter from text, which is read straight into the declared type. An array has all its
// values in C order, with commas between: "1,2,3,4". In brackets, as in "[[1,2],[3,4]]", their
// shape is checked too. A complex value is written "1.5-2i".
wf_status wf_job_set_param_text(wf_job *job, const char *name, const char *text, wf_error *err);

// Sets a parameter from `count` values of any type. The declared type must hold each unchanged.
wf_status wf_job_set_param(wf_job *job, const char *name, wf_type type, const void *values,
                           size_t count, wf_error *err);

// Has each run differentiate its sums, means, integrals and weighted histograms: order 1 gives
// their gradients, 2 their Hessians too, and 0 (the default) stops that. `params` is a list of
// floating params that ends in NULL; with NULL or none, it is all of them. The outputs' own bits do
// not change. The job keeps the code for each request, so going back to one is quick. WF_ECOMPILE,
// with the line, for code that has no derivative.
wf_status wf_job_set_derivatives(wf_job *job, int order, const char *const *params, wf_error *err);

// As wf_kernel_emit, for the kernel with the derivatives that the job has been asked for.
wf_status wf_job_emit(const wf_job *job, wf_stage stage, const char *device, const char *schedule,
                      char **out, wf_error *err);

// Binds a table to a file, which is read at once. "FILE:NAME" picks a histogram or an array, and
// "FILE:A,B" some columns of text, which CSV options may follow. WF_EIO, WF_EDATA.
wf_status wf_job_set_table_file(wf_job *job, const char *name, const char *path, wf_error *err);

// Binds a table to a copy of `count` values in C order, converted as a parameter's are.
wf_status wf_job_set_table(wf_job *job, const char *name, wf_type type, const void *values,
                           size_t count, wf_error *err);

// Binds a table of structs to copies of `rows` values of each member, converted likewise. With a
// stride, the columns can lie in an array of structs. Those that name no member are passed over.
typedef struct wf_table_column {
    const char *name; // as in "mass", or "position.x"
    wf_type type;
    const void *values;
    int64_t stride; // the bytes from one row to the next; 0 if they lie side by side
} wf_table_column;
wf_status wf_job_set_table_columns(wf_job *job, const char *name, const wf_table_column *columns,
                                   int count, size_t rows, wf_error *err);

// As wf_job_set_table for a grid table, with rising coordinates along each of its `rank` axes: one
// for each node, or one more than there are bins.
typedef enum wf_grid_kind { WF_GRID_OF_NODES, WF_GRID_OF_BINS } wf_grid_kind;
typedef struct wf_grid_axis {
    const double *coordinates;
    size_t count;
} wf_grid_axis;
wf_status wf_job_set_grid(wf_job *job, const char *name, wf_grid_kind kind,
                          const wf_grid_axis *axes, int rank, wf_type type, const void *values,
                          size_t count, wf_error *err);

// The same, with a name or NULL for each axis. If the kernel names its axes too, they are matched
// and the values transposed; WF_EDATA if they do not match.
wf_status wf_job_set_named_grid(wf_job *job, const char *name, wf_grid_kind kind,
                                const wf_grid_axis *axes, const char *const *axis_names, int rank,
                                wf_type type, const void *values, size_t count, wf_error *err);

// Has each run write a rows output, in event order, to a .csv, an .npz or a TTree in a .root file.
// The file is replaced only when the run succeeds. A NULL path stops that. WF_EUSAGE if the format
// cannot hold the rows, and WF_EIO if the file could not be written.
wf_status wf_job_set_rows_file(wf_job *job, const char *output, const char *path, wf_error *err);

// Has each .root file of rows hold these trees of the input too, such as "Runs,LuminosityBlocks".
// Each input file's go whole to the shard that has its first event. NULL, the default, is none.
wf_status wf_job_copy_trees(wf_job *job, const char *trees, wf_error *err);

// Has each run hand over a rows output in batches, in event order, in place of writing a file. A
// batch has an array for each field, and a list's values come after an array of their int32_t
// lengths. The arrays may be unaligned, and last until the callback returns. It is called on any
// thread, but one at a time, and ends the run by returning a failure. A NULL callback stops that. A
// job with a checkpoint or a cluster fails with WF_EUSAGE.
typedef struct wf_rows_batch {
    uint64_t rows;
    int array_count;
    const uint64_t *sizes; // of the arrays, in bytes
    const void *arrays;    // one straight after another
} wf_rows_batch;
typedef wf_status wf_rows_callback(void *context, const wf_rows_batch *batch, wf_error *err);
wf_status wf_job_on_rows(wf_job *job, const char *output, wf_rows_callback *callback, void *context,
                         wf_error *err);

// Has each run keep a rows output in memory, as a column for each field, in place of a file or a
// callback. wf_job_set_rows_file with NULL stops that, and a job with a checkpoint or a cluster
// fails with WF_EUSAGE. With WF_CUDA_MEMORY the job runs on one CUDA device, and each run first
// waits for all work on that device.
wf_status wf_job_keep_rows(wf_job *job, const char *output, wf_memory memory, wf_error *err);

// Has a field of kept rows, which is no list, go to the caller's array. That is in the same memory,
// has the field's type and room for `rows` rows, and overlaps no input. A run with more rows fails
// with WF_EUSAGE, and any run that fails may have changed the array. NULL stops that.
wf_status wf_job_set_rows_array(wf_job *job, const char *output, const char *field, wf_type type,
                                void *values, uint64_t rows, wf_error *err);

// Takes one column of the rows that the latest run kept, if it succeeded. The caller owns it and
// may change it, and it outlives the job and the kernel. Any thread may release it.
typedef struct wf_rows_column {
    uint64_t rows;
    void *values;     // the caller's array, if one was set
    size_t size;      // of the values, in bytes
    int64_t *offsets; // lists only: rows + 1 of them, counting items from 0
    int device;       // the index of the CUDA device that has both, or -1 for the host
    void *owner;
} wf_rows_column;
wf_status wf_job_take_rows(wf_job *job, const char *output, const char *field, wf_rows_column *out,
                           wf_error *err);
void wf_rows_column_release(wf_rows_column *column);

// These four never change a result's bits, apart from a fault for too many steps. Each makes the
// job let go of its devices and compiled code.
//
// Devices: "auto" or NULL (the default), or a comma list of "cpu", "cuda[:i]", "opencl[:i]" and
// "reference". The next run opens them, and fails if one that is named is unusable.
wf_status wf_job_set_devices(wf_job *job, const char *devices, wf_error *err);
// Threads on the host: 0 (the default) for each core that the process may use.
wf_status wf_job_set_threads(wf_job *job, int threads, wf_error *err);
// A schedule, such as "lanes=16,isa=avx2", is compiled at the start and runs every event. With NULL
// (the default) a run starts on whatever is quickest to get, and moves to better code as it comes.
wf_status wf_job_set_schedule(wf_job *job, const char *schedule, wf_error *err);
// The most loop iterations in one event: at least 1, and 10^8 by default.
wf_status wf_job_set_max_steps(wf_job *job, uint64_t steps, wf_error *err);

// Both are called on the thread that called wf_job_run, and may call only wf_job_cancel on the job.
// Progress comes about twenty times a second, and once at the end of a run that succeeds. A
// warning's text lasts until the callback returns. NULL, the default, turns either off.
typedef void wf_progress_callback(void *context, uint64_t done, uint64_t total);
typedef void wf_warning_callback(void *context, const char *message);
void wf_job_on_progress(wf_job *job, wf_progress_callback *callback, void *context);
void wf_job_on_warning(wf_job *job, wf_warning_callback *callback, void *context);

// Has runs neither look for the event that makes an output infinite or NaN, nor warn of it.
void wf_job_expect_not_finite(wf_job *job, int expect);

// Has each run write a timeline of its threads and devices, which Perfetto opens, even if the run
// fails. A NULL path stops that. WF_EIO if the file could not be written.
wf_status wf_job_set_trace(wf_job *job, const char *path, wf_error *err);

// Lets the job's rows and its trace replace files of another kind. See WF_FORCE.
void wf_job_set_force(wf_job *job, int force);

// Opens the input and the devices and compiles the best code, but runs no event. It is optional,
// and fails as wf_job_run would.
wf_status wf_job_prepare(wf_job *job, wf_error *err);

// Runs the job. It keeps its open files, devices, code and threads for the next run, and can be run
// again after a failure too.
//   WF_EUSAGE        there are no events, or a parameter or table has no value
//   WF_EIO, WF_EDATA the input cannot be read, or lacks what the kernel declares
//   WF_EDEVICE       a named device is unusable
//   WF_EDECLINED     the kernel or schedule does not suit a named device
//   WF_EFAULT        the message names the lowest event that fails, and is the same on any device
//   WF_ECANCELLED
wf_status wf_job_run(wf_job *job, wf_result **out, wf_error *err);

// Runs the job for many sets of params in one pass over its events, and fills `out` with a result
// for each, which has the bits of a run alone. Params that are not listed have the job's values,
// and the job's own stay as they are. It first compiles the best code. It fails as wf_job_run would
// for the first set that fails, and with WF_EUSAGE if the job has rows, samples, bad files to skip,
// a checkpoint or a cluster.
typedef struct wf_param_values {
    const char *name;
    wf_type type;
    const void *values; // those of one set after another's
    size_t count;
} wf_param_values;
wf_status wf_job_run_many(wf_job *job, const wf_param_values *params, size_t param_count,
                          size_t sets, wf_result **out, wf_error *err);

// Runs over a stream of batches where they lie, at far less than a run's cost for each. The job's
// columns are the first. `next` sets those of another and returns 1, or else returns 0; it may call
// only the functions that set columns. Each batch has columns on the host for all inputs, none of
// them Arrow's, and its events are numbered on from the last one's. After a batch that makes a sum
// NaN, infinite or nearly so, no more are asked for. Afterwards the job has no input. It fails as
// wf_job_run does, and with WF_EUSAGE if the job has rows, a range, a trace, a checkpoint or a
// cluster.
typedef int wf_batch_callback(void *context);
wf_status wf_job_run_batches(wf_job *job, wf_batch_callback *next, void *context, wf_result **out,
                             wf_error *err);

// Ends the run in progress, or else the next one, with WF_ECANCELLED. Any thread may call it at any
// time, and so may a signal handler. It stops the C compiler too, even that of wf_job_prepare, but
// it cannot cut short an event, OpenCL's compiler, or NVRTC before 12.8.
void wf_job_cancel(wf_job *job);

// Removes the temporary files of a run that will not stop, for a process that is about to end. Any
// thread may call it during the run.
void wf_job_abandon(const wf_job *job);

// ---- Samples ------------------------------------------------------------------------------------

// Has each run go through samples, each with its own files, params and scale, in place of any other
// input. The list is JSON, in coffea's form or the Analysis Grand Challenge's. A relative path that
// is not in the current folder is looked for in `folder`, which may be NULL, or beside the list's
// file. A NULL list stops that. WF_EIO, WF_EDATA.
//
// Counts, ranges and shards of events apply to each sample. A checkpoint is then a folder. The name
// of a rows file or a trace must hold "{sample}", and rows can only go to files.
wf_status wf_job_set_samples(wf_job *job, const char *json, const char *folder, wf_error *err);
wf_status wf_job_set_samples_file(wf_job *job, const char *path, wf_error *err);

// The scale of the samples that have none and are not data, such as "xsec * lumi /
// sum(Runs.genEventSumw)". The next run checks it. The default is NULL.
wf_status wf_job_set_scale(wf_job *job, const char *formula, wf_error *err);

// Has each run leave out whole any file that is missing or damaged, from the scale too, and name it
// in the result, in a warning, and in the file `list` unless that is NULL. A run still fails if a
// sample has no good file, or if a sound one lacks a column. With shards, a checkpoint or a
// cluster, every file is read once beforehand.
wf_status wf_job_skip_bad_files(wf_job *job, int skip, const char *list, wf_error *err);

// ---- Integrals ----------------------------------------------------------------------------------

// An estimate of a kernel's first integral, over all its bins. The last is the result's own, and
// the others served to adapt the sampler.
typedef struct wf_iteration {
    uint64_t points;
    double value, error;
    int resolved; // it had enough points where they matter for its error to mean something
} wf_iteration;

typedef struct wf_integration {
    const char *sampler;
    double rtol, atol;
    int converged;   // there is a tolerance, and the error is within it
    uint64_t points; // of all iterations
    double chi2;     // between the last few that were resolved
    int dof;
    int missed_peak; // is likely: searches found several, or one that could not be followed
    const wf_iteration *iterations;
    int iteration_count;
    // Of the events that were tried, each was accepted with the chance |weight| / ceiling. The
    // overweight had more than 1, so that the rows lack the share `excess` of the integral.
    uint64_t unweighted, tried, overweight, negative;
    double ceiling, largest_weight, excess;
} wf_integration;

// Zero what is not wanted.
typedef struct wf_integration_spec {
    size_t size;         // of this struct
    const char *sampler; // "vegas" (the default), "sobol" or "flat"
    double rtol, atol;   // for the first integral; either will do
    uint64_t unweighted; // makes the rows those of the first so many events that are accepted
    // Is called as a progress callback is, after each estimate.
    void (*on_iteration)(void *context, const wf_integration *so_far);
    void *context;
} wf_integration_spec;

// Has each run adapt its points to the kernel's integrals, and go on until the error is within the
// tolerance. The job's event count is the most points, or else 10^9; with a count and no tolerance
// it takes about that many, and with neither rtol is 10^-3. A run that falls short succeeds, with a
// warning, and one whose integrand is not finite is WF_EFAULT. NULL stops that.
wf_status wf_job_set_integration(wf_job *job, const wf_integration_spec *spec, wf_error *err);

// NULL unless an integration made the result.
const wf_integration *wf_result_integration(const wf_result *result);

// ---- Checkpoints and clusters -------------------------------------------------------------------

// Has each run resume from this file if it exists, and save to it: every `seconds` (0 chooses),
// when it is cancelled, and when it is complete. A NULL path stops that. The run fails with
// WF_EDATA if the file is that of another job, and with WF_EUSAGE if the input is columns in
// memory.
wf_status wf_job_set_checkpoint(wf_job *job, const char *path, double seconds, wf_error *err);
const char *wf_job_checkpoint(const wf_job *job); // NULL if there is none

typedef struct wf_message {
    int from;
    int busy;    // not 0 while a long message needs `receive` to be called in order to move
    void *bytes; // the library may change them
    size_t size; // 0 if nothing has come
} wf_message;

enum { WF_CLUSTER_TIMEOUT = 120 };

// A process's place among those that run one job together, and its way to reach them. During a run
// one thread of the library calls the two functions, and neither may wait for another rank.
typedef struct wf_cluster {
    size_t size; // of this struct
    int rank, ranks;
    int gpu_rank, gpu_ranks; // among the ranks that see the same GPUs; both 0 if no other does
    const char *host;        // for messages, and not copied; may be NULL
    double timeout;          // seconds of silence until a rank is lost; 0 means WF_CLUSTER_TIMEOUT

    void *context;
    // Takes a copy of the bytes. One rank's messages to another must arrive in order.
    wf_status (*send)(void *context, int to, const void *bytes, size_t size, wf_error *err);
    // Fills in *out, which starts zeroed. The bytes must last until the next call.
    wf_status (*receive)(void *context, wf_message *out, wf_error *err);
} wf_cluster;

// Makes the job one rank of a cluster, or with NULL a job of its own again. Set it before any rows
// file. All ranks then call wf_job_run on like jobs, whose devices may differ, and a failure on one
// fails all. Rank 0 alone gets the result, progress and warnings, and writes rows and checkpoints;
// the others get a NULL result. Messages may be left on their way, so drain the transport before
// another run.
wf_status wf_job_set_cluster(wf_job *job, const wf_cluster *cluster, wf_error *err);

// ---- Tuning -------------------------------------------------------------------------------------

typedef struct wf_tuning wf_tuning;

enum {
    WF_TUNE_EXHAUSTIVE = 1, // sweep whole products of choices, in place of climbing
    WF_TUNE_NO_STUDY = 2    // do not go on to measure what each class of choices contributed
};

// What runs without a schedule of their own do. It makes the job let go of its compiled code.
//   "auto" or NULL  use a remembered winner, or else search if the run is long enough to repay it
//   "recall"        use a remembered winner, but never search
//   "always"        search during the run, however short it is and whatever is remembered
//   "off"           use the default schedule
wf_status wf_job_set_tuning(wf_job *job, const char *mode, wf_error *err);

// Searches for the job's fastest schedule on a sample of its events, and remembers the winner for
// later runs, in any process. The job names one device; with "auto" that is a CUDA GPU if there is
// one, and else the CPU. A schedule that the job has pins those choices, and then nothing is
// remembered. `budget` is in seconds; 0 means 10, or no limit for an exhaustive search.
// It fails and is cancelled as wf_job_run is. WF_EINTERNAL: some schedule gave the wrong bits.
wf_status wf_job_tune(wf_job *job, double budget, unsigned flags, wf_tuning **out, wf_error *err);
void wf_tuning_free(wf_tuning *tuning);

// The fastest schedule, as wf_job_set_schedule takes it.
const char *wf_tuning_winner(const wf_tuning *tuning);

// The ranking and the study, as text or with WF_AS_JSON.
wf_status wf_tuning_describe(const wf_tuning *tuning, unsigned flags, char **out, wf_error *err);

// Replaces a file atomically with .html, .json or .txt. Any other extension is WF_EUSAGE.
// wf_tuning_check_path finds that, and WF_EIO, before the search.
wf_status wf_tuning_save(const wf_tuning *tuning, const char *path, wf_error *err);
wf_status wf_tuning_save_with(const wf_tuning *tuning, const char *path, unsigned flags,
                              wf_error *err);
wf_status wf_tuning_check_path(const char *path, wf_error *err);

// ---- Debugging ----------------------------------------------------------------------------------

typedef struct wf_failed_event {
    uint64_t number;   // as event_number() gives it
    const char *input; // the file that it is from, or NULL
    uint64_t entry;    // in that file
    const char *file;  // of the user's source line; NULL if the event could not be read
    int line;
} wf_failed_event;

// After WF_EFAULT, until the job is used again. NULL if the event failed on another rank.
const wf_failed_event *wf_job_failed_event(const wf_job *job);

#define WF_FIRST_TO_FAIL UINT64_MAX
enum { WF_TRAP_NAN = 1 }; // an operation that makes a NaN fails the event

// Has the interpreter run one event, or else seek the first that fails. *transcript gets the
// event's inputs, prints and fills, even with WF_EFAULT, and is NULL after any other failure. Free
// it with wf_text_free. It is cancelled as wf_job_run is.
wf_status wf_job_debug(wf_job *job, uint64_t event, unsigned flags, char **transcript,
                       wf_error *err);

// ---- Explaining ---------------------------------------------------------------------------------

typedef struct wf_explanation wf_explanation;

enum { WF_EXPLAIN_NO_TIMING = 1 }; // do not compile the kernel, and time it on the sample

// Traces the start of the job, and finds what limits its speed on one device, which is chosen as
// wf_job_tune chooses it. `profile` is NULL, or the path of a JSON description of a device, which
// then need not be there. It fails and is cancelled as wf_job_run is.
wf_status wf_job_explain(wf_job *job, const char *profile, unsigned flags, wf_explanation **out,
                         wf_error *err);
void wf_explanation_free(wf_explanation *explanation);

// "reading", "transfer", "memory", "arithmetic", "divergence", "atomics" or "launch".
const char *wf_explanation_bottleneck(const wf_explanation *explanation);

// The whole report, as text or with WF_AS_JSON.
wf_status wf_explanation_describe(const wf_explanation *explanation, unsigned flags, char **out,
                                  wf_error *err);

// These two take the same formats as wf_tuning_save and wf_tuning_check_path.
wf_status wf_explanation_save(const wf_explanation *explanation, const char *path, wf_error *err);
wf_status wf_explanation_save_with(const wf_explanation *explanation, const char *path,
                                   unsigned flags, wf_error *err);
wf_status wf_explanation_check_path(const char *path, wf_error *err);

// ---- Results ------------------------------------------------------------------------------------

void wf_result_free(wf_result *result);

// How many events it covers, and the wall time of the event loop.
uint64_t wf_result_events(const wf_result *result);
double wf_result_seconds(const wf_result *result);

// The optional tables that were not bound, from index 0, and then NULL.
const char *wf_result_table_left_out(const wf_result *result, int index);

// The bad files that were skipped, from index 0, and then NULL.
const char *wf_result_skipped_file(const wf_result *result, int index);

// The result of a run over samples has no outputs, but a scaled result for each, from index 0. Past
// the last, and for any other result, these return NULL or NaN.
const wf_result *wf_result_sample(const wf_result *result, int index);
const char *wf_result_sample_name(const wf_result *result, int index);
double wf_result_sample_scale(const wf_result *result, int index);

// How many cells or nulls of an input took its default. A missing column has one for each event.
uint64_t wf_result_defaults(const wf_result *result, const char *input);

// The lowest event that made an output infinite or NaN. UINT64_MAX if there is none.
uint64_t wf_result_first_not_finite(const wf_result *result, const char *output);

// Writes 32 hexadecimal digits and a NUL, which are equal wherever all the values are.
void wf_result_digest(const wf_result *result, char digest[33]);

// Outputs are numbered from 0 in order of declaration. Asked about an output, axis, bin or cell
// that does not exist, the functions below return NULL, 0 or NaN; wf_result_find returns -1.
int wf_result_outputs(const wf_result *result);
int wf_result_find(const wf_result *result, const char *name);
const char *wf_result_name(const wf_result *result, int output);
// "count", "sum", "mean", "min", "max", "histogram", "integral" or "rows".
const char *wf_result_kind(const wf_result *result, int output);

// A numeric axis has bins + 1 edges, and bins + 2 slots: underflow comes first, and overflow last.
// An axis of categories has no edges, and a slot for each bin.
int wf_result_axes(const wf_result *result, int output);
int wf_result_bins(const wf_result *result, int output, int axis);
const double *wf_result_edges(const wf_result *result, int output, int axis);
const char *wf_result_category(const wf_result *result, int output, int axis, int bin);

// "regular", "logarithmic", "edges", "integer", "category" or "key"; and its label and name, or
// NULL.
const char *wf_result_axis_kind(const wf_result *result, int output, int axis);
const char *wf_result_axis_label(const wf_result *result, int output, int axis);
const char *wf_result_axis_name(const wf_result *result, int output, int axis);

// Whether its fills have weights, as they do once scaled; and whether it is a sum of integers.
int wf_result_is_weighted(const wf_result *result, int output);
int wf_result_is_integer(const wf_result *result, int output);

// An output has a cell for each combination of slots, in C order. With no axes that is cell 0.
size_t wf_result_cells(const wf_result *result, int output);

// A "top", and an output with key axes, is a list of items: the fills that it kept, the best first;
// or the combinations of keys that occurred, in rising order. Each item has its own cells, one for
// each combination of the other axes' slots, and a key axis has a bin for each item.
size_t wf_result_items(const wf_result *result, int output);

// Their columns count from 0: each key axis; or a top's values, their events and each payload. This
// returns 0 past the last. `values` has room for every item's, and either pointer may be NULL.
typedef struct wf_item_column {
    const char *name; // may be NULL
    wf_type type;
    size_t size; // of one value
} wf_item_column;
int wf_result_item_column(const wf_result *result, int output, int column, wf_item_column *about,
                          void *values);

// A cell's numbers, each rounded once from its exact value. What is undefined is NaN.
//
//                       count   value      variance        error
//   count, histogram    fills   the same   the same        its root
//   weighted histogram          sum of w   sum of w*w      its root
//   sum                         the sum
//   integral                    its value  of that value   its root
//   mean                fills   the mean   of the sample   of the mean
//   min, max                    the best
//   rows                rows    the same
uint64_t wf_result_count(const wf_result *result, int output, size_t cell);
double wf_result_value(const wf_result *result, int output, size_t cell);
double wf_result_variance(const wf_result *result, int output, size_t cell);
double wf_result_error(const wf_result *result, int output, size_t cell);

// The sums of w and of w*w of a weighted output. Otherwise 0.
double wf_result_weight(const wf_result *result, int output, size_t cell);
double wf_result_squared_weight(const wf_result *result, int output, size_t cell);

// One of those five doubles for every cell, far sooner than cell by cell. `out` has room for
// wf_result_cells of them.
typedef enum wf_quantity {
    WF_VALUES,
    WF_VARIANCES,
    WF_ERRORS,
    WF_WEIGHTS,
    WF_SQUARED_WEIGHTS
} wf_quantity;
void wf_result_array(const wf_result *result, int output, wf_quantity quantity, double *out);

// A gradient's components are the values of the params that were varied: in the order of the
// request, and in C order within each. They have names such as "mu" and "p[2][0]".
int wf_result_components(const wf_result *result);
const char *wf_result_component(const wf_result *result, int index);

// Gives the extents of the param whose first component that is, and returns its rank.
enum { WF_MOST_EXTENTS = 8 };
int wf_result_param_shape(const wf_result *result, int first, int32_t extents[WF_MOST_EXTENTS]);

// With n components, gives for each cell in turn the n derivatives of its value (order 1), or its
// n by n Hessian (order 2). WF_EUSAGE if it has none, which a NULL `out` only finds out.
wf_status wf_result_derivatives(const wf_result *result, int output, int order, double *out,
                                wf_error *err);

// The event that gave a min, max or top its value. UINT64_MAX if there is none.
uint64_t wf_result_event(const wf_result *result, int output, size_t cell);

// The exact value, in decimal, of a sum whose fills all have integer type. Otherwise WF_EUSAGE.
wf_status wf_result_exact(const wf_result *result, int output, size_t cell, char **out,
                          wf_error *err);

// The whole result: as the result file's JSON, or as text with plots `width` columns wide.
// A width of 0 means 80.
wf_status wf_result_describe(const wf_result *result, unsigned flags, int width, char **out,
                             wf_error *err);

// One output as an SVG picture. WF_EUSAGE if there is no such output.
wf_status wf_result_draw(const wf_result *result, int output, char **out, wf_error *err);

// Replaces a file atomically. The extension picks the format: .json, which loses nothing, .root,
// .html, .svg or .txt. Any other is WF_EUSAGE, and so is one that cannot hold some output.
wf_status wf_result_save(const wf_result *result, const char *path, wf_error *err);
wf_status wf_result_save_with(const wf_result *result, const char *path, unsigned flags,
                              wf_error *err);

// Gives what wf_result_save would write to a file with that extension, such as ".svg". *size counts
// its bytes, since a .root file is no text.
wf_status wf_result_render(const wf_result *result, const char *extension, char **out, size_t *size,
                           wf_error *err);

// These find out before there is a result. The first checks the extension, and that the file could
// be written. The second checks that the format holds the job's outputs, and that the job neither
// reads that file nor writes rows to it.
wf_status wf_result_check_path(const char *path, wf_error *err);
wf_status wf_job_check_result_path(const wf_job *job, const char *path, wf_error *err);

// Reads a .json result. WF_EIO, or WF_EDATA if it is something else or has been changed.
wf_status wf_result_load(const char *path, wf_result **out, wf_error *err);
wf_status wf_result_from_json(const char *text, size_t size, wf_result **out, wf_error *err);

// The whole result in a binary form that is quick to make and to read, as a pickle has it. Free the
// bytes with wf_text_free. The second also takes JSON, and fails as wf_result_from_json does.
wf_status wf_result_to_bytes(const wf_result *result, char **out, size_t *size, wf_error *err);
wf_status wf_result_from_bytes(const char *bytes, size_t size, wf_result **out, wf_error *err);

// ---- One-liners ---------------------------------------------------------------------------------
//
// A query writes a kernel from formulas that follow TTree::Draw. A histogram with no limits takes
// two jobs: run one while wf_query_needs_range says so, give its result to wf_query_set_range, and
// then make and run another. A query has one user at a time.

typedef struct wf_query wf_query;

// A skim's expression is the patterns of the columns to keep, such as "Jet_*,HLT_Iso*". Give its
// job a file for the rows that wf_query_output names.
typedef enum wf_query_kind { WF_QUERY_HIST, WF_QUERY_STATS, WF_QUERY_SKIM } wf_query_kind;

// Describes a column that the caller holds in memory.
typedef struct wf_query_column {
    const char *name;
    wf_type type;
    int is_list;
    int width; // 0 for single values, or else the length of a fixed array
} wf_query_column;

// Zero what is not wanted. It has either paths or columns.
typedef struct wf_query_spec {
    size_t size; // sizeof(wf_query_spec)
    wf_query_kind kind;
    const char *expression, *where;
    const char *weight, *bins; // for a histogram; the bins are "N,LO,HI" or "N"
    const char *const *paths;  // a chain, or each "NAME=PATH"
    size_t path_count;
    const char *tree;
    const wf_query_column *columns;
    size_t column_count;
    const wf_file_format *formats; // as for wf_job_set_formats
    const char *csv;               // as for wf_job_set_csv
    const char *const *friends; // NULL, or a list that ends in NULL, each as for wf_job_add_friend
    size_t quantile_count;      // for stats: not 0 if its job is for wf_job_run_quantiles
    const char *by; // for stats: NULL, or up to three formulas for keys, with colons between them
} wf_query_spec;

// Reads the first file's list of columns. WF_EUSAGE with a caret under a mistake in a formula,
// WF_EDATA for a column that is missing or cannot be read, or WF_EIO.
wf_status wf_query_new(const wf_query_spec *spec, wf_query **out, wf_error *err);

// Free a query after its jobs.
void wf_query_free(wf_query *query);

// Makes the next job, with its files and tree set. Any other setting is the caller's to add.
wf_status wf_query_job(const wf_query *query, wf_job **out, wf_error *err);

// The input that takes spec->columns[column] in a job, or NULL if no formula names that column.
const char *wf_query_input(const wf_query *query, size_t column);

int wf_query_needs_range(const wf_query *query);
wf_status wf_query_set_range(wf_query *query, const wf_result *range, wf_error *err);

// Runs the job of such a query in place of wf_job_run, and gives its result up to 256 quantiles, as
// wf_array_quantiles defines them. It reads the input a few times over, in bounded memory. A job
// with shards, samples, a checkpoint or a cluster fails with WF_EUSAGE.
wf_status wf_job_run_quantiles(wf_job *job, const double *probabilities, size_t count,
                               const char *method, wf_result **out, wf_error *err);

// NaN if the result lacks it, as any does that was merged or added.
double wf_result_quantile(const wf_result *result, double probability);

// The kernel of the next job, and the name of its first output.
const char *wf_query_text(const wf_query *query);
const char *wf_query_output(const wf_query *query);

// ---- Arrays -------------------------------------------------------------------------------------
//
// Exact sums, running sums, statistics and quantiles of an array in memory. Each result is rounded
// once, and has the same bits on every device. Results go to the caller's arrays, in C order. Those
// lie in the same memory as the array, share none with it, and may have changed if the call fails.

// Keeps the devices, threads, code and scratch memory of these functions from one call to the next.
// It has one user at a time, and cannot be used in the child of a fork.
typedef struct wf_workspace wf_workspace;

// The three are as for a job, and may be NULL or 0. An array in CUDA memory is worked on where it
// is. One on the host stays there too, unless the first of the devices is "cuda" or "opencl".
wf_status wf_workspace_new(const char *devices, int threads, const char *schedule,
                           wf_workspace **out, wf_error *err);
void wf_workspace_free(wf_workspace *workspace);

// As for a job. Progress starts anew with each pass over the array.
void wf_workspace_on_progress(wf_workspace *workspace, wf_progress_callback *callback,
                              void *context);
void wf_workspace_cancel(wf_workspace *workspace);

// Has the next call first do what wf_job_tune does, for each kernel that reads all its items. *out
// gets the report of the last, and is NULL if the array was too small for any.
void wf_workspace_tune_next(wf_workspace *workspace, double budget, unsigned flags,
                            wf_tuning **out);

// Zero what is not wanted. With offsets, the array has one dimension and is cut into lists, as for
// wf_job_set_list_column. Each list is then taken apart from the others, whatever the axes.
typedef struct wf_ndarray {
    size_t size; // sizeof(wf_ndarray)
    wf_type type;
    wf_memory memory;
    const void *values;
    int rank; // up to 8
    const int64_t *shape;
    const int64_t *strides; // in bytes, of any sign; NULL for C order
    const int64_t *offsets;
    uint64_t lists;
    void *cuda_stream; // as for wf_job_set_cuda_stream
} wf_ndarray;

// `axes` has the bit 1 << k for each dimension k that is summed over, or is this.
enum { WF_ALL_AXES = -1 };

// `out` has the shape that the other dimensions leave, or a value for each list. Its type is WF_F64
// or WF_F32, or for integers also WF_I64 or WF_U64; a sum that those cannot hold is WF_EDATA.
wf_status wf_array_sum(wf_workspace *workspace, const wf_ndarray *array, int axes, wf_type type,
                       void *out, wf_error *err);

// The same for running sums, along one axis or through all in C order. `out` has the array's shape.
wf_status wf_array_cumsum(wf_workspace *workspace, const wf_ndarray *array, int axes, wf_type type,
                          void *out, wf_error *err);

// Each is NULL, or an array as for wf_array_sum. What is undefined is NaN, or else 0 for a value
// and -1 for a position. One NaN makes the extremes NaN, and -0 ranks below +0.
typedef struct wf_statistics {
    size_t size; // sizeof(wf_statistics)
    double *sum, *mean;
    double *variance;         // of the sample
    void *min, *max;          // of the array's type
    int64_t *argmin, *argmax; // the first, counting through the axes in C order
} wf_statistics;

wf_status wf_array_stats(wf_workspace *workspace, const wf_ndarray *array, int axes,
                         const wf_statistics *out, wf_error *err);

// Gives an array as for wf_array_sum for each of `count` probabilities, one after another. `method`
// is one of numpy's, or NULL for "linear". The type is WF_F64, or for a method that picks an item
// also the array's own. One NaN makes them NaN, and so does having no items, which for an integer
// result is WF_EDATA. `out` may also be on the host where the array is not.
wf_status wf_array_quantiles(wf_workspace *workspace, const wf_ndarray *array, int axes,
                             const double *probabilities, size_t count, const char *method,
                             wf_memory memory, wf_type type, void *out, wf_error *err);

// Sums the values by their keys, which are as many integers or bools. Both are taken in C order,
// and if either is in CUDA memory so are the results. The callback is told how many different keys
// there are, and gives room for them, in their type and in rising order, and for their sums. It is
// called once, on this thread. `type` is as for wf_array_sum, but not WF_F32.
typedef wf_status wf_groups_callback(void *context, size_t count, void **keys, void **sums,
                                     wf_error *err);
wf_status wf_array_sum_by(wf_workspace *workspace, const wf_ndarray *array, const wf_ndarray *keys,
                          wf_type type, wf_groups_callback *callback, void *context, wf_error *err);

// The k largest values in order, or else the smallest, and their positions in C order. Of equal
// ones the first comes first, and NaN is larger than any number. k is at most the count, and 2^24.
wf_status wf_array_top(wf_workspace *workspace, const wf_ndarray *array, size_t k, int largest,
                       void *values, int64_t *positions, wf_error *err);

// ---- Combining results --------------------------------------------------------------------------

wf_status wf_result_copy(const wf_result *result, wf_result **out, wf_error *err);

// Adds to `into`, exactly, a result of the same kernel, parameters and tables over other events. No
// other thread may be using `into`. WF_EDATA names a mismatch, or an overlap of events or of their
// random numbers.
wf_status wf_result_merge(wf_result *into, const wf_result *other, wf_error *err);

// WF_EDATA, with the missing shards and events named, if the result is only a piece of a sharded or
// unfinished job. Call it after the last merge.
wf_status wf_result_check_complete(const wf_result *result, wf_error *err);

// Names the events of its input that the result does not hold, even if no job was asked to run
// them. The text is empty if there are none.
wf_status wf_result_gaps(const wf_result *result, char **out, wf_error *err);

// Multiplies the weight of each fill in results[i] by factors[i], and adds them all. Counts,
// histograms and means become weighted. Minima, maxima and rows are not scaled. The results need
// only have outputs of the same names, kinds and axes, and count no event twice, or else it is
// WF_EDATA. `names` are for messages and the record, and may be NULL. The sum is derived: it can be
// added, but not merged, and it is incomplete if any term was.
wf_status wf_result_add(const wf_result *const *results, const double *factors,
                        const char *const *names, size_t count, wf_result **out, wf_error *err);

// The same for one result.
wf_status wf_result_scale(const wf_result *result, double factor, wf_result **out, wf_error *err);

// Cuts the outputs into the pieces that a fit reads, which are named by a pattern such as
// "{output}_{sample}_{variation}". Its other fields are names of axes of categories. Samples of one
// process are added, and "nominal" is left out of a name. The result is derived. WF_EUSAGE.
wf_status wf_result_split(const wf_result *result, const char *pattern, wf_result **out,
                          wf_error *err);

// What wf_job_check_result_path is, for a result that will be split.
wf_status wf_job_check_split_path(const wf_job *job, const char *pattern, const char *path,
                                  wf_error *err);

// How many results a derived one was made of. 0 if it is not derived.
size_t wf_result_samples(const wf_result *result);

#ifdef __cplusplus
}
#endif

#endif
