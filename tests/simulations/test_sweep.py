"""Sweeps, their baselines, and the report in a real browser."""

import json
import os
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from deployed import wait_for
from studies import blobs, command, mistake, report, run, write
from zerorate.linalg import one_thread
from zerorate.studies.loading import load_study
from zerorate.studies.schema import SweepSection
from zerorate.studies.settings import Settings
from zerorate_simulations import runs
from zerorate_simulations.examples import locate
from zerorate_simulations.sweep import split_learning
from zerorate_simulations.sweep.bench import Bench
from zerorate_simulations.sweep.findings import MEASURES, against_split_learning, front, recommended
from zerorate_simulations.sweep.methods import methods_for
from zerorate_simulations.sweep.points import Point, averaged

SCRIPT, FORMULA = "<script>alert(1)", "=1+1"


@one_thread()
def points(study, method, seed=0, **grid):
    bench = Bench(study, SweepSection(**grid), seed)
    pieces = next(group[method] for group in methods_for(study) if method in group)(bench)
    return [point for _, measure in pieces for point in measure()]


@pytest.mark.parametrize(
    ("task", "key", "flags"),
    [
        ("classify", "accuracy", {"total_bits": 4}),
        ("classify", "accuracy", {"dims": 1, "design_bytes": 1500}),
        ("test", "mean_error", {"bits": 2, "rows": 2}),
    ],
)
def test_a_point_with_reuse_is_what_separate_processes_give(folder, tmp_path, task, key, flags):
    study = load_study(folder, task)
    grid = {name: [2 * value, value] for name, value in flags.items()}
    point = points(study, "zerorate", 1, learner="linear", **grid)[-1]
    simulated = runs.simulate(study, Settings(learner="linear", seed=1, **flags)).report
    assert point.score == simulated[key]
    assert point.design_bytes == simulated["bytes"]["design"]["up"] + simulated["bytes"]["design"]["down"]
    assert point.bits_per_decision == simulated["bits_per_decision"]


def test_the_baselines_on_rows_reach_what_they_should_and_pay_for_it(tmp_path):
    frames = blobs(600)
    study = load_study(write(tmp_path, frames))
    found = {
        name: points(study, name, bits=8, dims=1)
        for name in ("pooled", "pca", "best-node", "vote", "summed-ratios")
    }
    values, labels = frames["left"].join(frames["right"], on="id").drop("id"), frames["labels"]["label"]
    reference = LogisticRegression().fit(values[:450], labels[:450]).score(values[450:], labels[450:])
    for name in ("pooled", "summed-ratios"):
        assert found[name][0].score == pytest.approx(reference, abs=0.02)
    assert found["best-node"][0].score == pytest.approx(2 / 3, abs=0.1)
    assert found["vote"][-1].score > 0.95
    bits = {name: own[-1].bits_per_decision for name, own in found.items()}
    assert bits == {
        "pooled": 4 * 32,
        "pca": 2 * 8,
        "best-node": 2,
        "vote": 2 * 3 * 8,
        "summed-ratios": 2 * 3 * 8,
    }
    assert found["pooled"][0].design_bytes == pytest.approx(450 * 4 * 4, abs=100)


@pytest.mark.parametrize("bits", [32, 4])
def test_split_learning_learns_and_is_charged_for_each_step_of_one_run(tmp_path, bits):
    study = load_study(write(tmp_path, blobs(512)))
    curve = list(split_learning._points(Bench(study, SweepSection(), 0), 2, bits))
    assert curve[-1].score > 0.95
    payload = curve[-1].design_rounds * 2 * 2 * 64 * 2 * bits / 8  # nodes, directions, rows, width
    assert 0.5 * payload < curve[-1].design_bytes < payload + curve[-1].design_rounds * 4 * 55
    assert bits < 32 or curve[-1].design_bytes > payload


