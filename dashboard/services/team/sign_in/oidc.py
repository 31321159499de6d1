"""Talks to the OpenID provider through Authlib, which does PKCE and checks the state, the nonce and the ID token.

Import it where it is used: most servers never need Authlib, and it would slow every start.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import MismatchingIssuerError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.http import HttpRequest
from joserfc.errors import JoseError

from agentcore.text import clean, shorten
from dashboard.config import DISCOVERY_PATH, LOOPBACK_NAMES
from dashboard.lib.errors import Refused
from dashboard.services.team.sign_in.identities import Claims
from dashboard.services.team.sign_in.rules import Provider

_TIMEOUT_SECONDS = 10
_NEEDED_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_NAME_CLAIMS = ("preferred_username", "email", "name")
_STATES = DjangoIntegration("sso")  # kept in the cookie's session, so any process of a cluster can finish a sign-in


@contextlib.contextmanager
def _asking(what: str) -> Iterator[None]:
    """Turn a failed exchange with the provider into a refusal that names its cause."""
    try:
        yield
        return
    except requests.exceptions.SSLError:
        cause = "has a certificate that is not trusted. For your own authority, set REQUESTS_CA_BUNDLE"
    except requests.Timeout:
        cause = f"did not answer within {_TIMEOUT_SECONDS} seconds"
    except requests.HTTPError as error:
        cause = f"answered {getattr(error.response, 'status_code', 'with an error')}"
    except requests.ConnectionError:
        cause = "cannot be reached from the server. Check its name and port"
    except MismatchingIssuerError as error:
        named = shorten(clean(str(error.description).partition(" of the server metadata")[0]), 300)
        cause = f"is for {named.replace('The', 'the', 1)}. Enter that one"
    except (AuthlibBaseError, JoseError) as error:
        words = ": ".join(str(part) for part in (error.error, error.description) if part)
        cause = f"failed with {shorten(clean(words), 300)}"
    except (requests.RequestException, ValueError, TypeError, LookupError, AttributeError):
        cause = "did not answer in the form that OpenID Connect sets"
    raise Refused(502, f"{what} {cause.rstrip('.')}.")


def _client(provider: Provider) -> Any:
    """A client with the provider's present endpoints. Nothing is cached, so new keys and settings apply at once."""
    is_local, address = urlsplit(provider.issuer).hostname in LOOPBACK_NAMES, provider.issuer + DISCOVERY_PATH
    client = DjangoOAuth2App(
        _STATES,
        client_id=provider.client_id,
        client_secret=provider.client_secret or None,
        server_metadata_url=address,
        client_kwargs={"code_challenge_method": "S256", "default_timeout": _TIMEOUT_SECONDS, "trust_env": not is_local},
    )
    with _asking(address):
        metadata = client.load_server_metadata()
        methods = list(metadata.get("token_endpoint_auth_methods_supported") or [])
        offers_groups = "groups" in (metadata.get("scopes_supported") or [])
    schemes = ("https://", "http://") if is_local else ("https://",)
    for name in (*_NEEDED_ENDPOINTS, *({"userinfo_endpoint"} & metadata.keys())):
        if not str(metadata.get(name)).startswith(schemes):
            raise Refused(502, f"{address} has no {name} that starts with https://.")
    if provider.client_secret and "client_secret_post" in methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    usual = "profile email groups" if offers_groups and provider.maps_groups else "profile email"
    scopes = (provider.scopes or usual).replace(",", " ").split()
    client.client_kwargs["scope"] = " ".join(dict.fromkeys(["openid", *scopes]))
    return client


def check(provider: Provider, redirect_uri: str) -> None:
    """Refuse a provider that cannot work. A made-up code shows whether it knows the client, if it checks that first."""
    try:
        client = _client(provider)
        with _asking("The provider’s list of keys"):
            client.fetch_jwk_set()["keys"]
    except Refused as refusal:
        raise Refused(400, f"Issuer: {refusal}") from None
    try:
        client.fetch_access_token(redirect_uri, code="check", code_verifier="c" * 43)
    except AuthlibBaseError as error:
        if error.error == "invalid_client":
            raise Refused(400, "Client ID or Client secret: the provider does not accept them.") from None
    except (requests.RequestException, ValueError, TypeError):
        pass  # providers differ in how they turn a code down


def begin(request: HttpRequest, provider: Provider, redirect_uri: str, purpose: dict[str, Any]) -> str:
    """Return the provider's address to send the browser to. `purpose_of` gives `purpose` back on its return."""
    client = _client(provider)
    with _asking("The provider"):
        started = client.create_authorization_url(redirect_uri)
    client.save_authorize_data(request, redirect_uri=redirect_uri, issuer=provider.issuer, purpose=purpose, **started)
    return str(started["url"])


def _check_not_denied(request: HttpRequest) -> None:
    if request.GET.get("error") == "access_denied":
        raise Refused(403, "The sign-in was cancelled or denied at the provider.")


def purpose_of(request: HttpRequest, provider: Provider) -> dict[str, Any]:
    started = _STATES.get_state_data(request.session, request.GET.get("state"))
    if not started or started["issuer"] != provider.issuer:
        _check_not_denied(request)  # some providers send no state with a denial
        raise Refused(400, "This sign-in is out of date, or was begun in another browser. Try again.")
    return dict(started["purpose"])


def groups_in(claims: Mapping[str, Any], name: str) -> list[str] | None:
    """The groups in the claim of that name, or at that dotted path. None if there is no such claim."""
    if (value := claims.get(name)) is None:
        value = claims
        for part in name.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
    if value is None:
        return None
    listed = value if isinstance(value, list | Mapping) else [value]
    return [str(group) for group in listed if isinstance(group, str | int) and clean(str(group)) == str(group)]


def finish(request: HttpRequest, provider: Provider) -> Claims:
    """Exchange the code that the browser brought back, and return who the provider says that this is."""
    _check_not_denied(request)
    client = _client(provider)
    with _asking("The sign-in"):
        token = client.authorize_access_token(request)
        if not token.get("id_token"):
            raise Refused(502, "The provider sent no ID token. Allow this client the openid scope.")
        claims = dict(token["userinfo"])
    lacks_groups = groups_in(claims, provider.groups_claim) is None
    lacks_name = not any(map(claims.get, _NAME_CLAIMS))
    if "userinfo_endpoint" in client.server_metadata and (lacks_name or (lacks_groups and provider.maps_groups)):
        with _asking("The provider’s userinfo endpoint"):
            claims = dict(client.userinfo(token=token)) | {
                name: each for name, each in claims.items() if each is not None
            }
    subject = claims.get("sub")
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise Refused(502, "The provider’s ID token has no usable subject.")
    name = next((claims[each] for each in _NAME_CLAIMS if claims.get(each)), subject)
    return Claims(subject, str(name), groups_in(claims, provider.groups_claim))
