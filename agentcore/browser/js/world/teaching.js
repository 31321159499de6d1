// Reports a person's input as actions, to teach a skill. Each target is described before the page can change it.
import { sightOf } from "./descriptors.js";
import { Refusal, closest, focusedElement, hold, queryAll, squeeze } from "./dom.js";
import { factsOf, operated } from "./facts.js";
import { PICKERS, isMasked, takesText } from "./roles.js";
import { controlsOn } from "./scan_cache.js";
import { valueOf } from "./values.js";

export function listenToLesson() {
  const DRAG_PIXELS = 12;
  const REACTION_MS = 1500;
  const LIST_KEYS = new Set(["ArrowDown", "ArrowUp"]);
  const page = Math.random().toString(36);
  let press = null;
  let lastUsed = null;
  let typing = null;

  // A page keeps this world between lessons, and each lesson gives it a new binding.
  self.lessonListeners?.abort();
  const { signal } = (self.lessonListeners = new AbortController());
  const send = (message) => self.pilothouseLesson?.(JSON.stringify(message, (_, value) => value?.toWellFormed?.() ?? value));
  const seen = (element, act = true) => ({ element, sighting: sightOf(element, "", act) });
  const report = (action, { element, sighting }, { as = "ref", replaces = [], doubtful = false, more = {} } = {}) => {
    lastUsed = element;
    send({ action, targets: { [as]: sighting, ...more }, element: `${page}:${hold(element)}`, replaces, doubtful });
  };
  const on = (type, handle, evenUntrusted = false) => addEventListener(type, (event) => {
    const [target] = event.composedPath();
    try {
      if (target instanceof Element && (event.isTrusted || evenUntrusted)) handle(event, target);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }, { capture: true, signal });

  const isTick = (element) => element.matches("input[type=checkbox], input[type=radio]");
  const hasOwnEvent = (element) => isTick(element) || element.matches("select, option") || element.type === "file" || PICKERS.has(element.type);
  const controlAt = (target) => {
    const all = new Set(controlsOn("").filter(({ role }) => role !== "scrollable").map(({ element }) => element));
    return closest(operated(target), (outer) => all.has(outer));
  };

  // Reports the hover that opened the control's menu, since only the click inside the menu leaves an event.
  function reportHover(control) {
    const menu = closest(control, (outer) => outer !== control && getComputedStyle(outer).position === "absolute");
    const before = menu?.previousElementSibling;
    const opener = before && controlsOn("").find(({ element }) => before.contains(element))?.element;
    if (opener && !takesText(opener) && !menu.parentNode.contains(lastUsed)) report({ tool: "hover" }, seen(opener));
  }

  function reportIfPageReacts() {
    const reacted = () => {
      observer.disconnect();
      send({});
    };
    const observer = new MutationObserver(reacted);
    observer.observe(document, { subtree: true, childList: true, attributes: true });
    self.navigation?.addEventListener("navigate", reacted, { signal: AbortSignal.timeout(REACTION_MS) });
    setTimeout(() => observer.disconnect(), REACTION_MS);
  }

  on("pointerdown", ({ button, clientX, clientY }, target) => {
    queryAll("input[type=password]").forEach(isMasked); // before "Show password" can hide what they are
    const control = button === 0 && controlAt(target);
    const plain = button === 0 && !control && squeeze(target.textContent).length < 100 && !target.matches("html, body");
    if (control) reportHover(control);
    press = control || plain ? { ...seen(control || target), x: clientX, y: clientY, isControl: Boolean(control) } : null;
    typing = null;
  });

  // Sends a form's facts well before it is submitted, so that its write is known by its button, as in a replay.
  for (const type of ["pointerdown", "focusin"]) {
    on(type, (_, target) => operated(target).form && send({ facts: { ...factsOf(target), fields: [] } }));
  }

  on("mousedown", ({ detail }) => press && (press.count = detail));

  on("pointerup", ({ clientX, clientY }, target) => {
    const selection = getSelection();
    const marked = !selection.isCollapsed && !takesText(focusedElement() ?? target) && selection.containsNode(target, true);
    if (marked && !press?.isControl) {
      const holder = selection.toString().trim() === target.textContent.trim() ? target : selection.getRangeAt(0).commonAncestorContainer;
      return report({ tool: "get", what: "text" }, seen(holder instanceof Element ? holder : holder.parentElement, false), { replaces: ["get"] });
    }
    if (!press || hasOwnEvent(press.element)) return undefined;
    const moved = Math.hypot(clientX - press.x, clientY - press.y) > DRAG_PIXELS;
    if (moved && !press.element.contains(target) && !takesText(press.element)) {
      return report({ tool: "drag" }, press, { more: { to: seen(target).sighting } });
    }
    if (press.count === 2 && !takesText(press.element)) return report({ tool: "double_click" }, press, { replaces: ["click"] });
    if (!press.isControl) reportIfPageReacts();
    return report({ tool: "click" }, press, { doubtful: !press.isControl, replaces: takesText(press.element) ? ["click"] : [] });
  });

  on("drop", (_, target) => press && report({ tool: "drag" }, press, { more: { to: seen(target).sighting } }));
  on("click", (_, target) => isTick(target) && report({ tool: "toggle", checked: target.checked }, seen(target), { replaces: ["toggle"] }));

  on("keydown", (event, target) => {
    const { key, isComposing } = event;
    const modifiers = ["Control", "Meta", "Alt"].filter((name) => event.getModifierState(name));
    const inField = takesText(target);
    const presses = (key === "Enter" || key === " ") && !inField && !hasOwnEvent(target) && controlAt(target);
    if (presses && !modifiers.length) return report({ tool: "click" }, seen(target));
    const entersLine = target.localName !== "input" && inField && !modifiers.length;
    const steers = LIST_KEYS.has(key) && target.localName !== "select" && target.matches("[role=combobox], [aria-autocomplete]");
    if (isComposing || !(key === "Escape" || steers || key === "Enter")) return undefined;
    const reportKey = () => report({ tool: "press_key", key: [...modifiers, key].join("+") }, seen(target), { as: "focus" });
    if (target === document.body) return send({ action: { tool: "press_key", key }, targets: {}, element: "", replaces: [], doubtful: false });
    // Enter in a text area is a new line, unless the page takes it to mean "send".
    return entersLine && key === "Enter" ? addEventListener("keydown", () => event.defaultPrevented && reportKey(), { once: true }) : reportKey();
  });

  // The live view sets a list or a picker by script, so an untrusted event counts on the field that is in use.
  on("input", ({ isTrusted }, target) => {
    const inUse = isTrusted || target === press?.element || target === focusedElement();
    if (target.type === "file") {
      const field = controlAt(target) === target || !press ? seen(target) : press;
      return report({ tool: "file_upload", paths: [...target.files].map(({ name }) => name) }, field, { replaces: ["click"] });
    }
    if (target.localName === "select" && inUse && target.selectedOptions.length) {
      const values = [...target.selectedOptions].map(({ label }) => squeeze(label));
      return report({ tool: "select", values }, seen(target), { replaces: ["select"] });
    }
    if (!((takesText(target) && isTrusted) || (PICKERS.has(target.type) && inUse))) return undefined;
    if (typing?.element !== target) typing = seen(target);
    return report({ tool: "type_text", text: valueOf(target) }, typing, { replaces: ["click", "type_text"] });
  }, true);
}
