"""The logic of the benchmark harness. No peer is needed, and no time is judged."""

import json
import re
import sys

import numpy as np
import pytest

from benchmarks import cases, page, process, report, runner
from benchmarks.__main__ import PAUSED, main
from benchmarks.case import HUGE, MEDIUM, SMALL, Case
from benchmarks.cases import all_cases
from benchmarks.data import Data, Shape
from benchmarks.topics import controls, interfaces
from benchmarks.worker import jobs_of

FIT = Case("cox fit", Shape(MEDIUM))
on_linux = pytest.mark.skipif("sys.platform != 'linux'", reason="memory is read from /proc")


def done(seconds, answer=(1.0, 2.0), extra_mb=10):
    return {"status": "ok", "seconds": seconds, "extra_mb": extra_mb, "answer": list(answer)}


def results_of(case, **records):
    return {case.key(name.replace("_", " ")): record for name, record in records.items()}


@pytest.mark.parametrize("shape", [Shape(5000, distinct=50), Shape(5000, 7, 0, censored=0.98)])
def test_data_has_its_shape_and_is_seeded(shape):
    data = Data(shape)
    assert data.X.shape == (shape.rows, shape.columns)
    assert 1 - data.event.mean() == pytest.approx(shape.censored, abs=0.01)
    assert len(set(data.time)) <= (shape.distinct or shape.rows) < 1.2 * len(set(data.time))
    assert (data.entry < data.time).all()
    np.testing.assert_array_equal(data.y, Data(shape).y)


def test_every_job_has_a_case_and_every_peer_job_is_ours():
    names = set(jobs_of("ours", Data(Shape(SMALL))))
    assert names == {case.job for case in all_cases()}
    assert names >= {name for case in all_cases() for name in (case.needs, case.like) if name}
    script = "".join(path.read_text() for path in process.ROOT.glob("benchmarks/[lt]*/*.R"))
    assert names >= set(re.findall(r'"([^"]+?)(?: in full)?" = job', script)) != set()


def test_every_million_row_case_has_its_tenth():
    keys = {case.key("ours") for case in all_cases()}
    assert all(c.tenth().key("ours") in keys for c in all_cases() if c.shape.rows >= HUGE)


def test_the_ratio_is_to_the_fastest_peer_that_finished():
    case = FIT
    results = results_of(
        case, ours=done(2), lifelines=done(9), survival=done(3), R_survival={"status": "over 8 s"}
    )
    line = report.compare(case, results)
    assert (line["ratio"], line["fastest peer"], line["target"]) == (1.5, "survival", "2 MISSED")
    assert (line["answers"], line["notes"]) == ("agree", "R survival: over 8 s")


@pytest.mark.parametrize(
    ("seconds", "target"), [(0.004, "under 5 ms"), (0.006, "under 5 ms MISSED")]
)
def test_a_job_that_a_peer_does_at_once_need_only_be_quick(seconds, target):
    results = results_of(FIT, ours=done(seconds), survival=done(0.001))
    assert report.compare(FIT, results)["target"] == target


def test_named_targets_stand_beside_their_ratios():
    case = FIT._replace(targets=cases.over("lifelines", 4, 10) + cases.over("R survival", 4))
    line = report.compare(case, results_of(case, ours=done(1), lifelines=done(5)))
    assert line["target"].split("; ") == [
        "2",
        "4 over lifelines (5)",
        "10 over lifelines (5) MISSED",
        "4 over R survival (not measured)",
    ]


def test_no_peer_gives_no_ratio_and_our_failure_is_a_miss():
    assert "ratio" not in report.compare(FIT, results_of(FIT, ours=done(1)))
    assert report.compare(FIT, results_of(FIT, ours={"status": "error"}))["target"] == "MISSED"


