import subprocess
import sys
from pathlib import Path

from bench.soak import Soak


def test_a_short_soak_passes():
    argv = [sys.executable, "-m", "bench.soak", "--stages", "40"]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-2:]) == (0, ["Processes left: 0", "Passed"]), (
        done.stdout
    )
    assert (
        " background commands" in done.stdout and " undos" in done.stdout and " workers killed" in done.stdout
    )


async def test_a_lost_record_is_a_fault(tmp_path):
    soak = Soak(tmp_path, seed=0)
    await soak.play_one()
    await soak.close()
    (id,) = soak.endings
    (soak.records.folder / id / "run.json").unlink()
    soak.check_runs()
    assert soak.faults == [f"{id} has no readable record"]
