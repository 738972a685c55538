"""Made-up data for every claim: each family turns a kind of data into verdicts.

The kinds are those of `NULLS`, where no claim is true, and each family's own planted effects.
"""

import numpy as np
import pandas as pd

from zsc.analysis import Recording, decoding, distances, evidence, geometry, psychometric, tuning
from zsc.analysis.held_out import Halves, evidence_table
from zsc.counting import claims as counting
from zsc.human import claims as people
from zsc.human.statistics import participant_accuracy
from zsc.report import readout_claims
from zsc.report import unit_claims as units
from zsc.report.verdicts import judge
from zsc.zero import behaviour
from zsc.zero import claims as zero
from zsc.zero.behaviour_summary import tally_matching, tally_naming

NULLS = ("noise", "shuffled", "constant")
COUNTS = np.arange(5)


def code(kind, shown, size):
    """Noiseless responses [trial, unit] to counts 0–4."""
    preferred, n = np.arange(size) % 5, shown[:, None]
    log_distance = np.log2(n + 1) - np.log2(preferred + 1)
    return {
        "log": np.exp(-(log_distance**2)),
        "linear": np.exp(-((n - preferred) ** 2) / 2),
        "ramps": 0.3 * n * np.resize([-1, 1], size),
        "bare peaks": 1.0 * (n == preferred),
    }[kind]


def layer(kind, rng, size=60, per_count=20, noise=0.1):
    """A recording without time."""
    shown = np.repeat(COUNTS, per_count)
    if kind == "constant":
        activity = np.ones((len(shown), size))
    elif kind == "noise":  # wide, so that some units are selective by chance, and partly shared
        activity = rng.normal(size=(len(shown), 2500)) + 0.3 * rng.normal(size=(len(shown), 1))
    elif kind == "shuffled":
        activity = rng.permutation(layer("log", rng, 2500, per_count, noise=1).activity)
    else:
        activity = code(kind, shown, size) + noise * rng.normal(size=(len(shown), size))
    return Recording(activity, {"count": shown})


def _judged(found):
    verdicts = units.of_units({"evidence": evidence_table(found)})
    return [verdict for verdict in verdicts if verdict.claim not in (units.TRAINED, units.ENDS)]


def static_units(kind, rng):
    if kind.startswith("rank"):
        still, rank = layer("ramps", rng, per_count=40), int(kind.split()[1])
        others = rng.normal(size=(200, rank - 1)) @ rng.normal(size=(rank - 1, 60))
        recording = Recording(3 * still.activity + 0.3 * others, still.trials)
    else:
        recording = layer(kind, rng, per_count=20 if kind in NULLS else 60)
    curves = tuning.tuning_curves(recording)
    found = evidence.of_preferences(curves) | evidence.of_scales(curves)
    found |= evidence.of_number_line(curves)
    # As in a trained network, the null cases' variance lies mostly in a few dimensions.
    activity = recording.activity[:, :60]
    if kind in NULLS:
        activity = activity + 5 * rng.normal(size=(100, 3)) @ rng.normal(size=(3, 60))
    ranks = geometry.cross_validated_curve(Recording(activity, recording.trials))
    return _judged(found | evidence.of_dimensions(ranks, 60))


def across_sets(kind, rng):
    """Three stimulus sets, with one code or with one each."""
    shown, sets = np.arange(150) % 5, np.arange(150) // 50
    signal = code(kind if kind in ("ramps", "bare peaks") else "log", shown, 30)
    if kind == "log ramps":
        signal = np.log2(shown[:, None] + 0.5) * rng.normal(size=30)
    elif kind == "separate":
        signal = rng.normal(size=(3, 5, 30))[sets, shown]
    signal = {"noise": 0 * signal, "shuffled": rng.permutation(signal)}.get(kind, signal)
    activity = (signal + 0.2 * rng.normal(size=signal.shape)) * (kind != "constant")
    recording = Recording(activity, {"count": shown, "set": sets})
    return _judged(distances.of_distances(recording) | {"transfers": decoding.transfer(recording)})


