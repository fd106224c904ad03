// strata.c: adaptive stratification (Lepage, 2021): a hypercube gets more of a sweep's slots where
// the integrand varies more.
//
// The cube is halved along each dimension in turn. A hypercube's number has its coordinates side by
// side, with the first in the lowest bits.
#include <math.h>
#include <stdlib.h>

#include "base/small.h"
#include "integrate/integrator.h"

// A hypercube has three slots or more, on average.
static int cube_bits_for(const wf_integrator *self, const wf_sampling_channel *channel,
                         uint32_t slots) {
    return wf_channel_stratifies(self, channel) ? wf_bits_for(slots / 6) : 0;
}

void wf_strata_learn(wf_integrator *self, const double *sums, uint64_t points) {
    wf_sampling_channel *channel = self->channels;
    channel->cube_bits = (uint64_t)cube_bits_for(self, channel, 1U << self->stage.slot_bits);
    size_t cubes = (size_t)1 << channel->cube_bits;
    double each = (double)cubes / (double)points;
    for (size_t cube = 0; cube < cubes; cube++) {
        double mean = sums[2 * cube] * each, variance = sums[2 * cube + 1] * each - mean * mean;
        double root = variance > 0 && isfinite(variance) ? sqrt(sqrt(variance)) : 0;
        channel->spreads[cube] =
            root * sqrt(root); // the deviation to the power 3/4, which damps noise
    }
}

// The hypercube of a coarser halving that holds this one.
static uint32_t container(uint32_t cube, int bits, int other_bits, int dimensions) {
    uint32_t other = 0;
    for (int d = 0, at = 0; d < dimensions && at < other_bits; d++) {
        int own = bits / dimensions + (d < bits % dimensions);
        int wanted = other_bits / dimensions + (d < other_bits % dimensions);
        other |= (cube & ((1U << own) - 1)) >> (own - wanted) << at;
        cube >>= own;
        at += wanted;
    }
    return other;
}

// Each hypercube has one of the channel's slots, and the rest are shared out by their spreads.
static wf_status allot(const wf_integrator *self, uint32_t number, uint32_t all, uint32_t *slots,
                       wf_error *err) {
    const wf_sampling_channel *channel = &self->channels[number];
    int bits = cube_bits_for(self, channel, all);
    uint32_t cubes = 1U << bits, spare = all - cubes;
    double *ends = calloc(cubes, sizeof *ends), sum = 0;
    if (!ends) return wf_out_of_memory(err);
    int learnt = (int)channel->cube_bits, finer = learnt > bits ? learnt : bits;
    int dimensions = self->sampler.dimensions;
    for (uint32_t cube = 0; cube < 1U << finer; cube++)
        ends[container(cube, finer, bits, dimensions)] +=
            channel->spreads[container(cube, finer, learnt, dimensions)];
    for (uint32_t cube = 0; cube < cubes; cube++) ends[cube] = sum += ends[cube];
    for (uint32_t cube = 0, given = 0; cube < cubes; cube++) {
        double part = sum > 0 && isfinite(sum) ? ends[cube] / sum : (cube + 1.0) / cubes;
        uint32_t end = (uint32_t)(part * spare), count = 1 + end - given;
        for (uint32_t i = 0; i < count; i++) {
            *slots++ = count << 16 | number << WF_SAMPLE_CUBE_BITS | cube;
            *slots++ = (uint32_t)bits << 16 | i;
        }
        given = end;
    }
    free(ends);
    return WF_OK;
}

// Each channel has a 32nd of the slots, and the rest are shared out by the sizes of their weights.
wf_status wf_strata_allot(const wf_integrator *self, uint32_t *slots, wf_error *err) {
    uint32_t channels = (uint32_t)wf_larger(self->stage.channels, 1);
    uint32_t all = 1U << self->stage.slot_bits, fewest = all / 32, spare = all - channels * fewest;
    double ends[WF_MOST_CHANNELS], sum = 0;
    for (uint32_t c = 0; c < channels; c++)
        ends[c] = sum += wf_channel_share(self, c) * sqrt(fmax(self->channels[c].roughness, 1));
    for (uint32_t c = 0, given = 0; c < channels; c++) {
        uint32_t end = (c + 1) * fewest + (uint32_t)(ends[c] / sum * spare);
        WF_TRY(allot(self, c, end - given, slots + 2 * (size_t)given, err));
        given = end;
    }
    return WF_OK;
}
