// result.h: a self-contained result: a tally, what made it, what it covers, and how the run went.
//
// A run makes one with wf_result_new, describes the job (wf_result_set_*, wf_result_add_part), adds
// to its tally, and says with wf_result_cover which events those were. Anyone may read the fields.
// All that is passed in is copied. Values are read through fold/values.h.
#ifndef WF_RESULT_RESULT_H
#define WF_RESULT_RESULT_H

#include "fold/values.h"

// Rises whenever a release changes the bits that all kernels may compute. A change to some calls
// raises only the revision of the kernels that make them.
enum { WF_ARITHMETIC_REVISION = 1 };

typedef enum wf_setting_kind {
    WF_SETTING_PARAM,  // its values, with commas between
    WF_SETTING_TABLE,  // a hash of its values
    WF_SETTING_COLUMN, // the column that a run bound to an input, in place of the declared one
    WF_SETTING_KINDS
} wf_setting_kind;

// Something besides the kernel and the events that the values depend on.
typedef struct wf_setting {
    wf_setting_kind kind;
    const char *name, *value;
} wf_setting;

typedef enum wf_part_kind { WF_PART_GENERATED, WF_PART_FILE, WF_PART_MEMORY } wf_part_kind;

typedef struct wf_range {
    uint64_t begin, end;
} wf_range;

// A job that was cut into shards, or into one shard if it is only unfinished.
typedef struct wf_split {
    wf_range events; // of the whole job
    uint64_t shards;
} wf_split;

// One link of a job's input, and how much of it is in the tally.
typedef struct wf_covered_part {
    wf_part_kind kind;
    const char *name;        // files only, and only for people
    uint8_t fingerprint[16]; // files only
    uint64_t seed;
    uint64_t first_event, entries; // its place in the job, and its whole size
    uint64_t stream_shift;         // see data/streams.h
    // What tells it from others where a fingerprint does not, or 0: a hash of all the bytes of a
    // file, or a random number that names one run on columns in memory.
    uint64_t identity;
    wf_range *ranges; // the entries covered: rising, and never touching
    size_t range_count;
    wf_split *splits; // the jobs that still lack some of its entries
    size_t split_count;
} wf_covered_part;

typedef struct wf_device_share {
    const char *name; // as --device spells it: "cpu", "cuda:0"
    const char *schedule;
    uint64_t events;
} wf_device_share;

// One of the results that a derived one was added up from.
typedef struct wf_sample {
    const char *name, *digest;
    double factor;
    uint64_t events;
} wf_sample;

// Events, or streams of random numbers, that are in a derived result. Both words are hashes.
typedef struct wf_event_span {
    uint64_t origin; // of the kernel and its settings
    uint64_t source; // of whatever the range counts in
    wf_range range;
} wf_event_span;

typedef enum wf_remark_kind {
    WF_REMARK_LEFT_OUT,   // an optional table that was not bound
    WF_REMARK_DEFAULTS,   // an input, and the number of its cells that took the default
    WF_REMARK_NOT_FINITE, // an output, the lowest event that made it so, and its place in a file
    WF_REMARK_INCOMPLETE, // what a sample of a derived result lacks, in words
    WF_REMARK_CORRELATED, // two samples that share events or random numbers, in words
    WF_REMARK_SKIPPED,    // a bad file that was left out, and in `place` what is wrong with it
    WF_REMARK_QUANTILE,   // a probability, as text and as bits, and in `place` the value
    WF_REMARK_KINDS
} wf_remark_kind;

// Something that whoever reads the values should know.
typedef struct wf_remark {
    wf_remark_kind kind;
    const char *name;
    uint64_t number;
    const char *place; // may be given as NULL
} wf_remark;

// Whether the kernel may draw from its events' own streams. Format 1 does not say.
typedef enum wf_draws { WF_DRAWS_UNKNOWN, WF_DRAWS_NO, WF_DRAWS_YES } wf_draws;

// A file as it was at one time.
typedef struct wf_file_id {
    uint64_t device, inode, size, modified;
} wf_file_id;

