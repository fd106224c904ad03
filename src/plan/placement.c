// placement.c: the sizes of plans.
#include "plan/placement.h"

static int covering(int size, int32_t longest) {
    while (size < WF_SIZES - 1 && WF_SHORTEST_LONGEST << size < longest) size++;
    return size;
}

int wf_size_of_tables(const wf_module *module, const wf_bindings *bindings) {
    int size = 0;
    for (int i = 0; i < module->table_count; i++)
        if (module->tables[i].sizes_arrays) size = covering(size, bindings->tables[i].rows);
    return size;
}

int wf_size_of_chunk(const wf_module *module, const wf_chunk *chunk, int least) {
    if (!wf_has_growing_arrays(module) || !chunk->events) return least;
    for (int i = 0; i < module->input_count; i++)
        if (module->inputs[i].shape.open) least = covering(least, chunk->columns[i].longest);
    return least;
}
