// correction_walk.h: a correction once its strings are settled, and the code that walks down it.
#ifndef WF_FRONT_IMPORT_CORRECTION_WALK_H
#define WF_FRONT_IMPORT_CORRECTION_WALK_H

#include "front/import/correction.h"

// As a wf_node, but that a category of strings has become one of integers.
typedef struct wf_vertex {
    wf_node_kind kind;
    int32_t input, count;
    bool wraps;
    const char *code;
    const double *numbers;
    struct wf_vertex **children; // `count` + 1 of them, which may be NULL; or a transform's content
    struct wf_vertex *rule;
    int height; // 0 for a formula, and above that of any child

    struct wf_stage_of_walk *stage; // the walk sets these
    int32_t place;
} wf_vertex;

typedef struct wf_walk {
    wf_compiler *c;
    const wf_correction *correction;
    const char *name;
    const wf_argument *arguments;
} wf_walk;

// The value of root number `which`. The inputs are doubles.
wf_inst *wf_build_walk(const wf_walk *, wf_vertex *const *roots, int32_t count, wf_inst *which,
                       wf_inst *const *inputs);

#endif