// Something that a checkpoint needs, besides the result, to resume.
typedef struct wf_note {
    const char *key, *value;
} wf_note;

typedef struct wf_result {
    wf_arena arena;   // holds the outputs and what made them
    wf_arena history; // holds the parts and the devices
    const wf_output *outputs;
    int output_count;
    wf_tally *tally; // over `outputs`; takes any tally of equal outputs
    uint64_t events; // how many the parts cover, or the samples

    int arithmetic; // the revision that computed it
    const char *kernel;
    uint8_t fingerprint[16];
    wf_setting *settings; // by kind, then by name
    size_t setting_count;
    wf_draws draws;

    wf_covered_part *parts;
    size_t part_count;
    struct wf_part_index *twins; // an index of the parts, which merging makes
    wf_sample *samples;          // a derived result has these, and no parts
    size_t sample_count;
    wf_event_span *spans; // and these
    size_t span_count;
    struct wf_dataset *datasets; // of a run over samples: see datasets.h
    size_t dataset_count;
    struct wf_integration_record *integration; // NULL unless one made it: see integration.h
    wf_remark *remarks;                        // by kind, then by name
    size_t remark_count;
    wf_file_id *reads; // its tables, and the results that it was loaded from; these are not stored
    size_t read_count;
    wf_note *notes; // by key. A merge drops them.
    size_t note_count;

    double seconds; // the event loop's wall time; the run sets it
    wf_device_share *devices;
    size_t device_count;
} wf_result;

// An empty result of the kernel with that name and fingerprint.
wf_status wf_result_new(const wf_output *, int output_count, const char *kernel,
                        const uint8_t fingerprint[16], wf_result **out, wf_error *err);
// The same for outputs that live in `home`, whose edges it shares: they may be millions.
wf_status wf_result_new_from(const wf_arena *home, const wf_output *, int output_count,
                             const char *kernel, const uint8_t fingerprint[16], wf_result **out,
                             wf_error *err);

// Forgets some outputs, and what it remarks on them.
void wf_result_drop_outputs(wf_result *, int first, int count);

// Each replaces an earlier setting of its kind and name. Leave out a table that was not bound.
wf_status wf_result_set(wf_result *, wf_setting_kind, const char *name, const char *value,
                        wf_error *err);
wf_status wf_result_set_param(wf_result *, const char *name, const wf_shape *, const void *values,
                              wf_error *err);
wf_status wf_result_set_table(wf_result *, const char *name, const wf_shape *, const wf_table *,
                              wf_error *err);

// What a result records of a table's values.
void wf_table_hash(const wf_shape *, const wf_table *, char digits[33]);

// Add every part of the job, in order and with no ranges, even those that this run will skip. A
// job without input is one generated part, whose `entries` is where the job ends.
wf_status wf_result_add_part(wf_result *, const wf_covered_part *, wf_error *err);

// Notes that the job's events from `begin` up to `end` are in the tally, and adds them to `events`.
// Covering an event twice, or one that no part has, is WF_EINTERNAL.
wf_status wf_result_cover(wf_result *, uint64_t begin, uint64_t end, wf_error *err);

// Replaces an earlier note of that key. wf_result_note returns NULL if there is none.
wf_status wf_result_set_note(wf_result *, const char *key, const char *value, wf_error *err);
const char *wf_result_note(const wf_result *, const char *key);

// Adds to the share of the same name and schedule, if there is one.
wf_status wf_result_add_device(wf_result *, const wf_device_share *, wf_error *err);

// Joins a remark to any earlier one of its kind and name: counts add up, and the lower event stays.
wf_status wf_result_remark(wf_result *, const wf_remark *, wf_error *err);

// Quantiles do not outlast a merge or a sum. The value is a number's text.
wf_status wf_result_note_quantile(wf_result *, double probability, const char *value, wf_error *);
void wf_result_drop_quantiles(wf_result *);

// Notes that the result was made from that file, if there is one, and asks whether it was.
wf_status wf_result_note_read(wf_result *, const char *path, wf_error *err);
bool wf_result_has_read(const wf_result *, const char *path);

