// plain_rkn.h: propagation as one would write it by hand for CUDA: a thread for each track,
// adaptive Runge-Kutta-Nystrom steps, and three bilinear look-ups in each. nvcc may fuse what it
// likes.
#ifndef WF_BENCH_PLAIN_RKN_H
#define WF_BENCH_PLAIN_RKN_H

struct rz_map {
    const double2 *values; // (Br, Bz), with z the faster index, from r = z = 0
    int rs, zs;
    double per_metre;
};

__device__ static double3 operator+(double3 a, double3 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}
__device__ static double3 operator*(double k, double3 a) { return {k * a.x, k * a.y, k * a.z}; }
__device__ static double3 cross(double3 a, double3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

__device__ static double3 look_up(const rz_map &map, double3 x) {
    double square = x.x * x.x + x.y * x.y + 1e-300, inverse = rsqrt(square);
    double u = square * inverse * map.per_metre, v = x.z * map.per_metre;
    if (!(u < map.rs - 1 && v >= 0 && v < map.zs - 1)) return {0, 0, 0};
    int i = (int)u, k = (int)v;
    u -= i;
    v -= k;
    const double2 *at = map.values + i * map.zs + k;
    double2 a = __ldg(at), b = __ldg(at + 1), c = __ldg(at + map.zs), d = __ldg(at + map.zs + 1);
    double br = (1 - u) * (a.x + v * (b.x - a.x)) + u * (c.x + v * (d.x - c.x));
    double bz = (1 - u) * (a.y + v * (b.y - a.y)) + u * (c.y + v * (d.y - c.y));
    return {br * inverse * x.x, br * inverse * x.y, bz};
}

// To the plane z = `plane`, from below, or to the end of the path.
__device__ static double3 plain_rkn(const rz_map &map, double3 x, double3 t, double qop,
                                    double plane, double left, double tolerance) {
    double charge = 0.299792458 * qop, h = 0.1;
    double3 k1 = charge * cross(t, look_up(map, x));
    for (int trial = 0; trial < 1000000 && left > 0 && fabs(plane - x.z) > 1e-8; trial++) {
        h = fmin(fabs(h), left);
        if (t.z > 0) h = fmin(h, (plane - x.z) / t.z);
        double3 middle = look_up(map, x + 0.5 * h * t + 0.125 * h * h * k1);
        double3 k2 = charge * cross(t + 0.5 * h * k1, middle);
        double3 k3 = charge * cross(t + 0.5 * h * k2, middle);
        double3 k4 = charge * cross(t + h * k3, look_up(map, x + h * t + 0.5 * h * h * k3));
        double3 d = k1 + k4 + -1 * (k2 + k3);
        double error = h * h * (fabs(d.x) + fabs(d.y) + fabs(d.z));
        if (error <= tolerance) {
            x = x + h * t + h * h * (1.0 / 6) * (k1 + k2 + k3);
            t = t + h * (1.0 / 6) * (k1 + k4 + 2 * (k2 + k3));
            t = rsqrt(t.x * t.x + t.y * t.y + t.z * t.z) * t;
            left -= h;
            k1 = charge * cross(t, look_up(map, x));
        }
        h *= fminf(fmaxf(0.9f * sqrtf(sqrtf((float)tolerance / (float)error)), 0.25f), 4);
    }
    return x;
}

#endif
