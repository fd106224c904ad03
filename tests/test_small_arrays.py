"""Unrolling, the splitting of small arrays and `inline` change the code, and never the result."""

import re

import pytest

MATRICES = """
output sum total;
inline void multiply(double c[4][4], const double a[4][4], const double b[4][4]) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 3; k >= 0; k--) c[i][j] = fma(a[i][k], b[k][j], c[i][j]);
}
void event(void) {
    double a[4][4], b[4][4], c[4][4];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) a[i][j] = event_number() / (1.0 + i + 2 * j);
    multiply(b, a, a);
    multiply(c, b, a);
    fill(total, c[3][0] + c[3][3]);
}
"""

AWKWARD = """
param int rounds = 3, beyond = 0;
output rows r(int a[6], int b[5], bool seen[4], int last);
void event(void) {
    int e = event_number(), a[6], b[5], i = 1;
    bool seen[4];
    for (; i < 6; i++) {
        int fresh[2];
        fresh[i & 1] = e + i;
        if (e % 7 == i) break;
        if (e % 3 == i) continue;
        a[i] = a[i - 1] + fresh[0];
    }
    for (int n = 0; n < rounds + e % 2; n++)
        for (unsigned k = 0; k != 4; k += 2) seen[k + (n == 1)] = a[k] > n;
    for (int k = 0; k < 5; k++) {
        b[k] = a[k] + 1;
        if (e % 5 == k) k++;
    }
    for (int k = 0; k < 0; k++) b[k + 9] = 1;
    for (int k = 0; k < 7; k++)
        if (k < 6 || (beyond && e == 20)) a[k] += k;
    fill(r, a, b, seen, i);
}
"""


def test_matrices_become_scalars(warpfold):
    code = warpfold("emit", warpfold.kernel(MATRICES), "--schedule", "lanes=1,inline=1").stdout
    body = re.search(r"void wf_event\(.*?\n}\n", code, re.DOTALL)[0]
    assert "wf_fma" in body
    assert not re.search(r"for \(|function\d|x\d+\[", body)


def test_unrolled_loops_keep_their_meaning(warpfold, device):
    wanted = warpfold.run(AWKWARD, "-n", 43, "--device", "reference")["digest"]
    assert warpfold.run(AWKWARD, "-n", 43, "--device", device)["digest"] == wanted
    message = warpfold.fail(AWKWARD, "-n", 43, "--set", "beyond=1", "--device", device)
    assert "event 20" in message


@pytest.mark.parametrize(("limit", "status"), [(17, 1), (18, 0)])
def test_unrolled_steps_are_counted_exactly(warpfold, limit, status):
    kernel = """
        param int rounds = 3;
        output sum total;
        void event(void) {
            int a[5];
            for (int n = 0; n < rounds; n++)
                for (int k = 0; k < 5; k++) a[k] += n;
            fill(total, a[4]);
        }"""
    for device in ["reference", "cpu"]:
        words = ["-n", 9, "--max-steps", limit, "--device", device]
        warpfold("run", warpfold.kernel(kernel), *words, status=status)
