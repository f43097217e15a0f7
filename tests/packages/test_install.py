"""The parser's wheels come from the user's index, and end up in place completely or not at all."""

import os
import re
import ssl
import subprocess
import sys
from unittest import mock

import pytest

from pi_retype.packages import lock
from pi_retype.packages.index import Indexes
from pi_retype.packages.index_settings import read_options
from pi_retype.packages.install import InstallError, download
from tests.driver import ROOT
from tests.driver.pi import PROGRAMS
from tests.packages.index import WHEELS, Index, isolated

CLOSED = "http://127.0.0.1:1/simple"


@pytest.fixture(autouse=True)
def environment(agent_dir, tmp_path):
    with mock.patch.dict(os.environ, isolated(os.environ), clear=True):
        os.environ["RETYPE_PACKAGES"] = str(tmp_path / "my wheels")
        yield


def start(url):
    argv = [sys.executable, "-I", "-S", ROOT / "src/pi_retype/packages"]
    environment = os.environ | {"PIP_INDEX_URL": url}
    return subprocess.Popen(
        argv, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def installed(tmp_path):
    return [path.name for path in (tmp_path / "my wheels").iterdir() if path.is_dir()]


def download_one():
    return download(Indexes(read_options()), "tree_sitter_json", lock.wheels()["tree_sitter_json"])


def test_the_lock_has_the_versions_that_the_tests_use():
    pins = re.findall(r"(?m)^(tree-sitter.*)==(\S+)", (ROOT / "scripts/constraints.txt").read_text())
    locked = set(re.findall(r"  (\w+)-([^-]+)-", lock.FILE.read_text()))
    assert locked == {(name.replace("-", "_"), pin) for name, pin in pins}, "Run scripts/lock_wheels.py"


@pytest.mark.parametrize("interpreter", ["cp311", "cp312", "cp313", "cp314"])
def test_each_supported_platform_has_every_wheel(interpreter):
    for system, machine in [
        ("manylinux", "x86_64"),
        ("manylinux", "aarch64"),
        ("musllinux", "x86_64"),
        ("macosx", "(x86_64|universal2)"),
        ("macosx", "(arm64|universal2)"),
    ]:
        assert all(lock.wheels(interpreter, rf"{system}\w+_{machine}").values()), (system, machine)


def test_after_a_killed_install_two_at_once_download_each_wheel_once(tmp_path):
    with Index() as stalled, Index() as index:
        stalled.open.clear()
        with start(stalled.url) as killed:
            assert stalled.asked.wait(60)
            killed.kill()
        assert installed(tmp_path) == []
        (tmp_path / f"my wheels/{lock.tag()}.partial/half").mkdir(parents=True)  # as if killed later

        with start(index.url) as first, start(index.url) as second:
            assert (first.wait(), second.wait()) == (0, 0)
    assert len(index.downloads) == len(lock.wheels())
    assert installed(tmp_path) == [lock.tag()]
    names = {path.name for path in (tmp_path / "my wheels" / lock.tag()).iterdir()}
    assert names >= lock.wheels().keys() and "half" not in names


def test_a_wheel_with_another_hash_is_refused_and_the_message_has_no_password(tmp_path):
    with Index("me:secret") as index:
        index.padding = b"\0"
        with start(f"http://me:secret@{index.host}/simple") as process:
            message = process.stderr.read()
    assert process.returncode == 1 and installed(tmp_path) == []
    assert "does not have the pinned hash" in message and "RETYPE_PACKAGES" in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("variables", "file"),
    [
        ("PIP_INDEX_URL={login}", ""),
        (f"PIP_INDEX_URL={CLOSED} PIP_EXTRA_INDEX_URL={{login}}", ""),
        ("PIP_CONFIG_FILE={file}", "[global]\nindex-url = {login}"),
        ("PIP_CONFIG_FILE= XDG_CONFIG_HOME={folder}", "[install]\nindex_url = {login}"),
        ("PIP_INDEX_URL={url} NETRC={file}", "machine 127.0.0.1 login me password p@ss"),
        ("UV_INDEX_URL={login}", ""),
        ("UV_DEFAULT_INDEX=my-own={url} UV_INDEX_MY_OWN_USERNAME=me UV_INDEX_MY_OWN_PASSWORD=p@ss", ""),
        ("UV_NO_CONFIG= XDG_CONFIG_HOME={folder}", '[[index]]\nurl = "{login}"\ndefault = true'),
        ("UV_NO_CONFIG= UV_CONFIG_FILE={file}", '[pip]\nindex-url = "{login}"'),
    ],
)
def test_the_index_and_credentials_of_pip_and_uv_are_used(tmp_path, variables, file):
    path = tmp_path / ("uv/uv.toml" if "UV_" in variables else "pip/pip.conf")
    path.parent.mkdir()
    with Index("me:p@ss") as index:
        login = f"http://me:p%40ss@{index.host}/simple"
        values = {"url": index.url, "login": login, "file": path, "folder": tmp_path}
        path.write_text(file.format(**values))
        os.environ |= dict(each.format(**values).split("=", 1) for each in variables.split())
        pages = Indexes(read_options()).pages("any")
        assert f"{index.url}/any/" in pages and "https://pypi.org/simple/any/" not in pages
        assert download_one() == (WHEELS / index.downloads[0]).read_bytes()


def test_a_folder_of_wheels_needs_no_index():
    os.environ |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": WHEELS.as_uri()}
    assert Indexes(read_options()).pages("any") == [WHEELS.as_uri()]
    assert download_one().startswith(b"PK")


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "PIP_PROXY"])
def test_the_proxy_is_used(variable):
    with Index() as proxy:
        os.environ |= {"PIP_INDEX_URL": CLOSED, variable: f"http://{proxy.host}"}
        assert download_one() == (WHEELS / proxy.downloads[0]).read_bytes()


def test_credentials_do_not_follow_a_redirect_to_another_host():
    with Index("me:secret") as index, Index() as storage:
        index.files_at = storage.host
        os.environ["PIP_INDEX_URL"] = f"http://me:secret@{index.host}/simple"
        download_one()
    assert storage.logins == {""}


def test_a_private_certificate_is_accepted_only_if_the_user_trusts_it(tmp_path):
    key, pem = tmp_path / "index.key", tmp_path / "index.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=index -addext subjectAltName=IP:127.0.0.1"
    argv = [PROGRAMS / "openssl", *request.split(), "-keyout", key, "-out", pem]
    subprocess.run(argv, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, key)
    with Index(tls=tls) as index:
        os.environ["PIP_INDEX_URL"] = index.url
        with pytest.raises(InstallError, match="CERTIFICATE_VERIFY_FAILED"):
            download_one()
        for name, value in {
            "PIP_CERT": pem,
            "REQUESTS_CA_BUNDLE": pem,
            "PIP_TRUSTED_HOST": index.host,
        }.items():
            os.environ[name] = str(value)
            assert download_one().startswith(b"PK")
            del os.environ[name]
