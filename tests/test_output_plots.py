"""SVG and HTML results: their geometry against the numbers, and the page in a real browser."""

import math
import re
from xml.etree import ElementTree

import pytest
from browser import Browser
from outputs import HOSTILE, save

SVG = "{http://www.w3.org/2000/svg}"
PIXEL = 0.11  # coordinates are written to a tenth of a pixel, and two of them make a distance


def chart_of(warpfold, output, fills):
    """The one chart of a kernel with one event."""
    save(warpfold, "r.svg", kernel=f"output {output}; void event(void) {{ {fills} }}", events=1)
    (chart,) = ElementTree.parse(warpfold.folder / "r.svg").findall(f".//{SVG}svg")
    return chart


def numbers(path):
    return [float(number) for number in re.findall(r"-?[\d.]+", path.get("d"))]


def path_of(chart, kind):
    return chart.find(f".//*[@class='{kind}']")


def texts(element):
    return ["^".join(text.itertext()) for text in element.iter(f"{SVG}text")]


def ticks(chart, anchor, coordinate, shift=0.0):
    """Each tick label of one axis, and where its tick is."""
    labels = chart.find(f"{SVG}g[@text-anchor='{anchor}']")
    return dict(zip(texts(labels), (float(t.get(coordinate)) - shift for t in labels), strict=True))


def test_bins_and_errors_lie_where_the_ticks_say(warpfold):
    fills = "fill(h, 1, 4), fill(h, 1, -3), fill(h, 3, -2), fill(h, 50, 7);"
    chart = chart_of(warpfold, 'weighted histogram h(edges(0, 2, 4, 10, "x"))', fills)
    x, y = ticks(chart, "middle", "x"), ticks(chart, "end", "y", 4.5)
    steps = [
        x["0"],
        y["0"],
        (y["0"] + y["2"]) / 2,
        x["2"],
        y["−2"],
        x["4"],
        y["0"],
        x["10"],
        y["0"],
    ]
    assert numbers(path_of(chart, "series")) == pytest.approx(steps, abs=PIXEL)
    errors = [x["1"], y["−4"], x["1"], y["6"], x["3"], y["−4"], x["3"], y["0"]]
    assert numbers(path_of(chart, "errors")) == pytest.approx(errors, abs=PIXEL)
    assert "7 of 6 out of range" in texts(chart)


def test_steep_spectra_and_logarithmic_axes_get_log_scales(warpfold):
    fills = "fill(s, 2, 1e4), fill(s, 20, 100), fill(s, 200, 1);"
    chart = chart_of(warpfold, "sum s(logarithmic(3, 1, 1000))", fills)
    x, y = ticks(chart, "middle", "x"), ticks(chart, "end", "y", 4.5)
    steps = [y["10^4"], x["10"], y["10^2"], x["10^2"], y["1"], x["10^3"]]
    assert numbers(path_of(chart, "series"))[2:-1] == pytest.approx(steps, abs=PIXEL)
    assert x["10^2"] - x["10"] == pytest.approx(x["10"] - x["1"], abs=2 * PIXEL)


def test_a_map_colours_the_cells_that_were_filled(warpfold):
    fills = "fill(h, 0.5, 2.5), fill(h, 2.5, 0.5), fill(h, 2.5, 0.5);"
    chart = chart_of(warpfold, "histogram h(regular(4, 0, 4), regular(3, 0, 3))", fills)
    x, y = ticks(chart, "middle", "x"), ticks(chart, "end", "y", 4.5)
    dark, bright = path_of(chart, "map")
    assert numbers(dark) == pytest.approx([x["0"], y["2"], x["1"], y["3"], x["0"]], abs=PIXEL)
    assert numbers(bright) == pytest.approx([x["2"], y["0"], x["3"], y["1"], x["2"]], abs=PIXEL)
    assert dark.get("fill") < "#50" and bright.get("fill") > "#f0"


