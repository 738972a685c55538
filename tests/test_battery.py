import numpy as np
import pandas as pd
import pytest
from populations import glimpsing, population

from zsc import ZscError, analysis
from zsc.analysis import cache as analyze_cache
from zsc.report.unit_claims import of_units


def verdicts(tables):
    return {verdict.claim.name: verdict.outcome for verdict in of_units(tables)}


def test_a_planted_code_is_found_and_nothing_is_left_out():
    tables = analysis.battery(glimpsing(units=60), splits=5)
    measures = tables["measures"].iloc[0]
    assert tables["skipped"].empty
    assert (measures.code, measures.code_shuffled) == ("log", "none")
    assert measures.selective == measures.ramping == 1
    assert verdicts(tables)["log_code"] == verdicts(tables)["ramping"] == "holds"


def test_noise_bears_out_no_claim():
    tables = analysis.battery(population("flat", units=500)[0], splits=5)
    assert tables["skipped"].analysis.tolist() == ["ramping", "spatial fields"]
    assert tables["measures"].dimensions[0] == 0
    assert set(verdicts(tables).values()) == {"undecided"}


@pytest.mark.parametrize("units, spread", [(1, 1), (6, 0)], ids=["one unit", "silent"])
def test_what_a_recording_does_not_allow_is_listed_with_the_reason(units, spread):
    activity = spread * np.random.default_rng(0).normal(size=(16, 2, units))
    tables = analysis.battery(analysis.Recording(activity, {"count": [0, 1] * 8}), splits=2)
    reasons = tables["skipped"].set_index("analysis").reason
    assert "four counts" in reasons["linear against log"]
    assert ("4 units" if spread else "constant") in reasons["dimensionality"]
    assert "holds" not in verdicts(tables).values()


def test_a_silent_layer_with_fixations_has_no_fields():
    moving = glimpsing(units=4)
    silent = analysis.Recording(0 * moving.activity, moving.trials, moving.fixations)
    tables = analysis.battery(silent, splits=2)
    assert tables["field_fits"].empty and tables["measures"].selective[0] == 0


def test_too_few_trials_are_refused():
    with pytest.raises(ZscError, match=r"too few trials.*count 1 has 3"):
        analysis.battery(population("log", per_count=3)[0])


def test_uneven_counts_have_a_distance_effect_unless_peaks_are_bare():
    counts = [1, *range(2, 31, 2)]
    graded, preferred = population("log", counts, units=96, per_count=20)
    shown = graded.trials["count"].to_numpy()[:, None]
    noise = np.random.default_rng(0).normal(0, 0.2, graded.shape)
    bare = analysis.Recording((shown == preferred) + noise, graded.trials)
    p = [analysis.battery(each, splits=1)["measures"].distance_p[0] for each in (graded, bare)]
    assert p[0] < 0.01 < p[1]


def test_the_summary_keeps_seeds_that_have_a_measure():
    table = pd.DataFrame({"seed": [0, 1, 2], "r": [1.0, np.nan, 3.0], "code": "log"})
    (row,) = analysis.summarise(table).values.tolist()
    assert row == pytest.approx(["r", 2, 2 - 12.706, 2 + 12.706, 2], abs=1e-3)


def test_the_cache_repeats_no_work_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSC_CACHE", str(tmp_path))
    calls, battery = [], analysis.battery
    monkeypatch.setattr(analysis, "battery", lambda *args: calls.append(1) or battery(*args))
    recording, _ = population("log", units=8, per_count=8)
    fresh, again = (analyze_cache.cached_battery(recording, 2) for _ in range(2))
    assert len(calls) == 1 and list(again) == list(fresh)
    pd.testing.assert_frame_equal(again["measures"], fresh["measures"])

    (entry,) = tmp_path.glob("analyses/*")
    entry.write_bytes(entry.read_bytes()[:-100])
    pd.testing.assert_frame_equal(
        analyze_cache.cached_battery(recording, 2)["units"], fresh["units"]
    )
    analyze_cache.cached_battery(recording.shuffled(np.random.default_rng(0)), 2)
    assert len(calls) == 3
