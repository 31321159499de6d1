// Gives members of the DOM a second name that ends in "$", in our isolated world only. scripts.py lists them in
// `DOM_MEMBERS`, and has the reason.

// Each frame has prototypes of its own, so call it before reaching into another.
export function addAliases(view) {
  if (!view || Object.hasOwn(view.Object.prototype, `${DOM_MEMBERS[0]}$`)) return;
  for (const name of DOM_MEMBERS) {
    const alias = `${name}$`;
    Object.defineProperty(view.Object.prototype, alias, {
      get() { return this[name]; },
      set(value) { this[name] = value; },
    });
    for (const { prototype } of [view.EventTarget, view.Node, view.Element, view.HTMLElement]) {
      const member = Object.getOwnPropertyDescriptor(prototype, name);
      if (member) Object.defineProperty(prototype, alias, member);
    }
  }
}

addAliases(self);
