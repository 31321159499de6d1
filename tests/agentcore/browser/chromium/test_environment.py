from agentcore.browser.chromium.environment import PROXIES, inherited

NEEDED = ("PATH", "HOME", "LANG", "LC_TIME", "TZ", "DISPLAY", "FONTCONFIG_FILE", "SSL_CERT_FILE", "LD_LIBRARY_PATH")
KEYS = ("OPENAI_API_KEY", "BROWSER_AGENT_SECRET_KEY", "DATABASE_URL", "REDIS_URL", "AWS_SECRET_ACCESS_KEY", "OURS")


def test_a_child_gets_what_it_needs_and_no_key():
    source = dict.fromkeys((*NEEDED, *KEYS, "https_proxy"), "value")
    assert tuple(inherited(source=source)) == NEEDED
    assert tuple(inherited(*PROXIES, source=source)) == (*NEEDED, "https_proxy")
