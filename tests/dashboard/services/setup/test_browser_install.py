import pytest

from dashboard import access
from dashboard.lib.errors import Refused
from dashboard.services.setup import browser_install, browsers
from tests.support.site import Answer


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("stalls", "problem"), [(True, "no progress for 3 seconds"), (False, "code 404")])
def test_a_download_that_stalls_or_fails_ends_with_the_cause(site, monkeypatch, tmp_path, admin_user, stalls, problem):
    site.otherwise = lambda request: site.release.wait(60) if stalls else Answer("", 404)
    monkeypatch.setenv("PLAYWRIGHT_DOWNLOAD_HOST", site.url)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    if stalls:
        monkeypatch.setattr(browser_install, "STALL_SECONDS", 3)
    installing = browser_install.start(access.person(admin_user))
    with pytest.raises(Refused, match="already"):
        browser_install.start(access.person(admin_user))
    installing.join()
    assert problem in browsers.current().install_problem
    assert not browser_install.is_under_way(browsers.current())
