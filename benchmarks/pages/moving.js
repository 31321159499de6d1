// Calls `draw` with the time for each frame. A click pauses it, and the next one lets it go on.
globalThis.keepMoving = (draw) => {
  let paused = false;
  const step = (time) => {
    if (!paused) draw(time);
    requestAnimationFrame(step);
  };
  addEventListener("click", () => (paused = !paused));
  requestAnimationFrame(step);
};

// Text in which no two lines are alike.
let seed = 1;
globalThis.words = (count) => {
  const all = "parcels leave the depot at seven and noon unless a driver reports ice on northern roads 14 208".split(" ");
  return Array.from({ length: count }, () => all[(seed = (seed * 16807) % 2147483647) % all.length]).join(" ");
};