// Each gives *into those of another result.
wf_status wf_result_add_reads(wf_result *into, const wf_result *, wf_error *err);
wf_status wf_result_add_remarks(wf_result *into, const wf_result *, wf_error *err);

// Appends a remark as a sentence without its full stop.
void wf_remark_say(const wf_remark *, wf_text *out);

// WF_EDATA, with the difference named, unless one arithmetic, kernel and settings made both.
wf_status wf_result_check_origin(const wf_result *, const wf_result *, wf_error *err);

// The same check for one job: the two must also have the same input and seed, and `b` all the notes
// of `a`. The message sets them apart with phrases such as "in this job".
wf_status wf_result_check_job(const wf_result *a, const char *in_a, const wf_result *b,
                              const char *in_b, wf_error *err);

// Adds a result of the same kernel and settings that covers other events. An overlap or a mismatch
// is WF_EDATA, and the message names it. On failure *into is unchanged.
wf_status wf_result_absorb(wf_result *into, const wf_result *, wf_error *err);

// Adds what is known to be another piece of the same job, apart from its seconds. It may have no
// parts, and then adds no events. After a failure *into is good only for freeing.
wf_status wf_result_join(wf_result *into, const wf_result *, wf_error *err);

// Those of one job's events that the result does not cover. The caller frees the array.
wf_status wf_result_list_gaps(const wf_result *, wf_range events, wf_range **out, size_t *count,
                              wf_error *err);

// With all its values and history, but no notes.
wf_status wf_result_clone(const wf_result *, wf_result **out, wf_error *err);

// The events of one shard, counted from 0. Shards differ in size by one event at most.
wf_range wf_split_shard(const wf_split *, uint64_t index);

// Notes that the result is a piece of this job, and is incomplete until it covers all of it.
wf_status wf_result_expect(wf_result *, const wf_split *, wf_error *err);
bool wf_result_is_complete(const wf_result *);

// Each appends a phrase, or nothing: the shards and events that an incomplete result lacks, and all
// entries of its parts that it does not cover, expected or not.
void wf_result_name_missing(const wf_result *, wf_text *out);
void wf_result_name_uncovered(const wf_result *, wf_text *out);

// The sum of results whose weights are each multiplied by a factor. They need only have the same
// outputs, and count no event twice, or else it is WF_EDATA. `names` are for the record, and may be
// NULL.
wf_status wf_result_add_samples(const wf_result *const *, const double *factors,
                                const char *const *names, size_t count, wf_result **out,
                                wf_error *err);

// The result file: JSON that holds all of the above. Text that is not such a file, or that has been
// damaged or edited, is WF_EDATA.
wf_status wf_result_to_json(const wf_result *, wf_text *out, wf_error *err);
wf_status wf_result_parse(const char *text, size_t size, wf_result **out, wf_error *err);

// The same without the rounded values, for another process of the same job.
wf_status wf_result_pack(const wf_result *, wf_text *out, wf_error *err);
wf_status wf_result_unpack(const char *text, size_t size, wf_result **out, wf_error *err);

// Only the tally, remarks and devices' shares, for a process that is known to have the same
// outputs. Packing changes nothing. After a failure to add, *into is good only for freeing.
wf_status wf_result_pack_totals(wf_result *, wf_text *out, wf_error *err);
wf_status wf_result_add_totals(wf_result *into, const char *bytes, size_t size, wf_error *err);

// A whole result, with its totals in that form, which docs/results.md lays out.
wf_status wf_result_write_image(const wf_result *, wf_text *out, wf_error *err);
bool wf_result_is_image(const char *bytes, size_t size);
wf_status wf_result_read_image(const char *bytes, size_t size, wf_result **out, wf_error *err);

// The result through a file, which is replaced atomically. Messages name the path.
wf_status wf_result_write_file(const wf_result *, const char *path, wf_error *err);
wf_status wf_result_read_file(const char *path, wf_result **out, wf_error *err);

#endif
