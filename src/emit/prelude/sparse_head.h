// sparse_head.h: how a GPU's buffer for sparse outputs begins. Both sides include this file.
#ifndef WF_EMIT_PRELUDE_SPARSE_HEAD_H
#define WF_EMIT_PRELUDE_SPARSE_HEAD_H

// A chunk may run more than once, when it found too little room. Each entry then has all of the
// chunk's fills or none. So each bears the number of the launch that made it, and takes fills only
// if that is at least WF_SPARSE_SINCE. Both numbers stand as they do in an entry's label.
// A trial begins with empty tables, which are simply emptied again, so its threads may give up.
enum { WF_SPARSE_MODE, WF_SPARSE_BIRTH, WF_SPARSE_SINCE, WF_SPARSE_IS_TRIAL, WF_SPARSE_HEAD = 16 };
enum { WF_SPARSE_COLLECTS, WF_SPARSE_SCOUTS, WF_SPARSE_SKIMS, WF_SPARSE_IGNORES };
enum { WF_BIRTH_SHIFT = 40 };

// Then come these words for each sparse output. The host writes those of the first cache line, and
// the device those of the second.
enum {
    WF_SPARSE_AT,   // the first word of its table or list
    WF_SPARSE_ROOM, // in entries, a power of two; or in items
    WF_SPARSE_BAR,  // two words: see fold/collector.h
    // While scouting, each fill of a `top` raises one of some peaks to its rank, with a word for a
    // lock. While skimming, only each thread's best fill does.
    WF_SPARSE_PEAKS = WF_SPARSE_BAR + 2,
    WF_SPARSE_COUNT = 16,
    WF_SPARSE_FULL,
    WF_SPARSE_KEYS,
    WF_SPARSE_WORDS = 32
};

// A table has a key's word with these bits flipped, since 0 means that it has not been written. If
// that leaves 0 it has 1, and a bit in the upper half of the label says so.
#define WF_KEY_SALT 0x6a09e667f3bcc909ul

// The steps of gpu_entry_tools.h. The last two read a list.
enum { WF_MOVE_ENTRIES, WF_PACK_ENTRIES, WF_MERGE_ENTRIES, WF_COUNT_KEYS };

#endif
