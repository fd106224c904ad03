// remarks.c: finds out, after a run, what its result should say beside its values.
//
// Totals are exact, so which of them a range of events spoils is the same on every device. A search
// by halves thus finds the event, and generated code need not look for it.
#include "exec/remarks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/small.h"
#include "fold/state.h"
#include "source/chain.h"
#include "source/defaults.h"

enum {
    FIRST_STRIDE = 1 << 12, // events
    // A sum whose planes are all below this one is below 2^1006.
    HUGE_PLANE = (1006 - WF_UNIT_EXPONENT) / 32
};

wf_status wf_remark_on_defaults(wf_source *source, const wf_result *covered, wf_result *into,
                                wf_error *err) {
    for (int input = 0; source && input < source->input_count; input++) {
        const wf_input *declared = &source->inputs[input];
        if (!declared->optional || declared->unused || declared->level) continue;
        wf_remark remark = {WF_REMARK_DEFAULTS, .name = declared->name};
        for (size_t i = 0; i < covered->part_count; i++) {
            const wf_covered_part *part = &covered->parts[i];
            for (size_t k = 0; k < part->range_count; k++)
                WF_TRY(wf_source_count_defaults(source, (int)i, input, part->ranges[k].begin,
                                                part->ranges[k].end, &remark.number, err));
        }
        if (remark.number) WF_TRY(wf_result_remark(into, &remark, err));
    }
    return WF_OK;
}

// Whether some fill was infinite or NaN.
static bool is_spoilt(const wf_result *result, int output) {
    const wf_state *state = &result->tally->states[output];
    for (size_t i = 0; i < WF_COUNT_OF(state->sums); i++)
        for (int32_t cell = 0; state->sums[i].seen && cell < state->cells; cell++)
            if (state->sums[i].seen[cell]) return true;
    return false;
}

// Whether finite fills add up to more than a double holds.
static bool overflows(const wf_result *result, int output) {
    const wf_state *state = &result->tally->states[output];
    size_t cells = (size_t)wf_output_cells(&result->outputs[output]);
    wf_plane_set used = 0;
    for (size_t i = 0; i < WF_COUNT_OF(state->sums); i++) used |= state->sums[i].used;
    for (size_t cell = 0; used >> HUGE_PLANE && cell < cells; cell++)
        if (isinf(wf_tally_cell(result->tally, output, (int32_t)cell).value)) return true;
    return false;
}

typedef struct search {
    wf_runner *runner;
    const wf_task *whole;
    wf_result *result;
    wf_error *err;
} search;

static wf_status blame(const search *s, int output, uint64_t event) {
    wf_error place = {""};
    if (s->whole->from_files) {
        const wf_source *source = s->whole->source;
        const wf_source_part *part = wf_source_part_at(source, wf_chain_find(source, event));
        wf_error_set(&place, "%s, entry %" PRIu64, part->name, event - part->first_event);
    }
    wf_remark remark = {WF_REMARK_NOT_FINITE, s->result->outputs[output].name, event,
                        place.message};
    return wf_result_remark(s->result, &remark, s->err);
}

static wf_status run_again(const search *s, uint64_t begin, uint64_t end, wf_result **out) {
    static const wf_listener no_one;
    const wf_task *whole = s->whole;
    wf_task task = {whole->source,
                    whole->from_files,
                    whole->events,
                    begin,
                    end,
                    .bindings = whole->bindings,
                    .listener = &no_one,
                    .cancelled = whole->cancelled};
    return wf_runner_run(s->runner, &task, out, s->err);
}

// Each of these outputs is spoilt within the range, and not before it. The range is cut after
// `stride` events, and that grows, so that an early event is found soon in a job of any length.
static wf_status find_spoilers(const search *s, wf_range range, uint64_t stride, int *outputs,
                               int count) {
    for (; count && range.end - range.begin > 1; stride = wf_larger(stride, 4 * stride)) {
        wf_range first = {range.begin,
                          range.begin + wf_smaller(stride, (range.end - range.begin) / 2)};
        wf_result *partial;
        WF_TRY(run_again(s, first.begin, first.end, &partial));
        int early = 0;
        for (int i = 0; i < count; i++) {
            int output = outputs[i];
            if (!is_spoilt(partial, output)) continue;
            outputs[i] = outputs[early];
            outputs[early++] = output;
        }
        wf_result_free(partial);
        WF_TRY(find_spoilers(s, first, UINT64_MAX, outputs, early));
        outputs += early;
        count -= early;
        range.begin = first.end;
    }
    for (int i = 0; i < count; i++) WF_TRY(blame(s, outputs[i], range.begin));
    return WF_OK;
}

// Finds an event before which the total was finite, and after which it is not. It is the lowest
// such, unless fills of both signs take the total to and fro.
static wf_status find_overflow(const search *s, int output) {
    uint64_t finite = s->whole->begin, infinite = s->whole->end;
    while (infinite - finite > 1) {
        uint64_t middle = finite + (infinite - finite) / 2;
        wf_result *partial;
        WF_TRY(run_again(s, s->whole->begin, middle, &partial));
        *(overflows(partial, output) ? &infinite : &finite) = middle;
        wf_result_free(partial);
    }
    return blame(s, output, finite);
}

// An extreme knows its event.
static wf_status blame_extremes(const search *s, int output) {
    const wf_state *state = &s->result->tally->states[output];
    uint64_t event = UINT64_MAX;
    for (int32_t cell = 0; state->best && cell < state->cells; cell++)
        if (state->best[cell].rank &&
            !isfinite(wf_tally_cell(s->result->tally, output, cell).value))
            event = wf_smaller(event, state->best[cell].event);
    return event == UINT64_MAX ? WF_OK : blame(s, output, event);
}

wf_status wf_remark_on_not_finite(wf_runner *runner, const wf_task *task, wf_result *result,
                                  wf_error *err) {
    search s = {runner, task, result, err};
    int *spoilt = NULL, count = 0;
    wf_status status = WF_OK;
    for (int i = 0; i < result->output_count && !status; i++) {
        if (!is_spoilt(result, i)) {
            status = overflows(result, i) ? find_overflow(&s, i) : blame_extremes(&s, i);
            continue;
        }
        if (!spoilt) spoilt = malloc((size_t)result->output_count * sizeof *spoilt);
        if (!spoilt) return wf_out_of_memory(err);
        spoilt[count++] = i;
    }
    if (!status)
        status = find_spoilers(&s, (wf_range){task->begin, task->end}, FIRST_STRIDE, spoilt, count);
    free(spoilt);
    return status;
}