def test_errors_of_a_known_law_match_the_binomial_and_types_match_one_number():
    study = load_study(locate("shared-noise"))
    found = {
        name: points(study, name, rows=40, bits=12, trials=300)[0]
        for group in methods_for(study)
        for name in group
    }
    counts = np.arange(41)
    alone = np.minimum(binom.pmf(counts, 40, 0.5), binom.pmf(counts, 40, 0.62)).sum() / 2
    assert [found[name].score for name in ("best-node", "summed-ratios")] == pytest.approx([alone] * 2)
    assert found["pooled"].score <= found["zerorate"].score < 0.6 * alone
    assert found["types"].score == pytest.approx(found["zerorate"].score, rel=0.1)
    assert found["zerorate"].observed == pytest.approx(found["zerorate"].score, abs=0.04)
    assert (found["pooled"].bits_per_decision, found["types"].bits_per_decision) == (80, 12)


def test_risks_are_ordered_as_theory_says():
    study = load_study(locate("log-linear"))
    found = {
        name: points(study, name, dims=1, bits=10, trials=200)[0]
        for group in methods_for(study)
        for name in group
    }
    stated = [found[name].stated for name in ("pooled", "types", "zerorate", "singular-vectors")]
    assert stated == pytest.approx([1.013, 3.567, 6.884, 8.474], rel=0.03)
    assert found["zerorate"].score == pytest.approx(6.884, rel=0.25)


