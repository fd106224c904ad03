// tree.c: parses TTree, TBranch and TLeaf by their class versions.
//
// These classes have changed only a few times, and knowing their layouts spares every file the
// reading of its streamer information. A version that is not known is refused, never guessed at.
#include "root/tree.h"

#include <inttypes.h>

#include "base/bits.h"
#include "root/object.h"

enum {
    OLD_TREE = 5, // ROOT 3 and Geant4: counts are doubles, and many numbers have 32 bits
    OLD_BRANCH = 8,
    FIRST_TREE = 16,
    LAST_TREE = 20,
    FIRST_BRANCH = 10,
    LAST_BRANCH = 13,
    LAST_BRANCH_ELEMENT = 10,
    DEEPEST_BRANCH = 64,
    LEAST_BRANCH_BYTES = 64,
};

typedef struct parser {
    wf_root_tree *tree;
    wf_arena *arena;
    wf_error *err;
} parser;

static wf_status check(const parser *p, const wf_root_bytes *in) {
    if (!in->failed) return WF_OK;
    return wf_fail(p->err, WF_EDATA, "damaged: its metadata are malformed %zu bytes in", in->at);
}

static wf_status unknown_version(const parser *p, const char *class_name, int version) {
    return wf_fail(p->err, WF_EDATA, "version %d of %s is not supported", version, class_name);
}

static uint64_t read_count(wf_root_bytes *in, bool as_double) {
    uint64_t bits = wf_root_u64(in);
    double value = wf_double_of_bits(bits);
    if (as_double ? !(value >= 0 && value < 0x1p63) : bits > INT64_MAX) in->failed = true;
    return in->failed ? 0 : as_double ? (uint64_t)value : bits;
}

// An array whose length is another member. A byte in front says whether it is there.
static const uint8_t *read_member_array(wf_root_bytes *in, uint32_t count, size_t size) {
    return wf_root_u8(in) ? wf_root_take(in, (uint64_t)count * size) : NULL;
}

static wf_status read_leaf(const parser *p, wf_root_object object, wf_root_leaf *leaf) {
    wf_root_bytes *in = &object.body;
    *leaf = (wf_root_leaf){.class_name = object.class_name, .identity = object.identity};
    wf_root_enter(in); // the class of its type
    wf_root_enter(in); // TLeaf
    wf_root_read_named(in, &leaf->name, &leaf->title);
    leaf->length = wf_root_u32(in);
    if (leaf->length == 0) leaf->length = 1;
    wf_root_take(in, 9); // the size of a value, its offset in memory, and whether it is a counter
    leaf->is_unsigned = wf_root_u8(in);
    leaf->counter = wf_root_read_pointer(in).identity;
    return check(p, in);
}

static wf_status read_leaves(const parser *p, wf_root_bytes *in, wf_root_branch *branch) {
    wf_root_frame array = wf_root_enter_array(in, &branch->leaf_count);
    branch->leaves = WF_NEW(p->arena, wf_root_leaf, branch->leaf_count);
    for (uint32_t i = 0; i < branch->leaf_count; i++) {
        wf_root_object leaf = wf_root_read_pointer(in);
        WF_TRY(check(p, in));
        WF_TRY(read_leaf(p, leaf, &branch->leaves[i]));
    }
    wf_root_leave(in, array);
    return WF_OK;
}

static void read_basket_lists(wf_root_bytes *in, bool old, wf_root_branch *branch) {
    branch->embedded = *in;
    wf_root_skip_frame(in);
    uint32_t slots = branch->basket_slots;
    branch->basket_sizes = read_member_array(in, slots, 4);
    branch->wide_entries = !old;
    branch->basket_entries = read_member_array(in, slots, old ? 4 : 8);
    uint8_t marker = wf_root_u8(in); // in an old branch, 2 announces 64 bits
    branch->wide_positions = !old || marker == 2;
    if (marker)
        branch->basket_positions = wf_root_take(in, slots * (branch->wide_positions ? 8ULL : 4));
    if (!branch->basket_sizes || !branch->basket_entries || !branch->basket_positions)
        branch->basket_slots = 0;
    if (branch->written_baskets > branch->basket_slots) in->failed = true;
}

static wf_status read_branches(const parser *, wf_root_bytes *in, int top, int depth);

static wf_status read_tbranch(const parser *p, wf_root_bytes *in, int depth, wf_root_branch *out) {
    wf_root_frame frame = wf_root_enter(in);
    WF_TRY(check(p, in));
    bool old = frame.version == OLD_BRANCH;
    if (!old && (frame.version < FIRST_BRANCH || frame.version > LAST_BRANCH))
        return unknown_version(p, "TBranch", frame.version);
    wf_root_read_named(in, &out->name, &out->title);
    wf_root_skip_frame(in); // TAttFill
    wf_root_take(in, 12);   // fCompress, fBasketSize, fEntryOffsetLen
    out->written_baskets = wf_root_u32(in);
    wf_root_take(in, old ? 4 : 8);                   // fEntryNumber
    if (frame.version >= 13) wf_root_skip_frame(in); // fIOFeatures
    wf_root_take(in, 4);                             // fOffset
    out->basket_slots = wf_root_u32(in);
    wf_root_take(in, 4); // fSplitLevel
    out->entries = read_count(in, old);
    if (frame.version >= 11) wf_root_take(in, 8); // fFirstEntry
    out->bytes = read_count(in, old);
    out->file_bytes = read_count(in, old);

    int before = p->tree->branch_count;
    WF_TRY(read_branches(p, in, out->top, depth + 1));
    out->has_children = p->tree->branch_count > before;
    WF_TRY(read_leaves(p, in, out));
    read_basket_lists(in, old, out);
    out->elsewhere = wf_root_read_string(in).size > 0;
    wf_root_leave(in, frame);
    return check(p, in);
}

