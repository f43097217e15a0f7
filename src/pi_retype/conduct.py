"""The conduct of one run: it is admitted, executed and concluded, and each step goes on its record."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pi_retype import policy
from pi_retype.calls.api import StageApi
from pi_retype.calls.caller import Caller, Surroundings
from pi_retype.clock import Clock
from pi_retype.execution import Execution
from pi_retype.limits import format_seconds
from pi_retype.reply import Reply
from pi_retype.reply.render import render_reply
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.records import Records
from pi_retype.runs.run import Run, failed, rejected
from pi_retype.settings import Settings
from pi_retype.toolboxes import Toolbox
from pi_retype.workers.languages import Unavailable
from pi_retype.workers.worker import Worker

_log = logging.getLogger("pi_retype")


class Conduct:
    def __init__(self, run: Run, texts: Mapping[str, str], settings: Settings, recorder: Recorder) -> None:
        self.run = run
        self.settings = settings
        self._texts = texts
        self._recorder = recorder

    async def admit(self, toolbox: Toolbox, cwd: Path, clock: Clock) -> None:
        """Passes the stage through the rules and the interceptor, and gives it its tools."""
        run, settings = self.run, self.settings
        code = policy.unwrap(run.code)
        admitted = policy.apply_rules(code, self._texts, settings.rules, settings.rule_mode, run.language)
        if settings.interceptor:
            from pi_retype.interceptor import intercept

            admitted = await intercept(admitted, self._texts, settings, clock)
            self._texts = {}  # the stage gets only those that the interceptor let through
        run.code = admitted.code.split("\n", admitted.preamble_lines)[-1]
        run.notes |= dict.fromkeys(admitted.notes)
        self._admitted = admitted

        call_seconds = settings.bridge_timeout_ms / 1000
        self._caller = Caller(run, Surroundings(toolbox, cwd, clock, call_seconds, self._recorder.add_call))
        self._tools = [tool.name for tool in await self._caller.tools()]

    async def execute(self, worker: Worker, state: Mapping[str, Any], records: Records) -> None:
        """Returns when the run has ended, and `worker` with it."""
        code = self._admitted.code
        self._recorder.admit(code, worker.recipe.runtime.description)
        api = StageApi(self.run, self._caller, records)
        execution = Execution(self.run, worker, api, self._admitted.preamble_lines)
        await execution.complete({"code": code, "texts": self._texts, "state": state, "tools": self._tools})

    def fail(self, error: Exception) -> None:
        """Ends the run with what stopped `admit` or `execute`."""
        if isinstance(error, policy.Rejected | Unavailable):
            self.run.finish(rejected(str(error)))
        else:
            _log.error("Run %s failed inside Retype", self.run.id, exc_info=error)
            self.run.finish(failed(f"Retype itself failed: {error!r}"))

    def conclude(self) -> Reply:
        """Completes the record, and gives the reply. It never raises: the next stage waits for this one."""
        run, recorder = self.run, self._recorder
        heading = f"Job {run.id} {run.status} after {format_seconds(run.seconds)}:\n" if run.is_job else ""
        try:
            run.printed.close()
            if run.outcome.has_value:
                recorder.add_value(run.outcome.value)
            limit = self.settings.max_output_bytes
            reply = render_reply(run, limit, recallable=recorder.intact, heading=heading)
        except Exception as error:
            _log.exception("The reply to run %s could not be rendered", run.id)
            text = f'The run {run.status}, but its reply failed ({type(error).__name__}): recall("{run.id}")'
            reply = Reply(heading + text, is_error=True, run_id=run.id)
        recorder.close(run, reply.text)
        return reply
