"""Synthetic trials in the layouts of experiment programs, and in folders."""

import csv

import pandas as pd
import pytest
from populations import participant

from zsc import ZscError
from zsc.human.files.trials import read_trials

CLEAN = participant(3, trials=5)[["Subject_Number", "Task", "View", "Accuracy"]]


def read(tmp_path, rows, end="", **options):
    text = pd.DataFrame(rows).to_csv(index=False, **options)
    (tmp_path / "export.csv").write_text(text + end)
    return read_trials(tmp_path / "export.csv")


def assert_clean(trials, **left_out):
    statuses = trials.status.str.replace(" ", "_").value_counts().to_dict()
    assert statuses == {"answered": 20, **left_out}
    assert trials.correct.dropna().tolist() == CLEAN.Accuracy.tolist()


def gorilla(kind="Zone Type", answer="response_button_text"):
    def row(trial, zone, **cells):
        plain = {"Subject_Number": 3, "Trial Number": trial, "Accuracy": 0, "display": "trial"}
        return plain | {kind: zone} | cells

    rows = [row("BEGIN TASK", ""), row(0, answer, display="instructions")]
    for trial, cells in enumerate(CLEAN.to_dict("records"), 1):
        rows += [
            row(trial, "timelimit_screen", **{"Timed Out": 1}),
            row(trial, "content_audio", Attempt=1, Task=0, View=0),
            row(trial, answer, Attempt=1, **cells),
            row(trial, answer, Attempt=2, **cells | {"Accuracy": 1}),
        ]
    return [
        *rows,
        row(21, "timelimit_screen", **{"Timed Out": 1}),
        row(22, answer, display="Practice"),
        row("END TASK", ""),
    ]


def test_gorilla_counts_first_answers_alone(tmp_path):
    assert_clean(read(tmp_path, gorilla(), "END OF FILE\n"), timed_out=1, practice=1)


def test_gorillas_second_task_builder(tmp_path):
    names = {"Subject_Number": "Participant Private ID", "Accuracy": "Correct"}
    names |= {name: f"Spreadsheet: {name}" for name in ("Task", "View")}
    table = pd.DataFrame(gorilla("Response Type", "response")).rename(columns=names)
    assert_clean(read(tmp_path, table, "END OF FILE,,,\n"), timed_out=1, practice=1)


def test_a_rating_is_not_taken_for_a_wrong_answer(tmp_path):
    rows = gorilla()
    rows.append(rows[4] | {"Zone Type": "response_slider_endValue", "Accuracy": 0})
    with pytest.raises(ZscError, match=r"Zone Type 'response_slider_endValue'.*never correct"):
        read(tmp_path, rows)


def test_psychopy_has_rows_for_instructions_and_scores_no_answer_as_wrong(tmp_path):
    names = {"Subject_Number": "participant", "Accuracy": "key_resp.corr"}
    trials = CLEAN.rename(columns=names).assign(**{"key_resp.keys": 4}).to_dict("records")
    rows = [
        {"participant": 3, "welcome.started": 0.02, "mouse.x": str([0.25] * 30_000)},
        *trials,
        trials[0] | {"key_resp.keys": "None", "key_resp.corr": 0},
        {"participant": 3, "Task": 1, "View": 0},  # the end of a block's loop
    ]
    with_last_comma = pd.DataFrame(rows).assign(**{"": ""})
    assert_clean(read(tmp_path, with_last_comma), timed_out=1, unscored=1)


@pytest.mark.parametrize("mark", ["NA", "NaN", "#N/A", "null", "-999,0"])
def test_each_programs_mark_for_no_answer_is_a_time_out(tmp_path, mark):
    rows = pd.concat([CLEAN, CLEAN[:2].assign(Accuracy=mark)])
    assert_clean(read(tmp_path, rows, sep=";", quoting=csv.QUOTE_NONNUMERIC), timed_out=2)


def lay_out(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        separator = "," if name.endswith(".csv") else "\t"
        CLEAN.assign(Subject_Number=number).to_csv(folder / name, sep=separator)


def test_a_folder_says_what_it_passes_over(tmp_path):
    lay_out(tmp_path, ["a.csv", "b.TSV", "c.txt", "pilot/d.csv", "a.xlsx", "e.xlsx", "~$a.csv"])
    (tmp_path / "README.txt").write_text("Collected in March.")
    trials = read_trials(tmp_path)
    assert trials.participant.unique().tolist() == ["0", "1", "2"]
    folder_note, file_note = trials.attrs["notes"]
    assert ": e.xlsx, pilot (" in folder_note and "README.txt" in file_note


def test_participants_files_are_found_in_their_folders(tmp_path):
    lay_out(tmp_path, ["participant-001/schedule.csv", "participant-002/data/answers.csv"])
    lay_out(tmp_path / "analysis", ["participants.csv", "analysis.json"])
    CLEAN.drop(columns="Accuracy").to_csv(tmp_path / "participant-002/schedule.csv")
    assert read_trials(tmp_path).participant.unique().tolist() == ["0", "1"]
    (tmp_path / "participant-002/data/answers.csv").unlink()
    with pytest.raises(ZscError, match=r"no file holds answers.*schedule\.csv"):
        read_trials(tmp_path / "participant-002")
