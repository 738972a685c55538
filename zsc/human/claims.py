"""Thompson and colleagues' claims about people's counting under free and fixed gaze."""

from collections.abc import Mapping

import pandas as pd

from zsc.analysis.statistics import mean_estimate
from zsc.report.verdicts import POINTS, SHARE, Claim, Verdict, judge_all

PARTICIPANTS = (3, "participants")

COUNTS = Claim(
    "people_count",
    "People count most simple scenes rightly under free gaze",
    "their accuracy",
    "a constant answer",
    PARTICIPANTS,
    above=0.5,
    form=POINTS,
    limits=SHARE,
)
INTERACTION = Claim(
    "people_interaction",
    "Fixing the gaze costs more with distracters",
    "accuracy lost with distracters less that lost without, within each person",
    "equal costs",
    PARTICIPANTS,
    given=COUNTS,
    form=POINTS,
)
IMPAIRED = Claim(
    "people_impaired",
    "Fixed gaze impairs counting among distracters",
    "accuracy lost",
    "no cost",
    PARTICIPANTS,
    given=COUNTS,
    form=POINTS,
)
SPARED = Claim(
    "people_spared",
    "Fixed gaze has little effect on simple counting",
    "accuracy lost",
    "a cost like that with distracters",
    PARTICIPANTS,
    above=-0.1,
    below=0.1,
    given=COUNTS,
    form=POINTS,
)
PUBLISHED = {
    "people_interaction": "F(1, 92) = 10.23, p < 0.01",
    "people_impaired": "16.6 points, p < 0.001",
    "people_spared": "3.3 points, p = 0.69",
}


def of_people(accuracy: pd.DataFrame, notes: Mapping[str, str] = {}) -> list[Verdict]:
    """Verdicts on the table from `participant_accuracy`; `notes` go by the claims' names."""
    scores = accuracy.pivot(index="participant", columns=["gaze", "task"], values="accuracy")
    cost = scores["free"] - scores["fixed"]
    values = {
        COUNTS: scores["free", "simple"],
        INTERACTION: cost["distracters"] - cost["simple"],
        IMPAIRED: cost["distracters"],
        SPARED: cost["simple"],
    }
    estimates = {claim.name: mean_estimate(each) for claim, each in values.items()}
    return judge_all(values, estimates, PUBLISHED, notes)
