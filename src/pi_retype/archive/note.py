"""The text that stands in for all archived runs."""

from collections.abc import Sequence

from pi_retype.archive.digest import Digest


def note(digests: Sequence[Digest], language: str) -> str:
    """`digests` has every run archived so far, oldest first."""
    search = "search_runs" if language == "python" else "searchRuns"
    head = (
        f"[Earlier stages are archived. In a stage, recall(id) gives one's code, texts, reply and diff;"
        f" {search}(regex) searches them.]"
    )
    return "\n".join(
        [head, *(f"{run.id} changed {', '.join(run.changed)}" for run in digests if run.changed)]
    )
