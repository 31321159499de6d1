// Watches what a page does with the files that it is about to be given through `target`, a field or a drop zone.
// Runs in the page's own world, since an isolated one cannot see its calls. A hint, never a security input.
export function watchFileUse(target) {
  const LONGEST_MS = 60_000;
  const ERRORS = "[role=alert], [class*=error i], [class*=invalid i], [class*=danger i], [class*=reject i]";
  const stop = new AbortController();
  const { signal } = stop;
  const [given, used] = [new Map(), new Set()];
  let [wasDropped, madeCopies] = [false, false];
  const roots = new Set([document, target.getRootNode()].filter((root) => root.children));

  const linesOf = (elements) =>
    elements.flatMap((each) => (each.innerText ?? "").split("\n")).map((line) => line.trim()).filter(Boolean);
  const all = (selector) => [...roots].flatMap((root) => [...root.querySelectorAll(selector)]);
  const pageLines = () => [
    ...linesOf([...roots].flatMap((root) => (root === document ? [document.body ?? root] : [...root.children]))),
    ...all("input[type=text], input:not([type])").map(({ value }) => value).filter((value) => given.has(value)),
  ];
  const counted = (lines) => lines.reduce((counts, line) => counts.set(line, (counts.get(line) ?? 0) + 1), new Map());
  const before = counted(pageLines());

  // Weak, so that a file that the page has let go of can be collected.
  function noteGiven(event) {
    wasDropped ||= event.type === "drop";
    for (const file of event.dataTransfer?.files ?? target.files ?? []) {
      if (!given.has(file.name)) given.set(file.name, new WeakRef(file));
    }
  }
  for (const on of [window, target]) {
    for (const type of ["input", "drop"]) on.addEventListener(type, noteGiven, { capture: true, signal });
  }

  function noteUsed(value) {
    if (value instanceof File) used.add(value.name);
    else if (value instanceof DataTransferItem) madeCopies = true;
  }
  function watch(owner, ...names) {
    for (const name of names.filter((each) => owner[each])) {
      const native = owner[name];
      const watched = (owner[name] = new Proxy(native, {
        apply(_, self, args) {
          for (const each of [self, ...args]) noteUsed(each?.body ?? each);
          return Reflect.apply(native, self, args);
        },
      }));
      signal.addEventListener("abort", () => owner[name] === watched && (owner[name] = native));
    }
  }
  watch(Blob.prototype, "arrayBuffer", "bytes", "slice", "stream", "text");
  watch(FileReader.prototype, "readAsArrayBuffer", "readAsBinaryString", "readAsDataURL", "readAsText");
  watch(DataTransferItem.prototype, "getAsFileSystemHandle", "webkitGetAsEntry");
  watch(FormData.prototype, "append", "set");
  watch(IDBObjectStore.prototype, "add", "put");
  watch(XMLHttpRequest.prototype, "send");
  watch(WebSocket.prototype, "send");
  watch(Worker.prototype, "postMessage");
  watch(URL, "createObjectURL");
  watch(window, "createImageBitmap", "fetch");
  addEventListener("formdata", ({ formData }) => formData.forEach(noteUsed), { capture: true, signal });
  AbortSignal.timeout(LONGEST_MS).addEventListener("abort", () => stop.abort()); // in case nobody asks

  return function report() {
    stop.abort();
    const lines = pageLines();
    const after = counted(lines);
    const isNew = (line) => after.get(line) > (before.get(line) ?? 0);
    // A drop's files outlive the page's interest in them where a framework keeps the last event, as React does.
    const ignored = wasDropped && !lines.some(isNew);
    return {
      read: [...used],
      in_field: [...(target.files ?? [])].map(({ name }) => name),
      let_go: [...given].filter(([, held]) => ignored || !(madeCopies || held.deref())).map(([name]) => name),
      new_lines: lines.filter(isNew).slice(0, 200),
      naming_lines: lines.filter((line) => [...given.keys()].some((name) => line.includes(name))).slice(0, 200),
      error_lines: linesOf(all(ERRORS).filter((each) => each.checkVisibility())).filter(isNew).slice(0, 200),
    };
  };
}
