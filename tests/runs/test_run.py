"""A run's states, under every order of the things that can happen to it."""

import asyncio

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_retype.languages import PYTHON
from pi_retype.runs.run import Outcome, Run
from tests.gateways import Gate, gateway_in, processes_in, until_nothing_runs_in


@given(st.lists(st.sampled_from(["succeeded", "failed", "cancelled", "rejected", "job"]), min_size=1))
def test_the_first_ending_wins_and_only_a_running_run_becomes_a_job(moves):
    run, became_job = Run("a000000", "", PYTHON), []
    for move in moves:
        if move == "job":
            became_job.append(run.become_job())
        else:
            run.finish(Outcome(move))
    assert run.status == next((move for move in moves if move != "job"), "running")
    assert run.ended.is_set() == (run.status != "running")
    assert run.is_job == sum(became_job) == (moves[0] == "job")


STATUSES = {"finish": "succeeded", "crash": "failed", "cancel": "cancelled", "close": "cancelled"}
moves = st.lists(st.tuples(st.sampled_from([*STATUSES]), st.sampled_from([0, 0, 0.001, 0.02])), min_size=1)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(moves=moves, as_job=st.booleans(), once_started=st.booleans())
def test_a_real_run_ends_once_whatever_races(project, moves, as_job, once_started):
    async def play():
        gate, watched, closing = Gate(), [], []
        async with gateway_in(project, tools=[gate.gate]) as gateway:
            code = f'{Gate.CALL}; state["done"] = True'
            replying = asyncio.create_task(
                gateway.run(code, timeout_ms=0 if as_job else 200_000, watch=watched.append)
            )
            await (gate.reached.wait() if once_started else asyncio.sleep(0))
            actions = {
                "finish": gate.opened.set,
                "crash": lambda: [worker.kill() for worker in processes_in(project)],
                "cancel": watched[0].cancel,
                "close": lambda: closing.append(asyncio.create_task(gateway.close())),
            }
            for move, pause in [*moves[:4], ("finish", 0)]:
                actions[move]()
                await asyncio.sleep(pause)
            replies = [await replying]
            await gateway.jobs.until_ended()
            await asyncio.gather(*closing)
            replies += gateway.jobs.take()

        run = watched[0]
        assert run.status in {"succeeded", *(STATUSES[move] for move, _ in moves[:4])}
        assert gateway.records.summary(run.id).status == run.status
        assert len(replies) == 1 + run.is_job
        assert replies[-1].text == gateway.records.read(run.id, "reply.txt")
        assert bool(gateway.state) == (run.status == "succeeded") != replies[-1].is_error
        await until_nothing_runs_in(project)

    asyncio.run(play())
