// gpu_order.h: a kernel of its own, which moves spooled rows to their columns, in event order, and
// hashes them. A thread has one event, and meets its rows from the last to the first.

#define wf_each_row(row) \
    for (WF_GLOBAL u64 *row = spool + last; row != spool; row = spool + row[-1])

WF_INLINE void wf_make_canonical(WF_GLOBAL const wf_spool_field *field, WF_GLOBAL u64 *words,
                                 u32 count) {
    const bit single = field->size == 4;
    const u64 magnitude = single ? 0x7fffffff : 0x7fffffffffffffff;
    const u64 infinity = single ? 0x7f800000 : 0x7ff0000000000000;
    for (u32 i = 0; field->is_float && i < count; i++)
        if ((words[i] & magnitude) > infinity) words[i] = single ? WF_NAN_F32 : WF_NAN_F64;
}

WF_INLINE void wf_put_values(WF_GLOBAL const wf_spool_field *field, WF_GLOBAL u8 *columns, u64 item,
                             WF_GLOBAL const u64 *words, u32 count) {
    const u64 size = field->size;
    WF_GLOBAL u8 *to = columns + field->values + item * field->width * size;
    for (u32 i = 0; i < count; i++) {
        if (size == 1) to[i] = (u8)words[i];
        if (size == 2) ((WF_GLOBAL u16 *)to)[i] = (u16)words[i];
        if (size == 4) ((WF_GLOBAL u32 *)to)[i] = (u32)words[i];
        if (size == 8) ((WF_GLOBAL u64 *)to)[i] = words[i];
    }
}

// Hashes a row, whose first word then says where the values of its next list start.
WF_INLINE void wf_settle_row(WF_GLOBAL const wf_spool_guide *guide, WF_GLOBAL u64 *row,
                             wf_row_hash *sum) {
    WF_GLOBAL const wf_spool_field *field = (WF_GLOBAL const wf_spool_field *)(guide + 1);
    u32 words = (u32)guide->head_words;
    for (u32 i = 0; i < guide->fixed_count; i++, field++)
        wf_make_canonical(field, row + field->word, (u32)field->width);
    for (u32 i = 0; i < guide->list_count; i++, field++) {
        const u32 count = (u32)(row[field->word] * field->width);
        wf_make_canonical(field, row + words, count);
        words += count;
    }
    wf_row_hash hash;
    wf_hash_row(row, words, &hash);
    wf_add_hash(*sum, hash);
    row[0] = guide->head_words;
}

// The sum of `own` over this thread and those before it in the block.
WF_INLINE u32 wf_running_sum(WF_LOCAL u32 *counts, u32 own) {
    wf_barrier();
    counts[wf_thread_number()] = own;
    wf_barrier();
    for (u32 i = 0; i < wf_thread_number(); i++) own += counts[i];
    return own;
}

WF_KERNEL void wf_order_rows(WF_GLOBAL u8 *rows, WF_GLOBAL u8 *columns,
                             WF_GLOBAL const wf_spool_guide *guide, i32 events) {
    WF_DECLARE_TILES(tiles);
    WF_LOCAL u32 *const pieces = wf_tiles(tiles), *const counts = pieces + WF_HASH_PIECES;
    WF_GLOBAL const wf_spool_field *const fields = (WF_GLOBAL const wf_spool_field *)(guide + 1);
    WF_GLOBAL u64 *const spool = (WF_GLOBAL u64 *)(rows + guide->spool);
    const u32 lists = (u32)guide->list_count;
    WF_GLOBAL const u32 *const starts =
        (WF_GLOBAL const u32 *)(rows + guide->sizes) + (u64)wf_block_number() * (1 + lists);
    const u32 position = wf_block_number() * WF_BLOCK + wf_thread_number();
    const u32 last =
        position < (u32)events ? ((WF_GLOBAL u32 *)(rows + guide->marks))[position] : 0;

    wf_open_hashes(pieces);
    u32 count = 0;
    wf_each_row(row) count++;
    const u32 end = starts[0] + wf_running_sum(counts, count);
    wf_row_hash sum = {0, 0};
    u32 at = end;
    wf_each_row(row) {
        row[1] = --at - (end - count);
        wf_settle_row(guide, row, &sum);
        for (u32 i = 0; i < guide->fixed_count; i++)
            wf_put_values(fields + i, columns, at, row + fields[i].word, (u32)fields[i].width);
    }
    wf_pool_hashes(pieces, sum.low, sum.high);

    for (u32 i = 0; i < lists; i++) {
        WF_GLOBAL const wf_spool_field *const list = fields + guide->fixed_count + i;
        u32 items = 0, place = end;
        wf_each_row(row) items += (u32)row[list->word];
        u32 item = starts[1 + i] + wf_running_sum(counts, items);
        wf_each_row(row) {
            const u32 length = (u32)row[list->word], values = length * (u32)list->width;
            ((WF_GLOBAL u64 *)(columns + list->ends))[--place] = list->first_item + item;
            item -= length;
            wf_put_values(list, columns, item, row + row[0], values);
            row[0] += values;
        }
    }
    wf_barrier();
    wf_close_hashes(pieces, (WF_GLOBAL u64 *)(rows + guide->hash));
}
