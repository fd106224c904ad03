// histogram.c: parses the first members of TH1 and TAxis, which have not changed since ROOT 3.
#include "format/root/histogram.h"

#include <inttypes.h>
#include <math.h>

#include "base/bits.h"
#include "data/convert.h"
#include "format/root/object.h"

enum { FIRST_TH1 = 3, FIRST_TAXIS = 6 };

// A TArray, as it lies in the record.
typedef struct array {
    wf_type type;
    uint32_t count;
    const uint8_t *values;
} array;

static array read_array(wf_root_bytes *in, wf_type type) {
    array out = {type, wf_root_u32(in), NULL};
    out.values = wf_root_take(in, (uint64_t)out.count * wf_type_size(type));
    return out;
}

static double item_of(array from, size_t index) {
    size_t size = wf_type_size(from.type);
    uint64_t native = 0;
    wf_swap_bytes(&native, from.values + index * size, 1, size);
    if (from.type == WF_F32) return wf_float_of_bits((uint32_t)native);
    if (from.type == WF_F64) return wf_double_of_bits(native);
    return (double)(int64_t)wf_scalar_wrap(from.type, native);
}

typedef struct stored_axis {
    uint32_t bins;
    double low, high;
    array edges; // empty if they are regular
    wf_root_string title;
} stored_axis;

static stored_axis read_axis(wf_root_bytes *in) {
    wf_root_frame frame = wf_root_enter(in);
    if (frame.version < FIRST_TAXIS) in->failed = true;
    stored_axis axis = {0};
    wf_root_read_named(in, &(wf_root_string){0}, &axis.title);
    wf_root_skip_frame(in); // TAttAxis
    axis.bins = wf_root_u32(in);
    axis.low = wf_double_of_bits(wf_root_u64(in));
    axis.high = wf_double_of_bits(wf_root_u64(in));
    axis.edges = read_array(in, WF_F64);
    if (axis.edges.count && axis.edges.count - 1 != axis.bins) in->failed = true;
    wf_root_leave(in, frame);
    return axis;
}

static wf_status make_axis(const stored_axis *stored, wf_arena *arena, wf_axis *out,
                           wf_error *err) {
    if (!stored->edges.count)
        return wf_axis_regular(arena, stored->bins, stored->low, stored->high, out, err);
    double *edges = WF_NEW(arena, double, stored->edges.count);
    wf_swap_bytes(edges, stored->edges.values, stored->edges.count, sizeof *edges);
    return wf_axis_edges(arena, edges, stored->edges.count, out, err);
}

// Takes the rank and the type of contents from a name such as "TH2F".
static bool parse_class(wf_root_string name, int *rank, wf_type *type) {
    static const char letters[] = {'C', 'S', 'I', 'L', 'F', 'D'};
    static const wf_type types[] = {WF_I8, WF_I16, WF_I32, WF_I64, WF_F32, WF_F64};
    if (name.size != 4 || name.text[2] < '1' || name.text[2] > '3') return false;
    const char *letter = memchr(letters, name.text[3], sizeof letters);
    if (!letter) return false;
    *rank = name.text[2] - '0';
    *type = types[letter - letters];
    return true;
}

// ROOT's cells include the flow bins, and x varies fastest.
static void copy_bins(array contents, array squares, wf_arena *arena, wf_root_histogram *out) {
    double *values = WF_NEW(arena, double, out->bin_count);
    double *variances = WF_NEW(arena, double, out->bin_count);
    for (size_t bin = 0; bin < out->bin_count; bin++) {
        size_t cell = 0, rest = bin;
        for (int k = out->rank - 1; k >= 0; k--) {
            size_t bins = (size_t)out->axes[k].bins;
            cell = cell * (bins + 2) + rest % bins + 1;
            rest /= bins;
        }
        values[bin] = item_of(contents, cell);
        variances[bin] = squares.count ? item_of(squares, cell) : fabs(values[bin]);
    }
    out->contents = values;
    out->variances = variances;
}

static wf_status read_histogram(const wf_root_file *file, const wf_root_key *key, wf_arena *arena,
                                wf_root_histogram *out, wf_error *err) {
    wf_type type;
    if (!parse_class(key->class_name, &out->rank, &type))
        return wf_fail(err, WF_EDATA, "it is a %.*s, and only TH1, TH2 and TH3 can be read",
                       (int)key->class_name.size, key->class_name.text);
    wf_root_bytes in;
    WF_TRY(wf_root_read_record(file, key->position, arena, &in, err));
    wf_root_enter(&in);
    wf_root_frame base = wf_root_enter(&in); // TH1, or the TH2 or TH3 that starts with it
    int version = out->rank > 1 ? wf_root_enter(&in).version : base.version;
    if (!in.failed && version < FIRST_TH1)
        return wf_fail(err, WF_EDATA, "version %d of TH1 is not supported", version);
    for (int i = 0; i < 4; i++) wf_root_skip_frame(&in); // TNamed and three TAtt classes
    wf_root_take(&in, 4);                                // fNcells
    stored_axis axes[3];
    for (int k = 0; k < 3; k++) axes[k] = read_axis(&in);
    wf_root_take(&in, 2 * 2 + 8 * 8); // fBarOffset to fNormFactor
    read_array(&in, WF_F64);          // fContour
    array squares = read_array(&in, WF_F64);
    wf_root_leave(&in, base);
    array contents = read_array(&in, type);

    uint64_t cells = 1;
    for (int k = 0; k < out->rank && cells <= contents.count; k++)
        in.failed |= __builtin_mul_overflow(cells, axes[k].bins + UINT64_C(2), &cells);
    if (in.failed || cells != contents.count || (squares.count && squares.count != cells))
        return wf_fail(err, WF_EDATA, "damaged: it is malformed %zu bytes in", in.at);
    out->bin_count = 1;
    for (int k = 0; k < out->rank; k++) {
        if (make_axis(&axes[k], arena, &out->axes[k], err)) {
            wf_error_prefix(err, "its %c axis: ", "xyz"[k]);
            return WF_EDATA;
        }
        out->titles[k] = wf_arena_copy(arena, axes[k].title.text, axes[k].title.size);
        out->bin_count *= axes[k].bins;
    }
    copy_bins(contents, squares, arena, out);
    return WF_OK;
}

wf_status wf_root_histogram_read(const wf_root_file *file, const char *path, wf_arena *arena,
                                 wf_root_histogram *out, wf_error *err) {
    const wf_root_named_key *key;
    WF_TRY(wf_root_find_histogram(file, path, &key, err));
    *out = (wf_root_histogram){.path = key->path};
    wf_status status = read_histogram(file, &key->key, arena, out, err);
    if (status)
        wf_error_prefix(err, "histogram '%s' at byte %" PRIu64 ": ", key->path, key->key.position);
    return status;
}
