"""Commands of the numerosity-zero study: `zero`, `survey`, `dots`, `weights` and `train-hcnn`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from zsc.cli.sweep import TimeLimit, working
from zsc.errors import ZscError

app = typer.Typer()

NETWORKS = (
    "hcnn, hcnn-untrained, resnet18, a safetensors file, timm/NAME, OWNER/NAME on Hugging Face, "
    "or FILE.py:function."
)
Seed = Annotated[int, Option(help="Decides every random draw.")]


@app.command()
def zero(
    network: Annotated[str, Option(help=NETWORKS)] = "hcnn",
    recipe: Annotated[
        str, Option(help="quick, paper, or auto: paper on a fast accelerator.")
    ] = "auto",
    out: Annotated[Path | None, Option(help="The study's folder; by default under runs/.")] = None,
    seed: Seed = 0,
    layer: Annotated[
        str | None,
        Option(metavar="NAME", help="By default the last. With all, it surveys every layer."),
    ] = None,
    images: Annotated[int | None, Option(help="Images per count and set, for 0–4.")] = None,
    wide_images: Annotated[int | None, Option(help="The same for 0–30; 0 skips it.")] = None,
    pool_images: Annotated[int | None, Option(help="The same for each matching pool.")] = None,
    repetitions: Annotated[int | None, Option(help="Of the behaviour; 0 skips it.")] = None,
    initialisations: Annotated[int | None, Option(help="Untrained networks; 0 skips them.")] = None,
    initial_weights: Annotated[str | None, Option(help="Of those: fan-in or xavier.")] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run Nasr and Nieder's numerosity-zero study, from stimuli to report. Repeat to resume."""
    if layer and layer.lower() == "all":
        unused = wide_images, pool_images, repetitions, initialisations, initial_weights
        if any(unused):
            raise ZscError("--layer all is a survey, whose only size is --images")
        return survey([network], out, 40 if images is None else images, 5, seed, time_limit)
    with working(time_limit):
        from zsc.report.progress import Progress
        from zsc.zero import page, study
        from zsc.zero.networks import open_network
        from zsc.zero.recipe import resolve

        sizes = resolve(
            recipe,
            images=images,
            wide_images=wide_images,
            pool_images=pool_images,
            repetitions=repetitions,
            initialisations=initialisations,
            initial_weights=initial_weights,
        )
        loaded = open_network(network, seed)
        folder = study.run(loaded, sizes, out, layer=layer, seed=seed, progress=Progress())
        typer.echo("\n".join([*page.headlines(folder), f"Report: {page.write_page(folder)}"]))


@app.command()
def survey(
    networks: Annotated[list[str], Argument(metavar="NETWORK", help=NETWORKS)],
    out: Annotated[Path | None, Option(help="The survey's folder; by default runs/survey.")] = None,
    images: Annotated[int, Option(help="Images per count and set, for 0–4.")] = 40,
    pair_images: Annotated[int, Option(help="The same per count, size and spacing.")] = 5,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
) -> None:
    """Measure number sense in every layer of each network, and untrained. Repeat to resume."""
    with working(time_limit):
        from zsc.zero.survey import survey

        found = survey(networks, out, images=images, pair_images=pair_images, seed=seed)
    if len(found.failures):
        raise ZscError(f"{', '.join(found.failures.network)} could not be measured; see above")


@app.command()
def dots(
    out: Annotated[Path, Argument(help="A new folder.")],
    counts: Annotated[str, Option(metavar="A,B,C")] = "8,10,11,13,16,19,23,27,32",
    sizes: Annotated[str, Option(metavar="A,B,C", help="In octaves.")] = "-1,0,1",
    spacings: Annotated[str, Option(metavar="A,B,C", help="In octaves.")] = "-1,0,1",
    images: Annotated[int, Option(help="Per count, size and spacing.")] = 5,
    seed: Annotated[int, Option(min=0, help="Decides every random draw.")] = 0,
) -> None:
    """Export dot displays that vary number, size and spacing independently, with their table."""
    from zsc.stimuli.dewind import dewind_images

    try:
        axes = [[*map(float, text.replace(",", " ").split())] for text in (counts, sizes, spacings)]
    except ValueError as error:
        raise ZscError(f"counts, sizes and spacings are numbers between commas: {error}") from None
    displays = dewind_images(axes[0], axes[1], axes[2], images, seed)
    displays.save(out)
    typer.echo(f"{out} holds {len(displays.images):,} images, and their table in trials.csv")


@app.command()
def weights(
    files: Annotated[
        list[Path] | None,
        Argument(help="Instead of a download: the parts, their folder, the zip, or its file."),
    ] = None,
    url: Annotated[str | None, Option(help="A mirror of the folder with the three parts.")] = None,
    out: Annotated[Path | None, Option(help="Write here, and do not install as hcnn.")] = None,
) -> None:
    """Download the authors' HCNN weights, check them, and convert them once (needs PyTorch)."""
    from zsc.hcnn.release import install

    typer.echo(f"The weights are in {install(files or (), url=url, out=out)}")


@app.command()
def train_hcnn(
    data: Annotated[Path, Argument(help="Holds train/ and val/, each with a folder a class.")],
    out: Annotated[Path, Option(help="For the checkpoint and snapshots.")] = Path("runs/hcnn"),
    epochs: int = 10,
    batch_size: int = 256,
    learning_rate: float = 0.1,
    initial_weights: Annotated[str, Option(help="xavier or fan-in.")] = "xavier",
    width: Annotated[float, Option(help="Multiplies every block's number of maps.")] = 1.0,
    image_size: int = 224,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
) -> None:
    """Train the HCNN on an ImageNet-style folder, by the paper's recipe. Repeat to resume."""
    with working(time_limit):
        from zsc.report.progress import Progress
        from zsc.zero.hcnn_training import Settings, train

        settings = Settings(
            epochs, batch_size, learning_rate, initial_weights, width, image_size, seed
        )
        typer.echo(train(data, out, settings, Progress()).to_string(index=False))
    typer.echo(f"Snapshots for `zsc zero --network` are in {out / 'snapshots'}")
