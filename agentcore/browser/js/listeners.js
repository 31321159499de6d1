// Reports which elements have mouse listeners, so that they get a ref even with no role and no pointer cursor.
// Runs in the page's own world, since an isolated one cannot see listeners. A hint, never a security input.
(() => {
  const ROLES = {
    __proto__: null, click: "clickable", dblclick: "clickable", mousedown: "clickable", pointerdown: "clickable",
    mouseenter: "clickable", mouseover: "clickable", drop: "dropzone",
    gotpointercapture: "delegate", // React's root listens to every event, on behalf of what is inside
  };
  const MOST_WAITING = 5000;
  const { apply, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { Element, FocusEvent, WeakRef } = window;
  const { dispatchEvent } = EventTarget.prototype;
  let waiting = [];

  function note(target, type) {
    if (ROLES[type] && target instanceof Element && waiting.length < MOST_WAITING) {
      waiting[waiting.length] = { held: new WeakRef(target), role: ROLES[type] };
    }
  }

  // Elements in shadow trees are left out: an event on the window would name only their host.
  addEventListener("pilothouse:listeners", () => {
    const asked = waiting;
    waiting = [];
    for (let index = 0; index < asked.length; index++) {
      const element = asked[index].held.deref();
      if (element?.isConnected === false) waiting[waiting.length] = asked[index];
      else if (element?.getRootNode() === document) {
        apply(dispatchEvent, window, [new FocusEvent(`pilothouse:${asked[index].role}`, { relatedTarget: element })]);
      }
    }
  });

  EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
    apply(native, self, args) {
      if (typeof args[0] === "string") note(self, args[0]);
      return apply(native, self, args);
    },
  });
  for (const type in ROLES) {
    const property = getOwnPropertyDescriptor(HTMLElement.prototype, `on${type}`);
    property.set = new Proxy(property.set, {
      apply(native, self, args) {
        if (args[0]) note(self, type);
        return apply(native, self, args);
      },
    });
    defineProperty(HTMLElement.prototype, `on${type}`, property);
  }
})();
