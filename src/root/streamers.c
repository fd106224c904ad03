// streamers.c: parses the list of TStreamerInfo, as far as a look-up needs.
#include "root/streamers.h"

#include "root/object.h"

struct wf_root_class {
    wf_root_string name;
    int32_t version;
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
        wf_root_take(&info.body, 4); // the checksum
        described.version = (int32_t)wf_root_u32(&info.body);
        described.members = wf_root_read_pointer(&info.body).body;
        WF_PUSH(streamers->arena, streamers->classes, streamers->class_count, described);
    }
}

static bool read_member(wf_root_bytes members, int32_t index, wf_root_string name,
                        wf_root_member *out) {
    uint32_t count;
    wf_root_enter_array(&members, &count);
    if ((uint32_t)index >= count) return false;
    for (int32_t i = 0; i < index; i++) wf_root_read_pointer(&members);
    wf_root_object element = wf_root_read_pointer(&members);
    wf_root_bytes *in = &element.body;
    if (wf_root_is(element.class_name, "TStreamerSTLstring")) wf_root_enter(in);
    wf_root_enter(in);                               // its own class
    if (wf_root_enter(in).version < 2) return false; // TStreamerElement
    wf_root_string found;
    wf_root_read_named(in, &found, &out->comment);
    wf_root_take(in, 9 * 4); // fType, fSize, fArrayLength, fArrayDim, fMaxIndex
    out->type_name = wf_root_read_string(in);
    return !in->failed && wf_root_same(found, name);
}

bool wf_root_find_member(wf_root_streamers *streamers, wf_root_string class_name, int32_t version,
                         int32_t index, wf_root_string name, wf_root_member *out) {
    if (!streamers->loaded) load(streamers);
    const struct wf_root_class *exact = NULL, *any = NULL;
    int versions = 0;
    for (uint32_t i = 0; i < streamers->class_count; i++) {
        if (!wf_root_same(streamers->classes[i].name, class_name)) continue;
        any = &streamers->classes[i];
        if (any->version == version) exact = any;
        versions++;
    }
    // A class with no version of its own may be numbered differently here and in the branch.
    if (!exact && versions == 1) exact = any;
    return exact && read_member(exact->members, index, name, out);
}
