// tree.c: parses TTree, TBranch and TLeaf by their class versions.
//
// Knowing the usual layouts spares most files the reading of their streamer information. The others
// are read as that describes them, or else refused, never guessed at.
#include "format/root/tree.h"

#include <inttypes.h>

#include "base/bits.h"
#include "format/root/object.h"
#include "format/root/streamers.h"

enum {
    ROOT2_TREE = 4,  // from before files had streamer information
    GEANT4_TREE = 5, // which Geant4 writes to this day
    FIRST_USUAL_TREE = 16,
    LAST_USUAL_TREE = 20,
    FIRST_BRANCH = 3,
    ROOT3_BRANCH = 6, // before it, the members have another order
    WIDE_BRANCH = 10, // before it, counts are doubles, and many numbers have 32 bits
    LAST_BRANCH = 13,
    GEANT4_ELEMENT = 1,
    FIRST_USUAL_ELEMENT = 8,
    LAST_USUAL_ELEMENT = 10,
    DEEPEST_BRANCH = 64,
    LEAST_BRANCH_BYTES = 64,
};

typedef struct parser {
    wf_root_tree *tree;
    wf_arena *arena;
    wf_root_streamers *streamers;
    wf_error *err;
} parser;

static wf_status check(const parser *p, const wf_root_bytes *in) {
    if (!in->failed) return WF_OK;
    return wf_fail(p->err, WF_EDATA, "damaged: its metadata are malformed %zu bytes in", in->at);
}

static wf_status unknown_version(const parser *p, const char *class_name, int version) {
    return wf_fail(p->err, WF_EDATA, "version %d of %s is not supported", version, class_name);
}

