// tiling.c: cuts lines into tiles that suit a device. No choice here changes a bit of a result.
#include <stdlib.h>

#include "array/workspace.h"

// Numbers of items, for a core and for a GPU.
typedef struct habits {
    int64_t width;             // events in a register or a warp
    int64_t shortest, longest; // tiles
    int64_t list;              // the longest that is not cut
    int64_t exact;             // the same for exact totals, which are large
    int dense_run, strided_run;
} habits;

static const habits on_core = {8, 512, 4096, 2048, 16384, 8, 8},
                    on_gpu = {32, 64, 2048, 512, 2048, 32, 16};

enum { GPU_THREADS = 384 }; // that a compute unit holds at once, if they have the longest runs

enum { NARROWEST_PANEL = 32, PANEL_ITEMS = 1 << 18 };

// In bytes, on a core.
enum { NARROW_ROW = 2048, BLOCK = 32 << 10, PAGE = 4096 };

static int64_t over(int64_t dividend, int64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

static int64_t within(int64_t least, int64_t value, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

static const habits *habits_of(const wf_array_site *site) {
    return wf_site_is_gpu(site) ? &on_gpu : &on_core;
}

int64_t wf_longest_whole_list(const wf_workspace *w, const wf_array_site *site) {
    return w->tile ? w->tile : habits_of(site)->list;
}

// There are enough tiles to fill the device, unless they would then be too short to pay. A core
// that goes down columns takes few rows at once, so that it is soon back for their neighbours.
static int64_t items_for(const wf_tiling_request *r) {
    const wf_lines *l = r->lines;
    const habits *h = habits_of(r->site);
    if (r->workspace->tile) return (int64_t)r->workspace->tile << r->is_exact;
    if (r->is_exact) return h->exact;
    int64_t wanted = 8 * h->width, lines = l->outers * l->inners, step = llabs(l->x_step);
    if (h == &on_gpu) wanted = GPU_THREADS * wf_device_describe(r->site->device)->compute_units;
    if (h == &on_core && l->inners > h->width)
        return step > NARROW_ROW ? 64 : within(32, BLOCK / (step + 1) + 1, h->shortest);
    if (!lines || lines >= wanted / 2) return h->longest;
    return within(h->shortest, over(l->length, wanted / lines), h->longest);
}

// Tiles take turns at the items until neighbouring events read a whole register or a warp's worth.
static int weave_for(const wf_tiling_request *r, int64_t items) {
    const wf_lines *l = r->lines;
    int64_t size = (int64_t)wf_type_size(r->type), width = habits_of(r->site)->width;
    bool is_dense = (l->inners == 1 || l->x_inner == size) && l->x_step == l->inners * size;
    if (r->scans || r->is_exact || !is_dense || l->inners > 8 * width) return 0;
    int weave = 0;
    while ((l->inners << weave) % width && items << weave < l->length) weave++;
    return (l->inners << weave) % width && l->inners == 1 ? 0 : weave;
}

// Where a core will be reading a few hundred nanoseconds later.
static int64_t ahead_of(const wf_tiling_request *r, const wf_tiling *t) {
    const wf_lines *l = r->lines;
    int64_t size = (int64_t)wf_type_size(r->type), step = l->x_step * ((int64_t)1 << t->weave);
    if (wf_site_is_gpu(r->site)) return step * t->run;
    if (l->inners << t->weave <= on_core.width && (t->weave || l->inners > 1)) return 32 * step;
    if (l->inners > 1)
        return llabs(step) > NARROW_ROW || t->tiles == 1 ? 64 * l->x_inner : t->items * step;
    int64_t apart = r->has_lists ? size : t->tiles > 1 ? t->items * step : l->x_outer;
    if (llabs(apart) > NARROW_ROW) return 64 * step;
    return apart * on_core.width * over(PAGE, llabs(apart) * on_core.width + 1);
}

static void cut(const wf_tiling_request *r, wf_tiling *t) {
    const wf_lines *l = r->lines;
    const habits *h = habits_of(r->site);
    t->weave = weave_for(r, t->items);
    t->tiles = over(l->length, t->items << t->weave) << t->weave;
    if (r->workspace->tile || r->is_exact) return;
    // An odd number of runs keeps a core's neighbouring tiles out of each other's cache sets.
    int64_t runs = over(l->length, t->tiles * h->dense_run);
    t->items = h->dense_run * (runs | (h == &on_core && !t->weave && l->inners == 1));
    t->tiles = over(l->length, t->items << t->weave) << t->weave;
}

static bool suits_panels(const wf_tiling_request *r) {
    return !r->site->device && !r->scans && !r->is_exact && r->lines->inners >= NARROWEST_PANEL &&
           r->lines->x_inner == (int64_t)wf_type_size(r->type);
}

// Panels are about equally wide, and each tile of one is a good share of work for a thread.
static void cut_panels(const wf_tiling_request *r, wf_tiling *t) {
    const wf_lines *l = r->lines;
    int64_t panels = over(l->inners, PANEL_EVENTS * PANEL_TURNS);
    t->panel = panels > 1 ? over(l->inners, panels * PANEL_EVENTS) * PANEL_EVENTS : l->inners;
    t->run = l->length >= 16 ? 8 : 1;
    t->items = r->workspace->tile ? r->workspace->tile : over(PANEL_ITEMS, 8 * t->panel) * 8;
    t->tiles = l->length ? over(l->length, t->items) : 1;
    t->variant = t->tiles == 1 ? PLAN_WHOLE : 0;
}

wf_tiling wf_tiling_for(const wf_tiling_request *r) {
    const wf_lines *l = r->lines;
    const habits *h = habits_of(r->site);
    wf_tiling t = {.items = r->is_whole ? l->length : items_for(r), .tiles = 1, .fan = 6};
    while (r->workspace->tile && t.fan > 1 && 1 << t.fan > r->workspace->tile) t.fan--;
    if (suits_panels(r)) {
        cut_panels(r, &t);
        return t;
    }
    if (l->length > t.items) cut(r, &t);
    t.variant = r->has_lists * PLAN_LISTS;
    t.run = 1;
    if (r->is_whole || (!r->is_exact && !r->has_lists && t.tiles == 1)) t.variant |= PLAN_WHOLE;
    if (r->is_exact) return t;
    bool is_dense = !t.weave && l->x_step == (int64_t)wf_type_size(r->type);
    t.variant |= is_dense * PLAN_DENSE_X | (r->scans && l->y_step == 1) * PLAN_DENSE_Y;
    // Statistics are much code, and need many registers.
    t.run = is_dense && !r->gives_stats ? h->dense_run : h->strided_run >> r->gives_stats;
    if (t.run < 8) t.run = 8;
    if (h == &on_gpu && !r->has_lists && l->length < 16) t.run = 4; // which needs few registers
    t.ahead = ahead_of(r, &t);
    return t;
}
