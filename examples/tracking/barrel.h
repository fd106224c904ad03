// A barrel tracker in a solenoid, and the fit that its examples share.
#include <tracking.wf>

// With no map, the field is a constant bz. -D MAP takes it from `--table field=FILE`.
#ifdef MAP
table grid double field[][][2]; // r z Br Bz
param double metres_per_unit = 1;
param bool mirror_z = true;
inline field_cell magnet(vec3 at) {
    return rz_field(field, at, metres_per_unit, 1, mirror_z ? MIRROR_Z_NORMAL : 0);
}
#else
param double bz = 3.5;
inline field_cell magnet(vec3 at) { return solenoid_field(bz); }
#endif

param double sigma_u = 10e-6, sigma_v = 30e-6; // of a hit, round the barrel and along it
param double thickness = 300e-6;               // of each layer's silicon
param double mass = 0.13957;
param double tolerance = 1e-7;

#define MAX_PATH 5 // from one layer to the next

inline track_hit barrel_hit(double radius, double u, double v) {
    return (track_hit){cylinder_surface(radius), u, v, sigma_u, sigma_v, silicon(thickness)};
}

// Seeds, filters and smooths, and then goes back to the beam line.
track_fit fit_track(const track_hit hits[]) {
    track_state smoothed[len(hits)];
    track_fit fit = helix_seed(magnet, hits, len(hits));
    fit = kalman_smooth(magnet, hits, len(hits), fit, (fit_settings){mass, MAX_PATH, tolerance},
                        smoothed);
    if (fit.status != TRACK_ARRIVED) return fit;
    double jacobian[5][5];
    fit.status =
        transport(magnet, &fit.state, perigee_surface(0, 0), -MAX_PATH, tolerance, jacobian).status;
    return fit;
}
