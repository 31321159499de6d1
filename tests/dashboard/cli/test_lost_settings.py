"""How `.env` is read, and what is said of settings that would be lost."""

import os
import re
import threading
from pathlib import Path

import pytest

from agentcore.config import Config
from dashboard import env_file
from dashboard.cli import lost_settings
from dashboard.config import ServerConfig, load_config, variables

ROOT = Path(__file__).parents[3]
COST = "BROWSER_AGENT_MAX_COST"
SECRET = "hunter2hunter2"


def in_file(text):
    return [each.text for each in lost_settings.among({}, env_file.parse(text.encode()))]


@pytest.fixture
def dot_env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(Config.model_config, "env_file", tmp_path / ".env")
    return tmp_path / ".env"


@pytest.mark.parametrize(
    ("name", "meant", "is_certain"),
    [
        ("BROWSER_AGENT_MAX_COSTS", COST, True),
        ("browser_agent_maxcost", COST, True),
        ("BROWSER_AGENT_COST_MAX", COST, True),
        ("BROWSER_AGNET_MAX_COST", COST, True),
        ("BROWSERAGENT_MAX_CSOT", COST, True),
        ("BROWSER-AGENT-MAX-COST", COST, True),
        ("PILOTHOUSE_MAX_COST", COST, True),
        ("BROWSER_AGENT_MODEL", "BROWSER_AGENT_MAIN_MODEL", True),
        ("BROWSER_AGENT_OIDC_CLIENTSECRET", "BROWSER_AGENT_OIDC_CLIENT_SECRET", True),
        ("BROWSER_AGENT_OPENAI_API_KEY", "OPENAI_API_KEY", True),
        ("BROWSER_AGENT_DATABASE_URL", "DATABASE_URL", True),
        ("BROWSER_MAX_COST", COST, False),
        ("MAX_COST", COST, False),
        ("OPEN_AI_API_KEY", "OPENAI_API_KEY", False),
        ("REDIS_ULR", "REDIS_URL", False),
    ],
)
def test_a_mistyped_name_is_given_with_its_likely_spelling(name, meant, is_certain):
    file = env_file.parse(f"# limits\n\n\n{name}={SECRET}\n".encode())
    said = f"{name} is not a setting, so it is ignored. Did you mean {meant}?"
    assert lost_settings.among({name: SECRET}, file) == [
        lost_settings.Finding(f"{place}: {said}", is_certain) for place in (".env, line 4", "The environment")
    ]


def test_settings_and_other_programs_names_pass():
    others = "GOPROXY BROWSER BROWSER_USE_API_KEY BROWSERSLIST USER_AGENT SSH_AGENT_PID FTP_PROXY AZURE_OPENAI_API_KEY"
    known = variables(ServerConfig).values()
    file = env_file.parse("\n".join(f"{name}=1" for name in (*known, *others.split())).encode())
    assert lost_settings.among(dict.fromkeys(map(str.lower, known), "1"), file) == []
    assert (
        lost_settings.among(
            dict.fromkeys([*others.split(), "PORT", "LOG_LEVEL", "SECRET_KEY"], "1"), env_file.EnvFile()
        )
        == []
    )
    assert in_file("PORT=3000\nBROWSER_AGENT_PORT=8200") == []


def test_the_names_in_deploy_are_settings():
    assert in_file((ROOT / "deploy/env.example").read_text()) == []
    named = re.findall(r"BROWSER_AGENT_\w+", (ROOT / "deploy/compose.yaml").read_text())
    assert set(named) <= set(variables(ServerConfig).values())


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (f"{COST} 5", f"line 3: this cannot be read, so it does not set {COST}. Write NAME=value"),
        (f"{COST}: 5", f"line 3: this cannot be read, so it does not set {COST}."),
        (f"set {COST}=5", f"line 3: this cannot be read, so it does not set {COST}."),
        (f'$env:{COST}="5"', f"line 3: this cannot be read, so it does not set {COST}."),
        (SECRET, "line 3: this cannot be read. Write"),
        (f"OPENAI_API_KEY:{SECRET}==", "line 3: this cannot be read, so it does not set OPENAI_API_KEY."),
        (f"BROWSER_AGENT_API_TOKEN{SECRET}=", "line 3: this cannot be read, so it does not set BROWSER_AGENT_API_T"),
        (f'OPENAI_API_KEY="{SECRET}', "line 3: this cannot be read, so it does not set OPENAI_API_KEY. Close the"),
        (f'A="{SECRET}\n{COST}=5\nB="b"', f"lines 3 to 5: this cannot be read, so it does not set {COST}. Close"),
        (f'A="{SECRET}\n{COST}=5\nB=b"', f"lines 3 to 5: {COST} is ignored, because it is inside another value"),
        (f"export OPENAI_API_KEY={SECRET} {COST}=5", f"line 3: {COST} is ignored, because it is inside"),
        (f"{COST}=5\n{COST}=", f"line 3: {COST} is set again on line 4, which wins."),
        (f"{COST}=${{NO_SUCH_LIMIT}}", f"line 3: {COST} is empty, because"),
        (f"OPENAI_API_KEY=“{SECRET}”", "line 3: OPENAI_API_KEY has curly quotes"),
        (f"\u200b{COST}=5", f"line 3: \\u200b{COST} is not a setting, so it is ignored. Did you mean {COST}?"),
        ("BROWSER_AGENT_XYZZY=1", "line 3: BROWSER_AGENT_XYZZY is not a setting, so it is ignored. docs/running.md"),
    ],
)
def test_a_faulty_line_is_named_without_its_value(lines, said):
    [found] = in_file(f"OTHER=1\r\n\r\n{lines}\r\nLAST=1")
    assert found.startswith(f".env, {said}")
    assert SECRET not in found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_is_read_as_people_save_it(dot_env, monkeypatch, encoding, ending):
    lines = [f"export {COST} = 2.5 # für Jürgen", "", "NAME='big one'", 'browser_agent_main_model="${NAME} #2"']
    dot_env.write_bytes(ending.join([*lines, "BROWSER_AGENT_MAX_STEPS=7"]).encode(encoding))
    monkeypatch.setenv("BROWSER_AGENT_MAX_STEPS", "9")
    config = ServerConfig()
    assert (config.max_cost, config.main_model, config.max_steps) == (2.5, "big one #2", 9)
    assert lost_settings.among({}, env_file.read(dot_env)) == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_line_that_powershell_appended_is_named(encoding):
    file = env_file.parse(b"A=1\nBROWSER_AGENT_MAX_STEPS=4\n" + f"{COST}=5\r\n".encode(encoding))
    assert f"does not set {COST}. The file mixes encodings" in lost_settings.among({}, file)[0].text


def test_a_pipe_is_read_once(dot_env):
    os.mkfifo(dot_env)
    threading.Thread(target=dot_env.write_text, args=[f"{COST}=3"], daemon=True).start()
    lost_settings.find()
    assert ServerConfig().max_cost == 3


def test_a_bad_value_is_named_with_its_line(dot_env):
    dot_env.write_text(f"\n{COST}=$5")
    with pytest.raises(SystemExit, match=rf"cannot start. {COST}: .* \(\.env, line 2\)"):
        load_config.__wrapped__()


def test_a_virtualenv_is_no_file_and_a_text_editors_ending_is_named(dot_env):
    dot_env.with_name(".env.txt").write_text(f"{COST}=5")
    assert lost_settings.Finding(".env.txt is ignored. Rename it to .env.") in lost_settings.find()
    dot_env.mkdir()
    assert env_file.read.__wrapped__(dot_env).values == {}
