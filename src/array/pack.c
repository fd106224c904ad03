// pack.c: does what code/pack.wf does, but on the host and a row at a time.
#include <string.h>

#include "array/workspace.h"
#include "base/thread.h"
#include "device/device.h"

enum { LEAST_SHARE = 1 << 18, MOST_SHARES = 1 << 12 }; // the first is in items

typedef struct packer {
    wf_workspace *workspace;
    const int64_t *plan;
    wf_type type;
    int64_t items, share;
} packer;

// With a constant size, each copy is one move.
static inline void gather(uint8_t *to, const uint8_t *from, int64_t step, int64_t count,
                          size_t size) {
    for (int64_t i = 0; i < count; i++) memcpy(to + (size_t)i * size, from + i * step, size);
}

static void copy_row(wf_type type, uint8_t *to, const uint8_t *from, int64_t step, int64_t count) {
    size_t size = wf_type_size(type);
    if (type == WF_BOOL) {
        for (int64_t i = 0; i < count; i++) to[i] = from[i * step] != 0;
    } else if (step == (int64_t)size) {
        memcpy(to, from, (size_t)count * size);
    } else {
        switch (size) {
        case 1: gather(to, from, step, count, 1); break;
        case 2: gather(to, from, step, count, 2); break;
        case 4: gather(to, from, step, count, 4); break;
        default: gather(to, from, step, count, 8);
        }
    }
}

static wf_status pack_share(void *context, int share, wf_error *err) {
    const packer *p = context;
    if (atomic_load(&p->workspace->cancelled))
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    const int64_t *extents = p->plan + PLAN_EXTENTS, *strides = p->plan + PLAN_STRIDES;
    int64_t rank = p->plan[PLAN_RANK], size = (int64_t)wf_type_size(p->type);
    int64_t at = share * p->share, end = at + p->share < p->items ? at + p->share : p->items;
    int64_t index[PLAN_MOST_RANK] = {0}, from = p->plan[PLAN_X];
    for (int64_t i = 0, rest = at; i < rank; rest /= extents[i++]) {
        index[i] = rest % extents[i];
        from += index[i] * strides[i];
    }
    while (at < end) {
        int64_t count = *extents - *index < end - at ? *extents - *index : end - at;
        copy_row(p->type, (uint8_t *)(p->plan[PLAN_Y] + at * size), (const uint8_t *)from, *strides,
                 count);
        at += count;
        from -= *index * *strides;
        *index = 0;
        for (int i = 1; i < rank; i++) {
            from += strides[i];
            if (++index[i] < extents[i]) break;
            from -= extents[i] * strides[i];
            index[i] = 0;
        }
    }
    return WF_OK;
}

wf_status wf_pack_on_host(wf_workspace *w, wf_type type, const int64_t plan[PLAN_SIZE],
                          int64_t items, wf_error *err) {
    packer p = {w, plan, type, items, .share = LEAST_SHARE + items / MOST_SHARES};
    int shares = (int)((items + p.share - 1) / p.share);
    int threads = shares < 2 ? 1 : w->threads ? w->threads : wf_usable_cores();
    return wf_in_parallel(shares, threads, pack_share, &p, err);
}
