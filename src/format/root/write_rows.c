// write_rows.c: writes rows as a TTree.
//
// A large batch is compressed by the thread that made it, and becomes a cluster. Small ones, as a
// tight skim makes, are gathered until they are worth compressing.
#include <stdlib.h>
#include <string.h>

#include "format/root/write_tree.h"
#include "format/rows_format.h"

enum { LEAST_CLUSTER = 128 << 10, LEAST_BASKET = 16 << 10, MOST_GATHERED = 4 << 20 };

typedef struct tree_state {
    wf_arena arena;
    wf_root_tree_plan plan;
    wf_text notes;
    wf_text *gathered; // for each array of a batch
    uint64_t gathered_rows, gathered_bytes;
} tree_state;

static wf_status check(const wf_output *output, wf_error *err) {
    for (int f = -1; f < output->field_count; f++) {
        const char *name = f < 0 ? output->name : output->fields[f].name;
        if (strlen(name) > WF_ROOT_LONGEST_NAME)
            return wf_fail(err, WF_EUSAGE, "the name '%.40s...' is too long for ROOT", name);
    }
    return WF_OK;
}

static void release(void *state) {
    tree_state *tree = state;
    for (int i = 0; tree->gathered && i < tree->plan.array_count; i++)
        wf_text_release(&tree->gathered[i]);
    wf_text_release(&tree->notes);
    wf_arena_release(&tree->arena);
    free(tree);
}

static wf_status recover_notes(wf_rows_writer *writer, tree_state *tree, wf_error *err) {
    size_t note_size = wf_root_note_size(&tree->plan);
    char *note = wf_arena_alloc(&tree->arena, 1, note_size);
    if (!note) return wf_out_of_memory(err);
    for (uint64_t at = WF_ROOT_UNTITLED_HEADER_SIZE, size; at < writer->size; at += size) {
        WF_TRY(wf_rows_read(writer, at, note, note_size, err));
        size = wf_root_cluster_size(&tree->plan, note);
        if (!size || size > writer->size - at)
            return wf_fail(err, WF_EDATA, "%s is damaged", writer->draft.temporary);
        wf_text_append(&tree->notes, note, note_size);
    }
    return wf_text_status(&tree->notes, err);
}

static wf_status start(wf_rows_writer *writer, wf_error *err) {
    tree_state *tree = writer->state = calloc(1, sizeof *tree);
    if (!tree) return wf_out_of_memory(err);
    WF_TRY(wf_root_plan_tree(&tree->arena, writer->output, &tree->plan, err));
    tree->gathered = WF_NEW(&tree->arena, wf_text, (size_t)tree->plan.array_count);
    if (!tree->gathered) return wf_out_of_memory(err);
    if (writer->size) return recover_notes(writer, tree, err);
    // Until the header is written, nothing takes the draft for a ROOT file.
    wf_text blank = {.size = WF_ROOT_UNTITLED_HEADER_SIZE};
    blank.data = wf_arena_alloc(&tree->arena, 1, blank.size);
    return blank.data ? wf_rows_append(writer, &blank, err) : wf_out_of_memory(err);
}

static uint64_t number_at(const wf_text *batch, int index) {
    uint64_t number;
    memcpy(&number, batch->data + (size_t)index * sizeof number, sizeof number);
    return number;
}

static const char *first_array(const tree_state *tree, const wf_text *batch) {
    return batch->data + (1 + (size_t)tree->plan.array_count) * sizeof(uint64_t);
}

// Packs a batch, or else what has been gathered.
static wf_status pack(const tree_state *tree, const wf_text *batch, wf_text *out, wf_error *err) {
    wf_root_array *arrays = calloc((size_t)tree->plan.array_count, sizeof *arrays);
    if (!arrays) return wf_out_of_memory(err);
    const char *at = batch ? first_array(tree, batch) : NULL;
    for (int i = 0; i < tree->plan.array_count; i++) {
        arrays[i] = batch ? (wf_root_array){at, number_at(batch, 1 + i)}
                          : (wf_root_array){tree->gathered[i].data, tree->gathered[i].size};
        if (batch) at += arrays[i].size;
    }
    uint64_t rows = batch ? number_at(batch, 0) : tree->gathered_rows;
    wf_status status = wf_root_pack_cluster(&tree->plan, rows, arrays, out, err);
    free(arrays);
    return status;
}

// What is encoded ends in a byte that says which of the two it is.
enum { BATCH, CLUSTER };

