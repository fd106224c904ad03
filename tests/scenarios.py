"""Small jobs that between them use every part of the product, and the files that they read."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).parent / "fixtures"

# What is folded, parsed or rounded here comes out otherwise in any mode but IEEE 754's default.
TOUR = """#include <tables.wf>
#ifndef TENTH
#define TENTH 0.1
#endif
input double x;
input float items[] = {};
param float gain[2] = {0.3, 1e-40};
param double offset = 1.0 / 3;
table grid double factors[];
table double extra[] = {};
output sum tiny;
output sum length;
output weighted mean average;
output min least;
output weighted histogram spectrum(logarithmic(7, 1e-3, 3.3, "x (1,5 GeV)"));
output histogram narrow(regular(3, 0, 1e-309), category("a", "b"));
output rows kept(double x, float y[2]);

void event(void) {
    double weight = lookup_clamped(factors, x) * gain[0] + offset + TENTH * 3;
    fill(tiny, 1e-320 / 3 + x * 1e-315 + gain[1] * 1e-275 + (has(extra) ? extra[0] * 1e-275 : 0));
    for (int i = 0; i < len(items); i++) fill(least, items[i] / 3);
    fill(length, len(items));
    fill(average, x / 7, weight);
    fill(spectrum, x, weight);
    fill(narrow, x, "b");
    fill(kept, x, (float[2]){x / 3, gain[1]});
}
"""

KERNELS = {
    "tour.wf": TOUR,
    "x.wf": "input double x; output sum s; void event(void) { fill(s, x); }",
    "xy.wf": "input double x, y; output sum s; void event(void) { fill(s, x * y); }",
    "list.wf": """input double x[]; output sum s;
        void event(void) { double copy[len(x)]; for (int i = 0; i < len(x); i++) {
            copy[i] = x[i]; fill(s, copy[i]); } }""",
    "tables.wf": """#include "outputs.h"
        table uint32_t mask[][3]; table double plain[], packed[], text[][2];
        table grid double map[][][2], nodes[][];
        table struct { float sf; double low; } named[]; table struct { double x; } fields[];
        void event(void) {
            fill(s, named[1].sf + named[1].low + fields[2].x);
            fill(s, mask[1][2] + plain[3] + packed[4] + text[1][1] + map[1][1][1] + nodes[1][1]);
        }""",
    "outputs.h": "output sum s;",
    "rows.wf": """output rows a(int n, float list[]); output rows b(double x);
        output rows c(int n, float list[]);
        output histogram h(regular(5, 0, 1200));
        void event(void) { int n = event_number(); float list[2] = {n, 0.5};
            list[1] += pow(sin(n) + 2, cos(n)); // takes long enough for a checkpoint to fall due
            for (int i = 0; i < n / 1100 * 9; i++) list[1] += uniform();
            fill(a, n, list); fill(b, n / 8.0); fill(c, n, list); fill(h, n); }""",
    "read_a.wf": """input int n; input float list[]; output sum s;
        void event(void) { fill(s, event_number() * (n + list[0] + list[1])); }""",
    "fault.wf": "input double x; output sum s; void event(void) { assert(x < 2); fill(s, x); }",
    "mistake.wf": "output sum total; void event(void) { fill(totl, 1); }",
}

XS = [0.1, 0.7, 3e-310, -5e-324, 1e-3, 0.3, 1.1, 2.5, 0.30000000000000004, 1 / 3, 1e-20, 1e22]
ON_TOUR = "tour.wf x.csv --table factors=factors.csv"
ROWS = "rows.wf -n 1200 --rows a=out/a.root --rows b=out/b.csv --rows c=out/c.npz"
ONE = "--device reference --threads 1"
CHECKPOINTED = f"run {ROWS} {ONE} --checkpoint out/checkpoint.json"

# Each is a command line, with x.csv on its standard input. "host" stands for tests/tools/host.c.
SCENARIOS = {
    "emit": "emit tour.wf --device cpu",
    "emit for a GPU": "emit tour.wf --device cuda -DTENTH=0.1 -I out",
    "a mistake": "run mistake.wf -n 1",
    "a fault": f"run fault.wf x.csv {ONE}",
    "reference": f"run {ON_TOUR} --device reference --threads 3 --trace out/trace.json",
    "cpu": f"run {ON_TOUR} --device cpu --threads 2 --schedule effort=1",
    "cpu, cold": "run x.wf x.npy --device cpu --threads 1 --schedule effort=1",
    "auto, cold": "run list.wf muons.root --column x=Muon_pt --threads 2",
    "cuda": "run list.wf muons.root --column x=Muon_pt --device cuda --threads 1",
    "pipe": f"run x.wf - {ONE}",
    "csv": f"run x.wf --allow-repeats x.csv x.csv.gz utf16.csv @list.txt x.np* {ONE}",
    "columns side by side": f"run xy.wf x=x.npy y=packed.npz {ONE}",
    "ttree": "run list.wf shapes-zlib.root shapes-lz4.root shapes-lzma.root shapes-zstd.root "
    f"--column x=list {ONE}",
    "rntuple": f"run list.wf ntuples.root --tree packed --column x=summary.clusters.x {ONE}",
    "tables": "run tables.wf -n 2 --table mask=mask.json --table plain=x.npy --table packed=x.npz "
    "--table named=factors.csv --table fields=x.npz "
    "--table text=factors.csv:low,sf --table map=histograms.root:map --table nodes=nodes.txt "
    f"{ONE}",
    "ls": "ls ntuples.root --json",
    "ls --declare": "ls muons.root --declare",
    "formats": "show saved.json -o out/r.json -o out/r.root -o out/r.svg "
    "-o out/r.html -o out/r.txt",
    "rows": f"run {ROWS} --device reference --threads 2",
    "checkpoint": f"{CHECKPOINTED} --checkpoint-every 1e-3",
    "resume": CHECKPOINTED,
    "merge": "merge shard0.json shard1.json -o out/r.json",
    "add": "add shard0.json:0.5 shard1.json --partial -o out/r.json",
    "hist": "hist Muon_pt muons.root --where MET_pt>20 --where nMuon "
    f"--weight genWeight -n 50 {ONE}",
    "stats": f"stats sqrt(x) x.npy {ONE}",
    "explain": f"explain rows.wf -n 99 --profile {FIXTURES}/profiles/h100.json -o out/r.html",
    "devices": "devices --json",
    "tune": "tune x.wf x.npy --device cpu --threads 1 --budget 0.02 --no-study -o out/r.html",
    "probe": "probe --device cpu --budget 0.02 -o out/r.html",
    "host": "host cpu",
}

# These are slow, and what they report depends on the clock and on what they find to work.
SURVEYS = ["devices", "tune", "probe"]

# A compiler that does each piece of work only once.
THRIFTY_CC = """#!/bin/sh
kept="$0.$(cksum <"$1")$4"
[ -f "$kept" ] || { cc "$@" && cp "$3" "$kept.$$" && mv "$kept.$$" "$kept"; } || exit
cp "$kept" "$3"
"""


def make_files(folder, binary):
    for name, text in KERNELS.items():
        (folder / name).write_text(text)
    for pattern in "muons.root", "shapes-*.root", "ntuples.root", "histograms.root":
        for path in FIXTURES.glob(pattern):
            shutil.copy(path, folder)
    csv = "x\n" + "".join(f"{x!r}\n" for x in XS)
    (folder / "x.csv").write_text(csv)
    (folder / "x.csv.gz").write_bytes(gzip.compress(csv.encode()))
    (folder / "utf16.csv").write_text(csv, "utf-16")
    (folder / "list.txt").write_text("x.csv\n")
    np.save(folder / "x.npy", XS)
    np.savez(folder / "x.npz", x=XS)
    np.savez_compressed(folder / "packed.npz", y=XS)
    (folder / "factors.csv").write_text("low,high,sf\n0,1e-310,0.1\n1e-310,0.3,0.7\n0.3,inf,1.1\n")
    (folder / "nodes.txt").write_text("0 0 1\n0 0.1 2\n1 0 3\n1 0.1 4\n")
    (folder / "mask.json").write_text(json.dumps({"273158": [[1, 1283]], "273302": [[11, 459]]}))
    (folder / "cc").write_text(THRIFTY_CC)
    (folder / "cc").chmod(0o755)
    for name, shard in ("saved", "0/1"), ("shard0", "0/2"), ("shard1", "1/2"):
        words = f"run {ON_TOUR} {ONE} --shard {shard} -o {name}.json".split()
        subprocess.run([binary, *words], cwd=folder, check=True, capture_output=True)
    return folder


def link_files(source, folder):
    for path in source.iterdir():
        (folder / path.name).symlink_to(path)
    (folder / "out").mkdir()


def timeless(content):
    """Output without what differs from one run to the next: times, rates and schedules."""
    content = re.sub(rb"events? in [^<\n]*", b"events", content)
    content = re.sub(rb'"run": \{.*', b"", content)
    return re.sub(rb'"checksum": "\w+"', b"", content)
