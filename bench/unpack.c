// unpack.c: the floor under any reader: it only reads and decompresses the baskets that a kernel
// needs, on one thread and through two buffers, and prints the seconds that this took.
//
//     bench_unpack KERNEL FILE
#include "bench.h"

#include "base/file.h"
#include "data/buffer.h"
#include "format/match.h"
#include "format/root/basket.h"
#include "format/root/unpack.h"
#include "front/c/lang.h"

typedef struct unpacking {
    wf_input_file file;
    wf_decompressor unpacker;
    wf_buffer packed, unpacked;
} unpacking;

static void unpack_basket(unpacking *u, const wf_root_basket_place *place) {
    wf_root_basket basket;
    MUST(wf_buffer_reserve, &u->packed, place->size, 0);
    MUST(wf_input_file_read, &u->file, place->position, place->size, u->packed.bytes);
    MUST(wf_root_basket_header, place, u->packed.bytes, &basket);
    const uint8_t *blocks = u->packed.bytes + basket.key_size;
    size_t size = place->size - basket.key_size;
    if (size == basket.object_size) return;
    MUST(wf_root_check_blocks, blocks, size, basket.object_size);
    MUST(wf_buffer_reserve, &u->unpacked, basket.object_size, 0);
    MUST(wf_root_unpack, &u->unpacker, blocks, size, u->unpacked.bytes);
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: bench_unpack KERNEL FILE");
    wf_text text = {0};
    wf_module *module;
    MUST(wf_file_read, argv[1], SIZE_MAX, &text);
    MUST(wf_lang_compile, argv[1], text.data, text.size, NULL, &module);

    unpacking u = {0};
    wf_arena arena = {0};
    wf_root_file file;
    const wf_root_named_key *key;
    wf_root_tree tree;
    MUST(wf_input_file_open, &u.file, argv[2]);
    MUST(wf_root_file_open, &u.file, &arena, &file);
    MUST(wf_root_find_tree, &file, NULL, &key);
    MUST(wf_root_tree_read, &file, key, &arena, &tree);
    wf_root_columns columns = wf_root_columns_of(&file, &tree, &arena);
    wf_catalog catalog = {.columns = columns.columns, .column_count = columns.count};

    double seconds = 0;
    for (int i = 0; i < module->input_count; i++) {
        int column;
        const wf_root_index *index;
        MUST(wf_match_input, &catalog, &module->inputs[i], &column);
        if (column < 0) continue;
        MUST(wf_root_index_column, &file, &tree, &columns, column, &arena, &index);
        double start = now();
        for (uint32_t b = 0; b < index->basket_count; b++)
            if (!index->places[b].embedded) unpack_basket(&u, &index->places[b]);
        seconds += now() - start;
    }
    printf("%.6f\n", seconds);
    return 0;
}
