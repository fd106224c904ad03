"""What the tests of the output formats share: a kernel with every kind of output, and ROOT."""

import shutil
import subprocess

import pytest

# Every name in it would be markup, if it did not stay text.
HOSTILE = "</text><script>alert('&amp;')</script>"

EVERY_KIND = f"""
output count n;
output sum total, jets, huge;
output mean average;
output min low;
output max high, never;
output histogram mass(regular(120, 60, 120, "m [GeV]")), pt(logarithmic(30, 1, 1000, "pT"));
output histogram map(regular(20, -3, 3, "η"), edges(-3, -1, 0, 0.1, 2, "φ"));
output weighted histogram cuts(category("all", "{HOSTILE}", "{"long " * 60}", label = "{HOSTILE}"));
output weighted histogram varied(regular(30, 60, 120), category("nominal", "up", "down"));
output weighted histogram cube(regular(4, -3, 3), integer(-1, 3, "jets"), edges(-2, 0, 1, 3));
output mean profile(regular(12, -3, 3)), surface(integer(0, 3), regular(5, -3, 3));
output weighted mean volume(regular(2, -3, 3), category("even", "odd"), integer(0, 3));
output sum per(integer(0, 5));
output histogram empty(regular(10, 0, 1e-7));

void event(void) {{
    double x = normal(), y = x + normal(), w = 1 + normal();
    double m = 91 + tan(M_PI * (uniform() - 0.5));
    int j = -log(uniform());
    fill(n);
    fill(total, m), fill(jets, j), fill(huge, LONG_MAX), fill(average, x);
    fill(low, x), fill(high, x);
    fill(mass, event_number() == 3 ? NAN : m), fill(pt, exp(3 + 1.5 * x)), fill(map, x, y);
    for (int i = 0; i <= j && i < 3; i++) fill(cuts, i, w);
    for (int i = 0; i < 3; i++) fill(varied, m + i, i, w);
    fill(cube, x, j, y, w);
    fill(profile, x, y), fill(surface, j, x, y), fill(volume, x, j % 2, j, y, w), fill(per, j, x);
}}
"""


def save(warpfold, *names, kernel=EVERY_KIND, events=2000):
    """Runs a kernel into files of those names, and returns its outputs as parsed JSON."""
    words = [word for name in names for word in ("-o", name)]
    kernel = "#include <limits.h>\n" + kernel
    return warpfold.run(kernel, "-n", events, "--device", "reference", *words)["outputs"]


class Root:
    """Runs ROOT's programs in a folder. It skips the test unless `root` is on the PATH."""

    def __init__(self, folder):
        if not shutil.which("root"):
            pytest.skip("ROOT is not on the PATH")
        self.folder = folder

    def __call__(self, *words):
        """Returns what a program prints. A warning from ROOT fails the test."""
        done = subprocess.run(map(str, words), cwd=self.folder, capture_output=True, text=True)
        complaints = [line for line in done.stderr.splitlines() if not line.startswith("Info in")]
        assert (done.returncode, complaints) == (0, []), done.stderr
        return done.stdout

    def macro(self, text):
        (self.folder / "macro.C").write_text(text)
        return self("root", "-l", "-b", "-q", "macro.C").split("macro.C...\n")[1]
