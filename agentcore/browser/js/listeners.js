// Reports the page's mouse listeners, so that an element gets a ref even with no role and no pointer cursor.
// Also tells whether anything would hear a click or a key in a field.
// Runs in the page's own world, since an isolated one cannot see listeners. A hint, never a security input.
(() => {
  const TYPES = {
    __proto__: null, click: true, dblclick: true, contextmenu: true, mousedown: true, pointerdown: true,
    mouseenter: true, mouseover: true, drop: true, dragover: true, wheel: true,
    gotpointercapture: true, // React's root listens to every event, on behalf of what is inside
  };
  const OF_CLICKS_AND_KEYS = /^(on)?(mouse|pointer|key|focus|select|\w*click|beforeunload)/;
  const ASK = "pilothouse:listeners";
  const MOST_WAITING = 5000;
  const LONGEST_SOURCE = 3000;
  const { apply, defineProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;
  const { CustomEvent, Node, WeakMap, WeakRef, WeakSet } = window;
  const { addEventListener: listen, dispatchEvent } = EventTarget.prototype;
  const { toString } = Function.prototype;
  const [{ exec }, { add }] = [RegExp.prototype, WeakSet.prototype];
  const waitingInShadow = new WeakMap();
  const reported = new WeakSet(); // jQuery's handlers and React's elements
  const hearing = new WeakSet(); // what listens for anything that a click or a key causes
  let waiting = [];
  let libraries = []; // listeners behind which jQuery or React keeps handlers of its own, which may grow

  // The code shows whether a listener serves its element or what is inside. Vue wraps it.
  function sourceOf(listener) {
    const handler = listener?.value ?? listener?._original?.fns ?? listener?.handleEvent ?? listener;
    const source = typeof handler === "function" ? apply(toString, handler, []) : "";
    return source.length > LONGEST_SOURCE ? "" : source;
  }

  function note(target, type, listener) {
    if (!TYPES[type] || !listener || waiting.length >= MOST_WAITING) return;
    const node = (target ?? window) === window ? document : target;
    if (node instanceof Node) waiting[waiting.length] = { held: new WeakRef(node), type, source: sourceOf(listener) };
  }

  // The event stays in the node's own tree, whose root the isolated world listens on.
  function report(node, type, source, selector = "") {
    apply(dispatchEvent, node, [new CustomEvent("pilothouse:listens", { detail: `${type}\0${selector}\0${source}` })]);
  }

  function dataOn(node, prefix) {
    const keys = ownKeys(node);
    for (let at = 0; at < keys.length; at++) {
      const value = keys[at].startsWith?.(prefix) && node[keys[at]];
      if (value?.events || value?.stateNode) return value;
    }
    return null;
  }

  function reportJquery(node, type) {
    const handlers = (dataOn(node, "jQuery") ?? window.jQuery?._data?.(node))?.events?.[type];
    for (let at = 0; at < handlers?.length; at++) {
      if (!reported.has(handlers[at])) report(node, type, sourceOf(handlers[at].handler), handlers[at].selector);
      reported.add(handlers[at]);
    }
    return Boolean(handlers);
  }

  function reportProps(node, props) {
    const tell = (type, handler) => handler && report(node, type, sourceOf(handler));
    reported.add(node);
    tell("click", props.onClick ?? props.onDoubleClick ?? props.onContextMenu);
    tell("mousedown", props.onMouseDown ?? props.onPointerDown);
    tell("drop", props.onDrop);
    tell("wheel", props.onWheel);
  }

  // React's own tree is walked, which is much cheaper than asking each element for its props.
  function reportReact(container) {
    const pending = [dataOn(container, "__reactContainer$")?.stateNode.current];
    while (pending.length) {
      let fiber = pending[pending.length - 1];
      for (pending.length -= 1; fiber; fiber = fiber.child) {
        if (fiber.sibling) pending[pending.length] = fiber.sibling;
        const { type, memoizedProps: props, stateNode: node } = fiber;
        if (typeof type !== "string" || type === "button" || type === "input" || !node) continue;
        const listens = props.onClick ?? props.onDoubleClick ?? props.onContextMenu ?? props.onMouseDown ??
          props.onPointerDown ?? props.onDrop ?? props.onWheel;
        if (listens && !reported.has(node) && node.getRootNode() === document) reportProps(node, props);
      }
    }
  }

  // Reports a listener, and returns whether a library stands behind it.
  function reportListener({ held, type, source, isKnown }) {
    const node = held.deref();
    if (!node) return false;
    if (source.includes(".event.triggered") && reportJquery(node, type)) return true;
    if (!isKnown) report(node, type, source);
    if (type === "gotpointercapture") reportReact(node);
    return type === "gotpointercapture";
  }

  // A shadow tree is asked apart, once the isolated world has come to it.
  function keepForShadow(root, entry) {
    if (!waitingInShadow.has(root)) {
      waitingInShadow.set(root, []);
      apply(listen, root, [ASK, () => {
        const asked = waitingInShadow.get(root);
        waitingInShadow.set(root, []);
        for (let at = 0; at < asked.length; at++) reportListener(asked[at]);
      }]);
    }
    const kept = waitingInShadow.get(root);
    kept[kept.length] = entry;
  }

  function answer(asked) {
    for (let at = 0; at < asked.length; at++) {
      const entry = asked[at];
      const node = entry.held.deref();
      if (!node) continue;
      if (!node.isConnected) waiting[waiting.length] = entry;
      else if (node.getRootNode() !== document) keepForShadow(node.getRootNode(), entry);
      else if (reportListener(entry) && libraries.length < MOST_WAITING) libraries[libraries.length] = { ...entry, isKnown: true };
    }
  }

  addEventListener(ASK, () => {
    const known = libraries;
    const fresh = waiting;
    libraries = [];
    waiting = [];
    try {
      answer(known);
      answer(fresh);
    } catch {
      // A page that has replaced built-ins gives no hints, and should not see our error.
    }
  });

  let handlerNames = null;
  addEventListener("pilothouse:unheard", (question) => {
    handlerNames ??= Object.keys(window).filter((name) => name.startsWith("on") && OF_CLICKS_AND_KEYS.test(name));
    const hears = (target) => hearing.has(target) || handlerNames.some((name) => target[name]);
    if (!question.composedPath().some(hears)) question.preventDefault();
  });

  EventTarget.prototype.addEventListener = new Proxy(listen, {
    apply(native, self, args) {
      const added = apply(native, self, args);
      if (typeof args[0] !== "string") return added;
      note(self, args[0], args[1]);
      if (apply(exec, OF_CLICKS_AND_KEYS, [args[0]])) apply(add, hearing, [self ?? window]);
      return added;
    },
  });
  for (const prototype of [HTMLElement.prototype, SVGElement.prototype, Document.prototype]) {
    for (const type in TYPES) {
      const property = getOwnPropertyDescriptor(prototype, `on${type}`);
      property.set = new Proxy(property.set, {
        apply(native, self, args) {
          note(self, type, args[0]);
          return apply(native, self, args);
        },
      });
      defineProperty(prototype, `on${type}`, property);
    }
  }
})();
