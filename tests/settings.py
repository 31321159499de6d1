"""The real settings, on a data folder of their own and with none of this machine's configuration."""

import atexit
import os
import shutil
import tempfile

from agentcore.config import Config
from tests.support.database import copy_vault_key

API_TOKEN = "test-token"
_SETTING_NAMES = ("BROWSER_AGENT_", "BROWSER_DATA_DIR", "OPENAI_", "DATABASE_URL", "REDIS_URL")

for _name in [name for name in os.environ if name.startswith(_SETTING_NAMES) and name != "BROWSER_AGENT_BROWSER_PATH"]:
    del os.environ[_name]
_folder = tempfile.mkdtemp(prefix="pilothouse-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ.update(BROWSER_AGENT_DATA_DIR=_folder, BROWSER_AGENT_API_TOKEN=API_TOKEN)
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads would spin in every process that imports numpy
copy_vault_key(_folder)
Config.model_config["env_file"] = None

from dashboard.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES["default"]["NAME"] = f"{_folder}/test.sqlite3"  # noqa: F405
# Each test client would index the static files anew. The real servers of the end-to-end tests serve them.
SERVESTATIC_USE_FINDERS = SERVESTATIC_USE_STATIC_ROOT = False
