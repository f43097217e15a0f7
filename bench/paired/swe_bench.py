"""Reads SWE-bench tasks, and hands their patches to the official harness. Nothing is graded here."""

import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from bench.paired import BenchError
from bench.paired.attempt import PATCH
from bench.paired.results import Results
from bench.paired.tasks import IssueTask, Split

MINI = "swe-bench-verified-mini"


def load_tasks(dataset: str) -> list[IssueTask]:
    # These take seconds to import.
    from swebench.cli._datasets import resolve_dataset
    from swebench.harness.utils import load_swebench_dataset

    try:
        rows = load_swebench_dataset(
            f"MariusHobbhahn/{MINI}" if dataset == MINI else resolve_dataset(dataset)
        )
        return [
            IssueTask(
                id=row["instance_id"],
                repository=f"https://github.com/{row['repo']}.git",
                base=row["base_commit"],
                issue=row["problem_statement"],
                split=Split.HELD_OUT,
            )
            for row in rows
        ]
    except (OSError, ValueError, KeyError) as error:
        raise BenchError(
            f"{dataset} is neither a .toml task file nor a SWE-bench data set: {error}"
        ) from None


def grade_patches(results: Results, jobs: int) -> None:
    """Runs `swebench eval` for each arm, which needs Docker, and saves its verdicts."""
    dataset = results.setup().dataset
    if dataset is None:
        raise BenchError(f"{results.folder} holds local tasks, which were graded as they ran.")
    folder = results.folder / "swebench"
    folder.mkdir(exist_ok=True)
    for arm in sorted({result.arm for result in results.all()}):
        attempts = [result for result in results.all() if result.arm == arm]
        patches = {each.task: results.attempt_folder(each.task, arm) / PATCH for each in attempts}
        # The mini set lacks columns that the harness needs. Its tasks are a part of Verified.
        resolved = _evaluate("verified" if dataset == MINI else dataset, arm, patches, folder, jobs)
        for result in attempts:
            results.save(replace(result, resolved=result.task in resolved))


def _evaluate(dataset: str, arm: str, patches: dict[str, Path], folder: Path, jobs: int) -> set[str]:
    rows = [
        {
            "instance_id": id,
            "model_name_or_path": arm,
            "model_patch": file.read_bytes().decode(errors="replace"),
        }
        for id, file in patches.items()
    ]
    predictions = "".join(json.dumps(row) + "\n" for row in rows)
    (folder / f"{arm}.jsonl").write_text(predictions)
    # The harness caches verdicts by run id, so other patches need another id.
    run_id = hashlib.sha256(predictions.encode()).hexdigest()[:12]
    argv = [str(Path(sys.executable).with_name("swebench")), "eval", dataset, "-p", f"{arm}.jsonl"]
    argv += ["--run-id", run_id, "-j", str(jobs), *(f"--instance={id}" for id in patches)]
    if subprocess.run(argv, cwd=folder).returncode:
        raise BenchError(
            "SWE-bench's harness failed; it needs Docker. The patches are saved. "
            f"Grade them with: python -m bench.paired grade {folder.parent}"
        )
    return set(json.loads((folder / f"{arm}.{run_id}.json").read_text())["resolved_ids"])
