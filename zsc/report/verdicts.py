"""The one way to judge a claim: by where the 95% interval of its statistic lies."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from zsc.analysis.statistics import Estimate

RULE = (
    "A claim holds if the 95% interval of its statistic lies wholly where the claim puts it, and "
    "differs if it lies wholly elsewhere. Otherwise, or with too little data, it is undecided."
)
ROUNDING = 1e-9  # a figure this close to a bound is on it
SHARE, CORRELATION = (0, 1), (-1, 1)  # limits
POINTS = "z.1%"  # the form of a share, or of a difference of two


@dataclass(frozen=True)
class Claim:
    """A statement that is true if its statistic lies strictly between `above` and `below`."""

    name: str
    statement: str
    statistic: str
    null: str  # what the claim must be told apart from
    needs: tuple[int, str]  # the smallest sample that can decide, and what it is a sample of
    above: float = 0.0
    below: float = math.inf
    given: "Claim | None" = None  # without which the statistic means nothing
    form: str = "z.2f"
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the statistic itself

    @property
    def criterion(self) -> str:
        above, below = (format(bound, self.form) for bound in (self.above, self.below))
        if math.isinf(self.below):
            return f"above {above}"
        return f"below {below}" if math.isinf(self.above) else f"between {above} and {below}"


@dataclass(frozen=True)
class Verdict:
    """A claim's outcome, with all that a reader needs to check it."""

    claim: Claim
    estimate: Estimate
    outcome: Literal["holds", "differs", "undecided"]
    reason: str = ""  # why it is undecided, if not for its interval
    subject: str = ""  # the model or split, where a claim is judged for several
    published: str = ""  # the published figure, where ours can be compared with it
    note: str = ""  # other figures, on which the outcome does not rest

    @property
    def statement(self) -> str:
        return self.claim.statement + (f" ({self.subject})" if self.subject else "")

    @property
    def figure(self) -> str:
        return describe(self.estimate, self.claim.form)

    @property
    def sample(self) -> str:
        return f"{self.claim.needs[1]}: {self.estimate.sample:,}"

    def withheld(self, reason: str) -> "Verdict":
        """The same figures, undecided."""
        return replace(self, outcome="undecided", reason=reason)

    def __str__(self) -> str:
        published = self.published and f"published: {self.published}"
        grounds = "; ".join(filter(None, (self.sample, self.reason, self.note, published)))
        measured = f"{self.figure}, claimed {self.claim.criterion}"
        return f"{self.outcome:>10}  {self.statement}: {measured} ({grounds})"


def judge(
    claim: Claim, estimate: Estimate, premise: Verdict | None = None, **labels: str
) -> Verdict:
    """The verdict on a claim; `premise` is that on the claim which it takes as `given`.

    `labels` are the verdict's `subject`, `published` and `note`.
    """
    verdict = Verdict(claim, estimate.within(*claim.limits), "undecided", **labels)
    fewest, kind = claim.needs
    if estimate.sample < fewest:
        return verdict.withheld(f"needs {fewest} {kind}")
    if not all(map(math.isfinite, estimate)):
        return verdict.withheld("the statistic or its interval is undefined")
    if claim.given and (premise is None or premise.outcome != "holds"):
        return verdict.withheld(f"rests on “{claim.given.statement}”, which is not shown")
    above, below = claim.above + ROUNDING, claim.below - ROUNDING
    if above < estimate.low and estimate.high < below:
        return replace(verdict, outcome="holds")
    if estimate.high <= above or below <= estimate.low:
        return replace(verdict, outcome="differs")
    return verdict


def judge_all(
    claims: Iterable[Claim],
    estimates: Mapping[str, Estimate],
    published: Mapping[str, str] = {},
    notes: Mapping[str, str] = {},
    subject: str = "",
) -> list[Verdict]:
    """Verdicts on the claims that have an estimate under their name. A premise must come first."""
    verdicts: dict[Claim | None, Verdict] = {}
    for claim in claims:
        if claim.name in estimates:
            verdicts[claim] = judge(
                claim,
                estimates[claim.name],
                verdicts.get(claim.given),
                subject=subject,
                published=published.get(claim.name, ""),
                note=notes.get(claim.name, ""),
            )
    return list(verdicts.values())


def describe(estimate: Estimate, form: str = "z.2f") -> str:
    """A figure with its interval, such as `0.53 [0.38, 0.67]`."""
    if math.isnan(estimate.value):
        return "undefined"
    value, low, high = (format(number, form) for number in estimate[:3])
    return value if math.isnan(estimate.low) else f"{value} [{low}, {high}]"


def verdict_table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    """A row a verdict."""
    rows = [
        {
            "name": verdict.claim.name,
            "subject": verdict.subject,
            "claim": verdict.claim.statement,
            "verdict": verdict.outcome,
            **verdict.estimate._asdict(),
            "reason": verdict.reason,
            "statistic": verdict.claim.statistic,
            "criterion": verdict.claim.criterion,
            "null": verdict.claim.null,
            "needs": "{} {}".format(*verdict.claim.needs),
            "published": verdict.published,
            "note": verdict.note,
        }
        for verdict in verdicts
    ]
    return pd.DataFrame(rows)
