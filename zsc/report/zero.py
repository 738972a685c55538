"""The numerosity-zero study as one HTML page."""

from pathlib import Path
from typing import Any

from zsc.analysis.suite import Tables
from zsc.report import zero_claims as claims
from zsc.report import zero_figures as figures
from zsc.report.page import Picture, Section, Table, write_html
from zsc.runs.files import read_manifest
from zsc.runs.zero_folder import MANIFEST, read_tables
from zsc.stimuli.dots import NARROW, SETS, WIDE, WIDE_RADIUS

OVERVIEW = {
    "method": "Curves",
    "units": "Units",
    "width_r": "Width against count, r",
    "r2_linear": "r², linear",
    "r2_log": "r², log",
    "code": "Code",
}


def write_page(folder: Path) -> Path:
    """Write `report.html` in a finished study's folder."""
    manifest, tables = read_manifest(folder / MANIFEST, settings=dict), read_tables(folder)
    settings = manifest["settings"]
    sections = [_stimuli(tables), _units(tables)]
    if settings["wide_images"]:
        sections.append(_wide(tables))
    if settings["initialisations"]:
        sections.append(_untrained(tables, manifest))
    if "behaviour" in tables:
        sections += _behaviour(tables, settings)
    elif settings["repetitions"]:
        sections.append(Section("Behaviour", "No unit is selective, so none can be read out."))
    summary = (
        f"{_scope(manifest)} Published figures are those of Nasr and Nieder (2021), for their HCNN "
        "trained on ImageNet. A verdict is on the statement, at p < 0.01, and not on the number."
    )
    title = f"Numerosity zero in {manifest['network']}"
    return write_html(folder / "report.html", title, summary, sections)


def headlines(folder: Path) -> list[str]:
    """A finished study's main results, as lines for the terminal."""
    manifest, tables = read_manifest(folder / MANIFEST, settings=dict), read_tables(folder)
    selective, zero = claims.selective(tables, "narrow")
    lines = {"Selective units": selective, "Preferring zero": zero}
    if "behaviour" in tables:
        lines["Matching"] = claims.matching(tables)[0]
        lines["Categorising"] = claims.naming(tables["behaviour"])[0]
    return [
        _scope(manifest),
        *(
            f"{name}: {c.measured} (trained HCNN, published: {c.published})"
            for name, c in lines.items()
        ),
    ]


def _scope(manifest: dict[str, Any]) -> str:
    settings = manifest["settings"]
    text = (
        f"{manifest['network']}, layer {settings['layer']}, {settings['name']} recipe, "
        f"seed {settings['seed']}, on {manifest['device']}."
    )
    if not settings["repetitions"]:
        return text
    images = len(SETS) * len(NARROW) * settings["pool_images"]
    pools = f"disjoint training and test pools of {images:,} images each"
    if settings["fresh_images"]:
        return f"{text} Each of {settings['repetitions']} repetitions draws new, {pools}."
    return (
        f"{text} All {settings['repetitions']} repetitions deal trials from the same {pools}, "
        "where the paper draws new images: intervals and tests over repetitions are too confident."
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
            "Fig. 3A–C, by the paper's method: the same images pick a unit's preferred count and "
            "draw its curve, so even noise would peak there.",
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
            "The code is log or linear only if units that prefer an inner count fall off on both "
            "sides; otherwise it is monotonic, or none.",
        ),
    ]
    return Section(
        "Units, counts 0–4",
        "A unit is selective if count has an effect (p < 0.01) and neither the set nor their "
        "interaction has.",
        blocks,
        claims.selective(tables, "narrow") + claims.tuning(tables),
    )


def _wide(tables: Tables) -> Section:
    return Section(
        "Units, counts 0–30",
        f"In steps of two. The paper's dot size is not known; ours have radius {WIDE_RADIUS}.",
        [
            Picture(figures.displays(WIDE[::3]), "Example displays."),
            Picture(figures.population(tables, "wide", "paper"), "Fig. S1."),
        ],
        claims.selective(tables, "wide"),
    )


def _untrained(tables: Tables, manifest: dict[str, Any]) -> Section:
    settings = manifest["settings"]
    errors = tables["summary"].groupby("part").variability.mean()
    return Section(
        "Untrained networks",
        f"{settings['initialisations']} of the {manifest['architecture']} architecture, with "
        f"{settings['initial_weights']} weights, each on new images. The standard error of a point "
        f"on a unit's curve is {errors['untrained']:.2f} of the curve's range, against "
        f"{errors['narrow']:.2f} in {manifest['network']} (published: 0.35 against 0.043).",
        [
            Picture(
                figures.population(tables, "untrained", "paper"),
                "Fig. S2. A dot is a network; bars and bands are 95% intervals over networks.",
            )
        ],
        claims.selective(tables, "untrained"),
    )


def _behaviour(tables: Tables, settings: dict[str, Any]) -> list[Section]:
    measures = tables["behaviour"]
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
                "A dot is a repetition; the line is the best constant answer. Two empty displays "
                "have equal pixels, so the baseline can match them without counting.",
            ),
        ],
        claims.matching(tables),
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
        claims.naming(measures),
    )
    return [matching, naming]
