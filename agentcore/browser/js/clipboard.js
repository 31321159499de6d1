// Runs in the page's own world. What a "Copy" button copies is offered to js/world/takeover.js, which takes it for the
// operator's clipboard while they hold the controls.
(() => {
  if (!window.Clipboard) return;
  const { CustomEvent, Promise } = window;
  Clipboard.prototype.writeText = new Proxy(Clipboard.prototype.writeText, {
    apply(native, self, args) {
      const taken = !dispatchEvent(new CustomEvent("pilothouse:copied", { detail: String(args[0]), cancelable: true }));
      return taken ? Promise.resolve() : Reflect.apply(native, self, args);
    },
  });
})();
