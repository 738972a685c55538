"""Time the PyTorch peers, one seed at a time. Run apart from JAX: `python -m` prints JSON rows."""

import json
import shutil
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from benchmarks import torch_models
from benchmarks.timing import row, seconds
from benchmarks.torch_models import number_and_map_loss

GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"


def scenes(size: int, device: str = "cpu") -> tuple[Tensor, ...]:
    """Random contents, positions, counts and maps; the time does not depend on their values."""
    contents, positions = (torch.rand(size, 12, n, device=device) for n in (2016, 2))
    occupied = (torch.rand(size, 36, device=device) < 1 / 12).float()
    return contents, positions, torch.randint(5, (size,), device=device), occupied


def update(model: nn.Module, optimizer: torch.optim.Optimizer, loss: Tensor, clip: bool) -> None:
    optimizer.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
    optimizer.step()


def adamw(model: nn.Module, **options: Any) -> torch.optim.Optimizer:
    return torch.optim.AdamW(model.parameters(), weight_decay=1e-5, amsgrad=True, **options)


def eager_epoch(width: int, batch_size: int, steps: int) -> float:
    """Scenes a second over an epoch with its tests, which are a fifth its size, as in the paper."""
    model = torch_models.DualStream(width).to(DEVICE)
    optimizer = adamw(model)
    train = DataLoader(TensorDataset(*scenes(steps * batch_size)), batch_size, shuffle=True)
    tests = DataLoader(TensorDataset(*scenes(steps * batch_size // 5)), batch_size)

    def loss(batch: list[Tensor]) -> Tensor:
        contents, positions, count, occupied = (x.to(DEVICE) for x in batch)
        return number_and_map_loss(*model(contents, positions), count, occupied)

    def epoch() -> None:
        model.train()
        for batch in train:
            update(model, optimizer, loss(batch), clip=True)
        model.eval()
        with torch.no_grad():
            sum(loss(batch).item() for batch in tests)

    return steps * batch_size / seconds(epoch, repeats=2)


def tuned_epoch(width: int, batch_size: int, steps: int) -> float:
    """The same with data on the device, bfloat16, `torch.compile`, a fused optimiser and graphs."""
    model = torch_models.TunedDualStream(width).to(DEVICE)
    optimizer = adamw(model, fused=True, capturable=GPU)
    contents, positions, count, occupied = scenes(steps * batch_size, DEVICE)
    contents, rows = contents.bfloat16(), torch.arange(batch_size, device=DEVICE)

    @torch.compile(disable=not shutil.which("c++"))
    def loss(order: Tensor) -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, cache_enabled=False):
            outputs = model(contents[rows[:, None], order], positions[rows[:, None], order])
            return number_and_map_loss(*outputs, count[rows], occupied[rows])

    def step() -> None:
        model.train()
        update(model, optimizer, loss(torch.rand(12, device=DEVICE).argsort()), clip=True)

    @torch.no_grad()
    def score() -> None:
        model.eval()
        loss(torch.arange(12, device=DEVICE))

    train, test = _graphed(step), _graphed(score)

    def epoch() -> None:
        batches = torch.randperm(len(count), device=DEVICE).view(steps, batch_size)
        for replay, part in ((train, batches), (test, batches[: steps // 5])):
            for batch in part:
                rows.copy_(batch)
                replay()
        torch.get_device_module(DEVICE).synchronize()

    return steps * batch_size / seconds(epoch)


def _graphed(work: Callable[[], object]) -> Callable[[], object]:
    """`work`, as a CUDA graph if there is a GPU."""
    if not GPU:
        return work
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def convolution_steps(model: nn.Module, batch_size: int, steps: int) -> float:
    """Images a second of bare training steps."""
    model, images = model.to(DEVICE), torch.rand(batch_size, 1, 48, 42, device=DEVICE)
    optimizer = adamw(model)

    def work() -> None:
        for _ in range(steps):
            output = model(images)
            loss = functional.mse_loss(output, torch.ones_like(output))
            update(model, optimizer, loss, clip=False)
        loss.item()

    return steps * batch_size / seconds(work)


def measure(width: int, batch_size: int, works: list[str]) -> list[dict[str, Any]]:
    work, rows = "dual-stream epoch, paper", []
    if "eager" in works:
        rate = eager_epoch(width, batch_size, 10 if GPU else 5)
        rows.append(row(work, "PyTorch eager", rate, "scenes/s"))
    if "tuned" in works:
        rate = tuned_epoch(width, batch_size, 100 if GPU else 5)
        rows.append(row(work, "PyTorch tuned", rate, "scenes/s"))
    for name in sorted({"cnn", "ventral"} & set(works)):
        rate = convolution_steps(getattr(torch_models, name)(), batch_size, 20 if GPU else 1)
        rows.append(row(f"{name} steps, paper", "PyTorch eager", rate, "images/s"))
    return [each | {"torch": torch.__version__} for each in rows]


if __name__ == "__main__":
    width, batch_size, *works = sys.argv[1:]
    print(json.dumps(measure(int(width), int(batch_size), works)))
