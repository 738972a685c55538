"""What the benchmarks make of their timings. Nothing is timed here."""

import pytest

from benchmarks import __main__ as bench
from benchmarks import compare, gpu_check, training
from benchmarks.timing import row
from zsc import devices


def test_two_generations_of_cpu_under_one_name_keep_their_own_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "RESULTS", tmp_path)
    monkeypatch.setattr(devices, "on_cpu", lambda: True)
    for flags, rate in (("avx2", 1), ("avx2 avx512f avx512_bf16", 2), ("avx2", 3)):
        info = f"model name : AMD EPYC\nflags : {flags}\n"
        monkeypatch.setattr(devices, "_cpu_info", lambda info=info: info)
        bench.save([row("epoch", "zsc", rate, "scenes/s")])
    rows = compare.read(list(tmp_path.glob("*.json")))
    assert sorted(rows.value) == [2, 3] and rows.device.nunique() == 2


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
