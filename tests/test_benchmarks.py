"""What the benchmarks make of their timings. Nothing is timed here."""

import pytest

from benchmarks import gpu_check, training
from benchmarks.timing import row


def test_the_gpu_check_sets_each_target_beside_its_figure():
    paper, ours = "dual-stream epoch, paper", training.name(20)
    rows = [
        row(gpu_check.COMPILED, "zsc", 31, "s"),
        row(paper, ours, 1.2e6, "scenes/s"),
        row(paper, ours, 40, "s to compile"),
        row(paper, "PyTorch eager", 3e4, "scenes/s"),
        row(paper, "PyTorch tuned", 8e5, "scenes/s"),
    ]
    table = gpu_check.targets(rows)
    assert table.measured.tolist() == pytest.approx([540, 31, 40, 1.5])
    assert table.met.tolist() == [True, False, True, False]
    assert len(gpu_check.targets(rows[:3])) == 2
