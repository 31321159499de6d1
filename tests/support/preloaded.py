"""Imports what a server needs and no setting affects. Servers under test are forked from a process that has this."""

import gc
import importlib
import sys

_MODULES = """
    agentcore.session agentcore.skills.compiler agentcore.llm.openai_model openai.resources.chat
    openai.resources.models django.core.handlers.asgi django.core.management django.db.backends.sqlite3.base
    django.db.migrations.executor django.db.models django.forms django.template.defaulttags django.views.generic
    cryptography.fernet httpx2 jinja2 markdown_it psycopg redis.asyncio twisted.internet.endpoints twisted.web.http
    uvloop
"""

gc.disable()
for _name in _MODULES.split():
    importlib.import_module(_name)
gc.freeze()
gc.enable()
assert "twisted.internet.reactor" not in sys.modules, "a server installs its own"
