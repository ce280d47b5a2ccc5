import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
from matplotlib.figure import Figure

from spinsift import plot
from spinsift.io import read_fasta, write_report
from spinsift.motifs import Motif, chaotic_sampler, discover, scan

HOSTILE = "</title></td><script>document.title='run'</script><img/src=x>$\\frac$"

# Appended to a copy of the report, to learn what the browser made of it.
PROBE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const boxes = all(".figures .logo").map(logo => logo.getBoundingClientRect());
document.body.textContent = JSON.stringify({
  logos: boxes.filter(box => box.width > 200 && box.height > 100).length,
  bars: all(".motif rect").length,
  marks: all(".tracks rect").length,
  foreign: all("img, link, iframe, [src], [href]").length + document.scripts.length - 1,
  overflows: document.documentElement.scrollWidth > innerWidth,
  named: [document.title, document.querySelector(".tracks th").textContent].map(encodeURIComponent),
});
</script>"""


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def peaks(examples):
    return read_fasta(examples / "planted.fa")


@pytest.fixture(scope="module")
def found(peaks):
    return discover(peaks, max_motifs=2)


def test_a_logos_letters_are_as_high_as_their_bits(ax):
    plot.logo(Motif([[1, 0, 0, 0], [1, 1, 1, 1], [0, 1, 1, 0]], name=HOSTILE), ax=ax)
    boxes = [path.get_extents() for path in ax.collections[0].get_paths()]
    stacks = [(box.intervalx.mean(), box.y0, box.y1) for box in boxes]
    np.testing.assert_allclose(stacks, [(1, 0, 2), (3, 0, 0.5), (3, 0.5, 1)], atol=0.02)
    ax.figure.draw_without_rendering()


def test_the_reverse_logo_is_mirrored(ax):
    plot.logo([[1, 0, 0, 0], [1, 1, 1, 1]], reverse_complement=True, ax=ax)
    (path,) = ax.collections[0].get_paths()
    assert path.get_extents().intervalx.mean() == pytest.approx(2, abs=0.02)


def test_site_positions_count_every_site(ax, peaks, found):
    for sites, count in [(found[0], len(found[0].sites)), (t := scan(found[0], peaks), len(t))]:
        counts, edges, _ = plot.site_positions(sites, peaks, ax=ax).patches[-1].get_data()
        assert counts.sum() == count
        assert abs(edges[counts.argmax()]) < 30


def test_spike_plots_show_the_run(ax):
    with pytest.warns(UserWarning, match="skipped"):
        run = chaotic_sampler(["TTACGTAA", "AC", "ACGTCCCCA"], 4, sweeps=40, record_spikes=True)
    assert len(plot.spike_raster(run, 2, ax=ax).lines[0].get_xdata()) == run.spike_train(2).sum()
    line = plot.spike_statistics(run, "lv", 0, ax=Figure().subplots()).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), run.lv[0])
    image = plot.spike_statistics(run, "firing_rate", ax=Figure().subplots()).images[0]
    np.testing.assert_array_equal(image.get_array()[2], run.firing_rate[2])
    with pytest.raises(ValueError, match="record_spikes"):
        plot.spike_statistics(chaotic_sampler(["ACGT", "ACGT"], 2, sweeps=2), ax=ax)


def test_a_report_of_nothing_says_so(tmp_path):
    write_report([], ["ACGT"], tmp_path / "report.html", title=HOSTILE)
    page = (tmp_path / "report.html").read_text()
    assert "No motif was found" in page
    assert "<script" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_in_a_browser(tmp_path, peaks, found):
    named = {f"{HOSTILE}{index or ''}": record.seq for index, record in enumerate(peaks)}
    write_report(found, named, path := tmp_path / "report.html", title=HOSTILE)
    # Without its policy the page would run any script that a name had brought in.
    path.write_text(re.sub("<meta http-equiv.*", "", path.read_text()) + PROBE)
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [*browser, *offline, "--window-size=600,900", "--dump-dom", path.as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(re.search("<body>(.*})", page)[1])
    assert list(map(unquote, seen.pop("named"))) == [HOSTILE, HOSTILE]
    assert seen.pop("bars") > 20
    marks = sum((motif.sites.sequence < 50).sum() for motif in found)
    assert seen == {"logos": 2, "marks": marks, "foreign": 0, "overflows": False}
