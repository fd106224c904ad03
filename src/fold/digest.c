// digest.c: hashes a tally's values, in a form that does not depend on how they were reached.
//
// Released results carry these hashes, so the stream must never change. docs/results.md has it.
#include "base/bits.h"
#include "fold/hash.h"
#include "fold/state.h"

static void hash_sum(wf_hash *hash, const wf_state *state, wf_role role, int32_t cell) {
    wf_big sum;
    double special = wf_state_sum(state, role, cell, &sum);
    if (isfinite(special) && !sum.size) return;
    uint64_t head[] = {(uint64_t)cell, wf_bits_of_double(special), sum.negative,
                       (uint64_t)sum.scale, (uint64_t)sum.size};
    wf_hash_bytes(hash, head, sizeof head);
    wf_hash_bytes(hash, sum.limbs, (size_t)sum.size * sizeof *sum.limbs);
}

// The same bytes for a run of cells. All limbs are stored, and the head and the next cell then
// overwrite those that trimming drops.
enum { HEAD = 5 * sizeof(uint64_t), LIMB = sizeof(uint32_t) };
_Static_assert(WF_RUN_LIMBS *LIMB <= HEAD, "dropped limbs must lie within the head");

static char *spell_run(const wf_big_run *restrict run, int pairs, int32_t first, int count,
                       char *restrict at) {
    for (int i = 0; i < count; i++) {
        int64_t low = run->low[i], size = run->high[i] - low;
#pragma GCC unroll 5
        for (int k = 0; k < pairs; k++)
            memcpy(at + HEAD + (2 * k - low) * LIMB, &run->pairs[k][i], sizeof **run->pairs);
        int64_t head[] = {first + i, 0, run->negative[i] & 1, run->scale + low, size};
#pragma GCC unroll 5
        for (int k = 0; k < 5; k++) memcpy(at + k * sizeof *head, &head[k], sizeof *head);
        at += (HEAD + size * LIMB) & -(int64_t)(size > 0);
    }
    return at;
}

static void hash_run(wf_hash *hash, const wf_big_run *run, int32_t first, int count) {
    char bytes[WF_RUN * (HEAD + WF_RUN_LIMBS * LIMB)];
    char *end = spell_run(run, (run->size + 1) / 2, first, count, bytes);
    wf_hash_bytes(hash, bytes, (size_t)(end - bytes));
}

static void hash_sums(wf_hash *hash, const wf_state *state, wf_role role) {
    const wf_sums *sums = &state->sums[role - WF_ROLE_W];
    for (int32_t first = 0; !wf_sums_are_empty(sums) && first < state->cells; first += WF_RUN) {
        int count = wf_run_length(state->cells, first);
        wf_big_run run;
        bool plain = wf_sums_get_run(sums, first, count, &run);
        if (plain) hash_run(hash, &run, first, count);
        for (int i = 0; !plain && i < count; i++) hash_sum(hash, state, role, first + i);
    }
}

// Lists the cells that are not empty.
static void hash_cells(wf_hash *hash, const wf_output *output, const wf_state *state,
                       wf_role role) {
    if (wf_role_is_sum(role)) hash_sums(hash, state, role);
    for (int32_t cell = 0; !wf_role_is_sum(role) && cell < state->cells; cell++) {
        if (role == WF_ROLE_FILLS && state->fills[cell]) {
            uint64_t words[] = {(uint64_t)cell, state->fills[cell]};
            wf_hash_bytes(hash, words, sizeof words);
        } else if (role == WF_ROLE_BEST && state->best[cell].rank) {
            double value = wf_best_value(output->kind, state->best[cell].rank);
            uint64_t words[] = {(uint64_t)cell, wf_bits_of_double(value), state->best[cell].event};
            wf_hash_bytes(hash, words, sizeof words);
        }
    }
    wf_hash_word(hash, UINT64_MAX);
}

void wf_tally_digest(const wf_tally *tally, char digest[33]) {
    wf_hash hash;
    wf_hash_start(&hash);
    for (int i = 0; i < tally->output_count; i++) {
        const wf_output *output = &tally->outputs[i];
        const wf_state *state = &tally->states[i];
        wf_hash_string(&hash, wf_output_kind_name(output->kind));
        wf_hash_word(&hash, (uint64_t)state->cells);
        wf_hash_bytes(&hash, state->items, state->item_bytes);
        for (wf_role role = 0; role < WF_ROLE_COUNT; role++) {
            if (!wf_output_has(output, role)) continue;
            if (role == WF_ROLE_NANS)
                wf_hash_word(&hash, state->nans);
            else
                hash_cells(&hash, output, state, role);
        }
        if (!wf_kind_of(output)->has_fields) continue;
        wf_hash_word(&hash, state->rows);
        wf_hash_bytes(&hash, &state->row_hashes, sizeof state->row_hashes);
    }
    wf_hash_finish(&hash, digest);
}
