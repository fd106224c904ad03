// fits_roofit.cpp: RooFit's side of the mixture fit in fits.py.
//
// It reads the number of events, their values, and each parameter's start and limits. For each back
// end it prints the seconds of Migrad and Hesse, with any code compiled, the minimum, and whether
// the fit succeeded.
#include <RooAddPdf.h>
#include <RooDataSet.h>
#include <RooGaussian.h>
#include <RooMinimizer.h>
#include <RooMsgService.h>
#include <RooRealVar.h>

#include <cstdio>
#include <ctime>
#include <iostream>
#include <memory>
#include <string>

int main(int count, char **back_ends) {
    RooMsgService::instance().setGlobalKillBelow(RooFit::ERROR);
    RooRealVar x("x", "", 0, 100);
    RooDataSet data("data", "", x);
    int events = 0;
    std::cin >> events;
    for (double value = 0; events-- && std::cin >> value; data.add(x)) x.setVal(value);

    RooArgList params, peaks, fractions;
    for (double start = 0, low = 0, high = 0; std::cin >> start >> low >> high;) {
        std::string name = "p" + std::to_string(params.size());
        params.addOwned(std::make_unique<RooRealVar>(name.c_str(), "", start, low, high));
    }
    auto param = [&](int k) -> RooRealVar & { return static_cast<RooRealVar &>(params[k]); };
    for (int k = 0; k < 10; k++) {
        std::string name = "peak" + std::to_string(k);
        peaks.addOwned(std::make_unique<RooGaussian>(name.c_str(), "", x, param(k), param(10 + k)));
        if (k < 9) fractions.add(param(20 + k));
    }
    RooAddPdf model("model", "", peaks, fractions);
    std::unique_ptr<RooAbsCollection> start{params.snapshot()};

    for (int i = 1; i < count; i++) {
        params.assign(*start);
        std::unique_ptr<RooAbsReal> nll{model.createNLL(data, RooFit::EvalBackend(back_ends[i]))};
        RooMinimizer minimiser(*nll);
        minimiser.setPrintLevel(-1);
        std::clock_t began = std::clock();
        int status = minimiser.minimize("Minuit2", "Migrad");
        status |= minimiser.hesse();
        double seconds = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
        std::printf("%s %g %.17g %d\n", back_ends[i], seconds, nll->getVal(), status == 0);
    }
}
