import os
import subprocess
import sys
import time

import pytest

from ptree.runtime.phases import phase, timing_phases
from ptree.runtime.threads import parallel, thread_count, use_threads

HELPER = "from ptree.runtime.jit import inline\n@inline\ndef step(x):\n    return x + {}\n"
MAIN = """
from helper import step
from ptree.runtime.jit import kernel
@kernel
def run(x):
    return step(x)
print(run(1), len(run.stats.cache_hits))
"""


def test_results_keep_their_order_and_nested_work_stays_on_its_thread():
    with use_threads(4):
        assert parallel(lambda n: (n, thread_count()), range(50)) == [(n, 1) for n in range(50)]
        assert thread_count() == 4


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_stops_the_pieces_that_wait(error):
    started = []

    def work(piece):
        started.append(piece)
        if piece == 0:
            raise error
        time.sleep(0.01)

    with use_threads(3), pytest.raises(error):
        parallel(work, range(5000))
    assert len(started) < 5000


def test_a_prunes_sums_count_as_pruning(monkeypatch):
    monkeypatch.setattr("time.perf_counter", iter(range(100)).__next__)
    with timing_phases() as seconds, phase("prune"), phase("sums"), phase("views"):
        pass
    assert seconds == {"views": 1, "prune": 2}


def test_the_kernel_cache_is_used_follows_helpers_and_survives_damage(tmp_path):
    def run(cache):
        paths = os.pathsep.join([str(tmp_path), *sys.path])
        settings = {"PTREE_CACHE": str(cache), "PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, tmp_path / "main.py"]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split()

    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert [run(tmp_path), run(tmp_path)] == [["2", "0"], ["2", "1"]]
    for kernel in (tmp_path / "kernels").iterdir():
        kernel.write_bytes(kernel.read_bytes()[:-9])
    assert run(tmp_path) == ["2", "0"]
    (tmp_path / "helper.py").write_text(HELPER.format(5))
    assert run(tmp_path) == ["6", "0"]
    assert run(tmp_path / "main.py" / "no folder can be here") == ["6", "0"]
