// write_tree.c: the TTree itself: its branches and leaves, and where their baskets are.
#include "format/root/write_tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_taken(const wf_output *output, const wf_root_tree_plan *tree, const char *name) {
    for (int i = 0; i < output->field_count; i++)
        if (!strcmp(output->fields[i].name, name)) return true;
    for (int i = 0; i < tree->branch_count; i++)
        if (!strcmp(tree->branches[i].name, name)) return true;
    return false;
}

// The list's name after an n, and then underscores until no other branch is called that.
static const char *counter_name(wf_arena *arena, const wf_output *output,
                                const wf_root_tree_plan *tree, const char *list) {
    wf_text name = {0};
    wf_text_printf(&name, "n%s", list);
    while (!name.failed && is_taken(output, tree, name.data)) wf_text_put(&name, "_");
    const char *kept = name.failed ? NULL : wf_arena_copy(arena, name.data, name.size);
    wf_text_release(&name);
    return kept;
}

static int find_counter(const wf_root_tree_plan *tree, const char *name) {
    for (int i = tree->branch_count; name && i--;)
        if (tree->branches[i].is_counter && !strcmp(tree->branches[i].name, name)) return i;
    return -1;
}

static bool is_shared_counter(const wf_output *output, const char *name) {
    for (const wf_field *f = output->fields; f < output->fields + output->field_count; f++)
        if (f->counter && !strcmp(f->counter, name)) return true;
    return false;
}

// A field that is a shared counter is written as that, from the lengths of its first list.
wf_status wf_root_plan_tree(wf_arena *arena, const wf_output *output, wf_root_tree_plan *out,
                            wf_error *err) {
    wf_root_tree_plan tree = {output->name, .branches = WF_NEW(arena, wf_root_branch_plan,
                                                               2 * (size_t)output->field_count)};
    if (!tree.branches) return wf_out_of_memory(err);
    for (const wf_field *f = output->fields; f < output->fields + output->field_count; f++) {
        if (wf_root_is_container(&f->shape)) {
            tree.branches[tree.branch_count++] =
                (wf_root_branch_plan){f->name, f->shape, .array = tree.array_count + 1};
            tree.array_count += 2 * (1 + f->shape.nested);
            f += f->shape.nested;
            continue;
        }
        int counter = find_counter(&tree, f->counter);
        if (f->shape.open && counter < 0) {
            const char *name =
                f->counter ? f->counter : counter_name(arena, output, &tree, f->name);
            if (!name) return wf_out_of_memory(err);
            counter = tree.branch_count++;
            tree.branches[counter] =
                (wf_root_branch_plan){name, {.type = WF_I32}, true, .array = tree.array_count};
        }
        tree.array_count += 1 + f->shape.open;
        if (f->shape.open || !wf_type_is_integer(f->shape.type) ||
            !is_shared_counter(output, f->name))
            tree.branches[tree.branch_count++] =
                (wf_root_branch_plan){f->name, f->shape, false, tree.array_count - 1, counter};
    }
    *out = tree;
    return WF_OK;
}

typedef struct tree_writer {
    const wf_root_tree_plan *tree;
    const wf_text *notes;
    size_t note_size, clusters;
    uint64_t entries;
    uint64_t *positions; // for each cluster, of the next branch's basket
    uint32_t *leaves;    // for each branch, the number by which pointers refer to its leaf
    size_t key_size;
    wf_text out;
} tree_writer;

static const char *note_of(const tree_writer *w, size_t cluster) {
    return w->notes->data + cluster * w->note_size;
}

// A fact's total over the baskets of some branches, or for WF_ROOT_LARGEST its largest.
static uint64_t total_of(const tree_writer *w, int begin, int end, wf_root_fact fact) {
    uint64_t total = 0;
    for (size_t i = 0; i < w->clusters; i++)
        for (int branch = begin; branch < end; branch++) {
            uint64_t value = wf_root_note_fact(note_of(w, i), branch, fact);
            total = fact != WF_ROOT_LARGEST ? total + value : value > total ? value : total;
        }
    return total;
}

