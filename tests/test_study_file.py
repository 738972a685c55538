"""A faulty study file gets a message that names the file and the cure."""

import pytest

from zsc import ZscError
from zsc.counting.studies.study_file import read_study

STUDY = """seeds = 2
title = "Café"
[[condition]]
task = "simple"
"""


def refusal(content, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(content)
    with pytest.raises(ZscError) as caught:
        read_study(path, "quick", {})
    assert str(caught.value).startswith(f"{path}: ") and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (STUDY.encode("cp1252"), "line 2 is in another encoding"),
        (STUDY.encode("mac-roman").replace(b"\n", b"\r"), "line 2 is in another encoding"),
        (STUDY.encode("utf-16"), "UTF-16"),
        (STUDY.encode("utf-16-be"), "UTF-16"),
        (rb"{\rtf1\ansi seeds = 2}", "word processor"),
    ],
)
def test_another_encoding(content, cause, tmp_path):
    message = refusal(content, tmp_path)
    assert cause in message and message.endswith("in UTF-8")


@pytest.mark.parametrize(
    ("old", "new", "cure"),
    [
        *[("2", value, "seeds = 2") for value in ('"2"', "2.0", "true", '["0", "1"]', "[[1]]")],
        ("2", "0", "from 1 to"),
        ("2", "[-1]", "from 0 to"),
        ("2", "[" * 5000, "nested too deeply"),
        ('"simple"', "“simple”", "straight quotes"),
        ('"simple"', "simple", "straight quotes"),
        ('"simple"', "[]", "name at least one"),
        ('"simple"', '"simple"\nseeds = 3', "move seeds to the top"),
        ('"simple"', '"simple"\nTask = "distracters"', "given twice"),
        ('"simple"', '"simple"\nmodel.hidden = 8', "write set.model.KEY"),
        ("seeds = 2", "train.epochs = 2", "write set.train.KEY"),
        ("seeds = 2", 'set = "train.epochs=2"', "write a table"),
        ("seeds = 2", 'set = { train.epochs = 2, "train.epochs" = 3 }', "given twice"),
        ("seeds = 2", 'set.train.epochs = "many"', "train.epochs"),
        (STUDY, "", "at least one"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_entry(old, new, cure, tmp_path):
    assert cure in refusal(STUDY.replace(old, new).encode(), tmp_path)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_ends_and_a_byte_order_mark_are_read(end, tmp_path):
    (tmp_path / "s.toml").write_bytes(STUDY.replace("\n", end).encode("utf-8-sig"))
    study = read_study(tmp_path / "s.toml", "quick", {})
    assert (study.title, study.seeds) == ("Café", [0, 1])


def test_the_file_is_not_blamed_for_an_override():
    with pytest.raises(ZscError) as caught:
        read_study("fig2", "quick", {"train.epochs": "many"})
    assert "fig2" not in str(caught.value)
