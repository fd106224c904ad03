// gpu_entries.h: a GPU's hash table of the entries of fold/sparse.h.
//
// An entry's name is its keys and its label. Each word of that goes from 0 to its value once, by an
// atomic exchange, and whoever agrees with the words so far helps to write the rest. So no one
// waits, and any read that finds a whole name, however stale, has found the entry.

#define WF_MOST_PROBES 32
#define wf_name_in(label) ((label) << (64 - WF_BIRTH_SHIFT) >> (64 - WF_BIRTH_SHIFT))

WF_INLINE u32 wf_hash_name(const u64 *name, i32 keys) {
    u64 hash = (u32)name[keys];
    for (i32 k = 0; k < keys; k++) {
        hash = hash * 0xd6e8feb86659fd93ul ^ name[k];
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ul;
        hash ^= hash >> 29;
    }
    return (u32)(hash * 0xd6e8feb86659fd93ul >> 32);
}

// Returns what the word then holds.
WF_INLINE u64 wf_settle_word(WF_GLOBAL u64 *word, u64 seen, u64 wanted, bit *is_first) {
    if (!seen) seen = wf_swap_if_64(word, (u64)0, wanted);
    *is_first = !seen;
    return seen ? seen : wanted;
}

// Returns the label of the entry with that name, or 0 if there is no room for it. *slot is the hash
// at first, and then the entry's slot.
WF_INLINE u64 wf_find_entry(WF_GLOBAL u64 *table, u32 room, i32 stride, const u64 *name, i32 keys,
                            u64 birth, u32 *slot, bit *is_new) {
    *is_new = 0;
#pragma unroll 1
    for (u32 probe = 0; probe < WF_MOST_PROBES; probe++) {
        *slot = (*slot + probe) & (room - 1);
        WF_GLOBAL u64 *entry = table + (u64)*slot * stride;
        u64 label = wf_glance_64(entry + keys);
        bit same = 1, is_first;
        for (i32 k = 0; k < keys && same; k++)
            same =
                wf_settle_word(entry + k, wf_glance_64(entry + k), name[k], &is_first) == name[k];
        if (!same) continue;
        label = wf_settle_word(entry + keys, label, name[keys] | birth, is_new);
        if (wf_name_in(label) == name[keys]) return label;
    }
    return 0;
}
