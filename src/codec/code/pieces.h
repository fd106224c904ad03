// pieces.h: the kernel that turns unpacked baskets and pages into columns, a team to a piece.
//
// The host has checked all that headers and metadata can tell, so a piece's values and tables
// exist, and its column has room. What they hold is checked here. A lane that finds a flaw sets
// `wrong`.

typedef struct wf_filling {
    WF_GLOBAL u8 *memory;
    wf_piece piece;
    wf_filled_column column;
    u32 origin; // the first item that is wanted
    wf_lanes wrong;
} wf_filling;

WF_DEVICE WF_GLOBAL u32 *wf_offsets(const wf_filling *f) {
    return (WF_GLOBAL u32 *)(f->memory + f->column.all_offsets_at) + f->piece.entry;
}

WF_DEVICE bool wf_put_value(const wf_filling *f, u64 stored, u32 to) {
    const u32 skipped = f->origin * f->column.width;
    if (to < skipped) return true;
    u64 bits;
    const bool fits = wf_convert(&f->piece.encoding, stored, f->column.type, &bits);
    wf_store(f->memory + f->column.values_at, f->column.type.size, to - skipped, bits);
    return fits;
}

WF_DEVICE bool wf_move_value(const wf_filling *f, u32 at, u32 from, u32 to) {
    const wf_piece *p = &f->piece;
    return wf_put_value(f, wf_stored_bits(&p->encoding, f->memory + at, from, p->planes), to);
}

WF_DEVICE void wf_fill_values(wf_filling *f) {
    const wf_piece *p = &f->piece;
    WF_EACH_LANE (lane)
        for (u32 i = lane; i < p->count; i += WF_LANES) {
            const u32 index = p->first + i, run = p->length ? index / p->length : 0;
            f->wrong[OWN] |=
                !wf_move_value(f, p->at + run * p->stride, index - run * p->length, p->item + i);
        }
}

WF_DEVICE void wf_fill_ends(wf_team team, wf_filling *f) {
    const wf_piece *p = &f->piece;
    for (u32 base = 0, sum = 0; base < p->count; base += WF_LANES) {
        wf_lanes end, before;
        WF_EACH_LANE (lane) {
            const u64 stored =
                base + lane < p->count
                    ? wf_stored_bits(&p->encoding, f->memory + p->at, base + lane, p->planes)
                    : 0;
            f->wrong[OWN] |= stored > p->length; // so a sum that wraps has passed that too
            end[OWN] = (u32)stored;
        }
        const u32 added = p->planes ? wf_scan(team, before, end) : 0;
        WF_EACH_LANE (lane) {
            const u32 i = base + lane, own = end[OWN] + (p->planes ? sum + before[OWN] : 0);
            if (i >= p->count) continue;
            f->wrong[OWN] |=
                own > p->length || (p->is_edge && i + 1 == p->count && own != p->length);
            wf_offsets(f)[i + 1] = p->item + own;
        }
        sum += added;
    }
}

// The bytes of entry `i`, or more than there are. The last of a table takes the rest, and gives 0.
WF_DEVICE u32 wf_entry_size(const wf_filling *f, const WF_GLOBAL u32 *counts, u32 i, u32 item_size,
                            bool has_sizes) {
    const wf_piece *p = &f->piece;
    wf_bytes table = f->memory + p->at + p->size + 4;
    if (i + (p->kind != WF_PIECE_COUNTED) >= p->count) return 0;
    const u64 size = p->kind == WF_PIECE_COUNTED
                         ? p->skip + (u64)counts[i] * item_size
                         : wf_big32(table + 4 * i + 4) - (has_sizes ? 0 : wf_big32(table + 4 * i));
    return size > p->size ? p->size + 1 : (u32)size;
}

WF_DEVICE bool wf_move_items(const wf_filling *f, u32 at, u32 first, u32 items) {
    bool fits = true;
    for (u32 k = 0; k < items * f->column.width; k++)
        fits &= wf_move_value(f, at, k, first * f->column.width + k);
    return fits;
}

// Gives a list its offset, and any other entry its values.
WF_DEVICE bool wf_fill_entry(const wf_filling *f, u32 i, u32 start, u32 size, u32 item_size) {
    const wf_piece *p = &f->piece;
    if (size < p->skip + (p->is_list ? 0 : item_size)) return false;
    const u32 at = p->at + start + p->skip, items = (size - p->skip) / item_size;
    if (!p->is_list) return wf_move_items(f, at, p->item + i, 1);
    wf_offsets(f)[i + 1] = p->item + (start - i * p->skip) / item_size + items;
    return items * item_size == size - p->skip &&
           (!p->states_length || wf_big32(f->memory + at - 4) == items);
}

WF_DEVICE void wf_gather_lists(wf_filling *f) {
    const wf_piece *p = &f->piece;
    const u32 item_size = f->column.width * (p->encoding.bits / 8);
    WF_EACH_LANE (lane)
        for (u32 i = lane; i < p->count; i += WF_LANES) {
            const u32 first = wf_offsets(f)[i], at = p->at + (first - p->item) * item_size;
            f->wrong[OWN] |=
                !wf_move_items(f, at + (i + 1) * p->skip, first, wf_offsets(f)[i + 1] - first);
        }
}