def choices(kind, rng):
    count, size, spacing = rng.uniform(-1, 1, (3, 120)) + np.c_[[4, 0, 0]]
    trials = pd.DataFrame({"count": np.rint(2**count).astype(int)})
    trials["item_area"] = np.sqrt(2**size / trials["count"])
    trials["field_area"] = np.sqrt(2**spacing * trials["count"])
    cue = {"total area": trials["count"] * trials.item_area, "field area": trials.field_area}
    cue["both areas"] = cue["total area"] * cue["field area"]
    signal = np.log2(cue.get(kind, trials["count"])).to_numpy()[:, None] * rng.normal(size=10)
    signal = {"noise": 0 * signal, "shuffled": rng.permutation(signal)}.get(kind, signal)
    activity = (signal + rng.normal(size=signal.shape)) * (kind != "constant")
    fit = psychometric.weber(psychometric.read_out_choices(Recording(activity, trials)))
    return [judge(readout_claims.NUMBER_LEADS, psychometric.lead_of_number(fit, 10))]


def units_in_time(kind, rng):
    still = layer(kind if kind in NULLS else "log", rng, size=40, per_count=40)
    activity = np.repeat(still.activity[:, None, :1000], 6, axis=1)
    if kind == "ramping":
        activity *= np.linspace(0.5, 1.5, 6)[:, None]
    if kind != "constant":  # noise that drifts, as a recurrent layer's does
        activity += 0.1 * rng.normal(size=activity.shape).cumsum(axis=1)
    halves = Halves.of(Recording(activity, still.trials))
    curves = tuning.held_out_tuning(halves)
    found = evidence.of_preferences(curves) | evidence.of_ramps(halves, curves)
    return [verdict for verdict in _judged(found) if verdict.claim is units.RAMPING]


def fields(kind, rng):
    fixations = rng.choice(np.linspace(0.07, 0.93, 6), (100, 6, 2))
    centres, noise = rng.uniform(0.25, 0.75, (30, 2)), 0.05
    if kind == "one width":  # noisy and up to the edge, where fits without a baseline widen
        fixations = rng.choice(np.linspace(0.07, 0.93, 11), (300, 6, 2))
        centres, noise = rng.uniform(0.1, 0.9, (100, 2)), 0.3
    widths = 0.12 + (kind == "eccentric") * 0.3 * np.linalg.norm(centres - 0.5, axis=1)
    squares = ((fixations[:, :, None] - centres) ** 2).sum(axis=-1)
    activity = np.exp(-squares / (2 * widths**2)) + noise * rng.normal(size=squares.shape)
    nulls = {
        "noise": rng.normal(size=activity.shape),
        "shuffled": rng.permutation(activity),
        "constant": np.ones(activity.shape),
    }
    recording = Recording(
        nulls.get(kind, activity), {"count": np.arange(len(activity)) % 5}, fixations
    )
    return _judged(evidence.of_fields(Halves.of(recording)))


def learning(kind, rng):
    """Three seeds, after training and before."""
    after, before = {
        "learned": (("ramps", 0.1), ("log", 0.5)),
        "born with ramps": (("ramps", 0.1), ("ramps", 1.5)),
        "unchanged": (("ramps", 0.5), ("ramps", 0.5)),
    }.get(kind, ((kind, 1), (kind, 1)))

    def seeds(kind, noise):
        recordings = (
            layer(kind, rng, per_count=12 if kind in NULLS else 60, noise=noise) for _ in range(3)
        )
        found = (evidence.of_preferences(tuning.tuning_curves(each)) for each in recordings)
        return pd.concat(evidence_table(each).assign(seed=seed) for seed, each in enumerate(found))

    verdicts = units.of_units({"evidence": seeds(*after), "untrained_evidence": seeds(*before)})
    return [verdict for verdict in verdicts if verdict.claim in (units.TRAINED, units.ENDS)]