// A type's letter in a leaf list. In upper case it ends the name of the leaf's class.
static char letter_of(wf_type type) { return "OBbSsIiLlFD"[type]; }

// A TNamed whose title gives the branch's dimensions, as in "hits[nhits][3]", and then `suffix`.
static void put_names(tree_writer *w, int index, const char *suffix) {
    const wf_root_branch_plan *branch = &w->tree->branches[index];
    wf_text title = {0};
    wf_text_put(&title, branch->name);
    if (branch->shape.open) wf_text_printf(&title, "[%s]", w->tree->branches[branch->counter].name);
    for (int i = 0; i < branch->shape.rank; i++)
        wf_text_printf(&title, "[%" PRId32 "]", branch->shape.extents[i]);
    wf_text_put(&title, suffix);
    wf_root_put_tnamed(&w->out, branch->name, title.failed ? "" : title.data);
    w->out.failed |= title.failed;
    wf_text_release(&title);
}

static size_t begin_leaf(tree_writer *w, int index, const char *class_name) {
    enum { FIRST_REFERENCE = 2 };
    size_t pointer = wf_root_begin_pointer(&w->out, class_name);
    w->leaves[index] = (uint32_t)(w->key_size + pointer + FIRST_REFERENCE);
    return pointer;
}

static void put_container_leaf(tree_writer *w, int index) {
    const char *name = w->tree->branches[index].name;
    wf_text *out = &w->out;
    size_t pointer = begin_leaf(w, index, "TLeafElement");
    size_t derived = wf_root_begin(out, 1), leaf = wf_root_begin(out, 2);
    wf_root_put_tnamed(out, name, name);
    wf_root_put(out, 1, 4);                    // fLen
    wf_root_put_zeros(out, 4 + 4 + 1 + 1 + 4); // no size, offset, range, sign or counter
    wf_root_end(out, leaf);
    wf_root_put(out, UINT32_MAX, 4); // fID
    wf_root_put(out, UINT32_MAX, 4); // fType
    wf_root_end(out, derived);
    wf_root_end(out, pointer);
}

static void put_leaf(tree_writer *w, int index) {
    const wf_root_branch_plan *branch = &w->tree->branches[index];
    wf_type type = branch->shape.type;
    wf_text *out = &w->out;
    char class_name[] = "TLeaf?";
    class_name[5] = letter_of(type) & ~0x20;
    size_t pointer = begin_leaf(w, index, class_name), size = wf_type_size(type);
    size_t derived = wf_root_begin(out, 1), leaf = wf_root_begin(out, 2);
    put_names(w, index, "");
    wf_root_put(out, (uint64_t)wf_shape_width(&branch->shape), 4);             // fLen
    wf_root_put(out, size, 4);                                                 // fLenType
    wf_root_put(out, 0, 4);                                                    // fOffset
    wf_root_put(out, branch->is_counter, 1);                                   // fIsRange
    wf_root_put(out, wf_type_is_integer(type) && !wf_type_is_signed(type), 1); // fIsUnsigned
    wf_root_put(out, branch->shape.open ? w->leaves[branch->counter] : 0, 4);  // fLeafCount
    wf_root_end(out, leaf);
    wf_root_put(out, 0, size); // fMinimum; ROOT sizes its buffers by a counter's fMaximum
    wf_root_put(out, total_of(w, index, index + 1, WF_ROOT_LARGEST), size);
    wf_root_end(out, derived);
    wf_root_end(out, pointer);
}

static void put_no_features(wf_text *out) {
    size_t features = wf_root_begin(out, 0);
    wf_root_put(out, 0x1aa12f10, 4); // a class without a version gives its checksum
    wf_root_put(out, 0, 1);
    wf_root_end(out, features);
}

