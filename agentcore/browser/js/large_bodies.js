// Puts a short note in place of a request's body that is over the limit, and the gate refuses a request with that note.
// DevTools would write out the whole body first, which can end Playwright's driver. Runs in the page's own world and in
// workers. The gate checks the size too, so a page cannot send more by evading this.
// oxlint-disable-next-line no-unused-expressions -- bodies.py appends the call
((limit) => {
  // DevTools does not read a form's file that lies on the disk, so that does not count. FormData may hold a copy of it.
  const onDisk = new Set();
  const keyOf = (file) => `${file.size} ${file.lastModified}`;
  function noteFiles(event) {
    const files = event.isTrusted && (event.dataTransfer ?? event.composedPath()[0]).files;
    for (const file of files || []) onDisk.add(keyOf(file));
  }
  for (const type of ["input", "drop"]) addEventListener(type, noteFiles, true);

  // Exact only where it may matter.
  function sizeOf(body) {
    if (typeof body === "string") return body.length * 3 > limit && body.length <= limit ? new Blob([body]).size : body.length;
    const kind = body?.[Symbol.toStringTag]; // `instanceof` would miss another frame's
    if (kind === "URLSearchParams") return String(body).length;
    if (kind !== "FormData") return (kind === "Blob" || kind === "File" ? body.size : body?.byteLength) ?? 0;
    return [...body.values()].reduce((sum, value) => sum + (onDisk.has(keyOf(value)) ? 0 : sizeOf(value)), 0);
  }
  function noteFor(body) {
    const size = sizeOf(body);
    return size > limit && `pilothouse-body-too-large-${size}-bytes`;
  }
  function inOptions(args) {
    const body = noteFor(args[1]?.body);
    return body ? [args[0], { __proto__: args[1], body }] : args;
  }
  function inFirst(args) {
    const body = noteFor(args[0]);
    return body ? [body] : args;
  }

  const { apply, construct } = Reflect;
  const checking = (original, checked) => new Proxy(original, {
    apply: (native, self, args) => apply(native, self, checked(args)),
    construct: (native, args, target) => construct(native, checked(args), target),
  });
  globalThis.fetch = checking(fetch, inOptions);
  globalThis.Request = Request.prototype.constructor = checking(Request, inOptions);
  const request = globalThis.XMLHttpRequest?.prototype; // a service worker has none
  if (request) request.send = checking(request.send, inFirst);
})
