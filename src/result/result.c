// result.c: makes a result, and records what made it.
#include <stdlib.h>

#include "base/bits.h"
#include "base/unicode.h"
#include "fold/hash.h"
#include "result/datasets.h"
#include "result/integration.h"
#include "result/internal.h"

const char *wf_result_string(wf_arena *arena, const char *string) {
    if (!string) string = "";
    size_t ascii = 0;
    while ((signed char)string[ascii] > 0) ascii++;
    if (!string[ascii]) return wf_arena_copy(arena, string, ascii);
    wf_text text = {0};
    wf_text_put_valid(&text, string);
    const char *copy = text.failed ? NULL : wf_arena_copy(arena, text.data, text.size);
    wf_text_release(&text);
    return copy;
}

// These replace what a shallow copy borrows, and return false if memory has run out.
static bool own_string(wf_arena *arena, const char **string) {
    if (!*string) return true;
    *string = wf_result_string(arena, *string);
    return *string != NULL;
}

static bool own_axis(wf_arena *arena, wf_axis *axis) {
    size_t bins = (size_t)axis->bins;
    if (!own_string(arena, &axis->label) || !own_string(arena, &axis->name)) return false;
    if (axis->kind == WF_AXIS_KEY) return true;
    if (axis->edges && arena->borrowed) return true;
    if (axis->edges) {
        axis->edges = wf_arena_copy(arena, axis->edges, (bins + 1) * sizeof *axis->edges);
        return axis->edges != NULL;
    }
    const char **names = wf_arena_copy(arena, axis->names, bins * sizeof *names);
    axis->names = names;
    for (size_t i = 0; names && i < bins; i++)
        if (!own_string(arena, &names[i])) return false;
    return names != NULL;
}

static bool own_output(wf_arena *arena, wf_output *output) {
    *output = wf_output_as_shown(output);
    wf_field *fields =
        wf_arena_copy(arena, output->fields, (size_t)output->field_count * sizeof *fields);
    output->fields = fields;
    output->keep = NULL;
    if (!fields || !own_string(arena, &output->name)) return false;
    for (int i = 0; i < output->field_count; i++)
        if (!own_string(arena, &fields[i].name)) return false;
    if (output->payload_count) {
        output->payloads = fields =
            wf_arena_copy(arena, output->payloads, (size_t)output->payload_count * sizeof *fields);
        for (int i = 0; i < output->payload_count; i++)
            if (!fields || !own_string(arena, &fields[i].name)) return false;
    }
    for (int i = 0; i < output->axis_count; i++)
        if (!own_axis(arena, &output->axes[i])) return false;
    return true;
}

wf_status wf_result_new(const wf_output *outputs, int output_count, const char *kernel,
                        const uint8_t fingerprint[16], wf_result **out, wf_error *err) {
    return wf_result_new_from(&(wf_arena){0}, outputs, output_count, kernel, fingerprint, out, err);
}

wf_status wf_result_new_from(const wf_arena *home, const wf_output *outputs, int output_count,
                             const char *kernel, const uint8_t fingerprint[16], wf_result **out,
                             wf_error *err) {
    wf_result *result = calloc(1, sizeof *result);
    if (!result) return wf_out_of_memory(err);
    wf_arena_borrow(&result->arena, home);
    wf_output *own = wf_arena_copy(&result->arena, outputs, (size_t)output_count * sizeof *own);
    result->outputs = own;
    result->output_count = output_count;
    result->arithmetic = WF_ARITHMETIC_REVISION;
    result->kernel = wf_result_string(&result->arena, kernel);
    memcpy(result->fingerprint, fingerprint, sizeof result->fingerprint);
    bool copied = own && result->kernel;
    for (int i = 0; copied && i < output_count; i++) copied = own_output(&result->arena, &own[i]);
    if (!copied || wf_tally_new(own, output_count, &result->tally, err)) {
        wf_result_free(result);
        return wf_out_of_memory(err);
    }
    *out = result;
    return WF_OK;
}

void wf_result_free(wf_result *result) {
    if (!result) return;
    for (size_t i = 0; i < result->dataset_count; i++) {
        if (result->datasets[i].is_scaled) wf_result_free(result->datasets[i].scaled);
        wf_result_free(result->datasets[i].run);
    }
    wf_tally_free(result->tally);
    wf_arena_release(&result->arena);
    wf_arena_release(&result->history);
    free(result);
}

