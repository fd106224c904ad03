// integration.c: says how an integration went, and what is doubtful about it.
#include "report/integration.h"

#include <inttypes.h>
#include <math.h>

#include "base/unicode.h"
#include "cluster/checkpoint.h"
#include "report/page.h"

static bool is_empty(const wf_iteration *last) { return last->value == 0 && last->error == 0; }

static void say_shortfall(const wf_result *result, const wf_integration *how, wf_text *out) {
    const wf_iteration *last = &how->iterations[how->iteration_count - 1];
    const wf_output *target = result->outputs;
    while (target + 1 < result->outputs + result->output_count && !target->replicated) target++;
    if (how->converged || !(how->rtol || how->atol || is_empty(last))) return;
    wf_text_put(out, "did not converge: '");
    wf_text_put_harmless(out, target->name);
    if (is_empty(last)) {
        wf_text_printf(out,
                       "' was 0 at all %" PRIu64 " points, which may have missed a narrow peak",
                       how->points);
        return;
    }
    bool may_be_zero = last->resolved && fabs(last->value) < 3 * last->error;
    wf_text_printf(out, "' has an error of %s", wf_brief(last->error, 2).text);
    if (!may_be_zero)
        wf_text_printf(out, ", or %s of its value,",
                       wf_brief(last->error / fabs(last->value), 2).text);
    wf_text_printf(out, " after %" PRIu64 " points; %s", how->points,
                   may_be_zero && !how->atol ? "it may be 0, and then needs an absolute tolerance"
                                             : "allow more, or smooth the integrand");
}

void wf_say_doubt(const wf_result *result, wf_doubt doubt, wf_text *out) {
    const wf_integration *how = wf_result_integration(result);
    if (!how || !how->iteration_count) return;
    if (doubt == WF_DOUBT_TOLERANCE) say_shortfall(result, how, out);
    if (doubt == WF_DOUBT_FEW_POINTS && !how->iterations[how->iteration_count - 1].resolved)
        wf_text_put(out, "the error comes from very few points, so the value may lie far outside "
                         "it; allow more, or smooth the integrand");
    if (doubt == WF_DOUBT_MISSED_PEAK && how->missed_peak)
        wf_text_put(out, "searches found one hidden peak after another, so the value may lack "
                         "more; allow more points, or integrate the peaks apart");
    if (doubt == WF_DOUBT_CHI_SQUARE && wf_integration_is_inconsistent(how))
        wf_text_printf(
            out,
            "the iterations disagree, with a chi-square of %s for %d degree%s of freedom, so "
            "the error may be too small",
            wf_brief(how->chi2, 3).text, how->dof, how->dof == 1 ? "" : "s");
    // A few are to be expected, and matter only if the sample can see them.
    if (doubt == WF_DOUBT_OVERWEIGHT && how->excess * sqrt((double)how->unweighted) > 0.1)
        wf_text_printf(out,
                       "the unweighted events lack %s%% of the integral, which lies above the "
                       "largest weight that was measured; ask for a smaller error",
                       wf_brief(100 * how->excess, 2).text);
    if (doubt == WF_DOUBT_NEGATIVE && how->negative)
        wf_text_printf(out,
                       "%" PRIu64 " of the unweighted events have a negative weight, so their rows "
                       "need its sign",
                       how->negative);
}

static void say_sampler(const wf_integration *how, wf_text *out) {
    wf_text_printf(out, "%s: %" PRIu64 " points in %d iteration%s", how->sampler, how->points,
                   how->iteration_count, how->iteration_count == 1 ? "" : "s");
    if (how->dof) wf_text_printf(out, ", chi2/dof %s", wf_brief(how->chi2 / how->dof, 2).text);
    if (how->converged) wf_text_put(out, ", converged");
}

static void say_unweighting(const wf_integration *how, wf_text *out) {
    wf_text_printf(out, "unweighted: %" PRIu64 " of %" PRIu64 " events, efficiency %s%%, ",
                   how->unweighted, how->tried,
                   wf_brief(100 * (double)how->unweighted / (double)how->tried, 3).text);
    if (!how->overweight) wf_text_put(out, "no overweight");
    if (how->overweight)
        wf_text_printf(out, "%" PRIu64 " overweight by up to %s times, with %s of the integral",
                       how->overweight, wf_brief(how->largest_weight / how->ceiling, 3).text,
                       wf_brief(how->excess, 2).text);
}

bool wf_is_stage_of_integration(const wf_result *result) {
    return wf_result_note(result, WF_STAGE_NOTE) != NULL;
}

void wf_say_integration(const wf_result *result, int line, wf_text *out) {
    const wf_integration *how = wf_result_integration(result);
    if (line == 0 && wf_is_stage_of_integration(result))
        wf_text_put(out,
                    "this checkpoint holds one stage of an integration; resume it for the result");
    if (how && line == 0) say_sampler(how, out);
    if (how && line == 1 && how->unweighted) say_unweighting(how, out);
    if (line >= 2) wf_say_doubt(result, (wf_doubt)(line - 2), out);
}
