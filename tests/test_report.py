"""`zsc analyze`, `zsc report` and the notebooks, on tiny runs and synthetic files."""

import html
import re
import warnings
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.font_manager import fontManager
from populations import participant, population
from typer.testing import CliRunner

import zsc
from zsc import ZscError
from zsc.cli import app
from zsc.counting import analyze
from zsc.counting import claims as counting
from zsc.counting.pages import run_page
from zsc.counting.settings import resolve
from zsc.report import export, fonts, page, scenes, style
from zsc.stimuli.gaze import reach, slot_centres

ROOT = Path(__file__).parents[1]
MARKUP = "<script>é & $x^$"
TINY = {
    "data.grid": 3,
    "data.gaze": "bounded",
    "data.glimpses": 6,
    "data.train_size": 400,
    "data.test_size": 100,
    "model.hidden": 12,
    "train.epochs": 2,
    "train.batch_size": 20,
    "train.optimizer": "amsgrad",
}
STUDY = f"""
title = '{MARKUP}'
[[condition]]
task = "simple"
label = '{MARKUP}'
[[condition]]
task = "gaze-simple"
model = "positions-only"
"""


def zsc_command(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "tiny.toml").write_text(STUDY, encoding="utf-8")
    return zsc.study(folder / "tiny.toml", "quick", 2, folder / "out", TINY, quiet=True)


@pytest.fixture(scope="module")
def run(study):
    return next(iter(study.runs.values()))


def test_analysing_a_run_covers_every_seed_and_its_untrained_twin(run, tmp_path):
    zsc_command("analyze", run.folder, "--halvings", 2, "--out", tmp_path)
    for prefix, untrained in (("", False), ("untrained_", True)):
        units = pd.read_csv(tmp_path / f"{prefix}units.csv")
        expected = zsc.analysis.selectivity(run.record("ood-both", 1, untrained))
        assert units.seed.unique().tolist() == [0, 1]
        np.testing.assert_allclose(units.query("seed == 1").p_count, expected.p_count)
    by_score = pd.read_csv(tmp_path / "integration.csv").eval("right = scenes * accuracy")
    final = run.final.query("split == 'ood-both'")
    np.testing.assert_allclose(by_score.groupby("seed").right.sum() / 100, final.accuracy)
    figures = {path.stem for path in tmp_path.glob("*.png")}
    assert {"stimuli", "map", "confusions", "selectivity", "geometry", "field-widths"} <= figures
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert text.count("<img") == len(figures)
    assert "The quick recipe, 2 seeds" in text and "data.grid=3" in text
    verdicts = pd.read_csv(tmp_path / "verdicts.csv").set_index("name")
    assert verdicts.reason["learns"] == "needs 3 seeds" and verdicts.published.isna().all()
    assert "97.1%" not in text  # the paper's figure is for another task


def test_a_study_page_stands_alone_and_names_stay_text(study):
    zsc_command("report", study.folder, "--halvings", 2)
    text = (study.folder / "report.html").read_text(encoding="utf-8")
    assert "<script" not in text and f"<h1>{html.escape(MARKUP)}</h1>" in text
    assert set(re.findall(r'(?:src|href)="(data:|#|)', text)) == {"data:", "#"}
    for title in ("Accuracy", "Gaze", "Integrating the two streams", "Number coding"):
        assert f"<h2>{title}</h2>" in text


def test_the_solver_counts_the_real_scenes_rightly(run):
    shown = run.scenes("train")
    solved = zsc.analysis.solve(
        shown.points, shown.proximity[..., 1], slot_centres(3), reach(shown.data)
    )
    np.testing.assert_array_equal(solved["count"], shown.count)


def test_a_diverged_seed_is_named_and_lets_no_claim_hold(run, monkeypatch):
    monkeypatch.setattr(zsc.Run, "diverged", [1])
    tables = analyze.unit_tables(run, halvings=2)
    assert "diverged" in tables["skipped"].set_index("analysis").reason["all of seed 1"]
    reasons = {verdict.reason for verdict in run_page.unit_claims(run, tables)}
    assert reasons == {"a seed could not be analysed"}


def test_fixations_spread_as_in_the_authors_program():
    shown = zsc.stimuli.split_scenes(resolve("simple").data, "validation")
    np.testing.assert_allclose(scenes.offsets(shown).std(axis=0), 0.061, atol=0.002)


def test_only_the_papers_own_model_as_shipped_is_judged_against_its_figures():
    def verdicts(model, **overrides):
        config = resolve("simple", model, overrides=overrides)
        final = pd.DataFrame(
            {"seed": seed, "split": split, "accuracy": 0.98 + seed / 1e3}
            for split in zsc.stimuli.splits(config.data)
            for seed in range(4)
        )
        rows = run_page.final_accuracy({model: SimpleNamespace(config=config, final=final)})
        learned = pd.DataFrame([(s, n, n) for s in range(4) for n in range(5)])
        order = run_page.development_claim(
            rows, learned.set_axis(["seed", "count", "step"], axis=1)
        )
        return [*counting.of_accuracy(rows), order]

    shipped = {v.subject: v for v in verdicts("dual-stream") if v.claim is counting.MATCHES}
    assert shipped["dual-stream, ood-both"].published == "97.1%"
    assert "new to every layer" in shipped["dual-stream, ood-both"].note
    assert verdicts("cnn")[-1].outcome == "differs"
    for others in (verdicts("dual-stream", **{"train.epochs": 1}), verdicts("mlp")):
        assert [(v.outcome, v.published) for v in others] == [("holds", "")] * len(others)


