"""Field maps, the helix and the Runge-Kutta stepper, against references and against each other."""

import itertools

import numpy as np
import pytest
from tracking_model import rows, write_columns, write_map

QUICK = ["--schedule", "effort=1"]
ARRIVED, AT_PATH_LIMIT, LOST = range(3)


def solenoid(node):
    r, z = node
    return [0.4 * r * z / (1 + z**4), 2.5 / (1 + z**4 + r**4)]


def quadrupole(node):
    x, y, z = node
    return [3 * y + x * z, 3 * x + 0.5 * np.cos(3 * z), 0.3 + x * y * z]


RZ_AXES = [np.linspace(0, 1, 6), np.linspace(-1.5, 1.5, 11)]
# One axis is as uneven as a file may be, so that the first guess of a cell can be wrong.
XYZ_AXES = [np.linspace(-0.5, 0.5, 5), [-0.6, -0.294, 0.012, 0.306, 0.6], np.linspace(-0.2, 0.7, 4)]


@pytest.fixture
def maps(tmp_path):
    rz = write_map(tmp_path / "rz.txt", RZ_AXES, solenoid)
    xyz = write_map(tmp_path / "xyz.txt", XYZ_AXES, quadrupole)
    return {"rz": rz, "xyz": xyz}


@pytest.mark.parametrize(
    ("name", "kind", "file", "metres"),
    [
        ("cms", "rz", "cms_solenoid_rz.csv", 0.01),
        ("ild", "rz", "ild_solenoid_rz.txt", 0.001),
        ("quad80", "xyz", "Quad80MagneticField.TABLE", 1),
    ],
)
def test_the_reference_tracks(warpfold, examples, shared_data, name, kind, file, metres):
    tracks = shared_data(f"fields/{name}_tracks.csv")
    wanted = np.genfromtxt(tracks, delimiter=",", names=True)
    words = ["--table", f"field={shared_data(f'fields/{file}')}", "--set", "tolerance=1e-10"]
    words += ["--set", f"metres_per_unit={metres}", *QUICK]
    kernel = examples / "tracking" / f"propagate_{kind}.wf"
    end = rows(warpfold, kernel, "end", tracks, *words, device="cpu")
    assert len(end["s"]) == 100
    assert np.sqrt(sum((end[c] - wanted[c]) ** 2 for c in "xyz")).max() < 2e-8
    for column in ["s", "tx", "ty", "tz"]:
        assert np.abs(end[column] - wanted[column]).max() < 1e-7
    short = np.sum(wanted["s"] < wanted["s_max"])
    stops = end["result"]["outputs"]["stop"]["value"]["storage"]["values"]
    assert stops == [short, 100 - short, 0]


def random_tracks(path, count):
    random = np.random.default_rng(2)
    columns = {name: random.normal(0, 0.05, count) for name in ["x0", "y0", "z0"]}
    columns |= {name: random.normal(0, 1, count) for name in ["tx0", "ty0", "tz0"]}
    columns |= {"q": random.choice([-1, 1], count), "p": 10 ** random.uniform(-1, 1, count)}
    columns |= {"plane_axis": random.integers(0, 3, count), "plane": np.full(count, 0.8)}
    columns["p"][3] = 0  # and so is lost
    return write_columns(path, **columns, s_max=np.full(count, 2.5))


def test_every_device_gives_the_same_ends(warpfold, examples, maps, device):
    words = [random_tracks(warpfold.folder / "tracks.npy", 37), "--table", f"field={maps['rz']}"]
    kernel = examples / "tracking" / "propagate_rz.wf"
    wanted = warpfold.run(kernel, *words, "--device", "reference")
    assert all(wanted["outputs"]["stop"]["value"]["storage"]["values"])
    assert warpfold.run(kernel, *words, "--device", device, *QUICK)["digest"] == wanted["digest"]


LOOK_UP = """
#include <tracking.wf>
table grid double rz[][][2], xyz[][][][3];
param double unit = 1, tesla = 1;
param int rz_mirrors = 0, xyz_mirrors = 0;
input double at[3];
output rows b(double rz[3], double xyz[3]);
field_cell one(vec3 x) { return rz_field(rz, x, unit, tesla, rz_mirrors); }
field_cell other(vec3 x) { return xyz_field(xyz, x, unit, tesla, xyz_mirrors); }
void event(void) {
    vec3 x = {at[0], at[1], at[2]}, p = field_at(one, x), q = field_at(other, x);
    fill(b, (double[]){p.x, p.y, p.z}, (double[]){q.x, q.y, q.z});
}
"""