def readout(kind, rng):
    """Matching and naming. Shuffled counts deal every repetition from the same two pools."""
    per_count, repetitions = (32, 3) if kind in NULLS else (160, 8)
    shown = np.repeat(COUNTS, per_count)

    def pool(kind):
        signal = code("log" if kind in NULLS else kind, shown, 20)
        signal = {"noise": 0 * signal, "shuffled": rng.permutation(signal)}.get(kind, signal)
        activity = signal + 0.35 * rng.normal(size=signal.shape)
        return Recording(activity * (kind != "constant"), {"count": shown})

    matching, naming, shared = [], [], (pool(kind), pool(kind))
    for index in range(repetitions):
        train, test = shared if kind == "shuffled" else (pool(kind), pool(kind))
        trials = behaviour.match_counts(train, test, index)
        if kind == "constant":
            trials["same"] = False
        answers = behaviour.categorise(test, trials, np.arange(20) % 5, index)
        if kind == "constant":
            answers["answer"] = 0
        for features, rows in {"units": trials, "pixels": trials.assign(same=False)}.items():
            matching.append(tally_matching(rows).assign(features=features, repetition=index))
        naming.append(tally_naming(answers).assign(repetition=index))
    fresh = kind != "shuffled"
    matching, naming = (pd.concat(parts, ignore_index=True) for parts in (matching, naming))
    return zero.of_matching(matching, fresh=fresh) + zero.of_naming(naming, fresh=fresh)


def right(kind, rng, skill, answerers, scenes=1000):
    """Whether each answerer counts each of the same scenes rightly."""
    truth = rng.integers(5, size=scenes)
    guesses = rng.integers(5, size=(answerers, scenes))
    hard = rng.random(scenes) + 0.01 * rng.normal(size=(answerers, scenes)) > skill
    answers = np.where(hard, (truth + 1) % 5, truth)
    nulls = {
        "noise": guesses,
        "shuffled": rng.permutation(answers, axis=1),
        "constant": 0 * guesses,
    }
    return nulls.get(kind, answers) == truth


def accuracy_rows(kind, rng, model, skills, scenes=5000):
    return pd.DataFrame(
        {"condition": model, "task": "simple", "model": model, "split": split, "seed": seed}
        | {"accuracy": score, "scenes": scenes, "seen": "", "comparable": True}
        for split, skill in skills.items()
        for seed, score in enumerate(right(kind, rng, skill, 4, scenes).mean(axis=1))
    )


def accuracy(kind, rng):
    splits = ("validation", "ood-shape", "ood-luminance", "ood-both")
    skills = {"dual-stream": (0.99, 0.98, 0.98, 0.97), "cnn": (0.999, 0.5, 0.5, 0.3)}
    if kind == "reversed":
        skills = {"dual-stream": (0.9, 0.6, 0.6, 0.6), "cnn": (0.6, 0.6, 0.6, 0.6)}
    rows = [
        accuracy_rows(kind, rng, model, dict(zip(splits, each, strict=True)))
        for model, each in skills.items()
    ]
    return counting.of_accuracy(pd.concat(rows))


def gaze_skills(kind):
    fixed = {"costly": (0.87, 0.6), "both costly": (0.6, 0.6), "harmless": (0.9, 0.9)}
    simple, distracters = fixed.get(kind, fixed["costly"])
    free = {("simple", "free"): 0.9, ("distracters", "free"): 0.9}
    return free | {("simple", "fixed"): simple, ("distracters", "fixed"): distracters}


def gaze(kind, rng):
    scores = pd.DataFrame(
        {"task": task, "gaze": view, "accuracy": score, "scenes": 5000}
        for (task, view), skill in gaze_skills(kind).items()
        for score in right(kind, rng, skill, 4, 5000).mean(axis=1)
    )
    return [counting.of_gaze(scores, covert=covert) for covert in (True, False)]


