// Gives each of the DOM's members a second name that ends in "$", in our isolated world only. scripts.py has the reason.
export function addAliases(names) {
  for (const name of names) {
    const alias = `${name}$`;
    Object.defineProperty(Object.prototype, alias, {
      get() { return this[name]; },
      set(value) { this[name] = value; },
    });
    for (const { prototype } of [EventTarget, Node, Element, HTMLElement]) {
      const member = Object.getOwnPropertyDescriptor(prototype, name);
      if (member) Object.defineProperty(prototype, alias, member);
    }
  }
}
