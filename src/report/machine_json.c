// machine_json.c: a machine's devices, for programs. docs/devices.md and tuning.md list the keys.
#include <inttypes.h>

#include "base/json_write.h"
#include "report/machine.h"

static void put_key(wf_text *out, const char *key) { wf_text_printf(out, ",\n   \"%s\": ", key); }

// These two leave out what is unknown.
static void put_string(wf_text *out, const char *key, const char *value) {
    if (!*value) return;
    put_key(out, key);
    wf_json_string(out, value);
}

static void put_count(wf_text *out, const char *key, uint64_t value) {
    if (!value) return;
    put_key(out, key);
    wf_json_count(out, value);
}

static void put_parts(const wf_listing *l, wf_text *out) {
    const wf_device_facts *facts = &l->facts;
    const wf_target *target = &l->info.target;
    put_string(out, "architecture", facts->architecture);
    put_count(out, "compute_units", (uint64_t)l->info.compute_units);
    put_count(out, "lanes", l->info.on_host ? (uint64_t)wf_isa_lanes(target->isa) : 0);
    put_count(out, "threads_per_unit", (uint64_t)facts->threads_per_unit);
    put_count(out, "warp", (uint64_t)target->warp);
    put_count(out, "max_block", (uint64_t)target->max_block);
    put_count(out, "shared_bytes", (uint64_t)target->shared_bytes);
    put_count(out, "memory_bytes", facts->memory_bytes);
    put_string(out, "bus", l->info.bus);
    put_string(out, "driver", facts->driver);
    put_string(out, "compiler", facts->compiler);
    put_key(out, "caches");
    wf_text_put(out, "[");
    for (int i = 0; i < facts->cache_count; i++)
        wf_text_printf(out, "%s{\"level\": %d, \"bytes\": %" PRIu64 ", \"shared_by\": %d}",
                       i ? ", " : "", facts->caches[i].level, facts->caches[i].bytes,
                       facts->caches[i].sharers);
    wf_text_put(out, "]");
}

static void put_findings(const wf_findings *f, wf_text *out) {
    put_key(out, "findings");
    wf_text_printf(out,
                   "{\"warp\": %d, \"threads\": %d, \"float_chains\": %d, \"double_chains\": %d, "
                   "\"found_caches\": %s, \"disturbed\": %s, \"remembered\": %s, \"seconds\": ",
                   f->warp, f->threads, f->float_chains, f->double_chains,
                   wf_json_bool(f->has_levels), wf_json_bool(f->disturbed),
                   wf_json_bool(f->remembered));
    wf_json_double(out, f->seconds);
    wf_text_put(out, ", \"pageable_rate\": ");
    wf_json_double(out, f->pageable_rate);
    wf_text_put(out, ", \"download_rate\": ");
    wf_json_double(out, f->download_rate);
    wf_text_put(out, "}");

    put_key(out, "curves");
    for (int id = 0; id < WF_CURVES; id++) {
        const wf_curve *curve = &f->curves[id];
        const wf_curve_words *words = wf_words_of_curve(id);
        wf_text_printf(out, "%s\n     \"%s\": {\"%s\": [", id ? "," : "{", words->key,
                       words->x_key);
        for (int i = 0; i < curve->count; i++) {
            wf_json_separate(out, (size_t)i);
            wf_json_count(out, (uint64_t)curve->x[i]);
        }
        wf_text_printf(out, "], \"%s\": ", words->y_key);
        wf_json_doubles(out, curve->y, (size_t)curve->count);
        wf_text_put(out, "}");
    }
    wf_text_put(out, "}");
}

static void put_listing(const wf_listing *l, wf_text *out) {
    static const char *const verdicts[] = {"not run", "passed", "failed"};
    wf_text_put(out, "\n  {\"name\": ");
    wf_json_string(out, l->name);
    wf_text_printf(out, ", \"usable\": %s", wf_json_bool(l->usable));
    put_string(out, "description", l->info.description);
    put_string(out, "self_test", verdicts[l->self_test]);
    put_string(out, "reason", l->reason.message);
    put_string(out, "cause", l->cause.message);
    put_string(out, "fix", l->fix.message);
    if (*l->facts.architecture || (l->described && !l->info.on_host)) put_parts(l, out);
    if (l->has_profile) {
        put_key(out, "profile");
        wf_profile_write(&l->profile, out);
    }
    if (l->findings) put_findings(l->findings, out);
    wf_text_put(out, "}");
}

void wf_report_machine_json(const wf_machine *machine, wf_text *out) {
    wf_text_put(out, "{\"format\": 1, \"devices\": [");
    for (int i = 0; i < machine->count; i++) {
        if (i) wf_text_put(out, ",");
        put_listing(&machine->listings[i], out);
    }
    wf_text_put(out, "]}\n");
}