def participants(kind, rng):
    trials = pd.concat(
        pd.DataFrame({"participant": np.repeat(range(12), 72), "task": task, "gaze": view}).assign(
            status="answered", correct=right(kind, rng, skill, 1, 12 * 72)[0]
        )
        for (task, view), skill in gaze_skills(kind).items()
    )
    return people.of_people(participant_accuracy(trials))


def development(kind, rng):
    """In the null cases counts seem to be learned in any order, or only one is."""
    premise = counting.learns(accuracy_rows(kind, rng, "any", {"validation": 0.9}))
    orders = {"small first": [10, 20, 30, 40, 15], "large first": [40, 30, 20, 10, 50]}
    orders["constant"] = [1, *[np.nan] * 4]
    learned = pd.concat(
        pd.DataFrame({"seed": seed, "count": COUNTS, "step": orders.get(kind, rng.permutation(5))})
        for seed in range(4)
    )
    return [counting.of_development(learned, model, premise) for model in ("dual-stream", "cnn")]


def integration(kind, rng):
    premise = counting.learns(accuracy_rows(kind, rng, "any", {"validation": 0.9}))
    table = pd.DataFrame(
        {"seed": seed, "score": score, "scenes": 1000, "accuracy": share}
        for score in range(1, 5)
        for seed, share in enumerate(
            right(kind, rng, 0.9 - 0.05 * score * (kind != "level"), 4).mean(1)
        )
    )
    return [counting.of_integration(table, premise)]


# For each planted effect: the claims that must hold, and those that it must not seem to bear out.
FAMILIES = {
    static_units: {
        "log": (
            "tuned zero zero_first_step zero_second_step zero_log_line "
            "widening log_fit peaked log_code",
            "",
        ),
        "linear": ("tuned peaked", "widening log_fit log_code"),
        "ramps": ("number_line", "peaked log_code zero_log_line dimensions"),
        "bare peaks": ("zero", "zero_first_step zero_second_step zero_log_line number_line"),
        "rank 3": ("dimensions", ""),
        "rank 8": ("tuned", "dimensions"),
    },
    across_sets: {
        "log ramps": ("distances log_distances transfers", ""),
        "ramps": ("transfers", "log_distances"),
        "bare peaks": ("transfers", "log_distances"),
        "separate": ("distances", "transfers"),
    },
    choices: {
        "number": ("number_leads", ""),
        "total area": ("", "number_leads"),
        "field area": ("", "number_leads"),
        "both areas": ("", "number_leads"),
    },
    units_in_time: {"ramping": ("ramping", ""), "drifting": ("", "ramping")},
    fields: {"eccentric": ("fields eccentric", ""), "one width": ("fields", "eccentric")},
    learning: {
        "learned": ("trained ends_learned", ""),
        "born with ramps": ("trained", "ends_learned"),
        "unchanged": ("", "trained ends_learned"),
    },
    readout: {
        "log": (
            "matching zero_easier beats_pixels zero_distance size_effect log_functions "
            "naming errors silencing",
            "",
        ),
        "linear": ("matching", "size_effect log_functions"),
        "bare peaks": ("matching", "zero_easier zero_distance size_effect"),
    },
    accuracy: {
        "published": ("learns generalises fails matches beats", ""),
        "reversed": ("learns", "generalises fails matches beats"),
    },
    gaze: {"costly": ("gaze", "no_covert"), "both costly": ("no_covert", "gaze")},
    participants: {
        "costly": ("people_count people_interaction people_impaired people_spared", ""),
        "both costly": ("people_impaired", "people_interaction people_spared"),
        "harmless": ("people_spared", "people_impaired"),
    },
    development: {
        "small first": ("small_first", "any_order"),
        "large first": ("any_order", "small_first"),
        "any order": ("", "small_first"),
    },
    integration: {"falling": ("needs_contents", ""), "level": ("", "needs_contents")},
}
