// write_histogram.c: an output with bins as a TH1D, TH2D or TH3D, or as the profile built on one.
#include <float.h>
#include <math.h>

#include "format/root/write_result.h"
#include "format/root/write_stream.h"

enum { X, Y, Z, DIMENSIONS };

// What ROOT gathers while it fills, for its means and widths. Here they come from bin centres.
typedef struct statistics {
    double entries, w, ww;
    double first[DIMENSIONS], second[DIMENSIONS][DIMENSIONS];
    double value, square; // of a profile
} statistics;

typedef struct histogram {
    const wf_tally *tally;
    const wf_output *output;
    int index, rank;
    wf_axis axes[DIMENSIONS]; // ROOT always has three
    int32_t size;             // ROOT's cells: every axis has flow bins, and x varies fastest
    statistics sums;
    wf_text *out;
} histogram;

// The output's cell for one of ROOT's, or -1 for the flow of categories. Sets each axis's bin.
static int32_t cell_for(const histogram *h, int32_t global, int32_t bins[DIMENSIONS]) {
    int32_t cell = 0;
    for (int i = 0; i < h->rank; i++) {
        const wf_axis *axis = &h->axes[i];
        bins[i] = global % (axis->bins + 2) - 1;
        global /= axis->bins + 2;
        bool has_flow = axis->kind != WF_AXIS_CATEGORY;
        if (!has_flow && (bins[i] < 0 || bins[i] == axis->bins)) return -1;
        cell = cell * wf_axis_slots(axis) + bins[i] + has_flow;
    }
    return cell;
}

// Without weights, the sums of w and of its square are the count.
static double sum_of(const histogram *h, wf_role role, int32_t cell) {
    if (cell < 0) return 0;
    if (role <= WF_ROLE_WW && !wf_output_shows_weights(h->output))
        return (double)wf_tally_count(h->tally, h->index, cell);
    return wf_tally_sum(h->tally, h->index, role, cell);
}

static wf_role role_of_weight(const histogram *h) {
    return h->output->kind == WF_OUTPUT_SUM ? WF_ROLE_X : WF_ROLE_W;
}

static void add_to_moments(histogram *h, const int32_t bins[DIMENSIONS], int32_t cell, double w,
                           double ww) {
    double centre[DIMENSIONS] = {0};
    for (int i = 0; i < h->rank; i++) {
        const double *edges = h->axes[i].edges;
        if (bins[i] < 0 || bins[i] == h->axes[i].bins) return;
        centre[i] = edges ? edges[bins[i]] / 2 + edges[bins[i] + 1] / 2 : bins[i] + 0.5;
    }
    statistics *s = &h->sums;
    s->w += w;
    s->ww += ww;
    for (int i = 0; i < DIMENSIONS; i++) {
        s->first[i] += w * centre[i];
        for (int j = 0; j < DIMENSIONS; j++) s->second[i][j] += w * centre[i] * centre[j];
    }
    s->value += sum_of(h, WF_ROLE_X, cell);
    s->square += sum_of(h, WF_ROLE_XX, cell);
}

// Where fills are not counted, the entries are the effective ones, as after TH1::ResetStats. If any
// bin is filled there is at least one, since hadd passes over a histogram that has none.
static void gather_statistics(histogram *h) {
    double all_w = 0, all_ww = 0;
    bool is_filled = false;
    for (int32_t global = 0, bins[DIMENSIONS]; global < h->size; global++) {
        int32_t cell = cell_for(h, global, bins);
        if (cell < 0) continue;
        double w = sum_of(h, role_of_weight(h), cell);
        double ww = h->output->kind == WF_OUTPUT_SUM ? w * w : sum_of(h, WF_ROLE_WW, cell);
        h->sums.entries += (double)wf_tally_count(h->tally, h->index, cell);
        is_filled |= w != 0 || ww != 0;
        all_w += w;
        all_ww += ww;
        add_to_moments(h, bins, cell, w, ww);
    }
    double effective = all_w / all_ww * all_w;
    if (!wf_output_has(h->output, WF_ROLE_FILLS) && isfinite(effective))
        h->sums.entries = effective;
    h->sums.entries = fmax(h->sums.entries, is_filled);
    // If its first profile is empty, hadd matches bins by label, and drops those whose mean is 0.
    for (int i = 0; i < h->rank && wf_output_has(h->output, WF_ROLE_XX); i++)
        if (h->axes[i].names) h->sums.entries = fmax(h->sums.entries, DBL_MIN);
}