def test_people_are_plotted_beside_the_model_and_names_are_no_formulas(study, tmp_path):
    for number in range(1, 7):
        synthetic = participant(number).assign(Subject_Number=f"=A{number}")
        synthetic.to_csv(tmp_path / f"synthetic-{number}.csv", index=False)
    printed = zsc_command("analyze", tmp_path, "--model", study.folder).stdout
    assert "6 participants answered 960 trials" in printed and "F(1, 5)" in printed
    assert pd.read_csv(tmp_path / "analysis/participants.csv").participant[0] == "'=A1"
    (model,) = analyze.gaze_accuracy(study.runs.values()).values()
    expected = study.seeds.query("split in ('free', 'fixed')")
    assert (
        model[["gaze", "accuracy"]].values.tolist()
        == expected[["split", "accuracy"]].values.tolist()
    )


def test_an_array_file_gives_tables_and_says_what_was_left_out(tmp_path):
    recording, _ = population("log", units=60)
    np.savez(
        tmp_path / "synthetic.npz", activity=recording.activity, count=recording.trials["count"]
    )
    printed = zsc_command("analyze", tmp_path / "synthetic.npz", "--splits", 2).stdout
    assert "spatial fields need fixations" in printed
    assert pd.read_csv(tmp_path / "synthetic-analysis/measures.csv").code[0] == "log"


def test_each_layer_gets_a_folder_and_its_page_says_what_was_assumed(tmp_path):
    maps = np.random.default_rng(0).normal(size=(24, 2, 2, 2))
    np.savez(tmp_path / "net.npz", conv1=maps, conv2=maps[:, :1], count=np.arange(24) % 2)
    CliRunner().invoke(app, ["analyze", str(tmp_path / "net.npz"), "--layer", "conv2"])
    page = (tmp_path / "net-conv2-analysis" / "report.html").read_text()
    assert "24 × 4" in page and "its last three axes are units" in page


def test_only_an_earlier_analysis_is_replaced(tmp_path):
    def report(name):
        return page.Report("title", "summary", [], {name: pd.DataFrame({"x": [1]})})

    export.write_folder(tmp_path / "out", report("old"))
    (tmp_path / "out/notes.csv").write_text("mine")
    export.write_folder(tmp_path / "out", report("new"))
    assert {path.name for path in (tmp_path / "out").glob("*.csv")} == {"new.csv", "notes.csv"}
    with pytest.raises(ZscError, match="not from zsc analyze"):
        export.write_folder(tmp_path / "out", report("notes"))
    with pytest.raises(ZscError, match="not from zsc analyze"):
        export.write_folder(tmp_path, report("new"))
    with pytest.raises(ZscError, match="not a zsc report"):
        page.write_html(tmp_path / "out/notes.csv", "title", "summary", [])
    assert (tmp_path / "out/notes.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "words, message",
    [
        (["analyze", "absent.npz"], "does not exist"),
        (["analyze", "a.xlsx"], "save activations as"),
        (["analyze", "a.npz", "a.csv"], "only trial CSVs"),
        (["analyze", "a.npz", "--split", "train"], "--split goes with"),
        (["report", "."], "not a run"),
        (["stimuli", "--participants", 0], "participants must be"),
    ],
)
def test_a_wrong_command_names_its_cause(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.xlsx", "a.npz", "a.csv"):
        Path(name).touch()
    with pytest.raises(ZscError, match=message):
        zsc_command(*words)


@pytest.mark.parametrize(
    "name, shown",
    [
        ("inspect_sweep", "treescope"),
        ("ask_a_network", "p_bonferroni"),
        ("watch_the_map", "image/png"),
        ("analyse_your_array", "'recorded': 'log'"),
    ],
)
def test_the_notebooks_run(name, shown, run, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "experiments" / f"{name}.ipynb", as_version=4)
    (parameters,) = (cell for cell in notebook.cells if cell.metadata.get("tags") == ["parameters"])
    if "OVERRIDES" in parameters.source:
        parameters.source += f"\nOVERRIDES, OUT = {TINY!r}, {str(run.folder)!r}"
    else:
        parameters.source += "\nSPLITS = 2"
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert shown in str([cell.get("outputs") for cell in notebook.cells])


def test_names_are_drawn_by_a_font_that_has_them_or_refused(monkeypatch):
    shipped = [f for f in fontManager.ttflist if f.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fontManager, "ttflist", shipped)
    monkeypatch.setattr(fonts, "_add_new_fonts", lambda: None)
    figure, (axes,) = style.panels(1, 1)
    title = axes.set_title("Ωж 𝒜")  # the last is in STIX, which Matplotlib brings, but not DejaVu
    with warnings.catch_warnings(action="error"):
        assert "Ωж 𝒜" in style.saved(figure, "svg").decode()
    assert len(title.get_fontfamily()) == 2
    axes.set_title("数")
    with pytest.raises(ZscError, match="no installed font can draw"):
        style.png(figure)
