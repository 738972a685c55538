"""All participants here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from populations import participant
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm
from statsmodels.stats.multicomp import pairwise_tukeyhsd

from zsc import ZscError, human
from zsc.human.statistics import GAZES, TASKS

CLEAN = participant(3, trials=5)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")


@pytest.fixture(scope="module")
def accuracy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    for number in range(1, 25):
        participant(number).to_csv(folder / f"synthetic {number}.csv", index=False)
    return human.participant_accuracy(human.read_trials(folder))


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "synthetic.csv").write_bytes(text.encode(encoding))
    return human.read_trials(tmp_path / "synthetic.csv")


@pytest.mark.parametrize("people", [2, 5, 24])
def test_both_anovas_agree_with_statsmodels(accuracy, people):
    scores = accuracy[: 4 * people].sample(frac=1, random_state=0)
    ours = human.gaze_anova(scores).set_index("test")[["F", "df", "df_error", "p"]]
    between = anova_lm(ols("accuracy ~ C(task, Sum) * C(gaze, Sum)", scores).fit(), typ=3)
    expected = between.assign(error=between.df["Residual"])[["F", "df", "error", "PR(>F)"]]
    np.testing.assert_allclose(ours.loc["between"], expected[1:4], atol=1e-12)
    within = AnovaRM(scores, "accuracy", "participant", ["task", "gaze"]).fit().anova_table
    np.testing.assert_allclose(ours.loc["repeated"], within, atol=1e-12)


def test_the_anova_takes_more_people_than_a_design_matrix_could(accuracy):
    crowd = accuracy.iloc[np.tile(np.arange(96), 1000)].assign(participant=np.arange(96_000) // 4)
    few, many = (human.gaze_anova(table).F[3:] for table in (accuracy, crowd))
    np.testing.assert_allclose(many, few * 23_999 / 23)


def test_gaze_costs_find_the_planted_ones_and_agree_with_statsmodels(accuracy):
    costs = human.gaze_costs(accuracy).set_index("task")
    assert costs.low["distracters"] < 0.25 < costs.high["distracters"]
    assert costs.cost["simple"] == pytest.approx(0.03, abs=0.04)
    tukey = pairwise_tukeyhsd(accuracy.accuracy, accuracy.task + accuracy.gaze).pvalues
    np.testing.assert_allclose(costs.p_tukey[["distracters", "simple"]], tukey[[0, -1]], atol=1e-9)


def test_aborted_timed_out_and_practice_trials_do_not_count(tmp_path):
    extra = CLEAN[:3].assign(Accuracy=[-999, -999, 0], Aborted=[1, 0, 0], Practice=[0, 0, 1])
    extra.loc[0, ["View", "Task"]] = -999
    trials = read(tmp_path, pd.concat([extra, CLEAN.assign(Practice=0)]).to_csv(index=False))
    assert trials.status[:4].tolist() == ["aborted", "timed out", "practice", "answered"]
    table = human.participant_accuracy(trials).set_index(["task", "gaze"])
    assert (table.trials == 5).all()
    expected = CLEAN.query("Task == 0 and View == 1").Accuracy.mean()
    assert table.accuracy["distracters", "fixed"] == expected


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.astype(float).to_csv(index=False, sep=";", decimal=","),
        CLEAN.to_csv(sep="\t"),
        CLEAN.to_csv(index=False, quoting=1),
        CLEAN.astype({"Accuracy": bool, "Aborted": bool}).to_csv(index=False),
        CLEAN[CLEAN.columns[::-1]].to_csv(index=False),
        TEXT.upper().replace("_", " ").replace(",", ", "),
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "Counting study, Zoë\n\n" + TEXT.replace("\n", ",,\n,,,\n\n"),
        CLEAN.assign(Task=CLEAN.Task.map(TASKS), View=CLEAN.View.map(GAZES), Aborted="").to_csv(),
        CLEAN.rename(columns={"Subject_Number": "subject_id", "Accuracy": "correct"}).to_csv(),
    ],
    ids=lambda text: text[:20],
)
def test_files_as_people_save_them_give_the_clean_result(tmp_path, text):
    pd.testing.assert_frame_equal(read(tmp_path, text), read(tmp_path, TEXT))


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN.drop(columns="View").to_csv(), "no column View$"),
        (CLEAN.assign(Accuracy=[1, None] * 10).to_csv(), "if empty means wrong"),
        (CLEAN.assign(Task=2).to_csv(), "line 2: Task is '2'"),
        (CLEAN.assign(view=0).to_csv(), "two columns named View"),
        (TEXT + "Total,20\n", "line 22: 2 cells"),
        (CLEAN[:0].to_csv(), "no trials"),
        (CLEAN[:15].to_csv(), "participant 3 has no answered trial of the distracters task"),
        (TEXT, "too few participants"),
        ("", "no column"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, message):
    with pytest.raises(ZscError, match=message):
        human.gaze_anova(human.participant_accuracy(read(tmp_path, text)))


@pytest.mark.parametrize("encoding, line", [("utf-16", 1), ("cp1252", 2)])
def test_another_encoding_is_named(tmp_path, encoding, line):
    with pytest.raises(ZscError, match=f"not UTF-8: line {line}"):
        read(tmp_path, CLEAN.assign(Subject_Number=["Zoë", "Zoé"] * 10).to_csv(), encoding)


def test_a_copied_file_is_not_counted_twice(tmp_path):
    for name in ("a.csv", "a (copy).csv"):
        (tmp_path / name).write_text(TEXT)
    with pytest.raises(ZscError, match="participant 3 is in both"):
        human.read_trials(tmp_path)
