"""A real OpenID provider on loopback: oidc-provider-mock, in a thread. Run this module to try it by hand."""

import contextlib
import functools
import threading
import warnings

import requests

# The provider uses parts of Authlib that are deprecated. Pilothouse does not.
IGNORED_WARNINGS = "ignore::authlib.deprecate.AuthlibDeprecationWarning"


class OpenIdProvider:
    """`edits` maps a path to a function that changes its JSON answer. `asked` has the last form sent to each path."""

    def __init__(self, app, port):
        self.url = f"http://127.0.0.1:{port}"
        self.edits, self.asked = {}, {}
        self.http = requests.Session()
        self.http.trust_env = False
        app.after_request(self._edit)

    def _edit(self, response):
        import flask

        self.asked[flask.request.path] = flask.request.form.to_dict()
        edit = self.edits.get(flask.request.path)
        return flask.jsonify(edit(response.json)) if edit else response

    def register(self, redirect_uri):
        """Gives the form with which an admin sets this provider up."""
        made = self.http.post(f"{self.url}/oauth2/clients", json={"redirect_uris": [redirect_uri]}).json()
        return {"issuer": self.url, "client_id": made["client_id"], "client_secret": made["client_secret"]}

    def know(self, subject, **claims):
        self.http.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def authorize(self, address, **form):
        """Fills in the provider's page, and gives the address that it sends the browser back to."""
        return self.http.post(address, data=form, allow_redirects=False).headers["Location"]


def _fit_to_authlib():
    """The mock uses names that Authlib's server side dropped in 1.10. Older clients check too little."""
    from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
    from joserfc.jwk import RSAKey
    from oidc_provider_mock._app import OpenIDCode

    FlaskOAuth2Request.redirect_uri = property(lambda request: request.payload.redirect_uri)
    FlaskOAuth2Request.data = property(lambda request: request.payload.data)
    # Checking an RSA key takes longer than the rest of a sign-in, so each is imported once.
    imported = functools.cache(lambda parts: RSAKey.import_key(dict(parts)))
    OpenIDCode.resolve_client_private_key = lambda code, _: imported(tuple(code.get_jwt_config(None)["key"].items()))
    OpenIDCode.get_client_claims = lambda code, client: {"iss": code.get_jwt_config(None)["iss"]}
    OpenIDCode.get_client_algorithm = lambda code, client: "RS256"


@contextlib.contextmanager
def running_provider(port=0, *, any_client=False):
    import authlib.deprecate  # which turns its own warnings on, so it comes before the filter
    from werkzeug.serving import make_server

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", authlib.deprecate.AuthlibDeprecationWarning)
        import oidc_provider_mock

        _fit_to_authlib()
        app = oidc_provider_mock.app(require_client_registration=not any_client, require_nonce=True)
    server = make_server("127.0.0.1", port, app, threaded=True)
    provider = OpenIdProvider(app, server.server_port)
    (thread := threading.Thread(target=server.serve_forever, args=[0.05])).start()
    try:
        yield provider
    finally:
        provider.http.close()
        server.shutdown()
        thread.join()


if __name__ == "__main__":
    with running_provider(9400, any_client=True) as running, contextlib.suppress(KeyboardInterrupt):
        for subject, group in (("ann", "it"), ("bob", "finance")):
            running.know(subject, groups=[group])
        print(f"The issuer is {running.url}. ann is in the group it, and bob in finance.", flush=True)
        threading.Event().wait()
