"""Claims about what can be read from a whole layer."""

from zsc.report.verdicts import POINTS, Claim

DISTANCES = Claim(
    "distances",
    "The population tells counts apart",
    "the mean cross-validated distance between counts, over the mean distance within a fold",
    "shuffled counts",
    (4, "folds of trials"),
)
LOG_DISTANCES = Claim(
    "log_distances",
    "Distances between counts above zero follow log n better than n",
    "their r with |log n − log m|, less that with |n − m|",
    "a linear or a categorical code",
    (4, "counts above zero"),
    given=DISTANCES,
    form="z.3f",
)
TRANSFERS = Claim(
    "transfers",
    "A read-out of the count transfers to a new stimulus set",
    "balanced accuracy on the held-out sets, less chance",
    "a separate code for each set",
    (4, "counts"),
    given=DISTANCES,
    form=POINTS,
    limits=(-1, 1),
)
NUMBER_LEADS = Claim(
    "number_leads",
    "Choices follow number more than size and spacing together",
    "the probit coefficient of number, less the sizes of the other two",
    "total area, field area or density, or the first mixed with another",
    (3, "folds or participants"),
)
CLAIMS = (DISTANCES, LOG_DISTANCES, TRANSFERS, NUMBER_LEADS)
