// gpu_entry_tools.h: a program that moves a table of entries into a larger one, packs it into a
// list, or takes one step in sorting that. A thread has one entry.

#define WF_MOST_KEYS 8

WF_INLINE void wf_move_entry(WF_GLOBAL const u64 *entry, WF_GLOBAL u64 *table, u32 room, i32 keys,
                             i32 stride, WF_GLOBAL u64 *full) {
    u64 name[WF_MOST_KEYS + 1];
    for (i32 k = 0; k < keys; k++) name[k] = entry[k];
    name[keys] = wf_name_in(entry[keys]);
    u32 slot = wf_hash_name(name, keys);
    bit is_new;
    if (!wf_find_entry(table, room, stride, name, keys, 0, &slot, &is_new)) {
        wf_set_bits(full, 1);
        return;
    }
    for (i32 i = keys + 1; i < stride; i++) table[(u64)slot * stride + i] = entry[i];
}

// In a list an entry is as fold/sparse.h has it.
WF_INLINE void wf_pack_entry(WF_GLOBAL const u64 *entry, WF_GLOBAL u64 *to, i32 keys) {
    const u64 label = entry[keys];
    for (i32 k = 0; k < keys; k++) to[k] = (label >> (32 + k) & 1 ? 0 : entry[k]) ^ WF_KEY_SALT;
    for (i32 i = keys; i < keys + 3; i++) to[i] = entry[i];
}

WF_INLINE bit wf_precedes(WF_GLOBAL const u64 *a, WF_GLOBAL const u64 *b, i32 keys, bit if_equal) {
    for (i32 k = 0; k < keys; k++)
        if (a[k] != b[k]) return a[k] < b[k];
    return if_equal;
}

// Sorted runs merge in fours. An entry's place is the number of those before it in each.
WF_INLINE u32 wf_merged_place(WF_GLOBAL const u64 *list, u32 count, u32 run, i32 keys, u32 me) {
    const u32 first = me & ~(4 * run - 1), width = keys + 3;
    u32 before[3] = {0, 0, 0};
    for (u32 step = run; step; step /= 2) {
#pragma unroll
        for (u32 i = 0; i < 3; i++) {
            const u32 other = first + (me + (i + 1) * run & 3 * run), at = other + before[i] + step;
            if (before[i] + step <= run && at <= count &&
                wf_precedes(list + (u64)(at - 1) * width, list + (u64)me * width, keys, other < me))
                before[i] += step;
        }
    }
    return first + (me & (run - 1)) + before[0] + before[1] + before[2];
}

// `detail` is the room of the larger table, or the length of a
// run. `head` has the output's words of sparse_head.h.
WF_KERNEL void wf_entry_tools(i32 step, WF_GLOBAL const u64 *from, u64 from_at, WF_GLOBAL u64 *to,
                              u64 to_at, WF_GLOBAL u64 *sparse, u64 head, i32 count, i32 keys,
                              i32 stride, i32 detail) {
    const u32 me = wf_block_number() * WF_BLOCK + wf_thread_number();
    if (me >= (u32)count) return;
    WF_GLOBAL const u64 *entry = from + from_at + (u64)me * stride;
    if (!entry[keys]) return;
    if (step == WF_MOVE_ENTRIES) {
        wf_move_entry(entry, to + to_at, detail, keys, stride, sparse + head + WF_SPARSE_FULL);
    } else if (step == WF_PACK_ENTRIES) {
        const u32 place = wf_add_32(wf_half(sparse + head + WF_SPARSE_COUNT, 1), 1u);
        wf_pack_entry(entry, to + to_at + (u64)place * (keys + 3), keys);
    } else if (step == WF_COUNT_KEYS) {
        if (!me || wf_precedes(entry - stride, entry, keys, 0))
            wf_add_32(wf_half(sparse + head + WF_SPARSE_KEYS, 0), 1u);
    } else {
        const u32 place = wf_merged_place(from + from_at, count, detail, keys, me);
        for (i32 i = 0; i < stride; i++) to[to_at + (u64)place * stride + i] = entry[i];
    }
}
