// cpu_flat.h: gangs of neighbouring items, for a kernel that does the same to each item of its
// lists.

#if WF_LANES == 1
#define wf_next_item(stored, t, input) (*(const stored *)(t)->items[input])
#else
#define wf_next_items(stored, T, t, input, r) \
    __builtin_convertvector(                  \
        *(const loose_##stored *)((const stored *)(t)->items[input] + (r)*WF_LANES), v##T)
#endif

// Whether every event's lists are equally long, and too short to reach the limit on steps.
WF_OUTLINE bit wf_is_flat(const wf_frame *frame) {
    const i32 *const first = frame->columns[0].offsets, events = frame->events;
    if (!events || (u64)(first[events] - first[0]) > WF_MAX_STEPS) return 0;
    for (i32 input = 1; input < WF_INPUTS; input++)
        if (!wf_are_equal(first, frame->columns[input].offsets, events + 1)) return 0;
    return 1;
}
