// An isobar model of the decay D0 -> K- pi+ pi0, in GeV. Its constants are roughly the real ones.
#define RESONANCES 8

const double parent = 1.86484, daughters[3] = {0.49368, 0.13957, 0.13498};

// Each resonance decays into two daughters, and leaves the third as its bachelor.
//                             rho(770) K*-  K*0  K0*-  K0*0  K2*0  K*(1680)-  rho(1700)
const int bachelors[RESONANCES] = {0, 1, 2, 1, 2, 2, 1, 0};
const int spins[RESONANCES] = {1, 1, 1, 0, 0, 2, 1, 1};

// The first resonance has the coupling 1, so the first row is that of the decays without any.
param double coupling[RESONANCES][2];

// The last two peak beyond the plot's edge, so their shapes are not fitted.
param double mass[RESONANCES - 2], width[RESONANCES - 2];
const double far_mass[2] = {1.718, 1.72}, far_width[2] = {0.322, 0.25};

inline double square(double x) { return x * x; }

// The square of either daughter's momentum, where a and b together have the squared mass s.
inline double momentum2(double s, double a, double b) {
    return (s - square(a + b)) * (s - square(a - b)) / (4 * s);
}

// The square of Blatt and Weisskopf's barrier factor, for a radius of 1.5 / GeV.
inline double barrier2(int spin, double q2) {
    double z = 2.25 * q2;
    return spin == 0 ? 1 : spin == 1 ? 1 / (1 + z) : 1 / (9 + z * (3 + z));
}

// At the squared masses of K- pi+ and of K- pi0.
inline double intensity(double s01, double s02) {
    double m2[3] = {square(daughters[0]), square(daughters[1]), square(daughters[2])};
    double s[3] = {square(parent) + m2[0] + m2[1] + m2[2] - s01 - s02, s02, s01}; // by bachelor
    double re = coupling[0][0], im = coupling[0][1];
    for (int r = 0; r < RESONANCES; r++) {
        int c = bachelors[r], a = (c + 1) % 3, b = (c + 2) % 3, spin = spins[r];
        bool is_far = r >= RESONANCES - 2;
        double m = is_far ? far_mass[r - (RESONANCES - 2)] : mass[r];
        double g = is_far ? far_width[r - (RESONANCES - 2)] : width[r];

        // Zemach's angular factors.
        double above = square(parent) - m2[c], apart = m2[a] - m2[b];
        double z = s[a] - s[b] + above * apart / s[c];
        double outer = s[c] - 2 * (square(parent) + m2[c]) + square(above) / s[c];
        double inner = s[c] - 2 * (m2[a] + m2[b]) + square(apart) / s[c];
        double angular = spin == 0 ? 1 : spin == 1 ? z : z * z - outer * inner / 3;

        // A Breit-Wigner whose width runs. What depends on the event is kept apart from what
        // depends on the params, which is then computed once for each run.
        double q2 = momentum2(s[c], daughters[a], daughters[b]), f2 = barrier2(spin, q2);
        double p2 = momentum2(m * m, daughters[a], daughters[b]);
        double here = sqrt(q2 / s[c]) * f2 * (spin == 0 ? 1 : spin == 1 ? q2 : q2 * q2);
        double at_peak = sqrt(p2) / m * barrier2(spin, p2) *
                         (spin == 0   ? 1
                          : spin == 1 ? p2
                                      : p2 * p2);
        double d = m * m - s[c], w = here * (m * g / at_peak);
        double size = angular * sqrt(f2) / (d * d + w * w);

        double x = r ? coupling[r][0] : 1, y = r ? coupling[r][1] : 0;
        re += size * (x * d - y * w);
        im += size * (x * w + y * d);
    }
    return re * re + im * im;
}
