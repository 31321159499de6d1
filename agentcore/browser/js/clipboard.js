// Passes what a "Copy" button copies to js/world/takeover.js, which sends it to the clipboard of the operator who has
// taken over. Runs in the page's own world.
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
