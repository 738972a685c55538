"""Nasr and Nieder's claims, judged on the tables of a numerosity-zero study."""

import pandas as pd

from zsc.analysis.held_out import pooled
from zsc.analysis.scaling import correlate
from zsc.analysis.statistics import Estimate, mean_estimate, one_more
from zsc.analysis.suite import Tables
from zsc.report import unit_claims as units
from zsc.report.verdicts import CORRELATION, POINTS, SHARE, Claim, Verdict, judge, judge_all
from zsc.zero import behaviour_summary as behaviour

REPETITIONS = (3, "repetitions")

MATCHING = Claim(
    "matching",
    "The selective units match counts above chance",
    "balanced accuracy",
    "a constant answer",
    REPETITIONS,
    above=0.5,
    form=POINTS,
    limits=SHARE,
)
ZERO_EASIER = Claim(
    "zero_easier",
    "Trials with zero are easier",
    "balanced accuracy with an empty display less that without",
    "a constant answer",
    REPETITIONS,
    given=MATCHING,
    form=POINTS,
)
BEATS_PIXELS = Claim(
    "beats_pixels",
    "The units beat the pixels",
    "balanced accuracy from units less that from pixels",
    "the same classifier on pixels",
    REPETITIONS,
    given=MATCHING,
    form=POINTS,
)
ZERO_DISTANCE = Claim(
    "zero_distance",
    "Zero is taken for 1 more often than for 2",
    "the difference in answers of “same”",
    "a detector of empty displays",
    REPETITIONS,
    given=MATCHING,
    form=POINTS,
)
SIZE_EFFECT = Claim(
    "size_effect",
    "Performance functions widen with count",
    "r of count and σ, within a repetition",
    "functions of one width",
    REPETITIONS,
    given=MATCHING,
    limits=CORRELATION,
)
LOG_FUNCTIONS = Claim(
    "log_functions",
    "Gaussians fit performance functions better on a log axis",
    "r² on log n less that on n",
    "a linear code",
    REPETITIONS,
    given=MATCHING,
    form=units.SMALL,
)
NAMING = Claim(
    "naming",
    "Counts are named above chance",
    "balanced accuracy over the five counts",
    "a constant answer",
    REPETITIONS,
    above=0.2,
    form=POINTS,
    limits=SHARE,
)
ERRORS = Claim(
    "errors",
    "Naming is better on correct than on error trials",
    "the difference in accuracy, count by count",
    "errors that owe nothing to the units",
    REPETITIONS,
    given=NAMING,
    form=POINTS,
)
SILENCING = Claim(
    "silencing",
    "A count is named worse without its own units",
    "balanced accuracy for it against the rest: with others silenced, less with its own",
    "as many other units silenced",
    REPETITIONS,
    given=NAMING,
    form=POINTS,
)

PUBLISHED = {
    "narrow": {
        "tuned": "10.47% selective",
        "trained": "standard error 0.043 against 0.35",
        "zero": "20% of selective units",
        "zero_first_step": "p < 0.0001",
        "zero_second_step": "p < 0.0001",
        "zero_log_line": "p < 0.0001",
        "widening": "r = 0.56",
        "log_fit": "r² 0.90 against 0.84",
    },
    "wide": {"tuned": "9.3% selective", "zero": "23.1% of selective units"},
    "untrained": {"tuned": "16.91% selective", "zero": "32.6% of selective units"},
    "behaviour": {
        "matching": "80%",
        "control-1": "79.3%",
        "control-2": "80.3%",
        "zero_easier": "96.6% correct",
        "zero_distance": "p < 0.0001",
        "size_effect": "r = 0.73",
        "log_functions": "r² 0.94 against 0.84",
        "naming": "84.6%",
        "errors": "p < 0.0001",
        "silencing": "p < 0.0001, against intact",
    },
}
SUBJECTS = {"narrow": "", "wide": "counts 0–30", "untrained": "untrained networks"}
CIRCULAR = "circular, as in the paper: "


def of_tuning(tables: Tables, part: str, *, comparable: bool = False) -> list[Verdict]:
    """Verdicts on the units of one `part`. Published figures are given only if `comparable`."""
    published = PUBLISHED[part] if comparable else {}
    claims = (units.TUNED, units.ZERO)
    if "evidence" not in tables:
        verdicts = judge_all(claims, {claim.name: Estimate() for claim in claims}, published)
        reason = "this study holds no held-out statistics; repeat its `zsc zero` to add them"
        return [verdict.withheld(reason) for verdict in verdicts]
    evidence = tables["evidence"]
    estimates = pooled(evidence[evidence.part == part], same_trials=False)
    notes = _shares(tables, part)
    if part != "narrow":
        return judge_all(claims, estimates, published, notes, SUBJECTS[part])
    # One network is set against the spread of untrained ones, and not against their mean.
    null = one_more(evidence.query("part == 'untrained' and statistic == 'tuned'").value)
    estimates["trained"] = estimates["tuned"].minus(null)._replace(sample=null.sample)
    every = (units.TUNED, units.TRAINED, *units.OF_ZERO, *units.OF_SCALE)
    return judge_all(every, estimates, published, notes | _circular(tables["effects"]))


