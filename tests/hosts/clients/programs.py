"""The real Claude Code and Codex, in a home folder of their own, talking only to a stand-in model."""

import os
import subprocess
from pathlib import Path

from tests.driver.pi import ROOT
from tests.hosts.cli.installed import PROGRAM

# The packages' install scripts are not run, so the programs come from the packages for this platform.
_PROGRAMS = {"claude": "@anthropic-ai/claude-code-*/claude", "codex": "@openai/codex-*/vendor/*/bin/codex"}
_CODEX_CONFIG = """
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}
"""


class User:
    """A user who has installed both programs and Retype, and types commands in `project`."""

    def __init__(self, home, project, model):
        self.home, self._project = home, project
        (home / "bin").mkdir(parents=True)
        for name, pattern in _PROGRAMS.items():
            (home / "bin" / name).symlink_to(min((ROOT / "node_modules").glob(pattern)))
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=model.url))
        self._environment = {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(home / "bin"), str(Path(PROGRAM).parent), os.environ["PATH"]]),
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], model.url),
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            # Claude Code defers MCP tools by default, except with an API at another address.
            "ENABLE_TOOL_SEARCH": "true",
            "MCP_CONNECT_TIMEOUT_MS": "60000",  # its own five seconds are too few on a busy machine
        }

    def types(self, command):
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=self._project,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
