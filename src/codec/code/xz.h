// xz.h: decodes an .xz stream of one block, whose only filter is LZMA2, and checks all of its
// container.

enum { XZ_HEADER = 12, XZ_NO_CHECK = 0, XZ_CRC32 = 1, XZ_CRC64 = 4, XZ_LZMA2 = 0x21 };

// Reads a number of up to 28 bits in its shortest form. Any other gives one that no size has.
WF_DEVICE u32 xz_number(wf_bytes in, u32 *at) {
    for (u32 shift = 0, number = 0; shift < 28; shift += 7) {
        const u32 byte = in[(*at)++];
        number |= (byte & 127) << shift;
        if (byte < 128) return byte || !shift ? number : ~0U;
    }
    return ~0U;
}

WF_DEVICE bool xz_is_padding(wf_bytes in, u32 at, u32 end) {
    while (at < end && !in[at]) at++;
    return at == end;
}

WF_DEVICE bool xz_is_sealed(wf_bytes in, u32 begin, u32 end) {
    return wf_short_crc32(in + begin, end - begin) == wf_little32(in + end);
}

// Decodes the chunks that start at byte `at`. Returns the byte behind the last, or 0.
WF_DEVICE u32 xz_chunks(wf_team team, WF_LOCAL lzma_memory *m, wf_bytes in, u32 at, u32 size,
                        u32 dictionary, wf_window *w) {
    enum { CODED = 0x80, NEW_STATE = 0xa0, NEW_PROPERTIES = 0xc0, NEW_DICTIONARY = 0xe0 };
    for (bool has_properties = false; at < size;) {
        const u32 control = in[at++];
        if (control == 0) return at;
        u32 count = 1 + wf_big16(in + at);
        at += 2;
        if ((control == 1 || control >= NEW_DICTIONARY) != (w->at == 0)) return 0;
        if (control < CODED) {
            if (control > 2 || at + count > size || !wf_copy_literals(w, in + at, count)) return 0;
            at += count;
            continue;
        }
        count += (control & 31) << 16;
        const u32 packed = 1 + wf_big16(in + at);
        at += 2;
        if (control >= NEW_PROPERTIES) has_properties = in[at++] == LZMA_PROPERTIES;
        if (!has_properties || at + packed > size || count > w->size - w->at) return 0;
        if (control >= NEW_STATE) lzma_reset(m);
        if (!wf_solo(team,
                     lzma_chunk(m, in + at, packed, w->bytes, w->at, w->at + count, dictionary)))
            return 0;
        at += packed;
        w->at += count;
    }
    return 0;
}

// Checks the index, which starts at byte `begin`, and the footer that ends the stream.
WF_DEVICE bool xz_trailer(wf_bytes in, u32 begin, u32 size, u32 block_size, u32 unpacked) {
    u32 at = begin + 2;
    if (begin + 8 + XZ_HEADER > size || in[begin] != 0 || in[begin + 1] != 1 ||
        xz_number(in, &at) != block_size || xz_number(in, &at) != unpacked)
        return false;
    const u32 seal = (at + 3) & ~3U, footer = seal + 4;
    return footer + XZ_HEADER == size && xz_is_padding(in, at, seal) &&
           xz_is_sealed(in, begin, seal) &&
           wf_little32(in + footer) == wf_short_crc32(in + footer + 4, 6) &&
           wf_little32(in + footer + 4) == (seal - begin) / 4 &&
           wf_little16(in + footer + 8) == wf_little16(in + 6) &&
           wf_big16(in + footer + 10) == ('Y' << 8 | 'Z');
}

WF_DEVICE bool wf_decode_xz(wf_team team, WF_LOCAL lzma_memory *m, wf_bytes in, u32 size,
                            wf_window *w) {
    enum { STATES_PACKED = 0x40, STATES_UNPACKED = 0x80, LARGEST_DICTIONARY = 28 }; // 64 MiB
    if (size < 2 * XZ_HEADER || wf_big32(in) != 0xfd377a58 || wf_big32(in + 3) != 0x585a0000 ||
        !xz_is_sealed(in, 6, 8))
        return false;
    const u32 check = in[7], seal = XZ_HEADER + 4U * in[XZ_HEADER], flags = in[XZ_HEADER + 1];
    if ((check != XZ_NO_CHECK && check != XZ_CRC32 && check != XZ_CRC64) || seal + 4 > size ||
        flags & ~(u32)(STATES_PACKED | STATES_UNPACKED) || !xz_is_sealed(in, XZ_HEADER, seal))
        return false;
    u32 at = XZ_HEADER + 2;
    const u32 packed = flags & STATES_PACKED ? xz_number(in, &at) : 0;
    if (flags & STATES_UNPACKED && xz_number(in, &at) != w->size) return false;
    const u32 dictionary = in[at + 2];
    if (in[at] != XZ_LZMA2 || in[at + 1] != 1 || dictionary > LARGEST_DICTIONARY ||
        !xz_is_padding(in, at + 3, seal))
        return false;

    at = xz_chunks(team, m, in, seal + 4, size, (2 + dictionary % 2) << (dictionary / 2 + 11), w);
    if (!at || w->at != w->size || (flags & STATES_PACKED && packed != at - seal - 4)) return false;
    const u32 sum = (at + 3) & ~3U, sum_size = check == XZ_CRC64 ? 8 : check == XZ_CRC32 ? 4 : 0;
    if (!xz_trailer(in, sum + sum_size, size, at - XZ_HEADER + sum_size, w->size) ||
        !xz_is_padding(in, at, sum))
        return false;
    return check == XZ_NO_CHECK ||
           wf_crc(team, check == XZ_CRC64 ? WF_CRC64 : WF_CRC32, w->bytes, w->size) ==
               (check == XZ_CRC64 ? wf_little64(in + sum) : wf_little32(in + sum));
}