@pytest.mark.parametrize(
    ("options", "answer", "verdict"),
    [
        ({}, [1, 2.0001], "agree"),
        ({}, [1, 2.02], "DIFFER: lifelines 0.01"),
        ({}, [1, np.nan], "DIFFER: lifelines nan"),
        ({}, [1], "DIFFER: lifelines 1 values for 2"),
        ({"unlike": ("lifelines",)}, [1, 2.02], "known gap: lifelines 0.01"),
        ({"tolerance": None}, [9, 9], "not checked"),
        ({"judge": cases.held_out_concordance}, [0.5, 2], "agree"),
        ({"judge": cases.held_out_concordance}, [1.5, 2], "DIFFER: lifelines 0.5"),
    ],
)
def test_answers_are_checked(options, answer, verdict):
    case = FIT._replace(**options)
    results = results_of(case, ours=done(1), lifelines=done(5, answer))
    assert report.compare(case, results)["answers"] == verdict


def test_the_lasso_objective_by_hand():
    shape = Shape(30, 5, distinct=0)
    d, coef = Data(shape), np.array([0.5, -0.2, 0, 0, 0])
    eta = d.X @ coef
    gains = [eta[i] - np.log(np.exp(eta[d.time >= d.time[i]]).sum()) for i in np.where(d.event)[0]]
    assert cases.lasso_objective(coef, shape) == pytest.approx(sum(gains) / 30 - 0.7 * d.alphas[0])


@pytest.mark.parametrize(
    ("large", "growth"),
    [
        (done(12, extra_mb=100), "12.0 / 10.0"),
        (done(16, extra_mb=100), "16.0 / 10.0 MISSED"),
        (done(12, extra_mb=120), "12.0 / 12.0 MISSED"),
    ],
)
def test_growth_at_ten_times_the_rows(large, growth):
    case = Case("cox fit", Shape(HUGE))
    results = results_of(case, ours=large) | results_of(case.tenth(), ours=done(1))
    assert report.compare(case, results)["x10 rows"] == growth