void wf_result_drop_outputs(wf_result *result, int first, int count) {
    size_t kept = 0;
    for (size_t i = 0; i < result->remark_count; i++) {
        const wf_remark *remark = &result->remarks[i];
        int about =
            remark->kind == WF_REMARK_NOT_FINITE ? wf_result_find(result, remark->name) : -1;
        if (about < first || about >= first + count) result->remarks[kept++] = *remark;
    }
    result->remark_count = kept;
    wf_tally_drop(result->tally, first, count);
    result->output_count -= count;
    wf_output *place = (wf_output *)result->outputs + first;
    memmove(place, place + count, (size_t)(result->output_count - first) * sizeof *place);
}

int wf_result_find(const wf_result *result, const char *name) {
    for (int i = 0; i < result->output_count; i++)
        if (strcmp(result->outputs[i].name, name) == 0) return i;
    return -1;
}

static int compare_settings(const wf_setting *a, const wf_setting *b) {
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

// The index of the first setting that does not come before the wanted one.
static size_t place_of_setting(const wf_result *result, const wf_setting *wanted) {
    size_t low = 0, high = result->setting_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_settings(&result->settings[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *wf_result_setting(const wf_result *result, const wf_setting *wanted) {
    size_t at = place_of_setting(result, wanted);
    bool found = at < result->setting_count && compare_settings(&result->settings[at], wanted) == 0;
    return found ? result->settings[at].value : "not set";
}

wf_status wf_result_set(wf_result *result, wf_setting_kind kind, const char *name,
                        const char *value, wf_error *err) {
    wf_arena *arena = &result->arena;
    wf_setting setting = {kind, wf_result_string(arena, name), wf_result_string(arena, value)};
    size_t count = result->setting_count;
    wf_setting *settings = wf_arena_grow(arena, result->settings, count, sizeof *settings);
    if (!setting.name || !setting.value || !settings) return wf_out_of_memory(err);
    result->settings = settings;
    size_t at = place_of_setting(result, &setting);
    if (at == count || compare_settings(&settings[at], &setting) != 0) {
        memmove(settings + at + 1, settings + at, (count - at) * sizeof *settings);
        result->setting_count++;
    }
    settings[at] = setting;
    return WF_OK;
}

wf_status wf_result_set_param(wf_result *result, const char *name, const wf_shape *shape,
                              const void *values, wf_error *err) {
    wf_text text = {0};
    for (int32_t i = 0; i < wf_shape_width(shape); i++) {
        wf_scalar value = wf_scalar_load(shape->type, values, (size_t)i);
        if (i) wf_text_put(&text, ",");
        wf_text_put(&text, wf_scalar_format(shape->type, value).text);
    }
    wf_status status = wf_text_status(&text, err);
    if (!status) status = wf_result_set(result, WF_SETTING_PARAM, name, text.data, err);
    wf_text_release(&text);
    return status;
}

void wf_table_hash(const wf_shape *shape, const wf_table *table, char digits[33]) {
    size_t count = (size_t)table->rows * (size_t)wf_shape_width(shape);
    wf_hash hash;
    wf_hash_start(&hash);
    wf_hash_bytes(&hash, table->values, count * wf_type_size(shape->type));
    wf_hash_finish(&hash, digits);
}

wf_status wf_result_set_table(wf_result *result, const char *name, const wf_shape *shape,
                              const wf_table *table, wf_error *err) {
    if (!table->present) return WF_OK;
    char digits[33];
    if (!*table->hash) wf_table_hash(shape, table, digits);
    return wf_result_set(result, WF_SETTING_TABLE, name, *table->hash ? table->hash : digits, err);
}

wf_status wf_result_add_device(wf_result *result, const wf_device_share *share, wf_error *err) {
    for (size_t i = 0; i < result->device_count; i++) {
        wf_device_share *known = &result->devices[i];
        if (strcmp(known->name, share->name) != 0) continue;
        if (strcmp(known->schedule, share->schedule ? share->schedule : "") != 0) continue;
        known->events += share->events;
        return WF_OK;
    }
    wf_arena *arena = &result->history;
    wf_device_share copy = {wf_result_string(arena, share->name),
                            wf_result_string(arena, share->schedule), share->events};
    wf_device_share *all = wf_arena_grow(arena, result->devices, result->device_count, sizeof *all);
    if (!copy.name || !copy.schedule || !all) return wf_out_of_memory(err);
    result->devices = all;
    all[result->device_count++] = copy;
    return WF_OK;
}

wf_status wf_result_set_note(wf_result *result, const char *key, const char *value, wf_error *err) {
    wf_arena *arena = &result->history;
    wf_note note = {wf_result_string(arena, key), wf_result_string(arena, value)};
    size_t count = result->note_count, at = count;
    wf_note *notes = wf_arena_grow(arena, result->notes, count, sizeof *notes);
    if (!note.key || !note.value || !notes) return wf_out_of_memory(err);
    result->notes = notes;
    while (at > 0 && strcmp(notes[at - 1].key, note.key) >= 0) at--;
    if (at == count || strcmp(notes[at].key, note.key) != 0) {
        memmove(notes + at + 1, notes + at, (count - at) * sizeof *notes);
        result->note_count++;
    }
    notes[at] = note;
    return WF_OK;
}

const char *wf_result_note(const wf_result *result, const char *key) {
    for (size_t i = 0; i < result->note_count; i++)
        if (strcmp(result->notes[i].key, key) == 0) return result->notes[i].value;
    return NULL;
}

wf_status wf_result_add_sample(wf_result *result, const wf_sample *given, wf_error *err) {
    if (given->events > UINT64_MAX - result->events)
        return wf_fail(err, WF_EDATA, "a result cannot hold 2^64 events or more");
    wf_arena *arena = &result->history;
    wf_sample sample = {wf_result_string(arena, given->name),
                        wf_result_string(arena, given->digest), given->factor, given->events};
    wf_sample *all = wf_arena_grow(arena, result->samples, result->sample_count, sizeof *all);
    if (!sample.name || !sample.digest || !all) return wf_out_of_memory(err);
    result->samples = all;
    all[result->sample_count++] = sample;
    result->events += sample.events;
    return WF_OK;
}

#define HASH_WORDS(hash, ...) \
    wf_hash_bytes(hash, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})

static void hash_output(wf_hash *hash, const wf_output *output) {
    wf_hash_string(hash, output->name);
    HASH_WORDS(hash, output->weighted, output->integer, output->axis_count, output->field_count);
    for (const wf_axis *axis = output->axes; axis < output->axes + output->axis_count; axis++) {
        wf_hash_string(hash, wf_axis_kind_name(axis->kind));
        wf_hash_string(hash, axis->label ? axis->label : "");
        wf_hash_word(hash, (uint64_t)axis->bins);
        if (axis->kind == WF_AXIS_KEY) wf_hash_string(hash, wf_type_name(axis->type));
        if (axis->edges)
            wf_hash_bytes(hash, axis->edges, ((size_t)axis->bins + 1) * sizeof(double));
        for (int32_t i = 0; axis->names && i < axis->bins; i++)
            wf_hash_string(hash, axis->names[i]);
    }
    if (output->kept) HASH_WORDS(hash, output->kept, output->value_type, output->payload_count);
    for (int i = 0; i < output->payload_count; i++) {
        wf_hash_string(hash, output->payloads[i].name);
        wf_hash_string(hash, wf_type_name(output->payloads[i].shape.type));
    }
    for (int i = 0; i < output->field_count; i++) {
        const wf_shape *shape = &output->fields[i].shape;
        wf_hash_string(hash, output->fields[i].name);
        wf_hash_string(hash, wf_type_name(shape->type));
        HASH_WORDS(hash, shape->open, shape->rank);
        wf_hash_bytes(hash, shape->extents, (size_t)shape->rank * sizeof *shape->extents);
    }
}

// What only shards, derived results and checkpoints have.
static void hash_extras(wf_hash *hash, const wf_result *result) {
    for (size_t i = 0; i < result->part_count; i++) {
        const wf_split *split = result->parts[i].splits;
        for (size_t k = 0; k < result->parts[i].split_count; k++, split++)
            HASH_WORDS(hash, 'p', i, split->events.begin, split->events.end, split->shards);
    }
    for (size_t i = 0; i < result->sample_count; i++) {
        const wf_sample *sample = &result->samples[i];
        HASH_WORDS(hash, 's', wf_bits_of_double(sample->factor), sample->events);
        wf_hash_string(hash, sample->name);
        wf_hash_string(hash, sample->digest);
    }
    for (size_t i = 0; i < result->note_count; i++) {
        wf_hash_word(hash, 'n');
        wf_hash_string(hash, result->notes[i].key);
        wf_hash_string(hash, result->notes[i].value);
    }
}

// What format 2 added. Each is left out where it has the value that format 1 implies.
static void hash_additions(wf_hash *hash, const wf_result *result) {
    if (result->draws) HASH_WORDS(hash, 'd', result->draws);
    if (result->integration) wf_integration_hash(result->integration, hash);
    for (int i = 0; i < result->output_count; i++) {
        for (int k = 0; k < result->outputs[i].axis_count; k++) {
            if (!result->outputs[i].axes[k].name) continue;
            HASH_WORDS(hash, 'a', i, k);
            wf_hash_string(hash, result->outputs[i].axes[k].name);
        }
    }
    for (size_t i = 0; i < result->part_count; i++) {
        const wf_covered_part *part = &result->parts[i];
        if (part->stream_shift || part->identity)
            HASH_WORDS(hash, 'i', i, part->stream_shift, part->identity);
    }
    for (size_t i = 0; i < result->dataset_count; i++) {
        const wf_dataset *dataset = &result->datasets[i];
        char checksum[33];
        wf_result_checksum(dataset->run, "", checksum);
        HASH_WORDS(hash, 'm', dataset->is_data, dataset->is_scaled,
                   wf_bits_of_double(dataset->scale));
        wf_hash_string(hash, dataset->process);
        wf_hash_string(hash, dataset->variation ? dataset->variation : "");
        wf_hash_string(hash, checksum);
    }
    for (size_t i = 0; i < result->span_count; i++) {
        const wf_event_span *span = &result->spans[i];
        HASH_WORDS(hash, 'e', span->origin, span->source, span->range.begin, span->range.end);
    }
    for (size_t i = 0; i < result->remark_count; i++) {
        const wf_remark *remark = &result->remarks[i];
        HASH_WORDS(hash, 'r', remark->kind, remark->number);
        wf_hash_string(hash, remark->name);
        wf_hash_string(hash, remark->place);
    }
}

// Released files carry these hashes, so the stream must never change.
void wf_result_checksum(const wf_result *result, const char *digest, char checksum[33]) {
    wf_hash hash;
    wf_hash_start(&hash);
    wf_hash_string(&hash, digest);
    wf_hash_string(&hash, result->kernel);
    wf_hash_bytes(&hash, result->fingerprint, sizeof result->fingerprint);
    HASH_WORDS(&hash, result->arithmetic, wf_bits_of_double(result->seconds), result->output_count,
               result->setting_count, result->part_count, result->device_count);
    for (int i = 0; i < result->output_count; i++) hash_output(&hash, &result->outputs[i]);
    for (size_t i = 0; i < result->setting_count; i++) {
        wf_hash_string(&hash, wf_setting_key(result->settings[i].kind));
        wf_hash_string(&hash, result->settings[i].name);
        wf_hash_string(&hash, result->settings[i].value);
    }
    for (size_t i = 0; i < result->part_count; i++) {
        const wf_covered_part *part = &result->parts[i];
        wf_hash_string(&hash, wf_part_kind_name(part->kind));
        wf_hash_string(&hash, part->name);
        wf_hash_bytes(&hash, part->fingerprint, sizeof part->fingerprint);
        HASH_WORDS(&hash, part->seed, part->first_event, part->entries, part->range_count);
        wf_hash_bytes(&hash, part->ranges, part->range_count * sizeof *part->ranges);
    }
    for (size_t i = 0; i < result->device_count; i++) {
        wf_hash_string(&hash, result->devices[i].name);
        wf_hash_string(&hash, result->devices[i].schedule);
        wf_hash_word(&hash, result->devices[i].events);
    }
    hash_extras(&hash, result);
    hash_additions(&hash, result);
    wf_hash_finish(&hash, checksum);
}
