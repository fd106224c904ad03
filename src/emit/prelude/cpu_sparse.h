// cpu_sparse.h: posts a register's fills to a sparse output. They wait in columns, and the host
// takes hundreds at a time: see fold/collector.h.

WF_INLINE void wf_post_entry(wf_thread *t, i32 output, const vu64 *words, i32 count, vbit mask) {
    wf_frame_posts *posts = t->frame->posts + output;
    const u64 waiting = posts->count;
    u64 *columns = posts->columns + waiting;
    _Pragma("GCC unroll 16") for (i32 i = 0; i < count; i++) {
#if WF_LANES > 1
        wf_compress(u64, columns + i * WF_POSTS_STRIDE, words[i], mask);
#else
        columns[i * WF_POSTS_STRIDE] = words[i];
#endif
    }
    posts->count = waiting + wf_lane_count(mask);
    if (WF_RARELY(posts->count >= posts->most)) t->frame->collect(t->frame, output);
}

WF_INLINE void wf_post_top(wf_thread *t, i32 output, const vu64 *words, i32 count, vbit mask) {
    const u64 *bar = t->frame->posts[output].bar;
    const vu64 place = wf_splat(u64, bar[0]);
    mask &= wf_le(u64, words[0], place);
    if (!WF_RARELY(wf_any(mask))) return;
    mask &= wf_ne(u64, words[0], place) | wf_le(u64, words[1], wf_splat(u64, bar[1]));
    if (wf_any(mask)) wf_post_entry(t, output, words, count, mask);
}