def interpolate(axes, field, point):
    """Each node counts by the product of its tent functions, which are zero beyond the map."""
    tents = [
        [np.interp(x, axis, height, 0, 0) for height in np.eye(len(axis))]
        for axis, x in zip(axes, point, strict=True)
    ]
    nodes = zip(itertools.product(*axes), itertools.product(*tents), strict=True)
    return sum(np.prod(weights) * np.array(field(node)) for node, weights in nodes)


def tables(maps):
    return [word for name, path in maps.items() for word in ("--table", f"{name}={path}")]


def look_up(warpfold, maps, points, **settings):
    words = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    path = write_columns(warpfold.folder / "at.npy", at=points)
    return rows(warpfold, LOOK_UP, "b", path, *tables(maps), *words)


def test_look_ups_interpolate_in_any_units_and_are_zero_outside(warpfold, maps):
    corners = [[0.5, 0.6, 0.7], [-0.5, -0.6, -0.2], [1, 0, -1.5], [0, 0, 0.3], [0, 0, 1.6]]
    corners.append([0.1, 0.006, 0.2])
    points = np.vstack([corners, np.random.default_rng(3).normal(0, 0.45, (40, 3))])
    b = look_up(warpfold, maps, points / 64, unit=1 / 64, tesla=-0.1)
    for point, rz, xyz in zip(points, b["rz"], b["xyz"], strict=True):
        r = np.hypot(*point[:2])
        br, bz = interpolate(RZ_AXES, solenoid, (r, point[2]))
        assert -10 * rz == pytest.approx([*(br * point[:2] / (r or 1)), bz], abs=1e-13)
        assert -10 * xyz == pytest.approx(interpolate(XYZ_AXES, quadrupole, point), abs=1e-13)
    for name in maps:
        assert 10 < np.any(b[name], axis=1).sum() < len(points)


@pytest.mark.parametrize(("flags", "sign"), [(1, -1), (8, 1)], ids=["normal", "tangent"])
def test_mirrors(warpfold, maps, flags, sign):
    points = np.random.default_rng(4).uniform(0, 0.45, (10, 3))
    plain = look_up(warpfold, maps, points)
    for axis in range(3):
        flip = np.where(np.arange(3) == axis, -1, 1)
        b = look_up(warpfold, maps, points * flip, xyz_mirrors=flags << axis, rz_mirrors=flags << 2)
        assert np.array_equal(b["xyz"], sign * flip * plain["xyz"])
    assert np.array_equal(b["rz"], sign * flip * plain["rz"])


def test_half_a_map_and_a_mirror_give_the_tracks_of_the_whole(warpfold, examples, maps):
    half = write_map(warpfold.folder / "half.txt", [RZ_AXES[0], RZ_AXES[1][5:]], solenoid)
    words = [examples / "tracking" / "propagate_rz.wf", "end"]
    words += [random_tracks(warpfold.folder / "tracks.npy", 20), "--set", "tolerance=1e-7"]
    whole = rows(warpfold, *words, "--table", f"field={maps['rz']}")
    folded = rows(warpfold, *words, "--table", f"field={half}", "--set", "mirror_z=true")
    assert whole["z"].min() < -1.5
    for column in "sxyz":
        assert folded[column] == pytest.approx(whole[column], abs=1e-8)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("unit=0", "metres_per_unit_is_positive"),
        ("rz_mirrors=1", "the_only_mirror_is_in_z"),
        ("xyz_mirrors=9", "each_plane_is_one_kind_of_mirror"),
    ],
)
def test_a_wrong_setting_is_named(warpfold, maps, setting, message):
    path = write_columns(warpfold.folder / "at.npy", at=[[0, 0, 0]])
    words = [path, *tables(maps), "--set", setting, "--device", "reference"]
    assert message in warpfold.fail(LOOK_UP, *words)


