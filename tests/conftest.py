import pytest
from hypothesis import settings

from tests.driver import Model, Pi

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