// Entries that have a stride need no table, so only its size is checked.
WF_DEVICE void wf_fill_entries(wf_team team, wf_filling *f, const WF_GLOBAL u32 *counts) {
    const wf_piece *p = &f->piece;
    const u32 item_size = f->column.width * (p->encoding.bits / 8);
    bool sound = true, has_sizes = false;
    if (p->kind != WF_PIECE_COUNTED) {
        const u32 stated = wf_big32(f->memory + p->at + p->size);
        const u32 first = wf_big32(f->memory + p->at + p->size + 4);
        has_sizes = p->kind == WF_PIECE_SIZE_TABLE && first == 0;
        sound = stated - p->count <= 1 && 4 + 4 * stated <= p->table_size &&
                (p->stride || has_sizes || first == p->key_size);
    }
    u32 reached = 0;
    for (u32 base = 0; sound && !p->stride && base < p->count; base += WF_LANES) {
        wf_lanes size, start;
        WF_EACH_LANE (lane) size[OWN] = wf_entry_size(f, counts, base + lane, item_size, has_sizes);
        const u32 total = wf_scan(team, start, size);
        sound = reached + total <= p->size;
        WF_EACH_LANE (lane) {
            const u32 i = base + lane, own = reached + start[OWN];
            if (i + 1 == p->count && p->kind != WF_PIECE_COUNTED) size[OWN] = p->size - own;
            if (sound && i < p->count)
                f->wrong[OWN] |= !wf_fill_entry(f, i, own, size[OWN], item_size);
        }
        reached += total;
    }
    WF_EACH_LANE (lane)
        f->wrong[OWN] |= !sound || (p->kind == WF_PIECE_COUNTED && reached != p->size);
}

WF_DEVICE void wf_fill_lengths(wf_filling *f, const WF_GLOBAL u32 *ends) {
    const wf_piece *p = &f->piece;
    WF_EACH_LANE (lane)
        for (u32 i = lane; i < p->count; i += WF_LANES) {
            const u32 start = i == 0 && p->is_edge ? 0 : ends[i];
            f->wrong[OWN] |= ends[i + 1] < start
                                 ? i + p->item >= f->origin
                                 : !wf_put_value(f, ends[i + 1] - start, p->item + i);
        }
}

WF_DEVICE void wf_survey(wf_filling *f, WF_GLOBAL u32 *longest) {
    WF_GLOBAL u32 *wanted = (WF_GLOBAL u32 *)(f->memory + f->column.offsets_at) + f->piece.first;
    if (f->piece.first == 0 && wf_thread() == 0) wanted[0] = 0;
    WF_EACH_LANE (lane) {
        u32 most = 0;
        for (u32 i = lane; i < f->piece.count; i += WF_LANES) {
            const u32 start = wf_offsets(f)[i], end = wf_offsets(f)[i + 1];
            f->wrong[OWN] |=
                start < f->column.first_item || end < start || end > f->column.end_item;
            most = wf_most(most, end - start);
            wanted[i + 1] = end - f->origin;
        }
        wf_atomic_max(longest, most);
    }
}

WF_DEVICE void wf_fill_piece(wf_team team, wf_filling *f, const WF_GLOBAL wf_filled_column *other,
                             WF_GLOBAL u32 *longest) {
    const wf_piece *p = &f->piece;
    f->origin = f->column.lead;
    if (p->kind >= WF_PIECE_LIST_VALUES)
        f->origin = ((const WF_GLOBAL u32 *)(f->memory + f->column.all_offsets_at))[f->column.lead];
    else if (p->is_list && p->entry == 0 && wf_thread() == 0)
        wf_offsets(f)[0] = p->item;
    switch (p->kind) {
    case WF_PIECE_VALUES:
    case WF_PIECE_LIST_VALUES: wf_fill_values(f); break;
    case WF_PIECE_EVEN_OFFSETS:
        WF_EACH (i, p->count) wf_offsets(f)[i + 1] = p->item + (i + 1) * p->length;
        break;
    case WF_PIECE_ENDS: wf_fill_ends(team, f); break;
    case WF_PIECE_LENGTHS:
        wf_fill_lengths(f, (const WF_GLOBAL u32 *)(f->memory + other->all_offsets_at) + p->first);
        break;
    case WF_PIECE_GATHER: wf_gather_lists(f); break;
    case WF_PIECE_SURVEY: wf_survey(f, longest); break;
    default:
        wf_fill_entries(team, f, (const WF_GLOBAL u32 *)(f->memory + other->values_at) + p->first);
    }
}

// Each stage counts its failures in a word of its own. After one, later stages do nothing but fail,
// since they would trust what is wrong.
WF_KERNEL(WF_THREADS, WF_RESIDENT)
void wf_fill(WF_GLOBAL u8 *memory, u32 pieces_at, u32 columns_at, u32 longest_at,
             u32 earlier_failed_at, u32 failed_at) {
    WF_SHARED u32 team[WF_LANES];
    const WF_GLOBAL wf_filled_column *columns =
        (const WF_GLOBAL wf_filled_column *)(memory + columns_at);
    wf_filling f;
    f.memory = memory;
    f.piece = ((const WF_GLOBAL wf_piece *)(memory + pieces_at))[wf_group()];
    f.column = columns[f.piece.column];
    const bool given_up = *(const WF_GLOBAL u32 *)(memory + earlier_failed_at);
    WF_EACH_LANE (lane) f.wrong[OWN] = given_up;
    if (!given_up)
        wf_fill_piece(team, &f, columns + f.piece.other,
                      (WF_GLOBAL u32 *)(memory + longest_at) + f.piece.column);
    if (wf_ballot(team, f.wrong) && wf_thread() == 0)
        wf_atomic_add((WF_GLOBAL u32 *)(memory + failed_at), 1);
}