def of_matching(matching: pd.DataFrame, *, fresh: bool, comparable: bool = False) -> list[Verdict]:
    """Fig. 4A–B and the pixel baseline. `fresh`: whether each repetition had new images."""
    trials, pixels = (matching[matching.features == name] for name in ("units", "pixels"))
    accuracy = behaviour.matching_accuracy(trials)
    with_zero = behaviour.matching_accuracy(trials, with_zero=True)["all"]
    without = behaviour.matching_accuracy(trials.query("sample > 0 and test > 0"))["all"]
    baseline = behaviour.matching_accuracy(pixels)["all"]
    zero = behaviour.performance_functions(trials).loc[0]
    fits = behaviour.performance_fits(trials).dropna().groupby("repetition")
    r2 = fits[["r2_log", "r2_linear"]].mean()
    values = {
        MATCHING: accuracy["all"],
        ZERO_EASIER: with_zero - without,
        BEATS_PIXELS: accuracy["all"] - baseline,
        ZERO_DISTANCE: zero[1] - zero[2],
        SIZE_EFFECT: [correlate(rows.test, rows.width_linear).r for _, rows in fits],
        LOG_FUNCTIONS: r2.r2_log - r2.r2_linear,
    }
    notes = {
        "zero_easier": f"{with_zero.mean():.1%} against {without.mean():.1%}",
        "beats_pixels": f"the pixels score {baseline.mean():.1%}",
    }
    published = PUBLISHED["behaviour"] if comparable else {}
    estimates = {claim.name: _over_repetitions(each, fresh) for claim, each in values.items()}
    overall, *others = judge_all(values, estimates, published, notes)
    by_set = [
        judge(
            MATCHING,
            _over_repetitions(accuracy[name], fresh),
            subject=name,
            published=published.get(name, ""),
        )
        for name in accuracy
        if name.startswith("control")
    ]
    return [overall, *by_set, *others]


def of_naming(naming: pd.DataFrame, *, fresh: bool, comparable: bool = False) -> list[Verdict]:
    """Fig. 4C–G."""
    correct, error = (
        behaviour.recall(behaviour.condition(naming, name)) for name in ("correct", "error")
    )
    values = {NAMING: correct.mean(axis=1, skipna=False), ERRORS: (correct - error).mean(axis=1)}
    estimates = {claim.name: _over_repetitions(each, fresh) for claim, each in values.items()}
    published = PUBLISHED["behaviour"] if comparable else {}
    verdicts = judge_all(values, estimates, published)
    for count in correct:
        control, silenced = (
            behaviour.detection(behaviour.condition(naming, name, count), count)
            for name in ("control", "silenced")
        )
        estimate = _over_repetitions(control - silenced, fresh)
        labels = {"subject": f"count {count}", "published": published.get("silencing", "")}
        if estimate.sample:
            labels["note"] = f"{control.mean():.1%} against {silenced.mean():.1%}"
        verdicts.append(judge(SILENCING, estimate, verdicts[0], **labels))
    return verdicts


def _over_repetitions(values: pd.Series | list[float], fresh: bool) -> Estimate:
    """Repetitions that share their images are taken to be no surer than one of them."""
    return mean_estimate(values) if fresh else one_more(values)


def _shares(tables: Tables, part: str) -> dict[str, str]:
    summary, preferences = (
        tables[name][tables[name].part == part] for name in ("summary", "preferences")
    )
    share, null = summary.selective.mean(), summary.shuffled.mean()
    notes = {"tuned": f"{share:.1%} of units are selective, and {null:.1%} when shuffled"}
    if share:
        zero = preferences.share[preferences["count"] == 0].mean()
        notes["zero"] = f"on all images, {zero:.1%} of selective units do"
    return notes


def _circular(effects: pd.DataFrame) -> dict[str, str]:
    row = effects.query("part == 'narrow' and method == 'paper'").iloc[0]
    notes = {
        "widening": f"r = {row.width_r:.2f}",
        "log_fit": f"r² {row.r2_log:.2f} against {row.r2_linear:.2f}",
        "zero_log_line": f"r² {row.line_r2_log:.2f} against {row.line_r2_linear:.2f}",
    }
    return {name: CIRCULAR + note for name, note in notes.items() if "nan" not in note}
