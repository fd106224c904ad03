// streamed.c: walks through an entry as its type says, and copies the values on the route.
//
// A list of objects is written object by object, or member by member. Every byte count, version and
// checksum on the way is checked, so a class that is not what the file says gives an error.
#include "format/root/streamed.h"

#include "format/root/object.h"

enum { BY_MEMBERS = 0x4000 }; // in a list's version

typedef struct walk {
    wf_root_bytes in;
    wf_nest *nest;
    int level; // of the next list to open
    uint8_t *into;
    bool lost;        // behind a member of unknown size, until the frame around it ends
    wf_status status; // a failure other than damage
    wf_error *err;
} walk;

// NULL where values are passed over.
typedef const uint16_t *route;

static void read_values(walk *, const wf_root_type *, route, size_t count);

static bool goes_on(const walk *w) { return !w->in.failed && !w->lost; }

static inline void take_bytes(walk *w, route r, uint64_t size) {
    const uint8_t *bytes = wf_root_take(&w->in, size);
    if (!bytes || !r) return;
    memcpy(w->into, bytes, WF_BUFFER_SLACK); // most are short
    if (size > WF_BUFFER_SLACK) memcpy(w->into, bytes, size);
    w->into += size;
}

static void fail(walk *w, wf_status status) {
    w->status = status;
    w->in.failed = true;
}

static inline void end_list(walk *w, route r, size_t items) {
    if (!r || w->in.failed) return;
    struct wf_nest_level *level = &w->nest->levels[w->level];
    int32_t *offsets = (int32_t *)level->offsets.bytes + level->count;
    if ((level->count + 2) * sizeof *offsets <= level->offsets.capacity) {
        level->count++;
    } else {
        wf_status status = wf_nest_extend(w->nest, w->level, 1, &offsets, w->err);
        if (status) return fail(w, status);
    }
    if (items > (size_t)(WF_MAX_CHUNK - offsets[0]))
        return fail(w, wf_fail(w->err, WF_EDATA, "a chunk would hold more than 2^30 of its items"));
    offsets[1] = offsets[0] + (int32_t)items;
}

static void leave(walk *w, wf_root_frame frame) {
    if (!w->lost && w->in.at != frame.end) w->in.failed = true;
    wf_root_leave(&w->in, frame);
    w->lost = false;
}

// A class with no version of its own has its checksum in place of one.
static inline void check_version(walk *w, const wf_root_type *type, int version) {
    bool same = version ? version == type->version : wf_root_u32(&w->in) == type->checksum;
    if (!same && type->version && !w->in.failed)
        fail(w, wf_fail(w->err, WF_EDATA, "an object is of another version than its description"));
}

static void read_run(walk *, const wf_root_type *, route, size_t count);

// `count` objects, member by member.
static void read_by_members(walk *w, const wf_root_type *type, route r, size_t count) {
    for (int i = 0; i < type->member_count && goes_on(w); i++) {
        const wf_root_type *member = &type->members[i];
        route inner = r && *r == i ? r + 1 : NULL;
        if (member->is_base && member->kind == WF_ROOT_CLASS)
            read_by_members(w, member, inner, count);
        else
            read_run(w, member, inner, count);
        if (w->lost && r && *r > i) w->in.failed = true;
    }
}

static void read_object(walk *w, const wf_root_type *type, route r) {
    for (int i = 0; i < type->member_count && goes_on(w); i++) {
        const wf_root_type *member = &type->members[i];
        route inner = r && *r == i ? r + 1 : NULL;
        if (member->kind == WF_ROOT_NUMBERS)
            take_bytes(w, inner, member->size);
        else
            read_values(w, member, inner, 1);
        if (w->lost && r && *r > i) w->in.failed = true;
    }
}

// What follows the frame, if there is one.
static inline void read_container(walk *w, const wf_root_type *type, route r, bool by_members) {
    size_t count;
    if (type->kind == WF_ROOT_STRING) {
        count = wf_root_u8(&w->in);
        if (count == UINT8_MAX) count = wf_root_u32(&w->in);
        take_bytes(w, r, count);
        return end_list(w, r, count);
    }
    const wf_root_type *item = type->members;
    count = wf_root_u32(&w->in);
    wf_root_take(&w->in, type->size);
    if (count > w->in.size - w->in.at) w->in.failed = true;
    w->level++;
    if (item->kind == WF_ROOT_NUMBERS)
        take_bytes(w, r, (uint64_t)count * item->size);
    else if (count && by_members)
        read_by_members(w, item, r ? r + 1 : NULL, count);
    else if (count)
        read_values(w, item, r ? r + 1 : NULL, count);
    w->level--;
    if (w->lost && r && count > 1 && !by_members) w->in.failed = true;
    end_list(w, r, count);
}

