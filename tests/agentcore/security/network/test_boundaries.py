"""In the browser, against the tests' own loopback servers."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agentcore.security.network.boundaries import Boundaries
from tests.agentcore.security.pages import button, serve
from tests.support.pilot import act
from tests.support.site import redirect
from tests.support.waiting import until


def reaching_for(url):
    """A page that tries every way to that server, and says when all have ended."""
    socket = url.replace("http", "ws") + "/socket"
    return f"""<script>
      const ended = (thing) => new Promise((done) => {{ thing.onload = thing.onopen = thing.onerror = done }});
      const worker = `s = new WebSocket('{socket}'); s.onopen = s.onerror = () => postMessage(1)`;
      Promise.allSettled([
        fetch('{url}/fetch'), fetch('/hop'), ended(Object.assign(new Image(), {{src: '{url}/image'}})),
        new Promise((done) => {{ const s = new WebSocket('{socket}'); s.onopen = s.onclose = done }}),
        new Promise((done) => {{ new Worker(URL.createObjectURL(new Blob([worker]))).onmessage = done }}),
      ]).then(() => document.body.append('Ended'));
    </script><iframe src="{url}/frame"></iframe>"""


@pytest.mark.parametrize("policy", ["open", "guarded"])
async def test_a_private_server_is_closed_until_it_is_named(make_pilot, site, make_site, policy):
    pilot, inner = make_pilot(policy, boundaries=Boundaries()), make_site()
    url = serve(site, reaching_for(inner.url), {"/hop": redirect(f"{inner.url}/redirected")})
    await pilot(f"open {url}", "wait --text Ended")
    assert "private address" in await pilot.fails(f"open {site.url}/hop", 3)
    await pilot.task("Look around.", act("navigate", url=inner.url), act("done", output="."))
    assert "private address" in pilot.host.prompts[-1].user
    assert not inner.requests
    assert [notice.origin for notice in pilot.host.of_type("notice")] == [f"127.0.0.1:{inner.server_port}"]

    await pilot.task(f"You may use {inner.url}.", act("navigate", url=url), act("done", output="."))
    await until(lambda: len(inner.requests) >= 6)
    assert {each.path for each in inner.requests} == {"/fetch", "/redirected", "/image", "/socket", "/frame"}


async def test_the_dashboard_is_closed_by_any_spelling(make_pilot, site, make_site):
    dashboard = make_site()
    port = dashboard.server_port
    pilot = make_pilot("open", boundaries=Boundaries(allow_private=True, own_ports={port}))
    hosts = "127.0.0.1 localhost LOCALHOST. app.localhost 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 [::ffff:127.0.0.1]"
    for host in [*hosts.split(), "user@127.0.0.1"]:
        assert "Pilothouse itself" in await pilot.fails(f"open http://{host}:{port}/", 3), host
    url = serve(site, reaching_for(dashboard.url), {"/hop": redirect(dashboard.url)})
    await pilot(f"open {url}", "wait --text Ended")
    await pilot.fails(f"open {site.url}/hop", 3)
    assert not dashboard.requests
    assert not any(notice.origin for notice in pilot.host.of_type("notice"))


async def test_files_outside_the_workspace_and_internal_pages_are_closed(pilot, site, tmp_path):
    (outside := tmp_path / "outside.html").write_text("Private")
    pilot.workspace.write("inside.html", f"Ours <iframe src='{outside.as_uri()}'></iframe>".encode())
    for address in (outside.as_uri(), "../outside.html", "chrome://version", f"view-source:{site.url}", "about:gpu"):
        await pilot.fails(f"open {address}", 3)
    snapshot = await pilot("open /workspace/inside.html", "snapshot")
    assert "Ours" in snapshot
    assert "Private" not in snapshot
    theft = (
        "fetch('https://workspace.invalid/inside.html').then(()=>'Read',()=>'Refused').then(t=>document.body.append(t))"
    )
    await pilot("open " + serve(site, f"<body><script>{theft}</script>"), "wait --text Refused")


@pytest.mark.parametrize("lists", [{"allowed_sites": ["127.0.0.1"]}, {"blocked_sites": ["localhost"]}], ids=str)
async def test_lists_of_sites_govern_navigations_and_writes(make_pilot, site, lists):
    pilot = make_pilot("open", boundaries=Boundaries(allow_private=True, **lists))
    html = "<script src=$OTHER/cdn.js></script><a href=$OTHER/effect>Away</a>" + button("post('$OTHER/effect')")
    files = {"/cdn.js": "document.write('From the CDN')", "/hop": redirect("$OTHER/effect")}
    assert "From the CDN" in await pilot("open " + serve(site, html, files), "snapshot")
    for command in ("click a", "click button", f"open {site.other_url}/effect", f"open {site.url}/hop"):
        assert "list of" in await pilot.fails(command, 3)
    await pilot("open " + serve(site, "<iframe src=$OTHER/embedded></iframe>"), "wait --load load")
    assert any(each.path == "/embedded" for each in site.requests) == ("allowed_sites" in lists)
    assert not site.effects


@pytest.fixture
def self_signed(tmp_path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "server.pem").write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context


async def test_an_untrusted_certificate_can_be_allowed_for_one_server(make_pilot, make_site, self_signed):
    boundaries = Boundaries(allow_private=True)
    pilot, site, other = make_pilot(boundaries=boundaries), make_site(tls=self_signed), make_site(tls=self_signed)
    url = site.page("Inside")
    assert "certificate" in await pilot.fails(f"open {url}", 3)
    [notice] = await until(lambda: pilot.host.of_type("notice"))
    assert (notice.kind, notice.origin, site.requests) == ("certificate", f"127.0.0.1:{site.server_port}", [])

    boundaries.trusted_certificates.add(("127.0.0.1", site.server_port))
    assert "Inside" in await pilot(f"open {url}", "snapshot")
    await pilot.fails(f"open {other.url}", 3)
    assert not other.requests
