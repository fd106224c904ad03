// Particles through a slab, in C that serves as a kernel and, in slab.c, as its peer. Lengths are
// in mean free paths. Each returns 0 if it is reflected, 1 if it is absorbed, and 2 if it gets
// through.

// Scatters evenly, or is absorbed.
static int neutron(void) {
    double x = 0, mu = 1;
    for (;;) {
        x -= mu * log(uniform());
        if (x < 0) return 0;
        if (x > 5) return 2;
        if (uniform() < 0.1) return 1;
        mu = 2 * uniform() - 1;
    }
}

// Compton scattering, by Kahn's rejection, until the photoelectric effect takes over.
static int photon(void) {
    double x = 0, mu = 1, energy = 2; // in electron masses
    for (;;) {
        x -= mu * log(uniform()) * (1 + 0.7 * energy);
        if (x < 0) return 0;
        if (x > 10) return 2;
        if (uniform() * (energy * energy * energy + 0.001) < 0.001) return 1;
        double ratio, cosine;
        for (;;) {
            double branch = uniform(), u = uniform(), v = uniform();
            int first = branch * (9 + 2 * energy) <= 1 + 2 * energy;
            ratio = first ? 1 + 2 * energy * u : (1 + 2 * energy) / (1 + 2 * energy * u);
            cosine = 1 - (ratio - 1) / energy;
            if (v * ratio * ratio <=
                (first ? 4 * (ratio - 1) : 0.5 * ratio * (cosine * cosine * ratio + 1)))
                break;
        }
        energy /= ratio;
        mu = mu * cosine +
             sqrt(fabs((1 - mu * mu) * (1 - cosine * cosine))) * cos(2 * M_PI * uniform());
    }
}
