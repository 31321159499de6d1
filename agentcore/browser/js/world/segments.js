// Date and time fields that are drawn as a spinbutton for each part.
import { closest, elementOf, hold, squeeze } from "./dom.js";
import { focus } from "./fields.js";
import { reaction } from "./settle.js";

const SEGMENT = "[role=spinbutton]";

function segmentState(segment) {
  const number = (name) => (segment.hasAttribute(name) ? Number(segment.getAttribute(name)) : null);
  const words = ["data-type", "aria-label", "data-placeholder", "placeholder"].map((name) => segment.getAttribute(name));
  return {
    handle: hold(segment),
    words: words.join(" "),
    least: number("aria-valuemin"),
    most: number("aria-valuemax"),
    now: number("aria-valuenow"),
    shown: squeeze(segment.value ?? segment.textContent).replace(/\p{Cf}/gu, ""),
    spoken: segment.ariaValueText ?? "",
  };
}

// The segments of the field that this one is part of, in the order shown.
async function segmentsWith(handle) {
  await reaction();
  const segment = elementOf(handle);
  const field = closest(segment, (outer) => outer.querySelectorAll(SEGMENT).length > 1);
  return [...(field?.querySelectorAll(SEGMENT) ?? [segment])].map(segmentState);
}

// A segment collects digits until it loses the focus, so it is left first.
async function enterSegment(handle) {
  const segment = elementOf(handle);
  segment.blur();
  await reaction();
  const hasFocus = focus(handle);
  if (segment.select) segment.select();
  else if (segment.isContentEditable) getSelection().selectAllChildren(segment);
  await reaction();
  return hasFocus;
}

export const segmentCalls = { enterSegment, segmentsWith };
