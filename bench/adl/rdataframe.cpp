// rdataframe.cpp: ADL 1 to 8 in compiled RDataFrame, with typed lambdas and the arithmetic of the
// kernels in examples/adl.
//
// For each line "QUERY FILE" on standard input it prints one of JSON: the seconds that the event
// loop took, and the bins of each histogram.
#include <ROOT/RDataFrame.hxx>
#include <ROOT/RVec.hxx>
#include <TH1D.h>

#include <chrono>
#include <cmath>
#include <iostream>

using floats = const ROOT::RVecF &;
using ints = const ROOT::RVecI &;
using histogram = ROOT::RDF::RResultPtr<TH1D>;
using model = ROOT::RDF::TH1DModel;

struct p4 {
    double px, py, pz, e;

    static p4 of(double pt, double eta, double phi, double m) {
        double x = pt * std::cos(phi), y = pt * std::sin(phi), z = pt * std::sinh(eta);
        return {x, y, z, std::sqrt(x * x + y * y + z * z + m * m)};
    }
    p4 operator+(const p4 &o) const { return {px + o.px, py + o.py, pz + o.pz, e + o.e}; }
    double mass() const { return std::sqrt(std::max(e * e - px * px - py * py - pz * pz, 0.0)); }
    double pt() const { return std::sqrt(px * px + py * py); }
};

static bool has_z_candidate(floats pt, floats eta, floats phi, floats mass, ints charge) {
    for (size_t i = 0; i < pt.size(); i++)
        for (size_t j = i + 1; j < pt.size(); j++) {
            if (charge[i] == charge[j]) continue;
            p4 a = p4::of(pt[i], eta[i], phi[i], mass[i]),
               b = p4::of(pt[j], eta[j], phi[j], mass[j]);
            double m = (a + b).mass();
            if (60 < m && m < 120) return true;
        }
    return false;
}

struct trijet {
    double pt;
    size_t a, b, c;
};

static trijet best_trijet(floats pt, floats eta, floats phi, floats mass) {
    size_t n = pt.size();
    ROOT::VecOps::RVecN<p4, 32> jet(n);
    for (size_t i = 0; i < n; i++) jet[i] = p4::of(pt[i], eta[i], phi[i], mass[i]);
    double closest = INFINITY;
    trijet best = {0, 0, 1, 2};
    for (size_t i = 0; i < n; i++)
        for (size_t j = i + 1; j < n; j++) {
            p4 pair = jet[i] + jet[j];
            for (size_t k = j + 1; k < n; k++) {
                double distance = std::fabs((pair + jet[k]).mass() - 172.5);
                if (distance < closest) closest = distance, best = {0, i, j, k};
            }
        }
    best.pt = (jet[best.a] + jet[best.b] + jet[best.c]).pt();
    return best;
}

static bool near_lepton(double jet_eta, double jet_phi, floats pt, floats eta, floats phi) {
    for (size_t i = 0; i < pt.size(); i++) {
        if (!(pt[i] > 10)) continue;
        double along = jet_eta - eta[i], around = std::fabs(jet_phi - phi[i]);
        if (around > M_PI) around = 2 * M_PI - around;
        if (along * along + around * around < 0.4 * 0.4) return true;
    }
    return false;
}

static double clean_ht(floats pt, floats eta, floats phi, floats mu_pt, floats mu_eta,
                       floats mu_phi, floats e_pt, floats e_eta, floats e_phi) {
    double sum = 0;
    for (size_t i = 0; i < pt.size(); i++)
        if (pt[i] > 30 && !near_lepton(eta[i], phi[i], mu_pt, mu_eta, mu_phi) &&
            !near_lepton(eta[i], phi[i], e_pt, e_eta, e_phi))
            sum += pt[i];
    return sum;
}

struct lepton {
    p4 momentum;
    double pt, phi;
    int charge;
    bool is_muon;
};

