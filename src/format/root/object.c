// object.c: follows pointers between streamed objects.
//
// A reference to a class or an object is its position in the record, so it is resolved by looking
// there. No table is kept, and any object can be skipped unread.
#include "format/root/object.h"

#define BYTE_COUNT_FLAG UINT32_C(0x40000000)
#define CLASS_FLAG UINT32_C(0x80000000)
#define NEW_CLASS_TAG UINT32_C(0xffffffff)

enum { REFERENCE_BIAS = 2, IS_REFERENCED_BIT = 1 << 4, VERSION_HAS_BYTE_COUNT = 0x4000 };

// Reads a byte count, and returns the position of the end that it announces.
static size_t read_end(wf_root_bytes *in) {
    uint32_t word = wf_root_u32(in), size = word & ~BYTE_COUNT_FLAG;
    if (!(word & BYTE_COUNT_FLAG) || size > in->size - in->at) in->failed = true;
    return in->failed ? in->at : in->at + size;
}

wf_root_frame wf_root_enter(wf_root_bytes *in) {
    size_t end = read_end(in);
    return (wf_root_frame){wf_root_u16(in), end};
}

void wf_root_leave(wf_root_bytes *in, wf_root_frame frame) {
    if (in->at > frame.end) in->failed = true;
    if (!in->failed) in->at = frame.end;
}

void wf_root_skip_frame(wf_root_bytes *in) { wf_root_leave(in, wf_root_enter(in)); }

void wf_root_skip_tobject(wf_root_bytes *in) {
    if (wf_root_u16(in) & VERSION_HAS_BYTE_COUNT) wf_root_take(in, 4);
    wf_root_take(in, 4); // the unique id
    if (wf_root_u32(in) & IS_REFERENCED_BIT) wf_root_take(in, 2);
}

void wf_root_read_named(wf_root_bytes *in, wf_root_string *name, wf_root_string *title) {
    wf_root_frame frame = wf_root_enter(in);
    wf_root_skip_tobject(in);
    *name = wf_root_read_string(in);
    *title = wf_root_read_string(in);
    wf_root_leave(in, frame);
}

wf_root_frame wf_root_enter_list(wf_root_bytes *in, uint32_t *count) {
    wf_root_frame frame = wf_root_enter(in);
    if (frame.version > 2) wf_root_skip_tobject(in);
    if (frame.version > 1) wf_root_read_string(in); // its name
    *count = wf_root_u32(in);
    if (in->at > frame.end || *count > (frame.end - in->at) / sizeof(uint32_t)) in->failed = true;
    if (in->failed) *count = 0;
    return frame;
}

wf_root_frame wf_root_enter_array(wf_root_bytes *in, uint32_t *count) {
    wf_root_frame frame = wf_root_enter_list(in, count);
    wf_root_take(in, 4); // the lower bound
    return frame;
}

// A cursor at the position that a reference names, which must lie behind `in`.
static wf_root_bytes follow(const wf_root_bytes *in, uint32_t reference) {
    wf_root_bytes there = *in;
    size_t at = reference - in->origin - REFERENCE_BIAS; // too small a reference wraps around
    if (at < in->at)
        there.at = at;
    else
        there.failed = true;
    return there;
}

static wf_root_string read_terminated(wf_root_bytes *in) {
    const char *text = (const char *)in->start + in->at;
    size_t size = strnlen(text, in->size - in->at);
    wf_root_take(in, size + 1);
    return (wf_root_string){text, size};
}

static wf_root_string read_class_name(wf_root_bytes *in) {
    uint32_t tag = wf_root_u32(in);
    if (tag == NEW_CLASS_TAG) return read_terminated(in);
    wf_root_bytes first_use = follow(in, tag & ~CLASS_FLAG);
    if (!(tag & CLASS_FLAG) || wf_root_u32(&first_use) != NEW_CLASS_TAG) in->failed = true;
    return read_terminated(&first_use);
}

static wf_root_object read_object(wf_root_bytes *in) {
    wf_root_object object = {.identity = in->at + 1};
    wf_root_frame frame = {.end = read_end(in)};
    object.class_name = read_class_name(in);
    object.body = *in;
    object.body.size = frame.end;
    wf_root_leave(in, frame);
    return object;
}

wf_root_object wf_root_read_pointer(wf_root_bytes *in) {
    wf_root_bytes after = *in;
    uint32_t word = wf_root_u32(&after);
    wf_root_object object = {0};
    // Some writers put a byte count before a reference too.
    if (word == (BYTE_COUNT_FLAG | sizeof word)) {
        wf_root_bytes counted = after;
        uint32_t tag = wf_root_u32(&counted);
        if (!(tag & (CLASS_FLAG | BYTE_COUNT_FLAG))) after = counted, word = tag;
    }
    if (word & BYTE_COUNT_FLAG) {
        object = read_object(in);
    } else {
        *in = after;
        if (word) {
            wf_root_bytes there = follow(in, word);
            object = read_object(&there);
            in->failed |= there.failed;
        }
    }
    if (in->failed || !object.identity)
        return (wf_root_object){.class_name = {"", 0}, .body = {in->start, .failed = true}};
    return object;
}
