"""No claim holds unearned, and every claim can hold."""

import importlib
import os
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from claim_cases import FAMILIES, NULLS
from populations import population

import zsc
from zsc import analysis
from zsc.analysis.statistics import Estimate
from zsc.report import unit_claims as units
from zsc.report.verdicts import Claim, judge
from zsc.zero import claims as zero
from zsc.zero.units import unit_tables

REPEATS = int(os.environ.get("ZSC_CLAIM_REPEATS", "20"))


def every_claim():
    names = [
        "zsc.report.unit_claims",
        "zsc.report.readout_claims",
        *(f"zsc.{study}.claims" for study in ("counting", "zero", "human")),
    ]
    values = (value for name in names for value in vars(importlib.import_module(name)).values())
    return {value for value in values if isinstance(value, Claim)}


def planted(family):
    return {name for held, _ in FAMILIES[family].values() for name in held.split()}


def test_every_claim_has_its_cases():
    assert sorted(claim.name for claim in every_claim()) == sorted(
        set().union(*map(planted, FAMILIES))
    )
    sources = (path.read_text("utf-8") for path in Path(zsc.__file__).parent.rglob("*.py"))
    assert sum(len(re.findall(r"\bClaim\(", text)) for text in sources) == len(every_claim())


@pytest.mark.parametrize("null", NULLS)
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_at_most_one_null_case_in_twenty_bears_out_a_claim(family, null):
    held = defaultdict(list)
    for seed in range(REPEATS // 10 if null == "constant" else REPEATS):
        for verdict in family(null, np.random.default_rng(seed)):
            held[verdict.claim.name].append(verdict.outcome == "holds")
    assert held.keys() == planted(family)
    rates = {name: np.mean(outcomes) for name, outcomes in held.items()}
    print(family.__name__, null, rates)
    assert max(rates.values()) <= 0.05, rates


@pytest.mark.parametrize(
    "family, effect",
    [(family, effect) for family, effects in FAMILIES.items() for effect in effects],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_planted_effect_bears_out_its_own_claims_and_not_their_rivals(family, effect):
    verdicts = family(effect, np.random.default_rng(0))
    held = {verdict.claim.name for verdict in verdicts if verdict.outcome == "holds"}
    true, false = (set(names.split()) for names in FAMILIES[family][effect])
    assert true <= held and not false & held, "\n".join(map(str, verdicts))


def test_the_interval_decides_and_too_little_data_does_not():
    def outcome(*estimate):
        return judge(units.TUNED, Estimate(*estimate)).outcome

    assert outcome(2, 1, 3, 5) == "holds"
    assert outcome(-2, -3, -1, 5) == outcome(0, 0, 0, 5) == "differs"
    assert outcome(1, -1, 3, 5) == outcome(-2, -3, -1, 4) == "undecided"
    assert outcome(np.nan, np.nan, np.nan, 5) == outcome(-2, np.nan, np.nan, 5) == "undecided"
    assert "rests on" in judge(units.ZERO, Estimate(2, 1, 3, 5)).reason


@pytest.mark.parametrize("size", [5, 10, 20, 40])
def test_a_small_log_code_is_never_called_something_else(size):
    tables = analysis.battery(population("log", units=size)[0], splits=1)
    assert tables["measures"].code[0] in (("log",) if size >= 40 else ("log", "undecided"))
    about_the_code = (units.TUNED, *units.OF_SCALE)
    assert "differs" not in {v.outcome for v in units.of_units(tables) if v.claim in about_the_code}


def test_noise_at_the_zero_studys_size_has_a_log_code_only_by_the_circular_method():
    trials = pd.DataFrame({"count": np.arange(600) % 5, "set": np.arange(600) // 200})
    noise = np.random.default_rng(0).standard_normal((600, 37_632), np.float32)
    found = unit_tables(analysis.Recording(noise, trials))
    tables = {name: table.assign(part="narrow") for name, table in found.items()}
    assert tables["effects"].set_index("method").r2_p["paper"] < 0.01
    verdicts = {verdict.claim: verdict for verdict in zero.of_tuning(tables, "narrow")}
    assert "holds" not in {verdict.outcome for verdict in verdicts.values()}
    assert verdicts[units.LOG_FIT].note.startswith("circular")


def test_an_untrained_network_does_not_stand_out_among_untrained_networks():
    rng = np.random.default_rng(0)
    found = unit_tables(population("log", range(5), units=20)[0])
    tables = {name: table.assign(part="narrow") for name, table in found.items()}
    own = tables["evidence"].set_index("statistic").value["tuned"]

    def outcome(gain):
        strengths = rng.normal(0, 1, 31)
        others = {"statistic": "tuned", "value": own - gain + strengths[1:] - strengths[0]}
        evidence = pd.concat([tables["evidence"], pd.DataFrame(others).assign(part="untrained")])
        return zero.of_tuning(tables | {"evidence": evidence}, "narrow")[1].outcome

    assert [outcome(0) for _ in range(40)].count("holds") <= 2
    assert outcome(8) == "holds"
