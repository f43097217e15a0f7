import signal
import sys

import pytest
from hypothesis import settings

from tests.driver import ROOT, Model, Pi

FOLDERS_THAT_RUN_PI = (ROOT / "tests/pi", ROOT / "tests/bench")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "linux: needs Linux, as the sandbox does; left out elsewhere")
    # `nohup` and `&` ignore these signals, and every child would too. A handler is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)  # before -m reads the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if any(map(item.path.is_relative_to, FOLDERS_THAT_RUN_PI)) or "model" in item.fixturenames:
            item.add_marker("slow")
        if hasattr(item, "callspec") and item.callspec.params.get("sandbox") == "bubblewrap":
            item.add_marker("linux")
    if sys.platform != "linux":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("linux")])
        items[:] = [item for item in items if not item.get_closest_marker("linux")]


@pytest.fixture(autouse=True)
def agent_dir(tmp_path, monkeypatch):
    """Keeps every test away from the user's own settings and records."""
    folder = tmp_path / "agent folder"
    folder.mkdir()
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(folder))
    return folder


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    return folder


@pytest.fixture
def model():
    with Model() as serving:
        yield serving


@pytest.fixture
def pi(agent_dir, project, model):
    """The real Pi, with Retype installed."""
    real = Pi(agent_dir, project, model)
    real.add_retype()
    return real
