"""What a start and `doctor` check, and what Compose must provide."""

import errno
import json
import runpy
import shlex
import sqlite3
import sys
from pathlib import Path

import pytest
import yaml
from django.core.files.storage import FileSystemStorage

from agentcore.llm.servers import ModelSpec
from dashboard import config
from dashboard.backends.postgres import most_connections
from dashboard.cli import checks, process
from dashboard.services.setup import model_presets


@pytest.fixture
def configure(monkeypatch, settings, tmp_path):
    def configure(**values):
        chosen = config.ServerConfig(data_dir=tmp_path, **values)
        for module in (checks, config):
            monkeypatch.setattr(module, "load_config", lambda: chosen)
        settings.MEDIA_ROOT = tmp_path / "pictures"
        settings.STORAGES = settings.STORAGES | {"default": chosen.storage or settings.STORAGES["default"]}

    configure()
    return configure


def test_an_old_sqlite_stops_the_start(monkeypatch):
    assert checks.sqlite_problem() == ""
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SystemExit, match=r"cannot start. This Python has SQLite 3.34.1, and 3.35 or later is needed"):
        process.prepare_database()
    monkeypatch.setitem(sys.modules, "sqlite3", None)
    assert "cannot load SQLite" in checks.sqlite_problem()


def test_the_storage_check_leaves_no_file(configure, tmp_path):
    assert checks.storage_problem() is None
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["pictures", "workspaces"]


@pytest.mark.parametrize("folder", ["pictures", "workspaces"])
def test_a_folder_that_takes_no_file_stops_the_start(configure, tmp_path, folder):
    (tmp_path / folder).touch()
    with pytest.raises(SystemExit, match=f"cannot start. Files cannot be stored in {tmp_path / folder}: "):
        process.check_storage()


@pytest.mark.parametrize(
    ("method", "number", "said", "is_fatal"),
    [
        ("_save", errno.ENOSPC, "stored in", False),
        ("_open", errno.EACCES, "read from", True),
        ("delete", errno.EACCES, "deleted from", False),
    ],
)
def test_a_server_starts_only_if_it_is_still_of_use(configure, monkeypatch, method, number, said, is_fatal):
    def fail(*_):
        raise OSError(number, "Refused at https://me:hunter2@files")

    monkeypatch.setattr(FileSystemStorage, method, fail)
    problem = checks.storage_problem()
    assert (f"cannot be {said}" in problem.text, problem.is_fatal, "hunter2" in problem.text) == (True, is_fatal, False)


@pytest.mark.parametrize(
    ("backend", "said"),
    [
        ("storages.backends.s3.S3Storage", f"{shlex.quote(sys.executable)} -m pip install 'pilothouse[s3]'"),
        ("no.such.Storage", "No module named 'no'"),
    ],
)
def test_a_missing_backend_is_named(configure, monkeypatch, backend, said):
    monkeypatch.setitem(sys.modules, "boto3", None)
    configure(storage=json.dumps({"BACKEND": backend}))
    assert said in checks.storage_problem().text


def test_compose_reaches_the_hosts_models_and_holds_five_workers(configure):
    services = yaml.safe_load((Path(__file__).parents[3] / "deploy/compose.yaml").read_text())["services"]
    limit = int(services["postgres"]["command"][-1].removeprefix("max_connections="))
    assert most_connections(services["server"]["deploy"]["replicas"], 5) < limit - 3
    for role in ("server", "worker"):
        host = services[role]["environment"]["BROWSER_AGENT_LOCAL_MODEL_HOST"].partition(":-")[2].rstrip("}")
        assert f"{host}:host-gateway" in services[role]["extra_hosts"]
    configure(local_model_host=host)
    presets = runpy.run_path(model_presets.__file__)["PRESETS"]
    local = [ModelSpec("any", each.base_url) for each in presets.values() if each.base_url.startswith("http:")]
    assert [(each.host, each.is_local) for each in local] == [(host, True)] * 4
    assert "OLLAMA_HOST" in presets["Ollama"].hint
