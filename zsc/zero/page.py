"""The numerosity-zero study as one HTML page."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from zsc.analysis.suite import Tables
from zsc.hcnn import NETWORKS
from zsc.hcnn.network import ARCHITECTURES
from zsc.report.page import Picture, Report, Section, Table, check_page, write_html
from zsc.report.verdicts import RULE, Verdict, verdict_table
from zsc.stimuli.dots import NARROW, SETS, WIDE, WIDE_RADIUS
from zsc.store.folders import ZERO
from zsc.zero import claims, figures
from zsc.zero.behaviour_summary import measures as measures_of
from zsc.zero.folder import read_tables
from zsc.zero.recipe import RECIPES

OVERVIEW = {
    "method": "Curves",
    "units": "Units",
    "width_r": "Width against count, r",
    "r2_linear": "r², linear",
    "r2_log": "r², log",
    "code": "Code",
}
PAPER_SIZES = ("images", "wide_images", "pool_images")
HEADLINES = ("tuned", "trained", "zero", "log_code", "matching", "naming")


def write_page(folder: Path) -> Path:
    """Write `report.html` in a finished study's folder."""
    check_page(folder / "report.html")
    page = zero_report(folder)
    return write_html(folder / "report.html", page.title, page.summary, page.sections)


def zero_report(folder: Path) -> Report:
    manifest, tables = _read(folder)
    settings, verdicts = manifest["settings"], _judged(manifest, tables)
    sections = {"stimuli": _stimuli(tables), "narrow": _units(tables)}
    if settings["wide_images"]:
        sections["wide"] = _wide(tables)
    if settings["initialisations"]:
        sections["untrained"] = _untrained(tables, manifest)
    if "behaviour" in tables:
        sections |= _behaviour(tables, settings)
    elif settings["repetitions"]:
        sections["none"] = Section("Behaviour", "No unit is selective, so none can be read out.")
    summary = f"{_scope(manifest)} Claims are those of Nasr and Nieder (2021). {RULE} "
    if _comparable(manifest):
        summary += "Published figures are for their HCNN; no verdict rests on them."
    else:
        summary += "Their figures are left out: the network, layer or sample here is another."
    title = f"Numerosity zero in {manifest['network']}"
    judged = [replace(section, claims=verdicts.get(key, ())) for key, section in sections.items()]
    return Report(title, summary, judged, tables)


def verdicts(folder: Path) -> pd.DataFrame:
    """Every verdict on a finished study, a row each."""
    parts = _judged(*_read(folder))
    return verdict_table(verdict for part in parts.values() for verdict in part)


def headlines(folder: Path) -> list[str]:
    """A finished study's main results, as lines for the terminal."""
    manifest, tables = _read(folder)
    every = (verdict for part in _judged(manifest, tables).values() for verdict in part)
    main = (verdict for verdict in every if verdict.claim.name in HEADLINES and not verdict.subject)
    return [_scope(manifest), *map(str, main)]


def _read(folder: Path) -> tuple[dict[str, Any], Tables]:
    return ZERO.read(folder), read_tables(folder)


def _judged(manifest: dict[str, Any], tables: Tables) -> dict[str, list[Verdict]]:
    """The verdicts of each section."""
    comparable, fresh = _comparable(manifest), manifest["settings"]["fresh_images"]
    parts = {
        part: claims.of_tuning(tables, part, comparable=comparable)
        for part in tables["summary"].part.unique()
    }
    if "behaviour" in tables:
        parts["matching"] = claims.of_matching(
            tables["matching"], fresh=fresh, comparable=comparable
        )
        parts["naming"] = claims.of_naming(tables["naming"], fresh=fresh, comparable=comparable)
    return parts


def _comparable(manifest: dict[str, Any]) -> bool:
    """Whether this is a named network's last layer, on the paper's number of images."""
    settings = manifest["settings"]
    if manifest["network"] not in NETWORKS:
        return False
    last = len(ARCHITECTURES[manifest["architecture"]].OUTPUTS)
    whole = all(settings[size] in (0, getattr(RECIPES["paper"], size)) for size in PAPER_SIZES)
    return settings["layer"] == last and whole


def _scope(manifest: dict[str, Any]) -> str:
    settings = manifest["settings"]
    text = (
        f"{manifest['network']}, layer {settings['layer']}, {settings['name']} recipe, "
        f"seed {settings['seed']}, on {manifest['device']}. Units are tested on "
        f"{settings['images']} images a count and set"
    )
    usual = RECIPES["paper"].images
    if settings["images"] != usual:
        text += f", where the paper has {usual}: the selective share grows with that number"
    if not settings["repetitions"]:
        return f"{text}."
    images = len(SETS) * len(NARROW) * settings["pool_images"]
    pools = f"disjoint training and test pools of {images:,} images each"
    if settings["fresh_images"]:
        return f"{text}. Each of {settings['repetitions']} repetitions draws new, {pools}."
    return (
        f"{text}. All {settings['repetitions']} repetitions deal trials from the same {pools}, "
        "where the paper draws new images; so each verdict's interval is that of one repetition."
    )


