"""The paper's networks in plain PyTorch: the peer that zsc is timed against."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def leaky(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.1)


def number_and_map_loss(logits: Tensor, slots: Tensor, count: Tensor, occupied: Tensor) -> Tensor:
    weight = slots.new_full((36,), 6.6)
    return functional.cross_entropy(logits, count) + functional.binary_cross_entropy_with_logits(
        slots, occupied, pos_weight=weight
    )


class DualStream(nn.Module):
    def __init__(self, width: int = 1024) -> None:
        super().__init__()
        self.position, self.contents = nn.Linear(2, width // 2), nn.Linear(2016, width // 2)
        self.joint, self.recurrent = nn.Linear(width, width), nn.Linear(2 * width, width)
        self.out, self.dropout = nn.Linear(width, width), nn.Dropout(0.5)
        self.map, self.number = nn.Linear(width, 36), nn.Linear(36, 5, bias=False)

    def embed(self, contents: Tensor, positions: Tensor) -> Tensor:
        streams = leaky(self.position(positions)), leaky(self.contents(contents))
        return leaky(self.joint(torch.cat(streams, dim=-1)))

    def read_out(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        slots = self.map(self.dropout(self.out(hidden)))
        return self.number(slots.sigmoid()), slots

    def forward(self, contents: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Every layer at every glimpse, as the authors have it."""
        hidden = contents.new_zeros(len(contents), self.out.in_features)
        for glimpse in torch.randperm(contents.shape[1]).tolist():
            joint = self.embed(contents[:, glimpse], positions[:, glimpse])
            hidden = leaky(self.recurrent(torch.cat([joint, hidden], dim=-1)))
            outputs = self.read_out(hidden)
        return outputs


class TunedDualStream(DualStream):
    def forward(self, contents: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """All glimpses embedded at once and one read-out; the caller shuffles the glimpses."""
        inputs, feedback = self.recurrent.weight.chunk(2, dim=1)
        drives = functional.linear(self.embed(contents, positions), inputs, self.recurrent.bias)
        first, *later = drives.unbind(1)
        hidden = leaky(first)
        for drive in later:
            hidden = leaky(drive + functional.linear(hidden, feedback))
        return self.read_out(hidden)


def cnn() -> nn.Module:
    act = nn.LeakyReLU(0.1)
    return nn.Sequential(
        *(nn.Conv2d(1, 56, 3), act, nn.Conv2d(56, 56, 2), act, nn.MaxPool2d(2)),
        *(nn.Conv2d(56, 56, 2), act, nn.Flatten(), nn.Dropout(0.5)),
        *(nn.Linear(21168, 256), act, nn.Linear(256, 36), act, nn.Linear(36, 5)),
    )


def ventral() -> nn.Module:
    act = nn.LeakyReLU(0.1)
    return nn.Sequential(
        *(nn.Conv2d(1, 10, 3), act, nn.Conv2d(10, 10, 3), act, nn.Conv2d(10, 10, 3), act),
        *(nn.Flatten(), nn.Dropout(0.4)),
        *(nn.Linear(15120, 50), act, nn.Linear(50, 10), act, nn.Linear(10, 2)),
    )
