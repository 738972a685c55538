"""The battery's figures, with their captions, as sections of a page."""

from zsc.analysis.suite import Tables, summarise
from zsc.report import coding, population
from zsc.report.page import Picture, Report, Section, Table
from zsc.report.unit_claims import of_units
from zsc.report.verdicts import RULE, Verdict

SCOPE = (
    "Claims, figure numbers and published figures are those of Thompson and colleagues, whose "
    "claims about units concern the dual-stream network's recurrent layer on simple counting. "
    "Published figures stand only beside a task and model of theirs, with no setting changed."
)
# The table that a figure needs, the function that draws it, and its caption.
NUMBER = [
    (
        "preferences",
        coding.selectivity,
        "Fig. 5A, and what lies behind it. A unit is selective at p < 0.01, so the selective share "
        "grows with the sample; ω² is the share of a unit's variance that count explains.",
    ),
    (
        "example_courses",
        coding.time_courses,
        "Fig. 5B. Mean responses to each count over time, in selective units drawn at random.",
    ),
    ("example_courses", coding.curves_by_time, "Fig. S4. Those units' tuning curves at each time."),
    (
        "tuning",
        coding.tuning,
        "Figs. 5C and S5. Units are grouped by their preferred count in one half of the trials, "
        "and the curves drawn from the other half. Dashed lines are their Gaussians. A group "
        "may hold very few units: see the preferred counts above.",
    ),
    (
        "distance",
        coding.effects,
        "Held-out curves against distance from the preferred count; their fitted width; and each "
        "unit's fit on the two axes, where a dot above the diagonal favours log n.",
    ),
]
POPULATION = [
    (
        "number_line",
        population.geometry,
        "Figs. 5D and S6. Left: MDS of the counts' mean responses, a grey line for each seed. "
        "Middle: the paper's curve, whose two halves are never aligned, so it peaks where axes "
        "begin to flip. Right: a cross-validation that recovers a known rank; the dot is its best.",
    ),
    (
        "rdm",
        population.distances,
        "Cross-validated squared distances between counts, and against the ratio of the counts.",
    ),
]
SPACE = [
    (
        "example_fields",
        population.example_fields,
        "Fig. 6A. Mean response by where the eye is, in units drawn at random; light is high.",
    ),
    (
        "field_fits",
        population.field_widths,
        "Fig. 6B. A dot for each unit and a line for each seed. A field is peaked if it replicates "
        "across trials, is centred inside the image and has r² > 0.5. A gradient's fit is pinned "
        "to the edge, and a flat or hollow field's to the greatest width.",
    ),
]


def recording_report(title: str, summary: str, tables: Tables) -> Report:
    """The page for one recording's `analysis.battery`."""
    seeded = {name: table.assign(seed=0) for name, table in tables.items()}
    sections = [
        claims_section(of_units(seeded)),
        *battery_sections(seeded),
        measures_section(seeded),
    ]
    return Report(title, summary, sections, tables)


def claims_section(verdicts: list[Verdict]) -> Section:
    return Section("Claims", f"{RULE} {SCOPE}", claims=verdicts)


def battery_sections(tables: Tables) -> list[Section]:
    """Sections for tables that have a "seed" column, leaving out what was not measured."""
    sections = []
    for title, figures in {
        "Number coding": NUMBER,
        "Population": POPULATION,
        "Space": SPACE,
    }.items():
        pictures: list[Picture | Table] = [
            Picture(draw(tables), caption, draw.__name__.replace("_", "-"))
            for needed, draw, caption in figures
            if len(tables.get(needed, ()))
        ]
        if figures is POPULATION and "transfer" in tables:
            caption = "A linear read-out of the count, tested on a set that it was not trained on."
            pictures.append(Table(tables["transfer"], caption))
        if pictures:
            sections.append(Section(title, blocks=pictures))
    return sections


def measures_section(tables: Tables) -> Section:
    """Every headline number, and what could not be measured."""
    blocks = []
    if "measures" in tables:
        summary = summarise(tables["measures"])
        if summary.seeds.max() == 1:
            summary = summary[["measure", "mean"]].rename(columns={"mean": "value"})
        if "untrained_measures" in tables:
            null = summarise(tables["untrained_measures"]).set_index("measure")["mean"]
            summary["untrained"] = summary.measure.map(null)
        blocks.append(Table(summary, "Each measure is defined in docs/analyses.md."))
    if len(tables["skipped"]):
        skipped = tables["skipped"][["analysis", "reason"]].drop_duplicates()
        blocks.insert(0, Table(skipped.rename(columns={"analysis": "left out"})))
    return Section("Measures", blocks=blocks)