def _stimuli(tables: Tables) -> Section:
    return Section(
        "Stimuli",
        "Control 1 holds area, spacing and luminance constant. Control 2 mixes shapes and keeps "
        "the hull a triangle from three items on. Only the network's noise varies on empty sets.",
        [
            Picture(figures.displays(NARROW), "Fig. 2A. Example displays."),
            Picture(
                figures.cues(tables["stimuli"].query("part == 'narrow'")),
                "Measured on the study's own images: the mean, and the range.",
            ),
        ],
    )


def _units(tables: Tables) -> Section:
    blocks: list[Picture | Table] = []
    if len(tables["examples"]):
        caption = "Fig. 2B. Each group's unit of median effect size, with standard errors."
        blocks.append(Picture(figures.examples(tables["examples"]), caption))
    effects = tables["effects"].query("part == 'narrow'")
    blocks += [
        Picture(
            figures.population(tables, "narrow", "paper"),
            "Fig. 3A–C, by the paper's circular method: the same images pick a unit's preferred "
            "count and draw its curve, so even noise would peak there.",
        ),
        Picture(
            figures.population(tables, "narrow", "held-out"),
            "The same with held-out curves: half the images pick the units and the other half "
            "draw them.",
        ),
        Picture(
            figures.fits(tables), "Fig. 3D, and how the selective share depends on the sample."
        ),
        Table(
            effects[list(OVERVIEW)].rename(columns=OVERVIEW),
            "The paper's curves are circular, and name no code. Held out, the code is log or "
            "linear if units for an inner count fall off on both sides, and monotonic if none do.",
        ),
    ]
    return Section(
        "Units, counts 0–4",
        "A unit is selective if count has an effect (p < 0.01) and neither the set nor their "
        "interaction has.",
        blocks,
    )


def _wide(tables: Tables) -> Section:
    return Section(
        "Units, counts 0–30",
        f"In steps of two. The paper's dot size is not known; ours have radius {WIDE_RADIUS}.",
        [
            Picture(figures.displays(WIDE[::3]), "Example displays."),
            Picture(figures.population(tables, "wide", "paper"), "Fig. S1."),
        ],
    )


def _untrained(tables: Tables, manifest: dict[str, Any]) -> Section:
    settings = manifest["settings"]
    errors = tables["summary"].groupby("part").variability.mean()
    return Section(
        "Untrained networks",
        f"{settings['initialisations']} of the {manifest['architecture']} architecture, with "
        f"{settings['initial_weights']} weights, each on new images. The standard error of a point "
        f"on a unit's curve is {errors['untrained']:.2f} of the curve's range, against "
        f"{errors['narrow']:.2f} in {manifest['network']}.",
        [
            Picture(
                figures.population(tables, "untrained", "paper"),
                "Fig. S2. A dot is a network; bars and bands are 95% intervals over networks.",
            )
        ],
    )


def _behaviour(tables: Tables, settings: dict[str, Any]) -> dict[str, Section]:
    measures = measures_of(tables["matching"], tables["naming"])
    trials = len(SETS) * len(NARROW) * settings["pool_images"] // 2
    matching = Section(
        "Matching",
        f"A classifier learns from {trials} trials whether two images hold the same number, and "
        f"is tested on {trials} others. It sees the difference of the selective units' responses, "
        "or, as a baseline, of the pixels.",
        [
            Picture(figures.matching(tables), "Fig. 4A–B. Bands are 95% intervals."),
            Picture(
                figures.accuracy(measures),
                "A dot is a repetition; the line is any constant answer. Two empty displays "
                "have equal pixels, so the baseline can match them without counting.",
            ),
        ],
    )
    naming = Section(
        "Categorising and silencing",
        "A second classifier learns to name counts from half the correct trials. Silenced units "
        "are set to 0 at test only; the control silences as many others, and is absent where there "
        "are too few.",
        [
            Picture(
                figures.confusions(tables["naming"]),
                "Fig. 4C–E, in % of each true count. Read the whole column: a classifier that "
                "answers 0 to everything also names 0 rightly.",
            ),
            Picture(figures.silencing(measures), "Fig. 4F for every count, and Fig. 4G."),
        ],
    )
    return {"matching": matching, "naming": naming}