def test_the_fastest_peer_shows_its_growth_where_ours_is_too_steep():
    case, tenth = Case("cox fit", Shape(HUGE)), Case("cox fit", Shape(HUGE // 10))
    results = results_of(case, ours=done(14), survival=done(36), lifelines=done(50))
    results |= results_of(tenth, ours=done(1))
    assert runner.tenths_for_peer("survival", [case], results) == []
    results |= results_of(case, ours=done(16))
    assert runner.tenths_for_peer("survival", [case], results) == [tenth]
    assert runner.tenths_for_peer("lifelines", [case], results) == []
    assert report.compare(case, results)["its x10"] == ""
    assert report.compare(case, results | results_of(tenth, survival=done(2)))["its x10"] == "18.0"


def test_a_new_run_replaces_a_peers_tenth_unless_another_case_owns_it():
    own, shared = (Case(job, Shape(HUGE)).tenth() for job in ("cox risk", "cox fit"))
    assert runner.stale_keys("survival", [own, shared]) == {own.key("survival")}


def test_a_control_has_no_target():
    case = controls.PASSES[0]
    results = results_of(case, ours=done(40)) | results_of(case.tenth(), ours=done(1))
    assert report.limits(results).iloc[0, 1:].tolist() == ["40", "none: a control"]


def test_interfaces_are_timed_and_checked_against_numpy():
    records = {"numpy": done(2), "pandas": done(3), "polars": done(1, [1, 3])}
    results = {interfaces.COMPARED["auc"][kind].key("ours"): r for kind, r in records.items()}
    line = ["auc", "2 s", "1.50", "0.50 DIFFER: 0.5", ""]
    assert report.by_interface(results).to_numpy().tolist() == [line]


def test_limits_show_what_was_run():
    results = results_of(cases.LARGEST_COX, ours=done(1, extra_mb=3200))
    results |= results_of(cases.ONE_THREAD, ours=done(9))
    results |= results_of(cases.TWO_THREADS, ours=done(5))
    results |= results_of(cases.LARGEST_FOREST, ours={"status": "over 6 GB"})
    assert report.limits(results)[["measured", "target"]].to_numpy().tolist() == [
        ["2", "at most 1.5 MISSED"],
        ["1.8", "at least 1.7"],
        ["over 6 GB", "MISSED"],
    ]


@pytest.mark.parametrize(
    ("smaller", "targets", "reason"),
    [
        (done(0.015), (), None),
        (done(0.05), (), runner.OUTRUN),
        (done(0.5), (), runner.TOO_SLOW),
        ({"status": "over 8 s"}, (), runner.TOO_SLOW),
        (done(0.5), cases.over("lifelines", 10), None),
    ],
)
def test_a_slow_peer_is_spared_unless_a_target_names_it(smaller, targets, reason):
    results = results_of(FIT, lifelines=smaller, survival=done(0.01))
    case = Case("cox fit", Shape(HUGE), targets=targets)
    assert runner.reason_to_skip(case, "lifelines", results) == reason


def test_a_fit_comes_before_its_uses_and_its_failure_skips_them():
    use, other = Case("a use", FIT.shape, needs=FIT.job), Case("another fit", FIT.shape)
    assert runner.pending("lifelines", [use, FIT, other], {}) == [other, FIT, use]
    results = results_of(FIT, lifelines={"status": "over 8 s"})
    results["lifelines"] = {"jobs": [FIT.job, use.job]}
    assert runner.pending("lifelines", [use, FIT, other], results) == [use]
    assert runner.reason_to_skip(use, "lifelines", results) == runner.NO_FIT


@on_linux
def test_a_run_pauses_resumes_merges_and_reports_missing_peers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(process.shutil, "which", lambda name: name == sys.executable)
    file = tmp_path / "results.json"
    file.write_text('{"from an earlier run": {}}')
    arguments = ["--jobs", "^(make target$|brier, )", "--rows", "200", "--results", str(file)]
    assert main([*arguments, "--seconds", "0"]) == PAUSED
    first = json.loads(file.read_text())
    assert main([*arguments, "--resume"]) == 0
    merged = json.loads(file.read_text())
    assert [sum(key.startswith("ours |") for key in run) for run in (first, merged)] == [1, 2]
    assert first.items() <= merged.items()
    assert "from an earlier run" in merged
    assert merged["ours | make target | 200 | "]["answer"] == Data(Shape(200)).time[::3].tolist()
    printed = capsys.readouterr().out
    assert all(f"{peer} missing" in printed for peer in process.PEERS)


@on_linux
def test_a_peer_that_its_environment_lacks_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "PEERS_PYTHON", sys.executable)
    monkeypatch.setitem(process.PYTHON, "lifelines", "no_such_package")
    library = process.Process("lifelines", tmp_path)
    assert library.start() == {"version": "missing", "jobs": []}
    library.stop()


@on_linux
def test_a_cap_or_an_error_stops_one_job_only(tmp_path, monkeypatch):
    library, case = process.Process("ours", tmp_path), Case("make target", Shape(SMALL))
    try:
        with pytest.raises(process.StoppedError, match=r"^KeyError: 'no such job'$"):
            library.measure(case._replace(job="no such job"))
        assert library.measure(case)["status"] == "ok"
        monkeypatch.setattr(process, "MEMORY_CAP_MB", 1)
        with pytest.raises(process.StoppedError, match=r"over 0\.001 GB"):
            library.measure(case)
    finally:
        library.stop()


@on_linux
def test_the_page_keeps_its_method_and_gets_the_latest_results(tmp_path):
    (tmp_path / "images").mkdir()
    file = tmp_path / "benchmarks.md"
    file.write_text(f"The title\n\n{page.MARKER}\n\nStale\n\n{page.MARKER}\n\nThe method")
    headline = Case("cox fit", Shape(100_000))
    results = results_of(headline, ours=done(2), lifelines=done(9)) | results_of(FIT, ours=done(1))
    page.write(report.comparisons([headline, FIT], results), results, file)
    text = file.read_text()
    assert text.startswith("The title")
    assert text.endswith("The method")
    assert "Stale" not in text
    assert "| cox fit | 100,000 | 2 s | lifelines | 4.5 | 10 | 10 |" in text
    assert "cox fit,10000,,1 s" in (tmp_path / "benchmarks.csv").read_text()
    assert (tmp_path / "images/benchmarks.png").read_bytes().startswith(b"\x89PNG")


def test_every_headline_is_a_case():
    known = {(case.job, case.shape.rows, case.shape.describe()) for case in all_cases()}
    assert set(page.HEADLINES) - known == set()
