// channels.c: keeps a map for each peak that the maps before it missed.
//
// A map is a product over the dimensions, so to cover two peaks in D dimensions it must cover 2^D.
// Channels share each point by their densities there, and so keep to their own peaks.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "integrate/integrator.h"

// However little of the integrals a channel has, it claims its points as if it had this part.
static const double smallest_part = 0x1p-10;
// A weight is suspect at this many times what is usual.
static const double suspect = 20;
// A known peak has many flanks, so after each it takes so many times the weight to start a channel.
static const double dulling = 100;

wf_status wf_channels_start(wf_integrator *self, wf_error *err) {
    size_t edges = (size_t)self->sampler.dimensions * (WF_MAP_BINS + 1);
    for (wf_sampling_channel *c = self->channels; c < self->channels + WF_MOST_CHANNELS; c++) {
        c->edges = calloc(edges, sizeof *c->edges);
        c->spreads = calloc(1 << WF_SAMPLE_CUBE_BITS, sizeof *c->spreads);
        if (!c->edges || !c->spreads) return wf_out_of_memory(err);
        for (size_t i = 0; i < edges; i++)
            c->edges[i] = (double)(i % (WF_MAP_BINS + 1)) / WF_MAP_BINS;
    }
    return WF_OK;
}

void wf_channels_release(wf_integrator *self) {
    for (wf_sampling_channel *c = self->channels; c < self->channels + WF_MOST_CHANNELS; c++) {
        free(c->edges);
        free(c->spreads);
    }
}

double wf_channel_share(const wf_integrator *self, uint64_t channel) {
    double left = 1;
    for (uint64_t c = 0; c + 1 < self->channel_count; c++) {
        double part = fmin(fmax(self->channels[c].part, smallest_part), 1 - smallest_part);
        if (c == channel) return left * part;
        left *= 1 - part;
    }
    return left;
}

// It holds little, and found no top to settle on.
static bool is_on_a_flank(const wf_sampling_channel *channel) {
    return channel->part < 0.05 && channel->roughness > 10;
}

uint64_t wf_channels_count_peaks(const wf_integrator *self) {
    uint64_t peaks = 0;
    for (uint64_t c = 0; c + 1 < self->channel_count; c++)
        peaks += !is_on_a_flank(&self->channels[c]);
    return peaks;
}

double wf_channels_threshold(const wf_integrator *self) {
    double usual = 0, factor = suspect;
    for (uint64_t c = 0; c < self->channel_count; c++) {
        usual += wf_channel_share(self, c) * fmax(self->channels[c].roughness, 1);
        if (is_on_a_flank(&self->channels[c])) factor *= dulling;
    }
    return factor * usual * self->sampler.integrals;
}

void wf_channels_add(wf_integrator *self) {
    wf_sampling_channel unused = self->channels[self->channel_count];
    memmove(self->channels + 1, self->channels, self->channel_count++ * sizeof unused);
    self->channels[0] = unused;
    for (int k = 0; k < self->sampler.integrals; k++)
        self->older_sizes[k] = self->units[k] ? 1 / self->units[k] : 0;
    self->older_value = wf_integrator_last(self)->value;
    self->older_error = wf_integrator_last(self)->error;
}

wf_status wf_channels_refine(wf_integrator *self, const wf_result *result, double effective,
                             bool *closes_in, wf_error *err) {
    int dimensions = self->sampler.dimensions;
    double *profile = wf_integrator_read_all(self, result, WF_SAMPLER_PROFILE);
    if (!profile) return wf_out_of_memory(err);
    for (size_t d = 0; d < (size_t)dimensions; d++)
        *closes_in |=
            wf_map_refine(self->channels->edges + d * (WF_MAP_BINS + 1),
                          profile + 1 + d * WF_MAP_BINS, effective / dimensions, dimensions);
    free(profile);
    if (!self->channel_count) self->channel_count = 1;
    return WF_OK;
}
