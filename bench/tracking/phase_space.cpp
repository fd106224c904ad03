// phase_space.cpp: what dalitz.wf does, with ROOT's TGenPhaseSpace.
//
//     phase_space EVENTS        prints the seconds and the total
//     phase_space EVENTS plot   prints each bin's sum of weights and of their squares
#include <TGenPhaseSpace.h>
#include <TH2D.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    const long events = std::atol(argv[1]);
    const double masses[3] = {0.493677, 0.13957, 0.13957};
    TLorentzVector parent;
    parent.SetXYZM(1, 2, 3, 1.86966);
    TGenPhaseSpace decay;
    decay.SetDecay(parent, 3, masses);

    if (argc > 2) {
        TH2D plot("dalitz", "", 20, 0.35, 3.05, 20, 0.05, 1.95);
        plot.Sumw2();
        for (long event = 0; event < events; event++) {
            double weight = decay.Generate();
            plot.Fill((*decay.GetDecay(0) + *decay.GetDecay(1)).M2(),
                      (*decay.GetDecay(1) + *decay.GetDecay(2)).M2(), weight);
        }
        for (int x = 1; x <= 20; x++)
            for (int y = 1; y <= 20; y++)
                std::printf("%.17g %.17g\n", plot.GetBinContent(x, y),
                            plot.GetBinError(x, y) * plot.GetBinError(x, y));
        return 0;
    }

    double total = 0;
    auto start = std::chrono::steady_clock::now();
    for (long event = 0; event < events; event++) {
        double weight = decay.Generate(), sum = 0;
        for (int i = 0; i < 3; i++) {
            const TLorentzVector &p = *decay.GetDecay(i);
            sum += (i + 1) * (p.Px() + p.Py() + p.Pz() + p.E());
        }
        total += weight * sum;
    }
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("%.9f %g\n", taken.count(), total);
}
