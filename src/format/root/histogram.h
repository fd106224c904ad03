// histogram.h: reads a TH1, TH2 or TH3 as the edges and contents of its bins.
#ifndef WF_FORMAT_ROOT_HISTOGRAM_H
#define WF_FORMAT_ROOT_HISTOGRAM_H

#include "fold/output.h"
#include "format/root/file.h"

// Underflow and overflow bins are left out. Bins lie in C order, so x varies slowest: [x][y][z].
typedef struct wf_root_histogram {
    const char *path;
    int rank;        // 1 to 3
    wf_axis axes[3]; // `bins` and their `edges`: regular ones as a kernel's regular() has them
    const char *titles[3];
    size_t bin_count;
    const double *contents;
    const double *variances; // the squares of what ROOT's GetBinError gives by default
} wf_root_histogram;

// `path` is "folder/name" or "folder/name;cycle", or NULL for the file's only histogram. Contents
// may be of any of ROOT's types (C, S, I, L, F, D). *out lies in the arena.
//
// Get the file from wf_root_file_open, or from `contents.detail` of wf_root_format.
wf_status wf_root_histogram_read(const wf_root_file *, const char *path, wf_arena *,
                                 wf_root_histogram *out, wf_error *err);

#endif
