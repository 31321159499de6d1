// Tells the text that names a control from the text that only shows a value, which its look-alike may show next.

const NUMBER = /(\p{L}[ -]?|#\s?)?\d+(?:[.,:/-]\d+)*/gu;
const A_STATE = /^\s*(on|off|yes|no|true|false|(en|dis)abled|(in)?active|open|closed|low|medium|high|pending|done)\s*$/i;
const CODE_OR_DATE = /^\d{3,}$|\d[:/-]\d|\.\d+\./;
const SAYS_ONLY_HOW = /^(expand|collapse|toggle|show|hide|open|close|more|details)\b/i;

// Joins texts without their states and amounts. A number after a word ("Seat 4"), a code, a date and a time stay.
// Beside a slider, any number that stands alone is its value: `codesToo`.
export function withoutValues(texts, codesToo = false) {
  const names = (number, word) => word || (!codesToo && CODE_OR_DATE.test(number));
  let joined = "";
  // A template writes "Seat " and "4" as two texts.
  for (const text of texts) if (!A_STATE.test(text)) joined += !codesToo && /[ #]$/.test(text) ? text : `${text}\n`;
  return joined.replace(NUMBER, (number, word) => (names(number, word) ? number : "")).replace(/[\s-]+/g, "");
}

// jQuery UI's handles have no role.
export const isSliderControl = ({ element, role }) =>
  role === "slider" || (role !== "link" && role !== "button" && /slider-?(handle|thumb)/i.test(element.getAttribute("class")));

// Whether the control is a tab or an accordion's header: it names its own section, and the text around it comes and goes.
export function isSectionHeader({ element, role, name }) {
  if (role === "tab") return true;
  const opens = element.localName === "summary" || (element.hasAttribute("aria-expanded") && !element.ariaHasPopup);
  return opens && (role === "button" || role === "clickable") && /\p{L}/u.test(name) && !SAYS_ONLY_HOW.test(name);
}

const sliderNames = new WeakMap();

// A slider's name as it was first read, for as long as only the value in it changes.
export function steadySliderName({ element, name }) {
  const value = element.ariaValueText ?? element.ariaValueNow ?? element.value;
  const rest = name.replace(value, "");
  const last = sliderNames.get(element);
  const steady = last && (last.name === name || last.rest === rest) ? last.steady : withoutValues([name], true);
  sliderNames.set(element, { name, rest, steady });
  return steady;
}
