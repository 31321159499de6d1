// The live view: the session's browser, with the window around it drawn here.
import { runAddressBar } from "./bar.js";
import { offerContextMenu } from "./context.js";
import { runDrawer } from "./drawer.js";
import { offerFind } from "./find.js";
import { forwardKeys } from "./keys.js";
import { forwardMouse } from "./mouse.js";
import { drawOverlay } from "./overlay.js";
import { runPanel } from "./panel.js";
import { drawPopups } from "./popups.js";
import { keepQuote } from "./quote.js";
import { Screen } from "./screen.js";
import { Size } from "./size.js";
import { mirrorTabs } from "./tabs.js";
import { offerTools } from "./tools.js";
import { View } from "./view.js";

export function watchBrowser(sessionId) {
  const view = new View();
  view.connect(sessionId);
  const [screen, size, focusPage] = [new Screen(view), new Size(view), forwardKeys(view)];
  forwardMouse(view, screen, focusPage);
  mirrorTabs(view);
  runAddressBar(view, focusPage);
  runPanel(view, focusPage);
  drawPopups(view, screen, focusPage);
  offerContextMenu(view, screen, focusPage);
  drawOverlay(view, screen);
  keepQuote(view);
  runDrawer(view);
  offerTools(view, size, offerFind(view, focusPage));
}
