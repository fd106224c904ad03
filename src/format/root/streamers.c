// streamers.c: parses the list of TStreamerInfo, as far as a look-up needs.
#include "format/root/streamers.h"

#include "format/root/object.h"

struct wf_root_class {
    wf_root_string name;
    int32_t version;
    uint32_t checksum;
    wf_root_bytes members; // at a TObjArray of TStreamerElement
};

static void load(wf_root_streamers *streamers) {
    streamers->loaded = true;
    const wf_root_file *file = streamers->file;
    wf_root_bytes in;
    if (wf_root_read_record(file, file->streamers_at, streamers->arena, &in, NULL)) return;
    uint32_t count;
    wf_root_enter_list(&in, &count);
    for (uint32_t i = 0; i < count && !in.failed; i++) {
        wf_root_object info = wf_root_read_pointer(&in);
        wf_root_read_string(&in); // a list has an option with each item
        if (!wf_root_is(info.class_name, "TStreamerInfo")) continue;
        struct wf_root_class described;
        wf_root_string title;
        wf_root_enter(&info.body);
        wf_root_read_named(&info.body, &described.name, &title);
        described.checksum = wf_root_u32(&info.body);
        described.version = (int32_t)wf_root_u32(&info.body);
        described.members = wf_root_read_pointer(&info.body).body;
        WF_PUSH(streamers->arena, streamers->classes, streamers->class_count, described);
    }
}

// Steps over one pointer to a TStreamerElement.
static bool read_member(wf_root_bytes *members, wf_root_member *out) {
    wf_root_object element = wf_root_read_pointer(members);
    wf_root_bytes *in = &element.body;
    if (wf_root_is(element.class_name, "TStreamerSTLstring")) wf_root_enter(in);
    wf_root_enter(in);                       // its own class
    int version = wf_root_enter(in).version; // TStreamerElement
    wf_root_read_named(in, &out->name, &out->comment);
    out->type = wf_root_u32(in);
    wf_root_take(in, 4); // fSize
    out->array_length = wf_root_u32(in);
    wf_root_take(in, 4);                                                 // fArrayDim
    wf_root_take(in, (version < 2 ? wf_root_u32(in) : 5) * UINT64_C(4)); // fMaxIndex
    out->type_name = wf_root_read_string(in);
    return !in->failed;
}

// A cursor at the first of a class's `count` members. A class with no version of its own may be
// numbered differently here and in a branch, so `any_version` accepts its only description.
static wf_root_bytes members_of(wf_root_streamers *streamers, wf_root_string class_name,
                                int32_t version, bool any_version, uint32_t *count) {
    if (!streamers->loaded) load(streamers);
    const struct wf_root_class *exact = NULL, *any = NULL;
    int versions = 0;
    for (uint32_t i = 0; i < streamers->class_count; i++) {
        if (!wf_root_same(streamers->classes[i].name, class_name)) continue;
        any = &streamers->classes[i];
        if (any->version == version) exact = any;
        versions++;
    }
    if (!exact && any_version && versions == 1) exact = any;
    wf_root_bytes members = exact ? exact->members : (wf_root_bytes){.failed = true};
    wf_root_enter_array(&members, count);
    return members;
}

bool wf_root_find_member(wf_root_streamers *streamers, wf_root_string class_name, int32_t version,
                         int32_t index, wf_root_string name, wf_root_member *out) {
    uint32_t count;
    wf_root_bytes members = members_of(streamers, class_name, version, true, &count);
    if ((uint32_t)index >= count) return false;
    for (int32_t i = 0; i < index; i++) wf_root_read_pointer(&members);
    return read_member(&members, out) && wf_root_same(out->name, name);
}

bool wf_root_describe_class(wf_root_streamers *streamers, wf_root_string class_name,
                            int32_t version, wf_root_description *out) {
    if (!streamers->loaded) load(streamers);
    const struct wf_root_class *found = NULL;
    for (uint32_t i = 0; i < streamers->class_count && !(found && found->version == version); i++)
        if (wf_root_same(streamers->classes[i].name, class_name)) found = &streamers->classes[i];
    if (!found) return false;
    *out = (wf_root_description){found->version, found->checksum, .members = found->members};
    wf_root_enter_array(&out->members, &out->member_count);
    return !out->members.failed;
}

bool wf_root_next_member(wf_root_description *description, wf_root_member *out) {
    return read_member(&description->members, out);
}

// `counter` is the last one that was met. In ROOT's own classes it sizes the arrays that follow.
static void skip_member(const wf_root_member *member, uint32_t *counter, wf_root_bytes *in) {
    enum { BASE = 0, OBJECT = 61, ANY = 62, POINTER = 64, STRING = 65, TOBJECT = 66, TNAMED = 67 };
    static const uint8_t sizes[WF_ROOT_FIXED_ARRAY] = {
        [1] = 1,  [2] = 2,  [3] = 4,  [4] = 8,  [5] = 4,  [6] = 4,  [8] = 8,
        [11] = 1, [12] = 2, [13] = 4, [14] = 8, [16] = 8, [17] = 8, [18] = 1};
    uint32_t type = member->type;
    uint64_t size =
        type < WF_ROOT_COUNTED_ARRAY + WF_ROOT_FIXED_ARRAY ? sizes[type % WF_ROOT_FIXED_ARRAY] : 0;
    if (type == WF_ROOT_COUNTER)
        *counter = wf_root_u32(in);
    else if (size && type >= WF_ROOT_COUNTED_ARRAY)
        wf_root_take(in, wf_root_u8(in) ? size * *counter : 0);
    else if (size)
        wf_root_take(in, type >= WF_ROOT_FIXED_ARRAY ? size * member->array_length : size);
    else if (type == STRING)
        wf_root_read_string(in);
    else if (type == POINTER)
        wf_root_read_pointer(in);
    else if (type == TOBJECT)
        wf_root_skip_tobject(in);
    else if (type == BASE || type == TNAMED || type == OBJECT || type == ANY)
        wf_root_skip_frame(in);
    else
        in->failed = true;
}

uint32_t wf_root_seek_member(wf_root_streamers *streamers, const char *class_name, int32_t version,
                             const char *name, wf_root_bytes *in) {
    uint32_t count, counter = 0;
    wf_root_bytes members = members_of(streamers, (wf_root_string){class_name, strlen(class_name)},
                                       version, false, &count);
    for (wf_root_member member; count > 0 && read_member(&members, &member); count--) {
        if (wf_root_is(member.name, name)) return member.type;
        skip_member(&member, &counter, in);
    }
    in->failed = true;
    return 0;
}
