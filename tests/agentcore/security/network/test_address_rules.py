"""Pure functions: nothing here resolves a name or opens a socket."""

from ipaddress import ip_address

import pytest

from agentcore.security.network.boundaries import Boundaries, OutOfBounds
from agentcore.security.network.sites import check_host_pattern, matches_host, mentioned_endpoints, same_site

NEVER = [
    *("169.254.169.254", "169.254.0.1", "fe80::1", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::"),
    *("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "224.0.0.1"),
]
PRIVATE = [
    *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "198.18.0.1"),
    *("::1", "::", "fc00::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1"),
]
SERVER = ("app.example", 8100)


def check(address, *, own=False, **terms):
    Boundaries(is_own=lambda _: own, **terms).check_address(SERVER, address and ip_address(address))


@pytest.mark.parametrize("address", NEVER)
def test_link_local_and_metadata_addresses_cannot_be_opened(address):
    with pytest.raises(OutOfBounds, match="never") as refusal:
        check(address, allow_private=True, named={SERVER})
    assert not refusal.value.liftable


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_needs_naming(address):
    with pytest.raises(OutOfBounds, match="private") as refusal:
        check(address, named={("app.example", 80), ("other.example", 8100)})
    assert refusal.value.liftable == "app.example:8100"
    check(address, named={SERVER})
    check(address, allow_private=True)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1"])
def test_a_public_address_is_open_unless_it_is_the_dashboard(address):
    check(address, own_ports={8100})
    with pytest.raises(OutOfBounds, match="itself"):
        check(address, own=True, own_ports={8100}, named={SERVER})


def test_the_dashboard_behind_a_proxy_is_closed_by_name():
    with pytest.raises(OutOfBounds, match="itself"):
        check(None, own_endpoints={SERVER}, named={SERVER})


def test_a_message_names_servers():
    named = mentioned_endpoints("Try localhost:3000, http://[::1]:81/a and wiki.corp. Write to ann@mail.corp")
    assert named == {("localhost", 3000), ("::1", 81), ("wiki.corp", 80), ("wiki.corp", 443)}


def test_a_site_is_a_registrable_domain():
    assert same_site("https://a.shop.co.uk", "http://b.shop.co.uk:8/")
    assert not same_site("https://ann.github.io", "https://bob.github.io")
    assert not same_site("http://localhost:1", "http://localhost:2")


def test_a_host_pattern_covers_its_subdomains_only():
    assert matches_host("https://eu.Shop.example./", ["shop.example"])
    for url in ("https://myshop.example", "https://shop.example.evil.example", "https://shop.example@evil.example"):
        assert not matches_host(url, ["shop.example"])
    with pytest.raises(ValueError, match="many owners"):
        check_host_pattern("*.co.uk")
