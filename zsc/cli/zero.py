"""Commands of the numerosity-zero study: `zero`, `weights` and `train-hcnn`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from zsc.cli.sweep import TimeLimit, working

app = typer.Typer()

Seed = Annotated[int, Option(help="Decides every random draw.")]


@app.command()
def zero(
    network: Annotated[
        str, Option(help="hcnn, hcnn-untrained, resnet18, or a safetensors file.")
    ] = "hcnn",
    recipe: Annotated[
        str, Option(help="quick, paper, or auto: paper on a fast accelerator.")
    ] = "auto",
    out: Annotated[Path | None, Option(help="The study's folder; by default under runs/.")] = None,
    seed: Seed = 0,
    layer: Annotated[int | None, Option(help="Counted from 1; by default the last.")] = None,
    images: Annotated[int | None, Option(help="Images per count and set, for 0–4.")] = None,
    wide_images: Annotated[int | None, Option(help="The same for 0–30; 0 skips it.")] = None,
    pool_images: Annotated[int | None, Option(help="The same for each matching pool.")] = None,
    repetitions: Annotated[int | None, Option(help="Of the behaviour; 0 skips it.")] = None,
    initialisations: Annotated[int | None, Option(help="Untrained networks; 0 skips them.")] = None,
    initial_weights: Annotated[str | None, Option(help="Of those: fan-in or xavier.")] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run Nasr and Nieder's numerosity-zero study, from stimuli to report. Repeat to resume."""
    with working(time_limit):
        from zsc import hcnn
        from zsc.report.progress import Progress
        from zsc.zero import page, study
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
        loaded = hcnn.load(network, seed=seed)
        folder = study.run(loaded, sizes, out, layer=layer, seed=seed, progress=Progress())
        typer.echo("\n".join([*page.headlines(folder), f"Report: {page.write_page(folder)}"]))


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
