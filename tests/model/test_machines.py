"""Training and predicting on machines that are not the developer's."""

import runpy
import subprocess
import sys

import psutil
import pytest
import torch

import boxql
from boxql.embed.train.distributed import Processes
from boxql.errors import InvalidInput
from boxql.model.card import current_model
from boxql.model.train import device


def test_a_graph_with_30_000_predicates_trains_in_under_2_gb(films_copy, tmp_path):
    member = "<urn:list> <http://www.w3.org/1999/02/22-rdf-syntax-ns#_{0}> <urn:member:{0}> .\n"
    (tmp_path / "list.nt").write_text("".join(map(member.format, range(1, 30_001))))
    with boxql.open(films_copy) as db:
        db.load(tmp_path / "list.nt")
    command = [sys.executable, "-m", "boxql", "train", "--budget", "3", "--data", films_copy]
    # A child inherits its parent's peak, so a small process stands between.
    between = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-c", between, *command]).split()[-1])
    assert current_model(films_copy)
    assert peak * (1 if sys.platform == "darwin" else 1024) < 2 << 30


def test_code_is_compiled_where_no_folder_is_writable(tmp_path, monkeypatch):
    """Files stand where numba would make its folders, which stops root too."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "kernel.py").write_text("from boxql.embed.compiled import compiled\ndouble = compiled(lambda n: 2 * n)")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    double = runpy.run_path(tmp_path / "kernel.py")["double"]
    assert (double(21), double.stats.cache_path) == (42, None)


def test_whoever_may_read_the_store_may_read_the_model(trained_folder):
    modes = {path.stat().st_mode for path in (trained_folder / "models").rglob("*") if path.is_file()}
    assert modes == {(trained_folder / "format").stat().st_mode}


@pytest.mark.parametrize(("name", "rank"), [("cuda:200", 0), ("cuda:2", 0), ("cuda", 2), ("auto", 2)])
def test_a_gpu_that_is_not_there_is_refused_in_plain_words(monkeypatch, name, rank):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert device("auto") == torch.device("cuda:1")
    monkeypatch.setenv("LOCAL_RANK", str(rank))
    with pytest.raises(InvalidInput, match="no such GPU"):
        device(name)


def test_the_stages_after_the_boxes_get_all_cores_under_torchrun(monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: before + 2)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    Processes(0, 2).disband()
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == before + 2
