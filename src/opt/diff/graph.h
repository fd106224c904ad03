// graph.h: the differentials of one run of straight code, as a graph whose edges are slopes.
//
// Its *columns* are components of the params, and its *rows* are components of a gradient. The
// Hessian's entry for the two is the sum, over all paths between them, of the slopes' product.
#ifndef WF_OPT_DIFF_GRAPH_H
#define WF_OPT_DIFF_GRAPH_H

#include "opt/diff/diff.h"

typedef struct wf_slope {
    wf_inst *value; // a double
    bool gated;     // where it is 0, what comes before it may be unused, and so NaN
    bool steep;     // it may be infinite where what comes before it is 0
} wf_slope;

typedef struct wf_edge {
    struct wf_graph_vertex *from, *to;
    wf_slope slope;
} wf_edge;

// It may still hold edges whose other end has been eliminated.
typedef struct wf_edges {
    wf_edge **items;
    int count, room, live;
} wf_edges;

typedef struct wf_graph_vertex {
    wf_edges in, out;
    wf_inst *component;     // of a row or a column; NULL for the others
    bool eliminated, waits; // the second: for all others, lest a product through it overflow
    wf_edge *found;         // the latest edge to it that a search has met
} wf_graph_vertex;

// The outer product of the slopes from some columns to a vertex, and from there to some rows.
typedef struct wf_outer_product {
    wf_edge **columns, **rows;
    int column_count, row_count;
} wf_outer_product;

typedef struct wf_graph {
    wf_diff *d;
    wf_builder *b;
    wf_graph_vertex **vertices;
    int vertex_count;
    wf_outer_product *products;
    int product_count;
} wf_graph;

wf_graph_vertex *wf_add_vertex(wf_graph *, wf_inst *component);
void wf_add_edge(wf_graph *, wf_graph_vertex *from, wf_graph_vertex *to,
                 wf_slope); // `from` may be NULL
wf_slope wf_chain_slopes(wf_builder *, wf_slope first, wf_slope second);

// Leaves only edges from columns to rows, and outer products. Returns false if that is too much.
bool wf_eliminate(wf_graph *);

// entries.c. Fills those into the lower triangle of the Hessian that goes with a gradient's fill.
void wf_fill_entries(const wf_graph *, const wf_inst *like);

static inline bool wf_is_known(const wf_graph_vertex *v) {
    return v->component && v->component->op == WF_OP_CONST;
}

#endif
