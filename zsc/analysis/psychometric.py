"""Which of two displays has more? DeWind et al.'s (2015) model of such choices."""

from typing import Any

import numpy as np
import pandas as pd
import scipy
from jaxtyping import Float
from scipy import special

from zsc.analysis import linear
from zsc.analysis.held_out import FOLDS
from zsc.analysis.recording import Recording
from zsc.analysis.statistics import Estimate, Z, jackknife_margin
from zsc.errors import ZscError

AXES = ("number", "size", "spacing")
FEATURES = ("count", "item_area", "field_area")
PRIOR_SD = 100  # of a coefficient: it keeps a faultless observer's finite, and moves no other
RIDGE = 0.3  # on standardised units


def weber(choices: Any) -> pd.Series:
    """A probit fit of `chose_b` on the log₂ ratios, b over a, of number, size and spacing.

    `choices` has a row a trial, with `count`, `item_area` and `field_area` as `…_a` and `…_b`.
    The result has the three coefficients, `side` (a bias towards b) and `weber` = 1 / (√2 ×
    `number`), each with a 95% interval in `…_low` and `…_high`. That is from the likelihood, or,
    with three or more in a `participant` column, from leaving each out in turn.
    """
    table = _checked(choices)
    ratios = log_ratios(table).assign(side=1.0)
    ratios = ratios.loc[:, ratios.abs().max() > 1e-6]  # what never differs has no coefficient
    if "number" not in ratios:
        raise ZscError("count_a and count_b never differ")
    singular = np.linalg.svd(ratios.to_numpy(), compute_uv=False)
    if len(singular) < ratios.shape[1] or singular[-1] < 1e-3 * singular[0]:
        raise ZscError(
            "these trials cannot tell number, size, spacing and side apart: item and field area "
            "must each vary independently of the count, and b must have more only sometimes"
        )
    signed = ratios.to_numpy() * (2 * table.chose_b.to_numpy()[:, None] - 1)
    best, cost = _fit(signed)
    people = pd.factorize(table.get("participant", np.zeros(len(table))), use_na_sentinel=False)[0]
    if people.max() >= 2:
        refits = np.array([_fit(signed[people != one], start=best)[0] for one in np.unique(people)])
        margins = np.array([jackknife_margin(column) for column in refits.T])
        bounds = np.c_[best - margins, best + margins]
    else:
        bounds = np.array([_profile(signed, best, cost, column) for column in range(len(best))])
    found = pd.DataFrame(np.c_[best, bounds], ratios.columns).reindex([*AXES, "side"])
    slopes = found.loc["number"].to_numpy()[[0, 2, 1]]
    found.loc["weber"] = [1 / (2**0.5 * slope) if slope > 0 else np.inf for slope in slopes]
    found.columns = ["", "_low", "_high"]
    return pd.concat([found[suffix].add_suffix(suffix) for suffix in found]).rename(None)


def log_ratios(choices: pd.DataFrame) -> pd.DataFrame:
    """Size is total area × item area, and spacing is field area × field area / count."""
    count, item, field = (np.log2(choices[f"{name}_b"] / choices[f"{name}_a"]) for name in FEATURES)
    return pd.DataFrame({"number": count, "size": count + 2 * item, "spacing": 2 * field - count})


def lead_of_number(fit: pd.Series, sample: int) -> Estimate:
    """A `weber` fit's number coefficient, less the sizes of the other two.

    It is zero at most for total area, alone or mixed with either field area or density.
    """
    lows, highs = (fit[[f"size{end}", f"spacing{end}"]].to_numpy() for end in ("_low", "_high"))
    most = np.maximum(abs(lows), abs(highs)).sum()
    least = np.maximum(lows, -highs).clip(min=0).sum()
    lead = fit.number - fit[["size", "spacing"]].abs().sum()
    return Estimate(lead, fit.number_low - most, fit.number_high - least, sample)


