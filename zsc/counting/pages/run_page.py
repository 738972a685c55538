"""The page for one run."""

import pandas as pd

from zsc.analysis.suite import Tables
from zsc.counting import analyze, claims
from zsc.counting.exposure import exposure
from zsc.counting.pages import accuracy, learning
from zsc.counting.pages.behaviour import gaze_sections, solver_section
from zsc.counting.pages.curves import learning_curves
from zsc.counting.pages.overview import overview
from zsc.counting.published import OF_UNITS, comparable
from zsc.counting.runs.run import Run
from zsc.counting.settings import changes
from zsc.counting.studies.study import published, seed_rows
from zsc.report import scenes
from zsc.report.page import Picture, Report, Section
from zsc.report.progress import Progress
from zsc.report.sections import battery_sections, claims_section, measures_section
from zsc.report.unit_claims import of_units
from zsc.report.verdicts import Verdict
from zsc.stimuli import chosen_split, splits


def run_report(run: Run, split: str | None, halvings: int, progress: Progress) -> Report:
    """Every figure and claim that one run allows."""
    split, config = chosen_split(run.config.data, split), run.config
    final = final_accuracy({config.model_name: run})
    tables = {"accuracy": final, **analyze.development_tables(run)}
    tables |= analyze.unit_tables(run, split, halvings, progress)
    verdicts = claims.of_accuracy(final)
    verdicts += [development_claim(final, tables["learned"]), *unit_claims(run, tables)]

    bars = accuracy.conditions(final)
    pictures = [
        Picture(bars, f"Fig. 2. {accuracy.KEY}", "accuracy"),
        Picture(learning_curves(run), "Accuracy and loss after each epoch.", "curves"),
    ]
    sections = [
        claims_section(verdicts),
        stimuli_section(run, split),
        Section("Accuracy", blocks=[*pictures, accuracy.table(final)]),
        *gaze_sections(analyze.gaze_accuracy([run])),
        Section("Development", blocks=learning.pictures({config.model_name: tables})),
    ]
    if analyze.solvable(run):
        tables["integration"] = analyze.integration_table(run, split)
        sections.append(solver_section({config.model_name: tables["integration"]}, final))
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
    if config.recipe != "paper" and comparable(config):
        text.append("Published figures come from the paper's recipe, with 20 seeds.")
    if changed := changes(run.config):
        text.append(f"Changed: {', '.join(f'{key}={value}' for key, value in changed.items())}.")
    tested = [split for split in splits(config.data) if exposure(config, split)]
    if tested:
        text.append(f"Of {tested[-1]}: {exposure(config, tested[-1])}.")
    for seeds_of, fault in ((run.diverged, "diverged"), (run.unfinished, "are unfinished")):
        if seeds_of:
            text.append(f"Seeds {seeds_of} {fault}.")
    return " ".join(text)


def final_accuracy(runs: dict[str, Run]) -> pd.DataFrame:
    """The `seed_rows` of the test splits, beside chance and any published figure that applies."""
    final = seed_rows(runs).query("split != 'train'")
    chance = [1 / len(runs[name].config.data.counts) for name in final.condition]
    return final.assign(chance=chance, published=published(runs, final))


def development_claim(final: pd.DataFrame, learned: pd.DataFrame) -> Verdict:
    """For one condition's `final_accuracy` and the steps at which it `learned` each count."""
    return claims.of_development(learned, final.model.iloc[0], claims.learns(final))


def unit_claims(run: Run, tables: Tables) -> list[Verdict]:
    """The battery's claims. None is decided on a choice of seeds."""
    if "evidence" not in tables:
        return []
    papers = (run.config.task, run.config.model_name) == ("simple", "dual-stream")
    verdicts = of_units(tables, OF_UNITS if papers and comparable(run.config) else {})
    if len(tables["measures"]) < len(run.seeds):
        return [verdict.withheld("a seed could not be analysed") for verdict in verdicts]
    return verdicts


def stimuli_section(run: Run, split: str) -> Section:
    """Scenes of every test split, the spread of fixations, and the map as it fills."""
    shown = {name: run.scenes(name) for name in splits(run.config.data) if name != "train"}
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