// Containers within one frame: `count` of them, or with SIZE_MAX as many as it has.
static size_t read_framed(walk *w, const wf_root_type *type, route r, size_t count) {
    wf_root_frame frame = wf_root_enter(&w->in);
    bool by_members = frame.version & BY_MEMBERS && type->kind == WF_ROOT_LIST;
    if (by_members) {
        check_version(w, type->members, wf_root_u16(&w->in));
        w->in.failed |= type->members->kind != WF_ROOT_CLASS;
    }
    size_t done = 0;
    for (; goes_on(w) && (count == SIZE_MAX ? w->in.at < frame.end : done < count); done++)
        read_container(w, type, r, by_members);
    if (w->lost && done != count) w->in.failed = true;
    leave(w, frame);
    return done;
}

// One member of several objects.
static void read_run(walk *w, const wf_root_type *type, route r, size_t count) {
    if (!type->is_container)
        read_values(w, type, r, count);
    else if (r)
        read_framed(w, type, r, count);
    else
        wf_root_skip_frame(&w->in);
}

static void read_whole_entry(walk *w, const wf_root_type *list, route r) {
    size_t count = 0;
    w->level++;
    if (list->members->is_container && w->in.at < w->in.size)
        count = read_framed(w, list->members, r ? r + 1 : NULL, SIZE_MAX);
    for (size_t at; goes_on(w) && (at = w->in.at) < w->in.size; count++) {
        read_values(w, list->members, r ? r + 1 : NULL, 1);
        w->in.failed |= w->in.at == at;
    }
    w->level--;
    w->in.failed |= w->lost;
    end_list(w, r, count);
}

static void read_values(walk *w, const wf_root_type *type, route r, size_t count) {
    if (type->kind == WF_ROOT_NUMBERS || type->kind == WF_ROOT_PADDING)
        return take_bytes(w, r, (uint64_t)count * type->size);
    for (; count && goes_on(w); count--) {
        if (type->framed && !r) {
            wf_root_skip_frame(&w->in);
        } else if (type->kind == WF_ROOT_CLASS && type->framed) {
            wf_root_frame frame = wf_root_enter(&w->in);
            check_version(w, type, frame.version);
            read_object(w, type, r);
            leave(w, frame);
        } else if (type->kind == WF_ROOT_CLASS) {
            read_object(w, type, r);
        } else if (type->framed) {
            read_framed(w, type, r, 1);
        } else if (type->fills_entry) {
            read_whole_entry(w, type, r);
        } else if (type->kind == WF_ROOT_LIST || type->kind == WF_ROOT_STRING) {
            read_container(w, type, r, false);
        } else if (type->kind == WF_ROOT_TOBJECT) {
            wf_root_skip_tobject(&w->in);
        } else if (type->kind == WF_ROOT_CLASS_NAME) {
            wf_root_take(&w->in, wf_root_u8(&w->in) + 1U);
        } else {
            w->lost = true;
        }
    }
}

wf_status wf_root_read_streamed(const wf_root_route *column, const uint8_t *data,
                                const uint32_t *starts, size_t entries, wf_nest *nest,
                                uint8_t *into, size_t *size, wf_error *err) {
    walk w = {.nest = nest, .into = into, .err = err};
    for (size_t i = 0; i < entries; i++) {
        w.in = (wf_root_bytes){data, starts[i + 1], .at = starts[i]};
        if (column->type->kind == WF_ROOT_STRING && w.in.at == w.in.size)
            end_list(&w, column->members, 0); // an empty C string takes no bytes
        else
            read_values(&w, column->type, column->members, 1);
        leave(&w, (wf_root_frame){.end = w.in.size});
        if (w.status) return w.status;
        if (w.in.failed)
            return wf_fail(err, WF_EDATA, "damaged: an entry is not laid out as its type says");
    }
    *size = (size_t)(w.into - into);
    return WF_OK;
}

bool wf_root_measure_streamed(const wf_root_type *type, const uint8_t *data, size_t size,
                              size_t entries, uint32_t *starts) {
    walk w = {.in = {data, .size = size}};
    starts[0] = 0;
    for (size_t i = 1; i <= entries; i++) {
        read_values(&w, type, NULL, 1);
        starts[i] = (uint32_t)w.in.at;
    }
    return !type->fills_entry && goes_on(&w) && w.in.at == size;
}