static wf_status read_element(const parser *p, wf_root_bytes *in, int depth, wf_root_branch *out) {
    wf_root_frame frame = wf_root_enter(in);
    WF_TRY(read_tbranch(p, in, depth, out));
    if (frame.version != 1 && (frame.version < 8 || frame.version > LAST_BRANCH_ELEMENT))
        return unknown_version(p, "TBranchElement", frame.version);
    out->holder = wf_root_read_string(in);
    if (frame.version > 1) {
        wf_root_read_string(in); // fParentName
        wf_root_read_string(in); // fClonesName
        wf_root_take(in, 4);     // fCheckSum
    }
    out->holder_version = frame.version >= 10 ? wf_root_u16(in) : (int32_t)wf_root_u32(in);
    out->member = (int32_t)wf_root_u32(in);
    out->role = (int32_t)wf_root_u32(in);
    out->streamer_type = (int32_t)wf_root_u32(in);
    return check(p, in);
}

static wf_status read_branch(const parser *p, wf_root_object object, int top, int depth) {
    wf_root_tree *tree = p->tree;
    int index = tree->branch_count;
    wf_root_branch branch = {.class_name = object.class_name, .top = top < 0 ? index : top};
    WF_PUSH(p->arena, tree->branches, tree->branch_count, branch);

    wf_root_bytes *in = &object.body;
    if (wf_root_is(object.class_name, "TBranch")) {
        WF_TRY(read_tbranch(p, in, depth, &branch));
    } else if (wf_root_is(object.class_name, "TBranchElement")) {
        WF_TRY(read_element(p, in, depth, &branch));
    } else if (wf_root_is(object.class_name, "TBranchObject")) {
        wf_root_enter(in);
        WF_TRY(read_tbranch(p, in, depth, &branch));
        branch.holder = wf_root_read_string(in);
    } else { // of any other class only the name is wanted, to refuse it by
        wf_root_enter(in);
        if (!wf_root_is(object.class_name, "TBranchClones")) wf_root_enter(in);
        wf_root_read_named(in, &branch.name, &branch.title);
        if (in->failed) branch.name = object.class_name;
    }
    tree->branches[index] = branch;
    return WF_OK;
}

static wf_status read_branches(const parser *p, wf_root_bytes *in, int top, int depth) {
    uint32_t count;
    wf_root_frame array = wf_root_enter_array(in, &count);
    for (uint32_t i = 0; i < count; i++) {
        wf_root_object branch = wf_root_read_pointer(in);
        // Only references that form a loop can exceed these.
        if (depth > DEEPEST_BRANCH ||
            (size_t)p->tree->branch_count > p->tree->record.size / LEAST_BRANCH_BYTES)
            in->failed = true;
        WF_TRY(check(p, in));
        if (branch.identity) WF_TRY(read_branch(p, branch, top, depth));
    }
    wf_root_leave(in, array);
    return check(p, in);
}

// Steps over the members between fEntries and fBranches.
static void skip_settings(wf_root_bytes *in, int version) {
    wf_root_take(in, 3 * 8); // fTotBytes, fZipBytes, fSavedBytes
    if (version == OLD_TREE) {
        wf_root_take(in, 7 * 4); // fTimerInterval to fEstimate
        return;
    }
    if (version >= 18) wf_root_take(in, 8); // fFlushedBytes
    wf_root_take(in, 8 + 3 * 4);            // fWeight, fTimerInterval, fScanField, fUpdate
    if (version >= 17) wf_root_take(in, 4); // fDefaultEntryOffsetLen
    uint32_t cluster_ranges = version >= 19 ? wf_root_u32(in) : 0;
    wf_root_take(in, version >= 18 ? 6 * 8 : 5 * 8); // fMaxEntries to fEstimate, with fAutoFlush
    if (version >= 19) {
        read_member_array(in, cluster_ranges, 8); // fClusterRangeEnd
        read_member_array(in, cluster_ranges, 8); // fClusterSize
    }
    if (version >= 20) wf_root_skip_frame(in); // fIOFeatures
}

// A kernel without inputs reads nothing that could show the tree's count to be wrong.
static wf_status check_entries(const wf_root_tree *tree, wf_error *err) {
    uint64_t most = 0;
    for (int i = 0; i < tree->branch_count; i++) {
        if (tree->branches[i].entries == tree->entries) return WF_OK;
        if (tree->branches[i].entries > most) most = tree->branches[i].entries;
    }
    if (tree->branch_count == 0) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "it claims %" PRIu64 " entries, but no branch agrees: the longest has %" PRIu64,
                   tree->entries, most);
}

wf_status wf_root_tree_read(const wf_root_file *file, const wf_root_named_key *key, wf_arena *arena,
                            wf_root_tree *out, wf_error *err) {
    *out = (wf_root_tree){0};
    WF_TRY(wf_root_read_record(file, key->key.position, arena, &out->record, err));
    const parser p = {out, arena, err};
    wf_root_bytes in = out->record;
    if (!wf_root_is(key->key.class_name, "TTree")) wf_root_enter(&in); // a class derived from it
    int version = wf_root_enter(&in).version;
    WF_TRY(check(&p, &in));
    if (version != OLD_TREE && (version < FIRST_TREE || version > LAST_TREE))
        return unknown_version(&p, "TTree", version);
    for (int base = 0; base < 4; base++) wf_root_skip_frame(&in); // TNamed and three TAtt classes
    out->entries = read_count(&in, version == OLD_TREE);
    skip_settings(&in, version);
    WF_TRY(read_branches(&p, &in, -1, 0));
    return check_entries(out, err);
}
