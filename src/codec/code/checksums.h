// checksums.h: Adler-32, the CRCs, XXH64 and XXH3, each spread over a team's lanes.

// `bytes` is aligned to 4, and there are fewer than 2^24.
WF_DEVICE u32 wf_adler32(wf_team team, wf_bytes bytes, u32 size) {
    const u32 prime = 65521;
    wf_lanes plain, weighted;
    WF_EACH_LANE (lane) { // a byte counts once for each byte from it to the end
        u32 sum = 0;
        u64 sum_of_sums = 0;
        for (u32 at = 4 * lane; at < size; at += 4 * WF_LANES) {
            u32 word = ((wf_words)bytes)[at / 4];
            if (size - at < 4) word = wf_low_bits(word, 8 * (size - at));
            const u32 b = word >> 8 & 255, c = word >> 16 & 255, d = word >> 24;
            const u32 four = (word & 255) + b + c + d;
            sum += four;
            sum_of_sums += (u64)four * (size - at) - (b + 2 * c + 3 * d);
        }
        plain[OWN] = sum % prime;
        weighted[OWN] = (u32)(sum_of_sums % prime);
    }
    const u32 low = (1 + wf_scan(team, plain, plain)) % prime;
    return (size + wf_scan(team, weighted, weighted)) % prime << 16 | low;
}

// A CRC is named by its polynomial, with the highest power in the lowest bit.
#define WF_CRC32 0xedb88320UL
#define WF_CRC64 0xc96c5795d7870f42UL

WF_DEVICE u64 wf_times_x(u64 a, u64 polynomial) { return a >> 1 ^ (a & 1 ? polynomial : 0); }

WF_DEVICE u64 wf_crc_add(u64 crc, u64 polynomial, wf_bytes bytes, u32 size) {
    for (u32 i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) crc = wf_times_x(crc, polynomial);
    }
    return crc;
}

WF_DEVICE u32 wf_short_crc32(wf_bytes bytes, u32 size) {
    return ~(u32)wf_crc_add(0xffffffff, WF_CRC32, bytes, size);
}

WF_DEVICE u64 wf_crc_product(u64 a, u64 b, u64 polynomial, u64 one) {
    u64 product = 0;
    for (u64 power = one; power; power >>= 1, b = wf_times_x(b, polynomial))
        if (a & power) product ^= b;
    return product;
}

// Each lane takes a stretch, and multiplies its remainder by x for each bit that follows it.
WF_DEVICE u64 wf_crc(wf_team team, u64 polynomial, wf_bytes bytes, u32 size) {
    const u64 one = polynomial == WF_CRC32 ? (u64)1 << 31 : (u64)1 << 63, ones = one | (one - 1);
    const u32 stretch = size / WF_LANES + 1;
    wf_lanes low, high;
    WF_EACH_LANE (lane) {
        const u32 begin = wf_least(lane * stretch, size), end = wf_least(begin + stretch, size);
        u64 crc = wf_crc_add(lane ? 0 : ones, polynomial, bytes + begin, end - begin);
        u64 power = one >> 8;
        for (u32 rest = size - end; rest; rest >>= 1) {
            if (rest & 1) crc = wf_crc_product(crc, power, polynomial, one);
            power = wf_crc_product(power, power, polynomial, one);
        }
        low[OWN] = (u32)crc;
        high[OWN] = (u32)(crc >> 32);
    }
    u64 crc = ones;
    for (u32 i = 0; i < WF_LANES; i++) {
        crc ^= wf_lane_value(team, low, i);
        crc ^= (u64)wf_lane_value(team, high, i) << 32;
    }
    return crc;
}

#define WF_XXH_1 0x9e3779b185ebca87UL
#define WF_XXH_2 0xc2b2ae3d27d4eb4fUL
#define WF_XXH_3 0x165667b19e3779f9UL
#define WF_XXH_4 0x85ebca77c2b2ae63UL
#define WF_XXH_5 0x27d4eb2f165667c5UL

WF_DEVICE u64 wf_rotated(u64 x, u32 by) { return x << by | x >> (64 - by); }

WF_DEVICE u64 wf_xxh64_round(u64 sum, u64 input) {
    return wf_rotated(sum + input * WF_XXH_2, 31) * WF_XXH_1;
}

WF_DEVICE u64 wf_wide_lane_value(wf_team team, const u32 *low, const u32 *high, u32 which) {
    const u64 upper = wf_lane_value(team, high, which);
    return upper << 32 | wf_lane_value(team, low, which);
}

