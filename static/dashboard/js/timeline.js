// Shows a session's events. It asks for those after the last one it has, so a reconnect loses and repeats nothing.
import { renamePage } from "./attention.js";
import { localiseTimes } from "./page.js";
import { keepConnected } from "./socket.js";

const NEAR_END_PX = 80;

export function followEvents(sessionId) {
  const timeline = document.getElementById("timeline");
  const offline = document.getElementById("offline");
  let seq = 0;
  let following = true;
  let lastTop = 0;
  let barHtml = "";

  const scrollToEnd = () => following && (timeline.scrollTop = timeline.scrollHeight);
  timeline.addEventListener("scroll", () => {
    const nearEnd = timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < NEAR_END_PX;
    following = nearEnd || (following && timeline.scrollTop >= lastTop);
    lastTop = timeline.scrollTop;
  });
  timeline.addEventListener("load", scrollToEnd, true);
  timeline.addEventListener("htmx:afterSwap", ({ target }) => target.closest(".allowing") || scrollToEnd()); // such as a file's preview

  function place(fragment) {
    const existing = fragment.id && document.getElementById(fragment.id);
    if (existing && "continues" in fragment.dataset) return existing.append(fragment.textContent);
    if (fragment.id === "session-bar") {
      if (fragment.outerHTML === barHtml) return undefined; // a button replaced in mid-click would lose the click
      barHtml = fragment.outerHTML;
      renamePage(fragment.querySelector("h1").textContent);
    }
    if (existing) existing.replaceWith(fragment);
    else timeline.append(fragment);
    localiseTimes(fragment);
    return window.htmx.process(fragment);
  }

  keepConnected(() => `/ws/agent?session_id=${sessionId}&after=${seq}&html=1`, {
    onOpen: () => (offline.hidden = true),
    onDrop: () => (offline.hidden = false),
    onMessage(event) {
      seq = event.seq;
      const template = document.createElement("template");
      template.innerHTML = event.html; // rendered and escaped by the server's templates
      Array.from(template.content.children).forEach(place);
      if (event.type === "state" && event.state !== "queued") document.getElementById("queue-place")?.remove();
      document.dispatchEvent(new Event("session-changed"));
      scrollToEnd();
    },
  });
}
