// tables.c: tells the sampler about a stage, in the hidden tables that stdlib/sampler/ declares.
#include <stdlib.h>

#include "integrate/integrator.h"

static void *new_table(wf_table *table, size_t rows, size_t row_size) {
    void *values = calloc(rows, row_size);
    *table = (wf_table){.values = values, .rows = (int32_t)rows, .present = true};
    return values;
}

static void fill_settings(const wf_integrator *self, double *settings) {
    const wf_integration_stage *stage = &self->stage;
    bool unweights = stage->purpose == WF_SAMPLE_COUNT || stage->purpose == WF_SAMPLE_UNWEIGHT;
    bool has_rows =
        stage->purpose == (self->goal.unweighted ? WF_SAMPLE_UNWEIGHT : WF_SAMPLE_MEASURE);
    settings[WF_SAMPLE_PURPOSE] = (double)stage->purpose;
    settings[WF_SAMPLE_DROPS_ROWS] = !has_rows;
    // Events that are accepted among Sobol points would be spread more evenly than chance allows.
    int bits = wf_bits_for((stage->events.end - 1) / WF_INTEGRAL_REPLICAS);
    if (self->record.sampler != WF_SAMPLER_FLAT && !unweights)
        settings[WF_SAMPLE_SOBOL_BITS] = bits ? bits : 1;
    settings[WF_SAMPLE_THRESHOLD] = wf_channels_threshold(self);
    settings[WF_SAMPLE_SLOT_BITS] = (double)stage->slot_bits;
    settings[WF_SAMPLE_CEILING] = self->record.shown.ceiling;
    if (unweights) {
        settings[WF_SAMPLE_FIRST_EVENT] = (double)stage->events.begin;
        settings[WF_SAMPLE_BLOCK_BITS] = wf_block_bits_of(stage->events);
    }
    for (int k = 0; k < self->sampler.integrals; k++)
        settings[WF_SAMPLE_UNITS + k] = self->units[k] ? self->units[k] : 1;
    bool knows_sizes = wf_integrator_was_resolved(self);
    for (int k = 0; k < self->sampler.integrals; k++) knows_sizes &= self->units[k] != 0;
    settings[WF_SAMPLE_COARSE] = knows_sizes ? 0x1p20 : 0;
}

static const double *edges_of(const wf_integrator *self, size_t row) {
    size_t dimensions = (size_t)self->sampler.dimensions;
    return self->channels[row / dimensions].edges + row % dimensions * (WF_MAP_BINS + 1);
}

// A row is one dimension of one channel.
static wf_status make_maps(const wf_integrator *self, wf_table *table, wf_error *err) {
    size_t rows = self->stage.channels * (size_t)self->sampler.dimensions;
    double *map = new_table(table, rows * WF_MAP_BINS, 2 * sizeof *map);
    if (!map) return wf_out_of_memory(err);
    for (size_t row = 0; row < rows; row++) {
        const double *edges = edges_of(self, row);
        for (int bin = 0; bin < WF_MAP_BINS; bin++) {
            *map++ = edges[bin];
            *map++ = edges[bin + 1] - edges[bin];
        }
    }
    return WF_OK;
}

static wf_status make_densities(const wf_integrator *self, wf_table *table, wf_error *err) {
    size_t dimensions = (size_t)self->sampler.dimensions, rows = self->channel_count * dimensions;
    double *densities = new_table(table, rows * WF_MAP_BINS, sizeof *densities);
    if (!densities) return wf_out_of_memory(err);
    for (size_t row = 0; row < rows; row++, densities += WF_MAP_BINS) {
        wf_map_densities(edges_of(self, row), densities);
        if (row % dimensions) continue;
        double share = wf_channel_share(self, row / dimensions);
        for (int bin = 0; bin < WF_MAP_BINS; bin++) densities[bin] *= share;
    }
    return WF_OK;
}

wf_status wf_integrator_tables(const wf_integrator *self, wf_table tables[WF_SAMPLER_TABLES],
                               wf_error *err) {
    double *settings = new_table(&tables[WF_SAMPLER_SETTINGS],
                                 WF_SAMPLE_UNITS + (size_t)self->sampler.integrals, sizeof(double));
    if (!settings) return wf_out_of_memory(err);
    fill_settings(self, settings);
    if (self->stage.channels) WF_TRY(make_maps(self, &tables[WF_SAMPLER_MAP], err));
    if (self->channel_count > (self->stage.channels ? 1 : 0))
        WF_TRY(make_densities(self, &tables[WF_SAMPLER_DENSITIES], err));
    if (!self->stage.slot_bits) return WF_OK;
    uint32_t *slots =
        new_table(&tables[WF_SAMPLER_SLOTS], (size_t)1 << self->stage.slot_bits, 2 * sizeof *slots);
    return slots ? wf_strata_allot(self, slots, err) : wf_out_of_memory(err);
}
