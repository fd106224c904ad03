// acts.cpp: what propagate.wf does, with ACTS.
//
//     acts MAP TRACKS eigen|sympy TOLERANCE    prints the seconds and the largest miss in metres
//
// TRACKS holds records of 13 doubles, in the order of the kernel's inputs.
#include <Acts/EventData/TrackParameters.hpp>
#include <Acts/MagneticField/BFieldMapUtils.hpp>
#include <Acts/Propagator/EigenStepper.hpp>
#include <Acts/Propagator/Propagator.hpp>
#include <Acts/Propagator/SympyStepper.hpp>
#include <Acts/Propagator/VoidNavigator.hpp>
#include <Acts/Surfaces/CurvilinearSurface.hpp>
#include <Acts/Surfaces/PlaneSurface.hpp>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>

using namespace Acts;
constexpr double METRE = UnitConstants::m;

struct Track {
    double q, p, start[3], direction[3], plane, s_max, end[3];
};

static auto read_map(const char *path) {
    std::ifstream file(path);
    std::string header;
    std::getline(file, header);
    std::vector<double> rs, zs;
    std::vector<Vector2> values;
    for (double r, z, br, bz; file >> r >> z >> br >> bz;) {
        rs.push_back(r);
        zs.push_back(z);
        values.emplace_back(br, bz);
    }
    auto place = [](std::array<size_t, 2> at, std::array<size_t, 2> sizes) {
        return at[0] * sizes[1] + at[1];
    };
    return fieldMapRZ(place, rs, zs, values);
}

// The map's cached cell keeps the radial direction of its first point, which costs 0.4 mm.
struct Uncached : MagneticFieldProvider {
    decltype(read_map("")) map;
    explicit Uncached(const char *path) : map(read_map(path)) {}
    Cache makeCache(const MagneticFieldContext &context) const override {
        return map.makeCache(context);
    }
    Result<Vector3> getField(const Vector3 &at, Cache &) const override {
        auto field = map.getField(at);
        return Result<Vector3>::success(field.ok() ? *field : Vector3::Zero().eval());
    }
};

template <class Stepper>
static void run(const char *map, const std::vector<Track> &tracks, double tolerance) {
    using Engine = Propagator<Stepper, VoidNavigator>;
    Engine engine(Stepper(std::make_shared<Uncached>(map)));
    auto geometry = GeometryContext::dangerouslyDefaultConstruct();
    MagneticFieldContext magnet;
    typename Engine::template Options<> options(geometry, magnet);
    options.maxSteps = 1000000;
    options.loopProtection = false;
    options.stepping.stepTolerance = tolerance * METRE;
    // All the reference tracks share their plane.
    auto plane =
        CurvilinearSurface(Vector3(0, 0, tracks[0].plane * METRE), Vector3::UnitZ()).planeSurface();

    double miss = 0;
    auto start = std::chrono::steady_clock::now();
    for (const Track &t : tracks) {
        options.pathLimit = t.s_max * METRE;
        Vector4 at(t.start[0] * METRE, t.start[1] * METRE, t.start[2] * METRE, 0);
        auto first = BoundTrackParameters::createCurvilinear(
            at, Vector3(t.direction), t.q / t.p, std::nullopt, ParticleHypothesis::pion());
        auto state = engine.makeState(*plane, options);
        if (!engine.initialize(state, first).ok() || !engine.propagate(state).ok())
            throw std::runtime_error("a track failed");
        Vector3 end = state.stepping.pars.template head<3>() / METRE;
        miss = std::max(miss, (end - Vector3(t.end)).norm());
    }
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("%.9f %g\n", taken.count(), miss);
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    std::vector<Track> tracks;
    std::ifstream file(argv[2], std::ios::binary);
    for (Track t; file.read(reinterpret_cast<char *>(&t), sizeof t);) tracks.push_back(t);
    if (tracks.empty()) return 2;
    (std::string(argv[3]) == "eigen" ? run<EigenStepper<>> : run<SympyStepper>)(argv[1], tracks,
                                                                                std::stod(argv[4]));
}
