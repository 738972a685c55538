import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zsc
from zsc import ZscError
from zsc.counting.studies import comparisons
from zsc.counting.studies.study_file import read_study, shipped

STUDY = """
title = "Does a second glimpse help?"
seeds = 2
set = { data.train_size = 200, "data.test_size" = 50, train.epochs = 1, model.hidden = 8 }

[[condition]]
task = "simple"
model = "positions-only"

[[condition]]
Task = "Simple"
model = "positions-only"
label = "Slow"
set.train.learning_rate = 1e-6

[[test]]
condition = "simple positions-only"
above = "simple positions-only slow"
"""


@pytest.mark.parametrize("recipe", ["quick", "paper"])
def test_every_shipped_study_builds(recipe):
    assert set(shipped()) >= {"fig2", "fig3", "fig4", "figs1", "controls"}
    for name in shipped():
        study = read_study(name, recipe, {"ventral.scenes": 10})
        assert {c.config.recipe for c in study.conditions} == {recipe}
        assert {c.config.ventral.scenes for c in study.conditions if c.config.ventral} <= {10}


def test_the_wheel_carries_every_shipped_study():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    included = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert {Path(path).stem for path in included} == set(shipped())


def test_a_study_runs_once_and_writes_its_tables(tmp_path, capsys):
    file = tmp_path / "my study.toml"
    file.write_bytes(STUDY.replace("\n", "\r\n").encode("utf-8-sig"))
    study = zsc.study(file, "quick", out=tmp_path / "out")
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert len(summary) == 10 and (summary.seeds == 2).all()
    assert summary.published.isna().all()  # these runs are shrunken
    assert summary.seen.dropna().tolist() == ["new to every layer"] * 6
    slow = study.runs["simple positions-only Slow"]
    assert slow.config.train.learning_rate == 1e-6
    np.testing.assert_allclose(summary["mean"][5:], slow.summary()["mean"], rtol=1e-5)
    assert study.tests.test.value_counts().to_dict() == {"wilcoxon": 6, "mann-whitney": 1}
    assert "done in" in capsys.readouterr().out
    again = zsc.study(file, "quick", out=tmp_path / "out")
    assert "done in" not in capsys.readouterr().out
    pd.testing.assert_frame_equal(again.summary, study.summary)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[[test]]", "[[tests]]", "did you mean test"),
        ('label = "Slow"', "", "a different name for each"),
        ('task = "simple"', "", "lacks task"),
        ('only slow"', 'only fast"', "unknown condition"),
        ("seeds = 2", "seeds 2", "line 3"),
        ("seeds = 2", 'seeds = "many"', "seed"),
        ("seeds = 2", "seeds = 2.5", "seed"),
        ("set.train.learning_rate = 1e-6", "set.ventral.seed = 1", "no effect"),
        ("[[test]]", '[[test]]\nsplit = "fixed"', "unknown split"),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(tmp_path, old, new, cause):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(ZscError, match=cause):
        zsc.study(tmp_path / "study.toml", "quick", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_study_never_replaces_a_users_table(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(ZscError, match="not from a study"):
        zsc.study("fig2", "quick", out=tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_cluster_jobs_share_a_run_and_give_the_local_tables(tmp_path):
    pytest.importorskip("submitit")
    file = tmp_path / "study.toml"
    file.write_text(STUDY.partition("[[condition]]\nTask")[0])
    slurm = zsc.Slurm({"partition": "any"}, seeds_per_job=1, cluster="local")
    spread = zsc.study(file, out=tmp_path / "it's <b>é", slurm=slurm)
    assert len(list(spread.folder.glob("slurm/*_result.pkl"))) == 2
    local = zsc.study(file, "quick", out=tmp_path / "local")
    pd.testing.assert_frame_equal(spread.seeds, local.seeds)


def test_statistics_agree_with_scipy():
    rng = np.random.default_rng(0)
    means = {("a", "validation"): 0.9, ("a", "ood-both"): 0.89, ("b", "validation"): 0.9}
    scores = {
        key: rng.normal(mean, 0.02, 20) for key, mean in (means | {("b", "ood-both"): 0.87}).items()
    }
    common = {"task": "t", "model": "m", "recipe": "r", "loss": 0.0, "bias": 0.0, "seed": range(20)}
    seeds = pd.concat(
        pd.DataFrame(
            common
            | {"scenes": 10**9, "seen": "", "condition": name, "split": split, "accuracy": values}
        )
        for (name, split), values in scores.items()
    ).sample(frac=1, random_state=0)
    contrasts = [comparisons.Contrast("a", "b", ("ood-both",))]
    contrasts += [comparisons.Contrast("b", "a", ("validation", "ood-both"))]
    tests = comparisons.tests_table(seeds, contrasts).set_index(["within", "first"])
    cost = {name: scores[name, "validation"] - scores[name, "ood-both"] for name in "ab"}
    expected = {
        ("a", "validation"): stats.wilcoxon(cost["a"], alternative="greater"),
        ("ood-both", "a"): stats.mannwhitneyu(
            scores["a", "ood-both"], scores["b", "ood-both"], alternative="greater"
        ),
        ("validation - ood-both", "b"): stats.mannwhitneyu(
            cost["b"], cost["a"], alternative="greater"
        ),
    }
    for key, result in expected.items():
        row = tests.loc[key]
        assert row.statistic == result.statistic
        assert row.p == pytest.approx(result.pvalue, rel=0.15, abs=1e-3)
        assert (row.verdict == "holds") == (row.low > 0) and row.low < row.difference < row.high
        assert row.p_bonferroni == pytest.approx(min(1, 2 * row.p))

    row = comparisons.summary_table(seeds).set_index(["condition", "split"]).loc["a", "ood-both"]
    interval = stats.ttest_1samp(scores["a", "ood-both"], 0).confidence_interval()
    assert (row.low, row.high) == pytest.approx(tuple(interval), abs=1e-6)