static wf_status undescribed(const parser *p, const char *class_name, int version) {
    return wf_fail(
        p->err, WF_EDATA,
        "it has version %d of %s, and the file's description of that is missing or damaged",
        version, class_name);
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

static void read_basket_lists(wf_root_bytes *in, bool wide, wf_root_branch *branch) {
    uint32_t slots = branch->basket_slots;
    branch->basket_sizes = read_member_array(in, slots, 4);
    branch->wide_entries = wide;
    branch->basket_entries = read_member_array(in, slots, wide ? 8 : 4);
    uint8_t marker = wf_root_u8(in); // in a narrow branch, 2 announces 64 bits
    branch->wide_positions = wide || marker == 2;
    if (marker)
        branch->basket_positions = wf_root_take(in, slots * (branch->wide_positions ? 8ULL : 4));
    if (!branch->basket_sizes || !branch->basket_entries || !branch->basket_positions)
        branch->basket_slots = 0;
}

// An array of 32-bit numbers that states its own length, which must be `count`.
static const uint8_t *read_sized_array(wf_root_bytes *in, uint32_t count) {
    if (wf_root_u32(in) != count) in->failed = true;
    return wf_root_take(in, count * UINT64_C(4));
}

static void read_root2_basket_lists(wf_root_bytes *in, int version, wf_root_branch *branch) {
    branch->basket_entries = read_sized_array(in, branch->basket_slots);
    if (version >= 5) branch->basket_sizes = read_sized_array(in, branch->basket_slots);
    branch->basket_positions = read_sized_array(in, branch->basket_slots);
}

// Reads the members between a branch's name and its children.
static void read_branch_counts(wf_root_bytes *in, int version, wf_root_branch *out) {
    bool wide = version >= WIDE_BRANCH, root2 = version < ROOT3_BRANCH;
    if (version >= 8) wf_root_skip_frame(in); // TAttFill
    wf_root_take(in, 12);                     // fCompress, fBasketSize, fEntryOffsetLen
    if (root2) out->basket_slots = wf_root_u32(in);
    out->written_baskets = wf_root_u32(in);
    wf_root_take(in, wide ? 8 : 4);            // fEntryNumber
    if (version >= 13) wf_root_skip_frame(in); // fIOFeatures
    if (!root2) {
        wf_root_take(in, 4); // fOffset
        out->basket_slots = wf_root_u32(in);
    }
    if (version >= 7) wf_root_take(in, 4); // fSplitLevel
    out->entries = read_count(in, !wide);
    if (version >= 11) wf_root_take(in, 8); // fFirstEntry
    out->bytes = read_count(in, !wide);
    out->file_bytes = read_count(in, !wide);
    if (root2) wf_root_take(in, 4); // fOffset
}

static wf_status read_branches(const parser *, wf_root_bytes *in, int parent, int depth);

static wf_status read_tbranch(const parser *p, wf_root_bytes *in, int depth, wf_root_branch *out) {
    wf_root_frame frame = wf_root_enter(in);
    WF_TRY(check(p, in));
    if (frame.version < FIRST_BRANCH || frame.version > LAST_BRANCH)
        return unknown_version(p, "TBranch", frame.version);
    wf_root_read_named(in, &out->name, &out->title);
    read_branch_counts(in, frame.version, out);

    int before = p->tree->branch_count;
    WF_TRY(read_branches(p, in, before - 1, depth + 1));
    out->has_children = p->tree->branch_count > before;
    WF_TRY(read_leaves(p, in, out));
    out->embedded = *in;
    wf_root_skip_frame(in);
    if (frame.version < ROOT3_BRANCH)
        read_root2_basket_lists(in, frame.version, out);
    else
        read_basket_lists(in, frame.version >= WIDE_BRANCH, out);
    if (out->written_baskets > out->basket_slots) in->failed = true;
    out->elsewhere = wf_root_read_string(in).size > 0;
    wf_root_leave(in, frame);
    return check(p, in);
}

// `start` is at the TBranch that the element begins with.
static wf_status read_described_element(const parser *p, wf_root_bytes start, int version,
                                        wf_root_branch *out) {
    static const char *const names[] = {"fClassVersion", "fID", "fType", "fStreamerType"};
    int32_t *const numbers[] = {&out->holder_version, &out->member, &out->role,
                                &out->streamer_type};
    wf_root_bytes in = start;
    wf_root_seek_member(p->streamers, "TBranchElement", version, "fClassName", &in);
    out->holder = wf_root_read_string(&in);
    for (size_t i = 0; i < WF_COUNT_OF(names) && !in.failed; i++) {
        in = start;
        uint32_t type = wf_root_seek_member(p->streamers, "TBranchElement", version, names[i], &in);
        *numbers[i] = type == WF_ROOT_SHORT ? wf_root_u16(&in) : (int32_t)wf_root_u32(&in);
        if (type != WF_ROOT_SHORT && type != WF_ROOT_INT) in.failed = true;
    }
    return in.failed ? undescribed(p, "TBranchElement", version) : WF_OK;
}

static wf_status read_element(const parser *p, wf_root_bytes *in, int depth, wf_root_branch *out) {
    int version = wf_root_enter(in).version;
    wf_root_bytes start = *in;
    WF_TRY(read_tbranch(p, in, depth, out));
    if (version != GEANT4_ELEMENT &&
        (version < FIRST_USUAL_ELEMENT || version > LAST_USUAL_ELEMENT))
        return read_described_element(p, start, version, out);
    out->holder = wf_root_read_string(in);
    if (version != GEANT4_ELEMENT) {
        wf_root_read_string(in); // fParentName
        wf_root_read_string(in); // fClonesName
        wf_root_take(in, 4);     // fCheckSum
    }
    out->holder_version = version >= 10 ? wf_root_u16(in) : (int32_t)wf_root_u32(in);
    out->member = (int32_t)wf_root_u32(in);
    out->role = (int32_t)wf_root_u32(in);
    out->streamer_type = (int32_t)wf_root_u32(in);
    return check(p, in);
}

static wf_status read_branch(const parser *p, wf_root_object object, int parent, int depth) {
    wf_root_tree *tree = p->tree;
    int index = tree->branch_count;
    wf_root_branch branch = {.class_name = object.class_name,
                             .top = parent < 0 ? index : tree->branches[parent].top,
                             .parent = parent};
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

static wf_status read_branches(const parser *p, wf_root_bytes *in, int parent, int depth) {
    uint32_t count;
    wf_root_frame array = wf_root_enter_array(in, &count);
    for (uint32_t i = 0; i < count; i++) {
        wf_root_object branch = wf_root_read_pointer(in);
        // Only references that form a loop can exceed these.
        if (depth > DEEPEST_BRANCH ||
            (size_t)p->tree->branch_count > p->tree->record.size / LEAST_BRANCH_BYTES)
            in->failed = true;
        WF_TRY(check(p, in));
        if (branch.identity) WF_TRY(read_branch(p, branch, parent, depth));
    }
    wf_root_leave(in, array);
    return check(p, in);
}

// Steps over the members between fEntries and fBranches.
static void skip_settings(wf_root_bytes *in, int version) {
    wf_root_take(in, 2 * 8); // fTotBytes, fZipBytes
    if (version == ROOT2_TREE) {
        wf_root_take(in, 2 * 4); // fAutoSave, fEstimate
        return;
    }
    wf_root_take(in, 8); // fSavedBytes
    if (version == GEANT4_TREE) {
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

// Reads the number of entries, and leaves `in` at the branches.
static wf_status read_entries(const parser *p, wf_root_bytes *in, int version) {
    if (version < ROOT2_TREE) return unknown_version(p, "TTree", version);
    if (version <= GEANT4_TREE || (version >= FIRST_USUAL_TREE && version <= LAST_USUAL_TREE)) {
        for (int base = 0; base < 4; base++) wf_root_skip_frame(in); // TNamed, three TAtt classes
        if (version == ROOT2_TREE) wf_root_take(in, 3 * 4); // fScanField to fMaxVirtualSize
        p->tree->entries = read_count(in, version <= GEANT4_TREE);
        skip_settings(in, version);
        return WF_OK;
    }
    wf_root_bytes there = *in;
    uint32_t type = wf_root_seek_member(p->streamers, "TTree", version, "fEntries", &there);
    p->tree->entries = read_count(&there, type == WF_ROOT_DOUBLE);
    wf_root_seek_member(p->streamers, "TTree", version, "fBranches", in);
    if (there.failed || in->failed || (type != WF_ROOT_DOUBLE && type != WF_ROOT_LONG64))
        return undescribed(p, "TTree", version);
    return WF_OK;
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

static const char *keep_string(const parser *p, wf_root_string string) {
    return wf_arena_copy(p->arena, string.text, string.size);
}

// `in` is behind the branches. What cannot be parsed here costs only the friends.
static void read_friends(const parser *p, wf_root_bytes in) {
    wf_root_skip_frame(&in);                           // fLeaves
    wf_root_read_pointer(&in);                         // fAliases
    wf_root_take(&in, wf_root_u32(&in) * UINT64_C(8)); // fIndexValues
    wf_root_take(&in, wf_root_u32(&in) * UINT64_C(4)); // fIndex
    p->tree->is_indexed = wf_root_read_pointer(&in).identity;
    wf_root_bytes list = wf_root_read_pointer(&in).body;
    uint32_t count;
    for (wf_root_enter_list(&list, &count); count > 0; count--) {
        wf_root_bytes element = wf_root_read_pointer(&list).body;
        wf_root_read_string(&list); // its option
        wf_root_string alias, file;
        wf_root_enter(&element);
        wf_root_read_named(&element, &alias, &file);
        wf_root_string tree = wf_root_read_string(&element);
        if (element.failed) return;
        wf_friend friend = {keep_string(p, file), keep_string(p, tree), keep_string(p, alias),
                            false};
        WF_PUSH(p->arena, p->tree->friends, p->tree->friend_count, friend);
    }
}

wf_status wf_root_tree_read(const wf_root_file *file, const wf_root_named_key *key, wf_arena *arena,
                            wf_root_tree *out, wf_error *err) {
    *out = (wf_root_tree){0};
    WF_TRY(wf_root_read_record(file, key->key.position, arena, &out->record, err));
    const parser p = {out, arena, &(wf_root_streamers){.file = file, .arena = arena}, err};
    wf_root_bytes in = out->record;
    if (!wf_root_is(key->key.class_name, "TTree")) wf_root_enter(&in); // a class derived from it
    int version = wf_root_enter(&in).version;
    WF_TRY(check(&p, &in));
    WF_TRY(read_entries(&p, &in, version));
    WF_TRY(read_branches(&p, &in, -1, 0));
    if (version >= FIRST_USUAL_TREE && version <= LAST_USUAL_TREE) read_friends(&p, in);
    return check_entries(out, err);
}
