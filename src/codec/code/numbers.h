// numbers.h: restores a stored value, and converts it to its column's type, as a core does.

// The bits of value `index`, in the lowest of the result.
WF_DEVICE u64 wf_stored_bits(const wf_encoding *e, wf_bytes bytes, u32 index, u32 planes) {
    const u32 bits = e->bits, size = bits / 8;
    if (e->kind == WF_ENCODING_ZEROS) return 0;
    if (e->kind == WF_ENCODING_BIG_ENDIAN || e->kind >= WF_ENCODING_FRACTION)
        return size == 8 ? wf_big64(bytes + 8 * index)
                         : wf_big32(bytes + size * index) >> (32 - bits);
    if (planes) {
        u64 joined = 0;
        WF_UNROLLED
        for (u32 i = 0; i < 8; i++)
            joined |= i < size ? (u64)bytes[i * planes + index] << 8 * i : 0;
        return joined;
    }
    if (size == 8) return wf_little64(bytes + 8 * index);
    const u32 word = wf_bits_at(wf_words_of(bytes), wf_position(bytes, 0) + (i32)(index * bits));
    return word & ~0U >> (32 - bits);
}

WF_DEVICE float wf_float_of_half(u32 bits) {
    const u32 sign = bits >> 15 << 31, rest = (bits & 0x7fff) << 13;
    const float size =
        rest >= 31 << 23 ? wf_float_from(rest | 255 << 23) : wf_float_from(rest) * 0x1p112f;
    return wf_float_from(wf_float_bits(size) | sign);
}

// The value of a stored float, rounded to its type.
WF_DEVICE double wf_stored_float(const wf_encoding *e, u64 stored) {
    const u32 word = (u32)stored;
    double value;
    if (e->kind == WF_ENCODING_HALF) return wf_float_of_half(word);
    if (e->kind == WF_ENCODING_UPPER_BITS) return wf_float_from(word << (32 - e->bits));
    if (e->kind == WF_ENCODING_STEPS) {
        value = word * e->scale + e->low;
    } else if (e->kind == WF_ENCODING_FRACTION) {
        value = word / e->scale + e->low;
    } else if (e->kind == WF_ENCODING_MANTISSA) {
        const u32 bits = (u32)e->scale;
        value = wf_float_from(word >> 16 << 23 | wf_low_bits(word, bits + 1) << (23 - bits));
        return word >> (bits + 1) & 1 ? -value : value;
    } else {
        return e->bits == 64 ? wf_double_from(stored) : wf_float_from(word);
    }
    return e->type.size == 4 ? (float)value : value;
}

WF_DEVICE bool wf_to_float(double value, wf_number_type to, u64 *out) {
    *out = to.size == 8 ? wf_double_bits(value) : wf_float_bits((float)value);
    return to.size == 8 || (float)value == value || value != value;
}

WF_DEVICE bool wf_to_integer(bool negative, u64 magnitude, wf_number_type to, u64 *out) {
    const u64 most = to.kind == WF_NUMBER_BOOL
                         ? 1
                         : ~(u64)0 >> (64 - 8 * to.size + (to.kind == WF_NUMBER_SIGNED));
    *out = negative ? 0 - magnitude : magnitude;
    return negative ? to.kind == WF_NUMBER_SIGNED && magnitude - 1 <= most : magnitude <= most;
}

// Gives the bits of a stored value in another type. Fails if that cannot hold it unchanged.
WF_DEVICE bool wf_convert(const wf_encoding *e, u64 stored, wf_number_type to, u64 *out) {
    const wf_number_type from = e->type;
    if (e->kind == WF_ENCODING_ZIGZAG) stored = stored >> 1 ^ (0 - (stored & 1));
    if (from.kind == WF_NUMBER_BOOL) stored = stored != 0;
    *out = stored;
    if (e->kind <= WF_ENCODING_ZIGZAG && from.kind == to.kind && from.size == to.size) return true;
    if (from.kind == WF_NUMBER_FLOAT) {
        const double value = wf_stored_float(e, stored), size = value < 0 ? -value : value;
        if (to.kind == WF_NUMBER_FLOAT) return wf_to_float(value, to, out);
        return size < 0x1p64 && (double)(u64)size == size &&
               wf_to_integer(value < 0, (u64)size, to, out);
    }
    const u32 unused = 64 - 8 * from.size;
    const i64 extended = (i64)(stored << unused) >> unused;
    const bool negative = from.kind == WF_NUMBER_SIGNED && extended < 0;
    const u64 magnitude = negative ? 0 - (u64)extended : stored;
    if (to.kind != WF_NUMBER_FLOAT) return wf_to_integer(negative, magnitude, to, out);
    const double size = (double)magnitude;
    return size < 0x1p64 && (u64)size == magnitude && wf_to_float(negative ? -size : size, to, out);
}

WF_DEVICE void wf_store(WF_GLOBAL u8 *values, u32 size, u32 index, u64 bits) {
    if (size == 4)
        ((WF_GLOBAL u32 *)values)[index] = (u32)bits;
    else if (size == 8)
        ((WF_GLOBAL u64 *)values)[index] = bits;
    else if (size == 2)
        ((WF_GLOBAL u16 *)values)[index] = (u16)bits;
    else
        values[index] = (u8)bits;
}