// Three arrays, each after a byte that says that it is there, and each with a place to spare.
static void put_baskets(tree_writer *w, int branch) {
    wf_text *out = &w->out;
    wf_root_put(out, 1, 1);
    for (size_t i = 0; i < w->clusters; i++)
        wf_root_put(out, wf_root_note_fact(note_of(w, i), branch, WF_ROOT_STORED), 4);
    wf_root_put(out, 0, 4);

    wf_root_put(out, 1, 1);
    wf_root_put(out, 0, 8);
    for (uint64_t i = 0, entry = 0; i < w->clusters; i++)
        wf_root_put(out, entry += wf_root_note_entries(note_of(w, i)), 8);

    wf_root_put(out, 1, 1);
    for (size_t i = 0; i < w->clusters; i++) {
        wf_root_put(out, w->positions[i], 8);
        w->positions[i] += wf_root_note_fact(note_of(w, i), branch, WF_ROOT_STORED);
    }
    wf_root_put(out, 0, 8);
}

static void put_tbranch(tree_writer *w, int index) {
    const wf_shape *shape = &w->tree->branches[index].shape;
    const char *name = w->tree->branches[index].name;
    wf_text *out = &w->out;
    size_t branch = wf_root_begin(out, 13);
    if (wf_root_is_container(shape))
        wf_root_put_tnamed(out, name, name);
    else
        put_names(w, index, (char[]){'/', letter_of(shape->type), 0});
    wf_root_put_fill_attributes(out);
    wf_root_put(out, WF_ROOT_ZSTD, 4);
    wf_root_put(out, 32000, 4);                  // fBasketSize, should ROOT add entries
    wf_root_put(out, shape->open ? 1000 : 0, 4); // fEntryOffsetLen
    wf_root_put(out, w->clusters, 4);            // fWriteBasket
    wf_root_put(out, w->entries, 8);             // fEntryNumber
    put_no_features(out);
    wf_root_put(out, 0, 4);               // fOffset
    wf_root_put(out, w->clusters + 1, 4); // fMaxBaskets
    wf_root_put(out, 0, 4);               // fSplitLevel
    wf_root_put(out, w->entries, 8);
    wf_root_put(out, 0, 8); // fFirstEntry
    wf_root_put(out, total_of(w, index, index + 1, WF_ROOT_UNPACKED), 8);
    wf_root_put(out, total_of(w, index, index + 1, WF_ROOT_STORED), 8);
    wf_root_end(out, wf_root_begin_array(out, 0)); // fBranches
    size_t leaves = wf_root_begin_array(out, 1);
    (wf_root_is_container(shape) ? put_container_leaf : put_leaf)(w, index);
    wf_root_end(out, leaves);
    wf_root_end(out, wf_root_begin_array(out, 0)); // fBaskets
    put_baskets(w, index);
    wf_root_put_string(out, ""); // fFileName
    wf_root_end(out, branch);
}

static void put_tbranch_element(tree_writer *w, int index) {
    const wf_shape *shape = &w->tree->branches[index].shape;
    bool is_vector = shape->nested;
    wf_text *out = &w->out, class_name = {0};
    size_t element = wf_root_begin(out, 10);
    put_tbranch(w, index);
    wf_root_put_container_name(&class_name, shape);
    wf_root_put_string(out, class_name.failed ? "" : class_name.data);
    out->failed |= class_name.failed;
    wf_text_release(&class_name);
    wf_root_put_zeros(out, 1 + 1 + 4);               // no parent, clones or checksum
    wf_root_put(out, is_vector ? 6 : 2, 2);          // fClassVersion
    wf_root_put(out, UINT32_MAX, 4);                 // fID: the whole object
    wf_root_put(out, is_vector ? 0 : UINT32_MAX, 4); // fType: a string streams itself
    wf_root_put(out, UINT32_MAX, 4);                 // fStreamerType
    wf_root_put_zeros(out, 3 * 4);                   // no maximum or counters
    wf_root_end(out, element);
}

static void put_branch(tree_writer *w, int index) {
    bool is_element = wf_root_is_container(&w->tree->branches[index].shape);
    size_t pointer = wf_root_begin_pointer(&w->out, is_element ? "TBranchElement" : "TBranch");
    (is_element ? put_tbranch_element : put_tbranch)(w, index);
    wf_root_end(&w->out, pointer);
}

