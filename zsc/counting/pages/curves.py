"""The learning curves that every run folder holds."""

from matplotlib.figure import Figure

from zsc.counting.runs.run import Run
from zsc.report import style
from zsc.store.files import write_bytes


@style.styled
def learning_curves(run: Run) -> Figure:
    """Accuracy and loss by epoch: the mean over seeds, in a band from the worst to the best."""
    figure, (accuracy, loss) = style.panels(1, 2, size=(4.2, 3.2))
    marker = "o" if run.config.train.epochs <= 20 else None
    for split, rows in run.metrics.groupby("split", sort=False):
        for axes, column in ((accuracy, "accuracy"), (loss, "loss")):
            values = rows.pivot(index="epoch", columns="seed", values=column)
            (line,) = axes.plot(values.mean(axis=1), marker=marker, label=split)
            extremes = values.min(axis=1), values.max(axis=1)
            axes.fill_between(values.index, *extremes, color=line.get_color(), alpha=0.2, lw=0)
            axes.set(xlabel="epoch", ylabel=column)
            style.whole_ticks(axes)
    accuracy.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    accuracy.legend()
    config = run.config
    figure.suptitle(
        f"{config.task}, {config.model_name}, {config.recipe} recipe: "
        f"mean and range of {len(run.seeds)} seeds"
    )
    return figure


def save_curves(run: Run) -> None:
    write_bytes(run.folder / "curves.png", style.png(learning_curves(run)))