// With a seed of 0. The hash is serial but for its four accumulators.
WF_DEVICE u64 wf_xxh64(wf_team team, wf_bytes bytes, u32 size) {
    u64 hash = WF_XXH_5;
    u32 at = size / 32 * 32;
    if (at) {
        wf_lanes low, high;
        WF_EACH_LANE (lane) {
            u64 sum = lane == 0 ? WF_XXH_1 + WF_XXH_2 : lane == 1 ? WF_XXH_2 : 0;
            if (lane == 3) sum -= WF_XXH_1;
            for (u32 i = 8 * lane; lane < 4 && i < at; i += 32)
                sum = wf_xxh64_round(sum, wf_little64(bytes + i));
            low[OWN] = (u32)sum;
            high[OWN] = (u32)(sum >> 32);
        }
        u64 sums[4];
        for (u32 i = 0; i < 4; i++) sums[i] = wf_wide_lane_value(team, low, high, i);
        hash = wf_rotated(sums[0], 1) + wf_rotated(sums[1], 7) + wf_rotated(sums[2], 12) +
               wf_rotated(sums[3], 18);
        for (u32 i = 0; i < 4; i++)
            hash = (hash ^ wf_xxh64_round(0, sums[i])) * WF_XXH_1 + WF_XXH_4;
    }
    hash += size;
    for (; at + 8 <= size; at += 8)
        hash =
            wf_rotated(hash ^ wf_xxh64_round(0, wf_little64(bytes + at)), 27) * WF_XXH_1 + WF_XXH_4;
    for (; at + 4 <= size; at += 4)
        hash = wf_rotated(hash ^ wf_little32(bytes + at) * WF_XXH_1, 23) * WF_XXH_2 + WF_XXH_3;
    for (; at < size; at++) hash = wf_rotated(hash ^ bytes[at] * WF_XXH_5, 11) * WF_XXH_1;
    hash = (hash ^ hash >> 33) * WF_XXH_2;
    hash = (hash ^ hash >> 29) * WF_XXH_3;
    return hash ^ hash >> 32;
}

// XXH3's default secret, as little-endian words, and the values that its accumulators start with.
WF_TABLE u64 wf_xxh3_secret[25] = {
    0xbe4ba423396cfeb8, 0x1cad21f72c81017c, 0xdb979083e96dd4de, 0x1f67b3b7a4a44072,
    0x78e5c0cc4ee679cb, 0x2172ffcc7dd05a82, 0x8e2443f7744608b8, 0x4c263a81e69035e0,
    0xcb00c391bb52283c, 0xa32e531b8b65d088, 0x4ef90da297486471, 0xd8acdea946ef1938,
    0x3f349ce33f76faa8, 0x1d4f0bc7c7bbdcf9, 0x3159b4cd4be0518a, 0x647378d9c97e9fc8,
    0xc3ebd33483acc5ea, 0xeb6313faffa081c5, 0x49daf0b751dd0d17, 0x9e68d429265516d3,
    0xfca1477d58be162b, 0xce31d07ad1b8f88f, 0x280416958f3acb45, 0x7e404bbbcafbd7af};
WF_TABLE u64 wf_xxh3_start[8] = {0xc2b2ae3d, WF_XXH_1,   WF_XXH_2, WF_XXH_3,
                                 WF_XXH_4,   0x85ebca77, WF_XXH_5, 0x9e3779b1};

WF_DEVICE u64 wf_xxh3_key(u32 at) {
    const u64 low = wf_xxh3_secret[at / 8], high = wf_xxh3_secret[at / 8 + 1];
    return at % 8 ? low >> at % 8 * 8 | high << (64 - at % 8 * 8) : low;
}

// What a stripe of 64 bytes adds to accumulator `which`.
WF_DEVICE u64 wf_xxh3_term(wf_bytes stripe, u32 key_at, u32 which) {
    const u64 keyed = wf_little64(stripe + 8 * which) ^ wf_xxh3_key(key_at + 8 * which);
    return (keyed & 0xffffffff) * (keyed >> 32) + wf_little64(stripe + 8 * (which ^ 1));
}

// The two halves of a product of 128 bits, joined by exclusive or.
WF_DEVICE u64 wf_folded_product(u64 a, u64 b) {
    const u64 a0 = a & 0xffffffff, a1 = a >> 32, b0 = b & 0xffffffff, b1 = b >> 32;
    const u64 middle = (a0 * b0 >> 32) + (a1 * b0 & 0xffffffff) + a0 * b1;
    return a * b ^ (a1 * b1 + (a1 * b0 >> 32) + (middle >> 32));
}

// XXH3_64bits of more than 240 bytes. Shorter inputs have other formulas, and are left to a core.
WF_DEVICE u64 wf_xxh3(wf_team team, wf_bytes bytes, u32 size) {
    const u32 stripes = (size - 1) / 64;
    wf_lanes low, high;
    WF_EACH_LANE (lane) {
        u64 sum = wf_xxh3_start[lane % 8];
        for (u32 first = 0; lane < 8 && first <= stripes; first += 16) {
            const u32 count = wf_least(16, stripes - first);
            WF_UNROLLED
            for (u32 i = 0; i < 16; i++)
                if (i < count) sum += wf_xxh3_term(bytes + 64 * (first + i), 8 * i, lane);
            if (count == 16)
                sum = (sum ^ sum >> 47 ^ wf_xxh3_key(128 + 8 * lane)) * 0x9e3779b1;
            else
                sum += wf_xxh3_term(bytes + size - 64, 121, lane);
        }
        low[OWN] = (u32)sum;
        high[OWN] = (u32)(sum >> 32);
    }
    u64 hash = size * WF_XXH_1;
    for (u32 i = 0; i < 8; i += 2) {
        const u64 even = wf_wide_lane_value(team, low, high, i) ^ wf_xxh3_key(11 + 8 * i);
        const u64 odd = wf_wide_lane_value(team, low, high, i + 1) ^ wf_xxh3_key(19 + 8 * i);
        hash += wf_folded_product(even, odd);
    }
    hash = (hash ^ hash >> 37) * 0x165667919e3779f9UL;
    return hash ^ hash >> 32;
}