// Negative if the event has no pair.
static double third_lepton_mt(floats mu_pt, floats mu_eta, floats mu_phi, floats mu_mass, ints mu_q,
                              floats e_pt, floats e_eta, floats e_phi, floats e_mass, ints e_q,
                              float met, float met_phi) {
    ROOT::VecOps::RVecN<lepton, 16> l;
    for (size_t i = 0; i < mu_pt.size(); i++)
        l.push_back({p4::of(mu_pt[i], mu_eta[i], mu_phi[i], mu_mass[i]), mu_pt[i], mu_phi[i],
                     mu_q[i], true});
    for (size_t i = 0; i < e_pt.size(); i++)
        l.push_back(
            {p4::of(e_pt[i], e_eta[i], e_phi[i], e_mass[i]), e_pt[i], e_phi[i], e_q[i], false});
    int n = (int)l.size(), a = -1, b = -1;
    double closest = INFINITY, pt = -INFINITY, phi = 0;
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            if (l[i].is_muon != l[j].is_muon || l[i].charge == l[j].charge) continue;
            double distance = std::fabs((l[i].momentum + l[j].momentum).mass() - 91.2);
            if (distance < closest) closest = distance, a = i, b = j;
        }
    if (a < 0) return -1;
    for (int i = 0; i < n; i++)
        if (i != a && i != b && l[i].pt > pt) pt = l[i].pt, phi = l[i].phi;
    return std::sqrt(2 * pt * met * (1 - std::cos(phi - met_phi)));
}

static std::vector<histogram> book(ROOT::RDataFrame &events, const std::string &query) {
    const model met(query.c_str(), "", 100, 0, 200), jet_pt(query.c_str(), "", 100, 15, 60);
    if (query == "q1") return {events.Histo1D<float>(met, "MET_pt")};
    if (query == "q2") return {events.Histo1D<ROOT::RVecF>(jet_pt, "Jet_pt")};
    if (query == "q3") {
        auto central = [](floats pt, floats eta) { return pt[abs(eta) < 1]; };
        return {
            events.Define("pt", central, {"Jet_pt", "Jet_eta"}).Histo1D<ROOT::RVecF>(jet_pt, "pt")};
    }
    if (query == "q4") {
        auto two_hard = [](floats pt) {
            return std::count_if(pt.begin(), pt.end(), [](float x) { return x > 40; }) >= 2;
        };
        return {events.Filter(two_hard, {"Jet_pt"}).Histo1D<float>(met, "MET_pt")};
    }
    if (query == "q5")
        return {events.Filter([](int n) { return n >= 2; }, {"nMuon"})
                    .Filter(has_z_candidate,
                            {"Muon_pt", "Muon_eta", "Muon_phi", "Muon_mass", "Muon_charge"})
                    .Histo1D<float>(met, "MET_pt")};
    if (query == "q6") {
        auto btag = [](const trijet &t, floats tag) {
            return std::max({tag[t.a], tag[t.b], tag[t.c]});
        };
        auto best = events.Filter([](int n) { return n >= 3; }, {"nJet"})
                        .Define("best", best_trijet, {"Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass"})
                        .Define("pt", [](const trijet &t) { return t.pt; }, {"best"})
                        .Define("btag", btag, {"best", "Jet_btagDeepFlavB"});
        return {best.Histo1D<double>({"q6_pt", "", 100, 15, 40}, "pt"),
                best.Histo1D<float>({"q6_btag", "", 100, 0, 1}, "btag")};
    }
    if (query == "q7")
        return {events
                    .Define("ht", clean_ht,
                            {"Jet_pt", "Jet_eta", "Jet_phi", "Muon_pt", "Muon_eta", "Muon_phi",
                             "Electron_pt", "Electron_eta", "Electron_phi"})
                    .Histo1D<double>({"q7", "", 100, 15, 200}, "ht")};
    return {events.Filter([](int mu, int e) { return mu + e >= 3; }, {"nMuon", "nElectron"})
                .Define("mt", third_lepton_mt,
                        {"Muon_pt", "Muon_eta", "Muon_phi", "Muon_mass", "Muon_charge",
                         "Electron_pt", "Electron_eta", "Electron_phi", "Electron_mass",
                         "Electron_charge", "MET_pt", "MET_phi"})
                .Filter([](double mt) { return mt >= 0; }, {"mt"})
                .Histo1D<double>(met, "mt")};
}

int main() {
    for (std::string query, path; std::cin >> query >> std::ws && std::getline(std::cin, path);) {
        ROOT::RDataFrame events("Events", path);
        std::vector<histogram> histograms = book(events, query);
        auto start = std::chrono::steady_clock::now();
        histograms[0].GetValue();
        std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
        std::cout << "{\"seconds\": " << seconds.count() << ", \"bins\": {";
        for (histogram &h : histograms) {
            std::cout << (&h == histograms.data() ? "\"" : ", \"") << h->GetName() << "\": [";
            for (int bin = 0; bin <= h->GetNbinsX() + 1; bin++)
                std::cout << (bin ? ", " : "") << (long)h->GetBinContent(bin);
            std::cout << "]";
        }
        std::cout << "}}" << std::endl;
    }
}
