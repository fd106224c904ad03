// skim_rdataframe.cpp: kernels/skim.wf in compiled RDataFrame. Prints the seconds of the Snapshot.
#include <ROOT/RDataFrame.hxx>
#include <chrono>
#include <cstdio>

int main(int, char **words) {
    using ROOT::RVecF;
    using ROOT::RVecI;
    auto keep = [](const RVecF &values, const RVecI &hard) { return values[hard]; };
    auto skim = ROOT::RDataFrame("Events", words[1])
                    .Define("hard", [](const RVecF &pt) { return pt > 30; }, {"Jet_pt"})
                    .Filter([](const RVecI &hard) { return Sum(hard) >= 2; }, {"hard"})
                    .Define("pt", keep, {"Jet_pt", "hard"})
                    .Define("eta", keep, {"Jet_eta", "hard"})
                    .Define("phi", keep, {"Jet_phi", "hard"})
                    .Define("mass", keep, {"Jet_mass", "hard"});
    ROOT::RDF::RSnapshotOptions options;
    options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kZSTD;
    options.fCompressionLevel = 1;
    auto start = std::chrono::steady_clock::now();
    skim.Snapshot("Events", words[2],
                  {"MET_pt", "MET_phi", "pt", "eta", "phi", "mass", "nMuon", "Muon_pt", "Muon_eta"},
                  options);
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("%g\n", taken.count());
}
