// machine_json.c: a machine's devices, for programs. docs/devices.md and tuning.md list the keys.
#include "base/json_write.h"
#include "report/machine.h"

// These two leave out what is unknown.
static void put_string(wf_text *out, const char *key, const char *value) {
    if (*value) wf_json_put_string(out, key, value);
}

static void put_count(wf_text *out, const char *key, uint64_t value) {
    if (value) wf_json_put_count(out, key, value);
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
    wf_json_begin_list(out, "caches");
    for (const wf_stated_cache *c = facts->caches; c < facts->caches + facts->cache_count; c++) {
        wf_json_begin(out, NULL);
        wf_json_put_count(out, "level", (uint64_t)c->level);
        wf_json_put_count(out, "bytes", c->bytes);
        wf_json_put_count(out, "shared_by", (uint64_t)c->sharers);
        wf_json_end(out);
    }
    wf_json_end_list(out);
}

static void put_findings(const wf_findings *f, wf_text *out) {
    wf_json_begin(out, "findings");
    wf_json_put_count(out, "warp", (uint64_t)f->warp);
    wf_json_put_count(out, "threads", (uint64_t)f->threads);
    wf_json_put_count(out, "float_chains", (uint64_t)f->float_chains);
    wf_json_put_count(out, "double_chains", (uint64_t)f->double_chains);
    wf_json_put_bool(out, "found_caches", f->has_levels);
    wf_json_put_bool(out, "disturbed", f->disturbed);
    wf_json_put_bool(out, "remembered", f->remembered);
    wf_json_put_number(out, "seconds", f->seconds);
    wf_json_put_number(out, "pageable_rate", f->pageable_rate);
    wf_json_put_number(out, "download_rate", f->download_rate);
    wf_json_end(out);

    wf_json_begin(out, "curves");
    for (int id = 0; id < WF_CURVES; id++) {
        const wf_curve *curve = &f->curves[id];
        const wf_curve_words *words = wf_words_of_curve(id);
        wf_json_begin(out, words->key);
        wf_json_begin_list(out, words->x_key);
        for (int i = 0; i < curve->count; i++) {
            wf_json_separate(out, (size_t)i);
            wf_json_count(out, (uint64_t)curve->x[i]);
        }
        wf_json_end_list(out);
        wf_json_key(out, words->y_key);
        wf_json_doubles(out, curve->y, (size_t)curve->count);
        wf_json_end(out);
    }
    wf_json_end(out);
}

static void put_listing(const wf_listing *l, wf_text *out) {
    static const char *const verdicts[] = {"not run", "passed", "failed"};
    wf_json_begin(out, NULL);
    wf_json_put_string(out, "name", l->name);
    wf_json_put_bool(out, "usable", l->usable);
    put_string(out, "description", l->info.description);
    put_string(out, "self_test", verdicts[l->self_test]);
    put_string(out, "reason", l->reason.message);
    put_string(out, "cause", l->cause.message);
    put_string(out, "fix", l->fix.message);
    if (*l->facts.architecture || (l->described && !l->info.on_host)) put_parts(l, out);
    if (l->has_profile) {
        wf_json_key(out, "profile");
        wf_profile_write(&l->profile, out);
    }
    if (l->findings) put_findings(l->findings, out);
    wf_json_end(out);
}

void wf_report_machine_json(const wf_machine *machine, wf_text *out) {
    wf_text_put(out, "{\"format\": 1, \"devices\": [");
    for (int i = 0; i < machine->count; i++) put_listing(&machine->listings[i], out);
    wf_text_put(out, "]}\n");
}
