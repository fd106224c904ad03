// streams.h: the kernel whose teams take packed streams off a list. It is built for one codec.

#if defined(WF_FOR_zlib) || defined(WF_FOR_deflate)
typedef deflate_memory wf_codec_memory;
#elif defined(WF_FOR_zstd)
typedef zstd_memory wf_codec_memory;
#elif defined(WF_FOR_xz)
typedef lzma_memory wf_codec_memory;
#else
typedef u32 wf_codec_memory;
#endif

WF_DEVICE bool wf_decode(wf_team team, WF_LOCAL wf_codec_memory *m, wf_bytes in, u32 size,
                         WF_GLOBAL wf_word *scratch, wf_window *w) {
#if defined(WF_FOR_zlib)
    return wf_decode_zlib(team, m, in, size, scratch, w);
#elif defined(WF_FOR_deflate)
    return wf_decode_deflate(team, m, in, size, scratch, w);
#elif defined(WF_FOR_zstd)
    return wf_decode_zstd(team, m, in, size, w);
#elif defined(WF_FOR_lz4)
    return wf_decode_lz4(team, in, size, w);
#elif defined(WF_FOR_xz)
    return wf_decode_xz(team, m, in, size, w);
#else
    return wf_xxh3(team, in, size) == wf_little64(in + size);
#endif
}

// The word at `taken_at` counts the streams that were taken, and that at `failed_at` the failures.
WF_KERNEL(WF_THREADS, WF_RESIDENT)
void wf_unpack(WF_GLOBAL u8 *memory, u32 streams_at, u32 count, u32 taken_at, u32 failed_at,
               u32 scratch_at) {
    WF_SHARED u32 team[WF_LANES];
    WF_SHARED wf_codec_memory m;
    WF_GLOBAL u8 *scratch = memory + scratch_at + wf_group() * WF_DEFLATE_SCRATCH;
    for (;;) {
        const u32 next = wf_solo(team, wf_atomic_add((WF_GLOBAL u32 *)(memory + taken_at), 1));
        if (next >= count) return;
        WF_GLOBAL wf_packed_stream *stream =
            (WF_GLOBAL wf_packed_stream *)(memory + streams_at) + next;
        wf_window w = {memory + stream->at, 0, stream->size};
        const bool sound = wf_decode(team, &m, memory + stream->packed_at, stream->packed_size,
                                     (WF_GLOBAL wf_word *)scratch, &w);
        if (wf_thread() == 0) stream->sound = sound;
        if (wf_thread() == 0 && !sound) wf_atomic_add((WF_GLOBAL u32 *)(memory + failed_at), 1);
    }
}
