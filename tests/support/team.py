"""People and tokens on a running server, made as an admin makes them: through Settings."""

import asyncio
import contextlib
import html
import re

import httpx2
from websockets.exceptions import ConnectionClosed

PASSWORD = "a long private phrase"


def shown_once(response):
    assert response.status_code == 200, response.text
    return html.unescape(re.search(r'id="once"[^>]* value="([^"]+)"', response.text)[1])


async def close_code(socket):
    await asyncio.wait_for(_drain(socket), 30)
    return socket.close_code


async def _drain(socket):
    with contextlib.suppress(ConnectionClosed):
        async for _ in socket:
            pass


class Person:
    """A browser's cookies, without the browser."""

    def __init__(self, server):
        self.http = httpx2.AsyncClient(base_url=server.url, follow_redirects=True, timeout=60, trust_env=False)
        self._server = server
        self._csrf = ""

    async def open(self, url):
        response = await self.http.get(url)
        self._note_csrf(response)
        return response

    def _note_csrf(self, response):
        if found := re.search(r'(?:X-CSRFToken": |csrfmiddlewaretoken" value=)"(\w+)"', response.text):
            self._csrf = found[1]

    async def post(self, path, **form):
        response = await self.http.post(path, data=form, headers={"X-CSRFToken": self._csrf, "HX-Request": "true"})
        self._note_csrf(response)
        return response

    def socket(self, path, server=None):
        server = server or self._server
        cookies = "; ".join(f"{name}={value}" for name, value in self.http.cookies.items())
        return server.socket(path, {"Cookie": cookies}, origin=server.url)

    async def path_beside(self, page, name, ending):
        """The address of a button in the entry of that name."""
        text = (await self.open(page)).text
        return re.search(rf'<b>{name}\b.*?hx-post="([^"]+/{ending})"', text, re.DOTALL)[1]


class Team(contextlib.AsyncExitStack):
    def __init__(self, server):
        super().__init__()
        self._server = server

    async def __aenter__(self):
        self.admin = self.stranger()
        self.admin.http.cookies.update(await self._server.admin_cookies())
        await self.admin.open("/")
        return self

    def stranger(self, server=None):
        person = Person(server or self._server)
        self.push_async_callback(person.http.aclose)
        return person

    async def join(self, name, role):
        link, person = shown_once(await self.admin.post("/settings/people/invite", role=role)), self.stranger()
        await person.open(link)
        joined = await person.post(link, username=name, password1=PASSWORD, password2=PASSWORD)
        assert joined.url.path == "/", joined.text
        return person

    async def token(self, name, *scopes, ceiling="open"):
        """Gives the headers that carry it."""
        made = await self.admin.post("/settings/tokens/new", name=name, scopes=list(scopes), ceiling=ceiling)
        return {"Authorization": f"Bearer {shown_once(made)}"}

    async def revoke(self, name):
        assert (await self.admin.post(await self.admin.path_beside("/settings/tokens", name, "revoke"))).is_success

    async def remove(self, name):
        assert (await self.admin.post(await self.admin.path_beside("/settings/people", name, "remove"))).is_success