@pytest.mark.parametrize(
    "axis",
    [
        "regular(3, -1e308, 1e308)",
        "regular(2, 1, 1 + 0x1p-51)",
        "regular(2, 0, 1e-320)",
        "logarithmic(3, 1e-300, 1e300)",
        "logarithmic(3, 1, 1.001)",
        "integer(4000000000000, 4000000000003)",
        "regular(100003, 0, 1)",
    ],
)
@pytest.mark.parametrize("value", ["1.7e308", "-5e-324", "NAN"])
def test_extreme_numbers_stay_inside_the_frame(warpfold, axis, value):
    fills = f"fill(m, 1, {value}), fill(m, 0, {value}), fill(m, 4e12, {value});"
    chart = chart_of(warpfold, f"max m({axis})", fills)
    left, top, right, bottom, _ = numbers(path_of(chart, "frame"))
    points = re.findall(r"M(\S+) (\S+?)h0", path_of(chart, "series").get("d"))
    assert bool(points) == (value != "NAN") == ("not finite" not in " ".join(texts(chart)))
    assert all(left <= float(x) <= right and top <= float(y) <= bottom for x, y in points)


def test_bytes_that_xml_forbids_are_spelt_out(warpfold):
    chart = chart_of(warpfold, r'histogram h(regular(1, 0, 1, "a\x01 \xef\xbf\xbf μ"))', "")
    assert r"a\x01 \xef\xbf\xbf μ" in texts(chart)


def test_further_axes_become_panels_and_projections(warpfold):
    kernel = """
        output histogram h(integer(0, 2), category("a", "b"), integer(0, 2), integer(0, 2));
        void event(void) { fill(h, 0, "b", 0, 0); }
    """
    save(warpfold, "r.svg", kernel=kernel)
    charts = ElementTree.parse(warpfold.folder / "r.svg").findall(f".//{SVG}svg")
    assert [texts(chart)[:2] for chart in charts[::3]] == [[f"h: {c}", "projection"] for c in "ab"]
    assert [len(path_of(chart, "map")) for chart in charts] == [0, 0, 0, 1, 1, 1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


# The texts, among those that show, that leave their chart or run into one another.
BADLY_PLACED = """all('svg[role=img]').filter(svg => svg.checkVisibility()).flatMap(svg => {
    const edge = svg.querySelector('rect').getBoundingClientRect();
    const texts = all('text', svg), boxes = texts.map(text => text.getBoundingClientRect());
    const leaves = a => a.left < edge.left || a.right > edge.right || a.top < edge.top ||
        a.bottom > edge.bottom;
    const meet = (a, b) => a != b && a.left + 1 < b.right && b.left + 1 < a.right &&
        a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return texts.filter((_, i) => leaves(boxes[i]) || boxes.some(b => meet(boxes[i], b)))
        .map(text => svg.ariaLabel + ': ' + text.textContent);
})"""


def test_the_page_and_the_picture_in_a_browser(warpfold, browser):
    outputs = save(warpfold, "r.html", "r.svg")
    for name in ["r.svg", "r.html"]:
        browser.open(warpfold.folder / name)
        requests = [
            sent["request"]["url"] for sent in browser.reported("Network.requestWillBeSent")
        ]
        assert requests == [(warpfold.folder / name).as_uri()]
        assert browser.reported("Log.entryAdded") == []
        assert browser("all('script, parsererror').length") == 0
        assert HOSTILE in browser("all('text').map(text => text.textContent)")
        assert browser(BADLY_PLACED) == []

    cells = browser("all('table')[0].innerText").splitlines()
    assert f"total\tsum\t{outputs['total']['value']!r}" in cells
    assert f"huge\tsum\t{2000 * (2**63 - 1)}" in cells
    peak = outputs["mass"]["value"]["storage"]["values"][63]
    assert f"[91, 91.5): {peak}" in browser("all('.tip').map(tip => tip.textContent)")
    assert "1 fill had a NaN coordinate" in browser("all('figcaption')[0].innerText")

    # On a log scale a bin's height is its logarithm, and on a linear one its count.
    counts = outputs["mass"]["value"]["storage"]["values"][61:64]
    shown = "all('.series', all('figure')[0]).filter(path => path.checkVisibility())"
    for scale in [math.log, float, math.log]:
        (path,) = browser(f"{shown}.map(path => path.getAttribute('d'))")
        a, b, c = (float(y) for y in re.findall(r"V([\d.]+)", path)[60:63])
        share = (scale(counts[1]) - scale(counts[0])) / (scale(counts[2]) - scale(counts[0]))
        assert b == pytest.approx(a + share * (c - a), abs=2 * PIXEL)
        browser.click("all('label')[0]")

    browser("all('input').forEach(box => box.click())")
    assert browser(BADLY_PLACED) == []
    browser.open(warpfold.folder / "r.html", width=400)
    assert browser("document.documentElement.scrollWidth") <= 400
