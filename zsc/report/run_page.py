"""The page for one run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from zsc.analysis.published import comparable_figures
from zsc.analysis.suite import Tables
from zsc.config import changes
from zsc.report import accuracy, learning, scenes
from zsc.report.behaviour import accuracy_claim, development_claim, gaze_sections, solver_section
from zsc.report.claims import coding_claims
from zsc.report.curves import learning_curves
from zsc.report.overview import overview
from zsc.report.page import Claim, Picture, Report, Section
from zsc.report.sections import RULE, SCOPE, battery_sections, measures_section
from zsc.runs import analyze
from zsc.runs.run import Run
from zsc.stimuli import splits as splits_of

PRETRAINING = "The ventral network saw the test letters and luminances in pretraining."


def run_report(
    run: Run, split: str | None = None, splits: int = 1000, progress: analyze.Progress = print
) -> Report:
    """Every figure and claim that one run allows."""
    split, config = analyze.chosen_split(run, split), run.config
    final = final_accuracy(run)
    tables = {"accuracy": final, **analyze.development_tables(run)}
    tables |= analyze.unit_tables(run, split, splits, progress)
    claims = [
        accuracy_claim(name, rows)
        for name, rows in final.dropna(subset="published").groupby("split", sort=False)
    ]
    claims += [development_claim(config.model_name, run, tables["learned"]), *unit_claims(tables)]

    bars = accuracy.conditions(final.assign(condition=config.model_name))
    pictures = [
        Picture(bars, f"Fig. 2. {accuracy.KEY}", "accuracy"),
        Picture(learning_curves(run), "Accuracy and loss after each epoch.", "curves"),
    ]
    sections = [
        Section("Published claims", f"{SCOPE} {RULE}", claims=claims),
        stimuli_section(run, split),
        Section("Accuracy", blocks=pictures),
        *gaze_sections(analyze.gaze_accuracy([run])),
        Section("Development", blocks=learning.pictures({config.model_name: tables})),
    ]
    if analyze.solvable(run):
        tables["integration"] = analyze.integration_table(run, split)
        sections.append(solver_section({config.model_name: tables["integration"]}))
    if _has_map(run) and {"tuning", "number_line"} <= tables.keys():
        caption = (
            f"Top: the map layer filling in on a scene of {split}; dots mark the true items. "
            "Bottom: accuracy, the order in which counts are learned, and the recurrent layer's "
            "tuning and number line, with a colour for each count."
        )
        opening = Picture(overview(run, split, tables), caption, "overview")
        sections.insert(0, Section("At a glance", blocks=[opening]))
    sections += [*battery_sections(tables), measures_section(tables)]
    summary = f"{describe(run)} Units are recorded on {split}."
    return Report(f"{config.task}, {config.model_name}", summary, sections, tables)


def describe(run: Run) -> str:
    """What was trained and where, with whatever a reader must know to judge it."""
    config = run.config
    devices = dict.fromkeys(place["device"] for place in run.manifest["environments"])
    seeds = f"{len(run.seeds)} seed{'s' * (len(run.seeds) > 1)}"
    text = [f"The {config.recipe} recipe, {seeds}, trained on {' and '.join(devices)}."]
    if config.recipe != "paper":
        text.append("Published figures come from the paper's recipe, with 20 seeds.")
    if changed := changes(run.config):
        text.append(f"Changed: {', '.join(f'{key}={value}' for key, value in changed.items())}.")
    if saw_test_letters(run):
        text.append(PRETRAINING)
    for seeds_of, fault in ((run.diverged, "diverged"), (run.unfinished, "are unfinished")):
        if seeds_of:
            text.append(f"Seeds {seeds_of} {fault}.")
    return " ".join(text)


def saw_test_letters(run: Run) -> bool:
    config = run.config
    letters = config.ventral.letters if config.ventral and config.pretrain else ""
    return bool(set(letters) & set(config.data.test_letters))


def final_accuracy(run: Run) -> pd.DataFrame:
    """Each seed's test accuracy, beside chance and any published figure that applies."""
    config = run.config
    figures = comparable_figures(config)
    final = run.final.query("split != 'train'")[["seed", "split", "accuracy", "bias"]]
    paper = [figures.get(split, np.nan) for split in final.split]
    return final.assign(chance=1 / len(config.data.counts), published=paper)


def unit_claims(tables: Tables) -> list[Claim]:
    """The battery's claims; none can hold for every seed if a seed could not be analysed."""
    if "measures" not in tables:
        return []
    whole = len(tables["measures"]) == tables["accuracy"].seed.nunique()
    return [claim if whole else replace(claim, holds=None) for claim in coding_claims(tables)]


def stimuli_section(run: Run, split: str) -> Section:
    """Scenes of every test split, the spread of fixations, and the map as it fills."""
    shown = {name: run.scenes(name) for name in splits_of(run.config.data) if name != "train"}
    caption = (
        "Fig. 2A. A scene of each split, its scan path (red is the last fixation), and its first "
        "log-polar glimpses: rows are angles, and columns run outward from the fovea."
    )
    blocks = [Picture(scenes.stimuli(shown), caption, "stimuli")]
    recorded = run.scenes(split)
    if recorded.letters.any():
        caption = "Fig. S2. Free fixations about the nearest item. The paper gives an SD of 0.05."
        blocks.append(Picture(scenes.fixations(recorded), caption, "fixations"))
    if _has_map(run):
        figure = scenes.filling_map(recorded, scenes.example(recorded), run.outputs(split))
        caption = (
            f"The map layer of seed {run.seeds[0]} after each glimpse, with a dot on each target. "
            "Only the last glimpse's map and answer are trained."
        )
        blocks.append(Picture(figure, caption, "map"))
    return Section("Stimuli", blocks=blocks)


def _has_map(run: Run) -> bool:
    return run.config.model.kind == "rnn" and run.config.model.map_loss