@pytest.mark.parametrize("damage", ["moved", "repeated"])
def test_an_irregular_map_is_refused_with_its_line(warpfold, examples, maps, damage):
    lines = maps["rz"].read_text().splitlines()
    lines[16] = "0.27 0.3 0 1" if damage == "moved" else lines[2]
    maps["rz"].write_text("\n".join(lines))
    words = [random_tracks(warpfold.folder / "tracks.npy", 4), "--table", f"field={maps['rz']}"]
    assert "line 17" in warpfold.fail(examples / "tracking" / "propagate_rz.wf", *words)


# Goes from one surface to another, and again from starts that are shifted in each parameter.
MOVE = """
#include <tracking.wf>
table grid double rz[][][2], xyz[][][][3];
input double start[5];
input int from_surface, to_surface, field;
input double max_path;
param bool differences = false;
output rows moved(int status, double path, double end[7], double jacobian[5][5],
                  double covariance[5][5], double shifted[5][5]);

field_cell helix(vec3 x) { return solenoid_field(2); }
field_cell level(vec3 x) { return formula_field((vec3){0, 0, 2}); }
field_cell wavy(vec3 x) { return formula_field((vec3){0.3 * x.z, sin(2 * x.x), 2 - x.y * x.y}); }
field_cell round_map(vec3 x) { return rz_field(rz, x, 1, 1, 0); }
field_cell box_map(vec3 x) { return xyz_field(xyz, x, 1, 1, 0); }
field_cell none(vec3 x) { return solenoid_field(0); }

surface numbered(int n) {
    return n == 0   ? perigee_surface(0.01, -0.02)
           : n == 1 ? cylinder_surface(0.3)
           : n == 2 ? plane_surface((vec3){0.4, 0, 0.2}, (vec3){2, 0.5, 1}, (vec3){0, 1, 0})
           : n == 3 ? cylinder_surface(1.2)
                    : axis_plane(2, 0.9);
}

void go(field_cell magnet(vec3)) {
    track_state first = {numbered(from_surface)};
    for (int i = 0; i < 5; i++) {
        first.parameters[i] = start[i];
        for (int j = 0; j < 5; j++) first.covariance[i][j] = 1.0 / (1 + i + j);
    }
    surface to = numbered(to_surface);
    track t = track_of_state(first);
    track_end e = propagate(magnet, &t, to, max_path, 1e-9);

    track_state last = first;
    double jacobian[5][5], shifted[5][5];
    if (differences) transport(magnet, &last, to, max_path, 1e-9, jacobian);
    for (int j = 0; j < 5 && differences; j++) {
        for (int way = -1; way <= 1; way += 2) {
            track_state beside = first;
            beside.parameters[j] += way * 2e-5;
            track other = track_of_state(beside);
            propagate(magnet, &other, to, max_path, 1e-9);
            beside = state_of_track(to, other);
            for (int i = 0; i < 5; i++) shifted[i][j] += way * beside.parameters[i] / 4e-5;
        }
    }
    vec3 x = t.position, d = t.direction;
    fill(moved, e.status, e.path, (double[]){x.x, x.y, x.z, d.x, d.y, d.z, t.qop}, jacobian,
         last.covariance, shifted);
}

void event(void) {
    if (field == 0) go(helix);
    if (field == 1) go(level);
    if (field == 2) go(wavy);
    if (field == 3) go(round_map);
    if (field == 4) go(box_map);
    if (field == 5) go(none);
}
"""
PERIGEE, INNER, TILTED, OUTER, END_CAP = range(5)
HELIX, LEVEL, WAVY, ROUND_MAP, BOX_MAP, NO_FIELD = range(6)


def move(warpfold, maps, cases, *words):
    names = ["field", "from_surface", "to_surface", "max_path", "start"]
    columns = dict(zip(names, zip(*cases, strict=True), strict=True))
    path = write_columns(warpfold.folder / "cases.npy", **columns)
    return rows(warpfold, MOVE, "moved", path, *tables(maps), *words)


