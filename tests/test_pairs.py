"""A gang whose 32-bit values lie two registers' worth to one computes the interpreter's bits."""

import numpy as np
import pytest
from kernelgen.devices import INSTRUCTION_SETS, compilers, instruction_sets

KERNEL = """
input float x; input int8_t small; input uint16_t word;
output rows r(float y, uint32_t bits, double wide);

static float smooth(float values[4], bool up) {
    for (int i = 1; i < 4; i++) values[i] = fmaf(values[i - 1], up ? 0.5f : -0.25f, values[i]);
    return floorf(values[3]) + ceilf(values[2]) - truncf(values[1]) * rintf(values[0]);
}

void event(void) {
    float values[4] = {x, sqrtf(fabsf(x)), x / (small + 0.5f), -x * word};
    uint32_t bits = float_to_bits(x) * 2654435761u;
    int level = (int)bits >> (word & 31);
    for (int i = 0; i < (small & 3); i++) {
        if (bits < 1u << 31 && level <= small) continue;
        bits = ~(bits << 3) ^ (uint32_t)-level | (bits == word);
        values[bits >> 30] += (float)bits * 0x1p-30f + (float)level;
    }
    float y = smooth(values, x != small) + smooth(values, level > 0) + tanhf(x) + logf(x);
    fill(r, y < 9 ? y : 9, bits + (uint32_t)fminf(fabsf(x), 4e9f) + (int)(x > 2 ? 2 : 1), y * 0.1);
}
"""


@pytest.mark.toolchain
@pytest.mark.parametrize("turn", range(2))
@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_pairs_keep_the_bits(warpfold, isa, turn):
    if isa not in instruction_sets():
        pytest.skip(f"this processor lacks {isa}")
    rng, data = np.random.default_rng(1), warpfold.folder / "data.npz"
    x = rng.normal(0, 3, 1001) * 10.0 ** rng.integers(-3, 10, 1001)
    x[:5] = np.nan, np.inf, -np.inf, -0.0, 1e-40
    small, word = rng.integers(-128, 128, 1001, "i1"), rng.integers(0, 1 << 16, 1001, "u2")
    np.savez(data, x=x.astype("f4"), small=small, word=word)
    kernel, lanes = warpfold.kernel(KERNEL), 2 * (turn + 1) * INSTRUCTION_SETS[isa][0]
    words = ["--device", "cpu", "--schedule", f"isa={isa},lanes={lanes},inline={1 + 999 * turn}"]
    assert "const wf32 " in warpfold("emit", kernel, *words).stdout
    found = warpfold.run(kernel, data, *words, env={"WARPFOLD_CC": compilers()[-turn]})
    assert found["digest"] == warpfold.run(kernel, data, "--device", "reference")["digest"]


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_refilled_lanes_read_their_own_events(warpfold, isa):
    if isa not in instruction_sets():
        pytest.skip(f"this processor lacks {isa}")
    kernel = """input int start; output sum s;
        void event(void) {
            unsigned n = start * 3 + 1, mixed = 0;
            for (; n > 1; n = n & 1 ? 3 * n + 1 : n >> 1)
                for (int i = 0; i < 2; i++)
                    mixed = (mixed ^ n ^ mixed >> 7) * 2654435761u + (n << i);
            fill(s, mixed);
        }"""
    np.savez(warpfold.folder / "data.npz", start=np.arange(500, dtype="i4"))
    schedule = f"isa={isa},lanes={2 * INSTRUCTION_SETS[isa][0]},refill=half,effort=1"
    words = ["--device", "cpu", "--schedule", schedule]
    source = warpfold("emit", warpfold.kernel(kernel), *words).stdout
    assert "const wu32 " in source and "wf_claim(t, " in source
    found = warpfold.run(kernel, "data.npz", *words)
    assert found["digest"] == warpfold.run(kernel, "data.npz", "--device", "reference")["digest"]
