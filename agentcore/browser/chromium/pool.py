"""Starts or attaches to browsers. Sessions share one, each in a context of its own."""

import asyncio
import contextlib
import logging
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, Playwright, StorageState, async_playwright

from agentcore.browser.chromium import bodies, environment
from agentcore.browser.chromium.finder import INSTALL_HINT, PLAYWRIGHTS, installed_browsers
from agentcore.browser.chromium.interception import Interception
from agentcore.browser.chromium.pacing import CpuSlots
from agentcore.browser.scripts import HINTS
from agentcore.config import Config
from agentcore.errors import ActionError

logger = logging.getLogger(__name__)
_ANSWER_SECONDS = 20
# Chromium reads only the last --disable-features, so ours repeats what Playwright turns off.
_OFF_IN_PLAYWRIGHT = (
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,PaintHolding,SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning,"
    "AvoidCorsURLLoaderRestartOnRedirect,TcpPortRandomizationWin,OptimizationHints,NetworkTimeServiceQuerying,"
    "AimEnabled,PreconnectToSearch,msForceBrowserSignIn,msEdgeUpdateLaunchServicesPreferredVersion"
)
FLAGS = [
    # The address bar's popups would cost every context a renderer process, and deferring tasks every click a frame.
    f"--disable-features={_OFF_IN_PLAYWRIGHT},WebUIOmniboxPopup,WebUIOmniboxAimPopup,DeferRendererTasksAfterInput",
    # Contexts send names to their egress listener unresolved, so only the browser's own traffic loses DNS.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # These would bypass the gate. The headless shell reads the first WebRTC flag, and the full browser the second.
    "--disable-blink-features=BackgroundFetch,WebSocketStream",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--site-per-process",  # the default, except in the headless shell
    "--disable-smooth-scrolling",
]


def first_line(error: Exception) -> str:
    """Playwright's message without the name of its method and its call log."""
    return re.sub(r"^\w+\.\w+: (Protocol error \(.*?\): )?", "", str(error).partition("\n")[0])


def _system_locale() -> str | None:
    setting = os.environ.get("LC_ALL") or os.environ.get("LANG", "")
    return found[0].replace("_", "-") if (found := re.match(r"[a-z]{2,3}_[A-Z]{2}", setting)) else None


@dataclass
class Chromium:
    browser: Browser
    cdp: CDPSession
    interception: Interception
    user_agent: str

    @classmethod
    async def take_over(cls, browser: Browser, *, shared_with_user: bool) -> "Chromium":
        cdp = await browser.new_browser_cdp_session()
        interception = Interception(cdp, shared_with_user=shared_with_user)
        await interception.start()
        version = await cdp.send("Browser.getVersion")
        return cls(browser, cdp, interception, version["userAgent"].replace("HeadlessChrome", "Chrome"))

    async def is_alive(self) -> bool:
        """Whether the browser answers a call. The disconnect event alone can come too late."""
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self.cdp.send("Browser.getVersion")
            return True
        return False

    async def new_context(self, config: Config, egress_port: int, state: StorageState) -> BrowserContext:
        context = await self.browser.new_context(
            proxy={"server": f"socks5://127.0.0.1:{egress_port}", "bypass": "<-loopback>"},
            viewport={"width": config.viewport_width, "height": config.viewport_height},
            user_agent=self.user_agent,
            locale=config.locale or _system_locale(),
            storage_state=state,
        )
        await bodies.limit_in(context)
        await context.add_init_script(HINTS)
        return context

    async def close(self) -> None:
        with contextlib.suppress(Error):
            await self.browser.close()
        await self.interception.close()


class BrowserPool:
    """The running browsers. `chosen` gives the name of the one to start, and is ignored if that is not installed."""

    def __init__(
        self, config: Config, chosen: Callable[[], Awaitable[str]] | None = None, slots: CpuSlots | None = None
    ) -> None:
        self._config = config
        self._chosen = chosen
        self.slots = slots or CpuSlots()
        self._playwright: Playwright | None = None
        self._browsers: dict[str | Path, Chromium] = {}
        self._lock = asyncio.Lock()

    async def get(self, debugger_url: str | None = None) -> Chromium:
        """Return the browser at that debugger address, or else the configured one. A browser that died is replaced."""
        debugger_url = debugger_url or self._config.cdp_url
        async with self._lock:
            if not self._playwright:
                environment.limit_playwrights_driver(*environment.PROXIES if self._config.cdp_url else ())
                self._playwright = await async_playwright().start()
            where = debugger_url or await self._program(self._playwright)
            await self._close_unused(but=where)
            known = self._browsers.get(where)
            if known is None or not (known.browser.is_connected() and await known.is_alive()):
                try:
                    browser = await self._start(self._playwright, where)
                    known = await Chromium.take_over(browser, shared_with_user=debugger_url is not None)
                except Error as error:
                    what = f"attach to the browser at {debugger_url}" if debugger_url else "start the browser"
                    raise ActionError(f"Could not {what}: {first_line(error)}") from error
                self._browsers[where] = known
            return known

    async def close(self) -> None:
        for chromium in self._browsers.values():
            await chromium.close()
        self._browsers.clear()
        if self._playwright:
            await self._playwright.stop()
            self._playwright = None

    async def _program(self, playwright: Playwright) -> Path:
        if self._config.browser_path:
            return self._config.browser_path
        programs = installed_browsers()
        if (own := Path(playwright.chromium.executable_path)).is_file():
            programs[PLAYWRIGHTS] = own
        if not programs:
            raise ActionError(INSTALL_HINT)
        return programs.get(await self._chosen() if self._chosen else "") or next(iter(programs.values()))

    async def _close_unused(self, *, but: str | Path) -> None:
        """Close the browsers that we started, other than the chosen one, once their last session has left."""
        for where, chromium in list(self._browsers.items()):
            if isinstance(where, Path) and isinstance(but, Path) and where != but and not chromium.browser.contexts:
                await self._browsers.pop(where).close()

    async def _start(self, playwright: Playwright, where: str | Path) -> Browser:
        if isinstance(where, str):
            return await playwright.chromium.connect_over_cdp(where, timeout=10_000, is_local=True)

        async def launch(*, sandbox: bool) -> Browser:
            return await playwright.chromium.launch(
                executable_path=where,
                headless=self._config.browser_mode == "headless",
                chromium_sandbox=sandbox,
                args=FLAGS,
                env={**environment.inherited()},
                handle_sigint=False,
                handle_sigterm=False,
                handle_sighup=False,
            )

        if os.geteuid() == 0:
            return await launch(sandbox=False)
        try:
            return await launch(sandbox=True)
        except Error as error:
            if "sandbox" not in str(error).lower().replace("--no-sandbox", ""):
                raise
            logger.warning("This machine does not let Chromium use its sandbox, so the browser runs without one.")
            return await launch(sandbox=False)