def test_intervals_fronts_and_picks():
    (line,) = averaged([("m", Point({}, score, 1, 1, 1)) for score in (0.8, 0.82, 0.84)], (0, 1))
    assert (line["score_low"], line["score_high"]) == pytest.approx((0.77032, 0.86968), abs=1e-5)
    accuracy = MEASURES["classify"]
    ours = [
        {
            "method": "zerorate",
            "bits_per_decision": bits,
            "design_bytes": bits,
            "score": score,
            "stated": stated,
        }
        | {"design_seconds": 1, "design_rounds": 1}
        for bits, score, stated in [(1, 0.95, 0.5), (2, 0.6, 0.898), (4, 0.96, 0.9)]
    ]
    assert [point["bits_per_decision"] for point in front(ours, "bits_per_decision", accuracy)] == [1, 4]
    assert recommended(ours, accuracy) is ours[1]  # by what is stated, whatever the test rows say
    split = [
        ours[0] | {"method": "split-learning", "dims": 2, "bits": 32, "score": 0.964, "design_bytes": 900}
    ]
    assert against_split_learning(ours + split, accuracy)["float32"]["zerorate"]["design_bytes"] == 4
    found = against_split_learning([*ours, split[0] | {"score": 0.99}], accuracy)
    assert (list(found), found["float32"]["best"], found["float32"]["target"]) == (["float32"], 0.99, 0.96)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A sweep with hostile names, interrupted and then resumed."""
    base, frames = tmp_path_factory.mktemp("sweep"), blobs()
    labels = frames["labels"].with_columns(pl.col("label").replace({"ant": SCRIPT, "bee": FORMULA}))
    write(
        base / "study",
        {
            "labels": labels,
            FORMULA: frames["right"],
            SCRIPT: frames["left"],
        },
    )
    line = (
        "sweep",
        base / "study",
        "--out",
        base / "out",
        "--dims",
        "1,2",
        "--bits",
        2,
        "--bits",
        8,
        "--seeds",
        2,
    )
    line += ("--methods", "zerorate,best-node,vote,pooled,pca")
    with subprocess.Popen(command(*line), stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(list(base.glob("out/.sweep/*.json"))) >= 2)
        process.send_signal(signal.SIGTERM)
    assert not (base / "out" / "points.csv").exists()
    return base / "out", run(*line), line


def test_an_interrupted_sweep_resumes_and_a_changed_file_is_measured_again(swept, tmp_path):
    out, done, line = swept
    assert "pieces were already in" in done.stderr, done.stderr
    table = pl.read_csv(out / "points.csv")
    assert table.filter(method="zerorate").select("dims", "bits").rows() == [(1, 2), (1, 8), (2, 2), (2, 8)]
    assert table["seeds"].unique().to_list() == [2]
    assert table.filter(method="best-node")["chosen"].to_list() == [f"'{FORMULA}"]
    assert done.stdout.startswith(("4 bits", "8 bits", "16 bits"))
    shutil.copytree(out, tmp_path / "out")
    line = (*line[:3], tmp_path / "out", *line[4:-1], "pooled")
    assert "2 of 2 pieces" in run(*line).stderr
    (out.parent / "study" / "labels.csv").touch()
    assert "already" not in run(*line).stderr


PROBE = """<script>
const shown = (element) => element.getBoundingClientRect().width > 0;
const marks = (figure) => [...figure.querySelectorAll("path[role=graphics-symbol]")].filter(shown);
const mark = marks(document.querySelector("#confusion"))[0];
mark.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
console.log("PROBE" + JSON.stringify({
  marks: Object.fromEntries([...document.querySelectorAll("figure")].map((f) => [f.id, marks(f).length])),
  tip: shown(document.querySelector("#tip")) && document.querySelector("#tip").textContent,
  scripts: document.scripts.length, overflow: document.documentElement.scrollWidth > innerWidth,
  fetched: performance.getEntriesByType("resource").length,
}) + "PROBE");
</script>"""


def in_browser(page, folder, width):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    (folder / "probed.html").write_text(page.read_text() + PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-sync"
    flags += f" --disable-component-update --enable-logging=stderr --dump-dom --window-size={width},900"
    offline = [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        f"--user-data-dir={folder / 'profile'}",
    ]
    line = [
        browser,
        *flags.split(),
        *offline,
        *["--no-sandbox"] * (os.geteuid() == 0),
        (folder / "probed.html").as_uri(),
    ]
    (message,) = [
        text
        for text in subprocess.run(line, capture_output=True, text=True, timeout=90).stderr.splitlines()
        if ":CONSOLE" in text
    ]
    return json.loads(message.split("PROBE")[1])


@pytest.mark.parametrize("width", [1100, 500])
def test_the_report_draws_offline_and_names_stay_text(swept, tmp_path, width):
    seen = in_browser(swept[0] / "report.html", tmp_path, width)
    assert seen["marks"].keys() == {"bits", "design", "total", "theory", "worth", "features", "confusion"}
    assert min(seen["marks"].values()) >= 2
    assert seen["tip"].startswith(f"{SCRIPT} taken for")
    assert (seen["scripts"], seen["overflow"], seen["fetched"]) == (2, False, 0)
    texts = [element.text for element in ElementTree.parse(swept[0] / "figures" / "worth.svg").iter()]
    assert {SCRIPT, FORMULA} <= set(texts)


def test_simulate_writes_the_report_of_one_run(folder, tmp_path):
    simulated = report("simulate", folder, "--learner", "linear", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert f"<h1>Accuracy {100 * simulated['accuracy']:.1f}% on 60 test rows.</h1>" in page
    assert "--learner linear" in page
    assert {path.stem for path in tmp_path.glob("figures/*.svg")} == {
        "baselines",
        "worth",
        "features",
        "confusion",
    }


def test_settings_come_from_the_study_and_flags_win(tmp_path):
    text = (locate("shared-noise") / "study.toml").read_text()
    (tmp_path / "study.toml").write_text(
        text + '[sweep]\nrows = 30\nbits = [3, 5]\nseeds = 1\nmethods = ["zerorate"]\n'
    )
    found = report("sweep", tmp_path, "--out", tmp_path / "out", "--bits", "2,4", "--trials", 50)["points"]
    assert [(point["rows"], point["bits_per_decision"], point["seeds"]) for point in found] == [
        (30, 4, 1),
        (30, 8, 1),
    ]
    assert "did you mean 'pooled'" in mistake(
        "sweep", tmp_path, "--out", tmp_path / "out", "--methods", "poled"
    )
    assert "--bits cannot be 'two'" in mistake(
        "sweep", tmp_path, "--out", tmp_path / "out", "--bits", "1,two"
    )
