// The part of nested.py that needs ROOT. It repeats some PHYSLITE columns into a larger file, and
// prints the seconds that RDataFrame takes to sum them there, and the sums.
#include <cstdio>
#include <vector>

#include <ROOT/RDataFrame.hxx>
#include <TError.h>
#include <TFile.h>
#include <TStopwatch.h>
#include <TTree.h>

#ifdef __ROOTCLING__
#pragma link C++ class std::vector<std::vector<int>> + ;
#pragma link C++ class std::vector<std::vector<float>> + ;
#endif

static const char *const COLUMNS[] = {"AnalysisJetsAuxDyn.NumTrkPt500",
                                      "AnalysisJetsAuxDyn.SumPtTrkPt500",
                                      "AnalysisJetsAuxDyn.EnergyPerSampling"};

template <class T> double total(const ROOT::RVec<std::vector<T>> &lists) {
    double sum = 0;
    for (const auto &list : lists)
        for (T x : list) sum += x;
    return sum;
}

// Baskets are small, as in PHYSLITE, so that the repeats do not help the compression.
static void repeat(const char *sample, const char *path, int times) {
    TFile in(sample), out(path, "RECREATE", "", in.GetCompressionSettings());
    auto source = in.Get<TTree>("CollectionTree");
    source->SetBranchStatus("*", false);
    for (auto name : COLUMNS) source->SetBranchStatus(name, true);
    TTree *tree = source->CloneTree(0);
    tree->SetAutoFlush(source->GetEntries());
    for (int i = 0; i < times; i++)
        for (long entry = 0; entry < source->GetEntries(); entry++) {
            source->GetEntry(entry);
            tree->Fill();
        }
    tree->Write();
}

void nested_rdataframe(const char *sample, const char *path, int times, int rounds) {
    gErrorIgnoreLevel = kError; // ATLAS's classes have no dictionaries here
    repeat(sample, path, times);
    for (int round = 0; round < rounds; round++) {
        TStopwatch watch;
        ROOT::RDataFrame frame("CollectionTree", path);
        auto a = frame.Define("a", total<int>, {COLUMNS[0]}).Sum<double>("a");
        auto b = frame.Define("b", total<float>, {COLUMNS[1]}).Sum<double>("b");
        auto c = frame.Define("c", total<float>, {COLUMNS[2]}).Sum<double>("c");
        double sums[] = {*a, *b, *c};
        printf("timed %g %.17g %.17g %.17g\n", watch.CpuTime(), sums[0], sums[1], sums[2]);
    }
}