static wf_status encode(const wf_rows_writer *writer, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    const tree_state *tree = writer->state;
    WF_TRY(wf_batch_of_rows(writer->output, rows, true, out, err));
    bool is_large = out->size >= MOST_GATHERED ||
                    out->size >= LEAST_CLUSTER + LEAST_BASKET * (size_t)tree->plan.array_count;
    if (is_large) {
        wf_text batch = *out;
        *out = (wf_text){0};
        wf_status status = pack(tree, &batch, out, err);
        wf_text_release(&batch);
        WF_TRY(status);
    }
    wf_root_put(out, is_large ? CLUSTER : BATCH, 1);
    return wf_text_status(out, err);
}

static wf_status append_cluster(wf_rows_writer *writer, const wf_text *cluster, wf_error *err) {
    tree_state *tree = writer->state;
    wf_root_place_cluster(&tree->plan, cluster->data, writer->size);
    wf_text_append(&tree->notes, cluster->data, wf_root_note_size(&tree->plan));
    WF_TRY(wf_text_status(&tree->notes, err));
    return wf_rows_append(writer, cluster, err);
}

static wf_status flush(wf_rows_writer *writer, wf_error *err) {
    tree_state *tree = writer->state;
    if (!tree->gathered_rows) return WF_OK;
    wf_text cluster = {0};
    wf_status status = pack(tree, NULL, &cluster, err);
    if (!status) status = append_cluster(writer, &cluster, err);
    wf_text_release(&cluster);
    for (int i = 0; i < tree->plan.array_count; i++) tree->gathered[i].size = 0;
    tree->gathered_rows = tree->gathered_bytes = 0;
    return status;
}

static wf_status gather(wf_rows_writer *writer, const wf_text *batch, wf_error *err) {
    tree_state *tree = writer->state;
    const char *at = first_array(tree, batch);
    for (int i = 0; i < tree->plan.array_count; i++) {
        wf_text_append(&tree->gathered[i], at, number_at(batch, 1 + i));
        WF_TRY(wf_text_status(&tree->gathered[i], err));
        at += number_at(batch, 1 + i);
    }
    tree->gathered_rows += number_at(batch, 0);
    tree->gathered_bytes += (uint64_t)(at - first_array(tree, batch));
    return tree->gathered_bytes < MOST_GATHERED ? WF_OK : flush(writer, err);
}

static wf_status write_encoded(wf_rows_writer *writer, const wf_text *encoded, wf_error *err) {
    wf_text piece = {encoded->data, .size = encoded->size - 1};
    if (piece.data[piece.size] == BATCH) return gather(writer, &piece, err);
    WF_TRY(flush(writer, err));
    return append_cluster(writer, &piece, err);
}

wf_status wf_root_add_side_tree(wf_root_draft *end, const wf_side_tree *side, wf_error *err) {
    tree_state tree = {0};
    wf_text cluster = {0};
    uint64_t position = end->origin + end->bytes.size;
    wf_status status = check(&side->layout, err);
    if (!status) status = wf_root_plan_tree(&tree.arena, &side->layout, &tree.plan, err);
    if (!status && number_at(&side->batch, 0)) status = pack(&tree, &side->batch, &cluster, err);
    if (!status && cluster.size) {
        wf_root_place_cluster(&tree.plan, cluster.data, position);
        wf_text_append(&end->bytes, cluster.data, cluster.size);
        cluster.size = wf_root_note_size(&tree.plan);
    }
    if (!status) status = wf_root_add_tree(end, &tree.plan, position, &cluster, err);
    wf_text_release(&cluster);
    wf_arena_release(&tree.arena);
    return status;
}

static wf_status finish(wf_rows_writer *writer, wf_error *err) {
    tree_state *tree = writer->state;
    wf_root_draft end = {"", .origin = writer->size};
    wf_text header = {0};
    wf_status status =
        wf_root_add_tree(&end, &tree->plan, WF_ROOT_UNTITLED_HEADER_SIZE, &tree->notes, err);
    for (int i = 0; i < writer->side_tree_count && !status; i++)
        status = wf_root_add_side_tree(&end, &writer->side_trees[i], err);
    if (!status) status = wf_root_draft_finish(&end, &header, err);
    if (!status) status = wf_rows_append(writer, &end.bytes, err);
    if (!status) status = wf_draft_write_at(&writer->draft, 0, header.data, header.size, err);
    wf_root_draft_release(&end);
    wf_text_release(&header);
    return status;
}

const wf_rows_format wf_tree_rows = {.extension = ".root",
                                     .nests = true,
                                     .preamble = WF_ROOT_UNTITLED_HEADER_SIZE,
                                     .check = check,
                                     .start = start,
                                     .encode = encode,
                                     .write = write_encoded,
                                     .flush = flush,
                                     .finish = finish,
                                     .release = release};