static void put_doubles(wf_text *out, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) wf_root_put_double(out, values[i]);
}

#define PUT_DOUBLES(out, ...) \
    put_doubles(out, WF_COUNT_OF(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__})

// A TArrayD with a number for each cell, or an empty one.
static void put_cells(const histogram *h, wf_role role, bool wanted) {
    wf_root_put(h->out, wanted ? (uint64_t)h->size : 0, 4);
    for (int32_t global = 0, bins[DIMENSIONS]; wanted && global < h->size; global++)
        wf_root_put_double(h->out, sum_of(h, role, cell_for(h, global, bins)));
}

static void put_axis_attributes(wf_text *out, int which) {
    enum { BLACK = 1, HELVETICA = 42 };
    size_t attributes = wf_root_begin(out, 4);
    wf_root_put(out, 510, 4);           // fNdivisions
    wf_root_put(out, BLACK, 2);         // fAxisColor
    wf_root_put(out, BLACK, 2);         // fLabelColor
    wf_root_put(out, HELVETICA, 2);     // fLabelFont
    wf_root_put_float(out, 0.005F);     // fLabelOffset
    wf_root_put_float(out, 0.035F);     // fLabelSize
    wf_root_put_float(out, 0.03F);      // fTickLength
    wf_root_put_float(out, which != Y); // fTitleOffset, where 0 is automatic
    wf_root_put_float(out, 0.035F);     // fTitleSize
    wf_root_put(out, BLACK, 2);         // fTitleColor
    wf_root_put(out, HELVETICA, 2);     // fTitleFont
    wf_root_end(out, attributes);
}

static void put_bin_labels(wf_text *out, const wf_axis *axis) {
    size_t pointer = wf_root_begin_pointer(out, "THashList");
    size_t list = wf_root_begin_list(out, (size_t)axis->bins);
    for (int32_t i = 0; i < axis->bins; i++) {
        size_t item = wf_root_begin_pointer(out, "TObjString"), string = wf_root_begin(out, 1);
        wf_root_put_tobject(out, (uint32_t)i + 1, 0); // its bin
        wf_root_put_string(out, axis->names[i]);
        wf_root_end(out, string);
        wf_root_end(out, item);
        wf_root_put_string(out, "");
    }
    wf_root_end(out, list);
    wf_root_end(out, pointer);
}

static void put_axis(wf_text *out, const wf_axis *axis, int which) {
    static const char *const names[] = {"xaxis", "yaxis", "zaxis"};
    bool varies = axis->kind == WF_AXIS_EDGES || axis->kind == WF_AXIS_LOGARITHMIC;
    size_t start = wf_root_begin(out, 10), edges = varies ? (size_t)axis->bins + 1 : 0;
    wf_root_put_tnamed(out, names[which], axis->label ? axis->label : "");
    put_axis_attributes(out, which);
    wf_root_put(out, (uint64_t)axis->bins, 4);
    wf_root_put_double(out, axis->edges ? axis->edges[0] : 0);
    wf_root_put_double(out, axis->edges ? axis->edges[axis->bins] : axis->bins);
    wf_root_put(out, edges, 4);
    if (axis->edges) put_doubles(out, edges, axis->edges);
    wf_root_put_zeros(out, 4 + 4 + 2 + 1 + 1); // fFirst, fLast, fBits2, fTimeDisplay, fTimeFormat
    if (axis->names) {
        put_bin_labels(out, axis);
    } else {
        wf_root_put(out, 0, 4);
    }
    wf_root_put(out, 0, 4); // fModLabs
    wf_root_end(out, start);
}