def test_jacobians_match_finite_differences(warpfold, maps):
    at_perigee, on_layer = [0.003, 0.02, 0.4, 1.1, -0.6], [0.05, 0.1, 0.2, 0.5, 0.7]
    legs = [
        (PERIGEE, INNER, 5, at_perigee),
        (INNER, TILTED, 5, on_layer),
        (TILTED, PERIGEE, -5, on_layer),
    ]
    cases = [(field, *leg) for field in (HELIX, WAVY, ROUND_MAP, BOX_MAP) for leg in legs]
    # These leave or enter a map, by each kind of edge.
    cases += [(field, INNER, OUTER, 5, on_layer) for field in (HELIX, ROUND_MAP, BOX_MAP, NO_FIELD)]
    cases += [(BOX_MAP, END_CAP, TILTED, -5, [0.2, 0.1, -0.2, 0.1, 0.4])]
    moved = move(warpfold, maps, cases, "--set", "differences=true")
    assert list(moved["status"]) == [ARRIVED] * len(cases)
    before = 1 / (1 + np.add.outer(range(5), range(5)))
    for i, (case, jacobian) in enumerate(zip(cases, moved["jacobian"], strict=True)):
        assert jacobian == pytest.approx(moved["shifted"][i], abs=2e-5), case
        assert moved["covariance"][i] == pytest.approx(jacobian @ before @ jacobian.T, abs=1e-12)


def test_the_helix_and_the_stepper_agree_on_first_crossings(warpfold, maps):
    """Forwards and backwards, from within and without, after turning round, and never."""
    random, legs = np.random.default_rng(5), []
    for start, to in itertools.product([PERIGEE, INNER, TILTED, OUTER], range(5)):
        for way in (-2.5, 2.5):
            a, b = random.uniform(-1, 1, 2)
            qop = random.choice([-1, 1]) * random.uniform(1, 6)
            angles = [3 * a, 1.5 + b] if start == PERIGEE else [a, b]
            legs.append((start, to, way, [*random.uniform(-0.2, 0.2, 2), *angles, qop]))
    exact, stepped = (move(warpfold, maps, [(f, *leg) for leg in legs]) for f in (HELIX, LEVEL))
    assert list(exact["status"]) == list(stepped["status"])
    assert 10 < np.sum(exact["status"] == AT_PATH_LIMIT) < len(legs) - 10
    assert exact["path"] == pytest.approx(stepped["path"], abs=1e-8)
    assert exact["end"] == pytest.approx(stepped["end"], abs=1e-8)
    for (start, to, _, _), path in zip(legs, exact["path"], strict=True):
        assert (path == 0) == (start == to)


def test_loopers_and_nonsense_end_with_a_status(warpfold, maps):
    looper, straight = [0, 0, 0, np.pi / 2, 10], [0, 0, 0, np.pi / 4, 0]
    cases = [
        (HELIX, PERIGEE, OUTER, 1e6, looper),
        (HELIX, PERIGEE, TILTED, 1e6, looper),
        (ROUND_MAP, PERIGEE, OUTER, 3, looper),
        (HELIX, PERIGEE, OUTER, np.inf, looper),
        (NO_FIELD, PERIGEE, END_CAP, -np.inf, straight),
        (ROUND_MAP, PERIGEE, END_CAP, -np.inf, straight),
        *((f, PERIGEE, OUTER, 3, [0, np.nan, 0, 1, 1]) for f in (HELIX, WAVY, BOX_MAP)),
        (WAVY, PERIGEE, OUTER, np.nan, straight),
        *((f, PERIGEE, END_CAP, np.inf, straight) for f in (HELIX, NO_FIELD, BOX_MAP)),
    ]
    moved = move(warpfold, maps, cases)
    assert list(moved["status"]) == [AT_PATH_LIMIT] * 3 + [LOST] * 7 + [ARRIVED] * 3
    assert list(moved["path"][:3]) == [1e6, 1e6, 3]
    radius = 1 / (0.299792458 * 2 * 10)
    turn = 1e6 / radius
    on_circle = [0.01 + radius * np.sin(turn), -0.02 - radius * (1 - np.cos(turn))]
    assert moved["end"][0][:2] == pytest.approx(on_circle, abs=1e-8)
    assert moved["path"][-3:] == pytest.approx(0.9 * np.sqrt(2), abs=1e-12)


def test_a_solenoid_field_that_changes_is_refused(warpfold):
    kernel = """
        #include <tracking.wf>
        output count n;
        field_cell magnet(vec3 at) { return solenoid_field(at.x < 1 ? 2 : 0); }
        void event(void) {
            track t = {{0}, {1}, 0.01};
            fill(n);
            propagate(magnet, &t, no_surface(), 2, 1e-6);
        }"""
    assert "the_same_everywhere" in warpfold.fail(kernel, "-n", 1, "--device", "reference")