def read_out_choices(recording: Recording, seed: int = 0) -> pd.DataFrame:
    """A network's choices between displays whose trials have `item_area` and `field_area`.

    A ridge regression for log count is trained on nine tenths of the displays. Of each pair in the
    other tenth, it chooses the one that it puts higher. Each tenth is a `participant`.
    """
    if lacking := [name for name in FEATURES if name not in recording.trials]:
        raise ZscError(f"the trials need {' and '.join(lacking)}, as from dewind_images")
    recording, rng = recording.complete(), np.random.default_rng(seed)
    trials = recording.trials[list(FEATURES)]
    if len(trials) < 4 * FOLDS or trials["count"].min() < 1:
        raise ZscError(f"a read-out's choices need {4 * FOLDS} displays, none of them empty")
    responses, target = linear.features(recording, seed), np.log2(trials["count"].to_numpy())
    tables = []
    for fold, test in enumerate(np.array_split(rng.permutation(len(trials)), FOLDS)):
        train, wanted = np.delete(responses, test, axis=0), np.delete(target, test)
        train -= train.mean(axis=0)
        guess = responses[test] @ linear.solve(train, train.T @ wanted / len(train), RIDGE)
        a, b = np.triu_indices(len(test), 1)
        a, b = a[b - a <= 40], b[b - a <= 40]  # so that pairs grow no faster than displays
        chose_b = np.where(guess[a] == guess[b], rng.random(len(a)) < 0.5, guess[b] > guess[a])
        first, second = (trials.iloc[test[side]].reset_index(drop=True) for side in (a, b))
        pairs = first.add_suffix("_a").join(second.add_suffix("_b"))
        tables.append(pairs.assign(chose_b=chose_b, participant=fold))
    return pd.concat(tables, ignore_index=True)


def _checked(choices: Any) -> pd.DataFrame:
    """Trials without an answer are left out."""
    table = pd.DataFrame(choices).rename(columns=lambda name: str(name).strip().lower())
    needed = [f"{name}_{side}" for name in FEATURES for side in "ab"]
    if lacking := [name for name in (*needed, "chose_b") if name not in table]:
        raise ZscError(f"the choices lack {', '.join(lacking)}")
    table = table[table.chose_b.notna()].reset_index(drop=True)
    if table.empty or not table.chose_b.isin([0, 1, False, True]).all():
        raise ZscError("chose_b must be true or false, or 1 or 0, on at least one trial")
    numbers = table[needed].apply(pd.to_numeric, errors="coerce").astype(float)
    for name in needed:
        if not numbers[name].between(0, np.inf, "neither").all():
            raise ZscError(f"{name} must be a number above 0 on every trial, to have a log ratio")
    return table.assign(**numbers, chose_b=table.chose_b.astype(float))


def _fit(
    signed: Float[np.ndarray, "trial coefficient"], offset: Any = 0, start: Any = 0
) -> tuple[np.ndarray, float]:
    """Newton's method on −Σ log Φ(signed @ b + offset), with the prior. Returns b and that cost."""

    def cost(b: np.ndarray) -> float:
        return b @ b / (2 * PRIOR_SD**2) - special.log_ndtr(signed @ b + offset).sum()

    b = np.zeros(signed.shape[1]) + start
    least = cost(b)
    for _ in range(200):
        z = signed @ b + offset
        hazard = np.exp(-(z**2) / 2 - special.log_ndtr(z)) / np.sqrt(2 * np.pi)
        slope = signed.T @ hazard - b / PRIOR_SD**2
        curvature = signed.T * (hazard * (hazard + z)) @ signed + np.eye(len(b)) / PRIOR_SD**2
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 1e-10:
            break
        while (tried := cost(b + step)) > least + 1e-9:
            step /= 2
        b, least = b + step, tried
    return b, least


def _profile(signed: np.ndarray, best: np.ndarray, cost: float, column: int) -> list[float]:
    """Where the likelihood, with the other coefficients refitted, has fallen to its 95% limit."""
    others, start = np.delete(signed, column, axis=1), np.delete(best, column)

    def excess(shift: float) -> float:
        value = best[column] + shift
        prior = value**2 / (2 * PRIOR_SD**2)
        return _fit(others, value * signed[:, column], start)[1] + prior - cost - Z**2 / 2

    bounds = []
    for reach in (-0.1, 0.1):
        while excess(reach) < 0:
            reach *= 2
        bounds.append(best[column] + scipy.optimize.brentq(excess, 0, reach, xtol=1e-5))
    return bounds