static void put_th1(const histogram *h) {
    enum { UNSET = -1111, NEUTRAL = 2 };
    const statistics *s = &h->sums;
    wf_output_kind kind = h->output->kind;
    wf_text *out = h->out;
    size_t start = wf_root_begin(out, 8);
    wf_root_put_tnamed(out, h->output->name, h->output->name);
    wf_root_put_attributes(out);
    wf_root_put(out, (uint64_t)h->size, 4);
    for (int i = 0; i < DIMENSIONS; i++) put_axis(out, &h->axes[i], i);
    wf_root_put(out, 0, 2);    // fBarOffset
    wf_root_put(out, 1000, 2); // fBarWidth
    PUT_DOUBLES(out, s->entries, s->w, s->ww, s->first[X], s->second[X][X]);
    PUT_DOUBLES(out, UNSET, UNSET, 0); // fMaximum, fMinimum, fNormFactor
    wf_root_put(out, 0, 4);            // fContour
    // fSumw2. A sum's is all zeros, or ROOT would take the roots of its contents for errors.
    put_cells(h, kind == WF_OUTPUT_MEAN ? WF_ROLE_XX : WF_ROLE_WW,
              kind == WF_OUTPUT_SUM || kind == WF_OUTPUT_MEAN ||
                  wf_output_shows_weights(h->output));
    wf_root_put_string(out, kind == WF_OUTPUT_SUM && h->rank == 1 ? "hist" : "");
    wf_root_end(out, wf_root_begin_list(out, 0)); // fFunctions
    wf_root_put_zeros(out, 4 + 1 + 4);            // fBufferSize, fBuffer, fBinStatErrOpt
    wf_root_put(out, NEUTRAL, 4);                 // fStatOverflows
    wf_root_end(out, start);
}

static void put_th2(const histogram *h) {
    const statistics *s = &h->sums;
    size_t start = wf_root_begin(h->out, 5);
    put_th1(h);
    wf_root_put_double(h->out, 1); // fScalefactor
    PUT_DOUBLES(h->out, s->first[Y], s->second[Y][Y], s->second[X][Y]);
    wf_root_end(h->out, start);
}

static void put_th3(const histogram *h) {
    const statistics *s = &h->sums;
    size_t start = wf_root_begin(h->out, 6);
    put_th1(h);
    wf_root_end(h->out, wf_root_begin(h->out, 1)); // TAtt3D
    PUT_DOUBLES(h->out, s->first[Y], s->second[Y][Y], s->second[X][Y]);
    PUT_DOUBLES(h->out, s->first[Z], s->second[Z][Z], s->second[X][Z], s->second[Y][Z]);
    wf_root_end(h->out, start);
}

static const struct {
    const char *plain, *profile;
    int plain_version, profile_version;
    void (*put_base)(const histogram *);
} ranks[] = {[1] = {"TH1D", "TProfile", 3, 7, put_th1},
             [2] = {"TH2D", "TProfile2D", 4, 8, put_th2},
             [3] = {"TH3D", "TProfile3D", 4, 8, put_th3}};

static void put_plain(const histogram *h, wf_role contents) {
    size_t start = wf_root_begin(h->out, ranks[h->rank].plain_version);
    ranks[h->rank].put_base(h);
    put_cells(h, contents, true);
    wf_root_end(h->out, start);
}

static void put_profile(const histogram *h) {
    size_t start = wf_root_begin(h->out, ranks[h->rank].profile_version);
    put_plain(h, WF_ROLE_X);
    put_cells(h, WF_ROLE_W, true);
    wf_root_put_zeros(h->out, 4 + 8 + 8); // errors are those of the mean; values have no limits
    PUT_DOUBLES(h->out, h->sums.value, h->sums.square);
    put_cells(h, WF_ROLE_WW, wf_output_shows_weights(h->output));
    wf_root_end(h->out, start);
}

const char *wf_root_put_histogram(const wf_result *result, int index, wf_text *out) {
    const wf_output *output = &result->outputs[index];
    histogram h = {result->tally, output,    index, output->axis_count ? output->axis_count : 1,
                   .size = 1,     .out = out};
    for (int i = 0; i < DIMENSIONS; i++) {
        h.axes[i] =
            i < output->axis_count ? output->axes[i] : (wf_axis){WF_AXIS_CATEGORY, .bins = 1};
        if (i < h.rank) h.size *= h.axes[i].bins + 2;
    }
    gather_statistics(&h);
    if (wf_output_has(output, WF_ROLE_XX)) {
        put_profile(&h);
        return ranks[h.rank].profile;
    }
    put_plain(&h, role_of_weight(&h));
    return ranks[h.rank].plain;
}