// ROOT splits its work at clusters. As ours differ in size, each is a range of its own.
static void put_cluster_ranges(tree_writer *w) {
    wf_root_put(&w->out, w->clusters > 0, 1);
    for (uint64_t i = 0, end = 0; i < w->clusters; i++)
        wf_root_put(&w->out, (end += wf_root_note_entries(note_of(w, i))) - 1, 8);
    wf_root_put(&w->out, w->clusters > 0, 1);
    for (size_t i = 0; i < w->clusters; i++)
        wf_root_put(&w->out, wf_root_note_entries(note_of(w, i)), 8);
}

static void put_tree(tree_writer *w) {
    const uint64_t no_limit = 1000000000000;
    int count = w->tree->branch_count;
    uint64_t stored = total_of(w, 0, count, WF_ROOT_STORED);
    wf_text *out = &w->out;
    size_t tree = wf_root_begin(out, 20);
    wf_root_put_tnamed(out, w->tree->name, w->tree->name);
    wf_root_put_attributes(out);
    wf_root_put(out, w->entries, 8);
    wf_root_put(out, total_of(w, 0, count, WF_ROOT_UNPACKED), 8);
    for (int i = 0; i < 3; i++) wf_root_put(out, stored, 8); // fZipBytes, fSaved…, fFlushed…
    wf_root_put_double(out, 1);                              // fWeight
    wf_root_put(out, 0, 4);                                  // fTimerInterval
    wf_root_put(out, 25, 4);                                 // fScanField
    wf_root_put(out, 0, 4);                                  // fUpdate
    wf_root_put(out, 1000, 4);                               // fDefaultEntryOffsetLen
    wf_root_put(out, w->clusters, 4);                        // fNClusterRange
    wf_root_put(out, no_limit, 8);                           // fMaxEntries
    wf_root_put(out, no_limit, 8);                           // fMaxEntryLoop
    wf_root_put(out, 0, 8);                                  // fMaxVirtualSize
    wf_root_put(out, (uint64_t)-300000000, 8);               // fAutoSave, negative for bytes
    wf_root_put(out, w->clusters ? w->entries / w->clusters : (uint64_t)-30000000, 8); // fAutoFlush
    wf_root_put(out, 1000000, 8);                                                      // fEstimate
    put_cluster_ranges(w);
    put_no_features(out);
    size_t branches = wf_root_begin_array(out, (size_t)count);
    for (int i = 0; i < count; i++) put_branch(w, i);
    wf_root_end(out, branches);
    size_t leaves = wf_root_begin_array(out, (size_t)count);
    for (int i = 0; i < count; i++) wf_root_put(out, w->leaves[i], 4);
    wf_root_end(out, leaves);
    wf_root_put_zeros(out, 7 * 4); // no aliases, index, friends, user's objects or references
    wf_root_end(out, tree);
}

wf_status wf_root_add_tree(wf_root_draft *draft, const wf_root_tree_plan *tree, uint64_t position,
                           const wf_text *notes, wf_error *err) {
    wf_root_label label = {"TTree", tree->name, tree->name, NULL};
    tree_writer w = {tree, notes, wf_root_note_size(tree), .key_size = wf_root_key_size(&label)};
    w.clusters = notes->size / w.note_size;
    w.positions = calloc(w.clusters + 1, sizeof *w.positions);
    w.leaves = calloc((size_t)tree->branch_count, sizeof *w.leaves);
    if (w.positions && w.leaves) {
        for (size_t i = 0; i < w.clusters; i++) {
            w.entries += wf_root_note_entries(note_of(&w, i));
            w.positions[i] = position + w.note_size;
            position += wf_root_cluster_size(tree, note_of(&w, i));
        }
        put_tree(&w);
    } else {
        w.out.failed = true;
    }
    free(w.positions);
    free(w.leaves);
    return wf_root_draft_add(draft, &label, &w.out, err);
}
