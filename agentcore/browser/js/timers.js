// Tracks the page's timers, from its own world: an isolated one cannot see them. Answers whether a short timer that the
// latest action started is still to fire, whether the page works in animation frames, and which timer sent a call.
// The page can lie. The gate uses the last answer only to tell which of a person's permits a call falls under.
(() => {
  const ACTION_BUDGET_MS = 1000;
  const LOAD_BUDGET_MS = 500;
  const ANSWER_MS = 700;
  const LONGEST_CHAIN = 12;
  const LONGEST_FRAME_CHAIN = 3;
  const FIRST_FRAME_MS = 300;
  const FRAME_MS = 500; // an iframe that is out of sight gets no animation frames
  const LONGEST_INTERVAL_MS = 250;
  const REMEMBERED_SENDS = 300;
  const COMPARED_CHARACTERS = 10_000;
  const SHORT_ANSWER_BYTES = 10_000;
  const { apply } = Reflect;
  const { parse, stringify } = JSON;
  const now = performance.now.bind(performance);
  const later = queueMicrotask.bind(window);
  let action = 0;
  let begun = 0;
  let awaited = Object.create(null);
  let running = null;

  // Promise continuations of a callback belong to it too, so that `await sleep()` loops keep their origin.
  const forgetAfter = (turns) => later(() => (turns ? forgetAfter(turns - 1) : (running = null)));

  const isInput = () => window.event instanceof UIEvent || ["input", "change", "submit"].includes(window.event?.type);

  const watch = (repeats) => ({
    apply(native, self, args) {
      const callback = args[0];
      if (typeof callback !== "function") return apply(native, self, args);
      const delay = Number(args[1]) || 0;
      const cause = running ?? { action, spent: 0, links: 0, since: now(), delay: 0, byInput: isInput() };
      const timer = {
        action: cause.action, spent: cause.spent + delay, links: cause.links + 1, since: cause.since, delay,
        period: Math.max(delay, cause.delay), byInput: cause.byInput && !repeats,
      };
      args[0] = function (...given) {
        if (!repeats) delete awaited[id];
        running = repeats && !awaited[id] ? { ...timer, action: -1 } : timer;
        try {
          return apply(callback, this, given);
        } finally {
          forgetAfter(8);
        }
      };
      const id = apply(native, self, args);
      const short = repeats
        ? action > 0 && delay <= LONGEST_INTERVAL_MS
        : timer.spent <= (action ? ACTION_BUDGET_MS : LOAD_BUDGET_MS) && timer.links <= LONGEST_CHAIN;
      if (short && timer.action === action) awaited[id] = repeats ? now() + ACTION_BUDGET_MS : Infinity;
      return id;
    },
  });
  // A proxy handler that calls `note` before the native function.
  const noting = (note) => ({
    apply(native, self, args) {
      note(self, args);
      return apply(native, self, args);
    },
  });
  const unwatch = noting((_, args) => delete awaited[args[0]]);

  window.setTimeout = new Proxy(setTimeout, watch(false));
  window.setInterval = new Proxy(setInterval, watch(true));
  window.clearTimeout = new Proxy(clearTimeout, unwatch);
  window.clearInterval = new Proxy(clearInterval, unwatch);

  const sends = [];
  function noteSend(address, body) {
    const url = URL.parse(address?.url ?? address, document.baseURI)?.href.split("#")[0];
    const text = typeof body === "string" ? body.slice(0, COMPARED_CHARACTERS) : null;
    if (sends.push({ url, text, size: body?.byteLength, at: now(), timer: running }) > REMEMBERED_SENDS) sends.shift();
  }
  const opened = new WeakMap();
  const request = XMLHttpRequest.prototype;
  request.open = new Proxy(request.open, noting((self, args) => opened.set(self, args[1])));
  request.send = new Proxy(request.send, noting((self, [body]) => noteSend(opened.get(self), body)));
  window.fetch = new Proxy(fetch, noting((_, [address, options]) => noteSend(address, options?.body)));
  Navigator.prototype.sendBeacon = new Proxy(Navigator.prototype.sendBeacon, noting((_, args) => noteSend(...args)));
  // Answers with the sender of each recent call that may be the one asked about: a timer, or null.
  addEventListener("pilothouse:who-sent", ({ detail }) => {
    const { url, text, size, withinMs } = parse(detail);
    const alike = sends.filter((send) => send.url === url && (send.size ?? size) === size
      && (send.text === null || send.text === text.slice(0, COMPARED_CHARACTERS)));
    const recent = alike.filter((send) => now() - send.at <= withinMs);
    // On a busy machine the question can come later than that. The same text then still tells which call is meant.
    const meant = recent.length ? recent : alike.filter((send) => send.text !== null).slice(-1);
    const about = ({ since, period, byInput }) => ({ age: (now() - since) / 1000, period: period / 1000, by_input: byInput });
    const senders = meant.map(({ timer }) => timer && about(timer));
    dispatchEvent(new CustomEvent("pilothouse:senders", { detail: stringify(senders) }));
  });

  let worksInFrames = false;
  const noteFrameWork = noting(() => (worksInFrames = true));
  // "After the next paint" is a frame asked for in a frame. Longer chains are animations, which are not awaited here.
  let frames = { depth: 0, awaited: false };
  const watchFrame = {
    apply(native, self, [callback]) {
      worksInFrames = true;
      if (typeof callback !== "function") return apply(native, self, [callback]);
      const depth = frames.depth + 1;
      const isActions = frames.depth ? frames.awaited : action > 0 && now() - begun < FIRST_FRAME_MS;
      const mine = { depth, awaited: isActions && depth <= LONGEST_FRAME_CHAIN };
      const id = apply(native, self, [(time) => {
        delete awaited[`frame ${id}`];
        frames = mine;
        try {
          callback(time);
        } finally {
          frames = { depth: 0, awaited: false };
        }
      }]);
      if (mine.awaited) awaited[`frame ${id}`] = now() + FRAME_MS;
      return id;
    },
  };
  window.requestAnimationFrame = new Proxy(requestAnimationFrame, watchFrame);
  const unwatchFrame = noting((_, args) => delete awaited[`frame ${args[0]}`]);
  window.cancelAnimationFrame = new Proxy(cancelAnimationFrame, unwatchFrame);
  // Await a view transition's callback, which runs only once the old state has been drawn and captured.
  const awaitUpdate = {
    apply(native, self, args) {
      const transition = apply(native, self, args);
      const done = () => delete awaited.transition;
      awaited.transition = now() + ACTION_BUDGET_MS;
      transition.updateCallbackDone.then(done, done);
      return transition;
    },
  };
  Document.prototype.startViewTransition &&= new Proxy(Document.prototype.startViewTransition, awaitUpdate);
  for (const { prototype } of [ResizeObserver, IntersectionObserver]) {
    prototype.observe = new Proxy(prototype.observe, noteFrameWork);
  }

  addEventListener("pilothouse:frameless", (question) => worksInFrames && question.preventDefault());
  // A message to a socket or a worker often gets a reply, so wait briefly for one.
  let questions = 0;
  const isPartOfAction = () => now() - begun < ACTION_BUDGET_MS && (!running || running.action === action);
  const awaitAnswer = noting((self) => {
    if (!isPartOfAction()) return;
    const id = `message ${(questions += 1)}`;
    awaited[id] = now() + ANSWER_MS;
    self.addEventListener("message", () => delete awaited[id], { once: true });
  });
  // React, among others, renders in slices that it queues as messages to itself. One of ours follows each.
  const { postMessage } = MessagePort.prototype;
  const { port1: ourInbox, port2: ourOutbox } = new MessageChannel();
  ourInbox.onmessage = ({ data: id }) => delete awaited[id];
  MessagePort.prototype.postMessage = new Proxy(postMessage, {
    apply(native, self, args) {
      apply(native, self, args);
      if (!isPartOfAction()) return;
      const id = `slice ${(questions += 1)}`;
      awaited[id] = now() + FRAME_MS;
      apply(postMessage, ourOutbox, [id]);
    },
  });
  const awaitTask = noting((_, args) => {
    if (isPartOfAction() && typeof args[0] === "function" && (args[1]?.delay ?? 0) <= ACTION_BUDGET_MS) {
      const [id, callback] = [`task ${(questions += 1)}`, args[0]];
      awaited[id] = now() + (args[1]?.delay ?? 0) + FRAME_MS;
      args[0] = () => {
        delete awaited[id];
        return callback();
      };
    }
  });
  Scheduler.prototype.postTask = new Proxy(Scheduler.prototype.postTask, awaitTask);
  // The browser ends a fetch whose answer nobody reads 50 ms late, and the action would wait for that. So read a copy.
  function readIfShort(response) {
    if (parseInt(response.headers.get("content-length")) <= SHORT_ANSWER_BYTES) response.clone().arrayBuffer().catch(() => {});
    return response;
  }
  window.fetch = new Proxy(fetch, {
    apply(native, self, args) {
      const answer = apply(native, self, args);
      return action && isPartOfAction() ? answer.then(readIfShort) : answer;
    },
  });
  // Runs at the first action, since the gate installs its own WebSocket after this script.
  function watchMessages() {
    const send = new Proxy(WebSocket.prototype.send, awaitAnswer);
    WebSocket.prototype.send = new Proxy(send, noting((self, [body]) => noteSend(self, body)));
    Worker.prototype.postMessage = new Proxy(Worker.prototype.postMessage, awaitAnswer);
  }

  addEventListener("pilothouse:begin", watchMessages, { once: true });
  addEventListener("pilothouse:begin", () => {
    action += 1;
    begun = now();
    awaited = Object.create(null);
  });
  addEventListener("pilothouse:answered", () => (begun = now()));
  addEventListener("pilothouse:idle", (question) => {
    for (const id in awaited) if (awaited[id] > now()) question.preventDefault();
  });
})();
