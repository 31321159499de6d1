// Finds through the style sheets the elements that may be hidden, have generated text or show a cursor on hover.
// Asking every element would double the cost of a scan.
const HIDING_STYLE = new RegExp(
  [
    /opacity(\(0|: 0\.0)/, /clip-path: (inset|circle)/, /clip: rect/, /scale[XY]?(\(|: )0[^.]/, /(left|top|indent): -\d{3}/,
    /(^|[ ;])color: (transparent|rgba\([^)]*, 0\))/, /font(-size)?: (0(?!\.[2-9])|1(\.\d+)?(px|pt|%)|var|calc)/,
    /backface-visibility: hidden/, /(^| )(width|height): [01]px.* overflow: hidden|overflow: hidden.* (width|height): [01]px/,
  ].map(({ source }) => source).join("|"),
);
const SAYS_SOMETHING = /attr\(|var\(|"[^"]*[\p{L}\p{N}\p{Sc}][^"]*"/u;
const WORKING_CURSOR = /^(pointer|grab|move)$/;
const TOP_LEVEL_COMMA = /,(?![^(]*\))(?![^[]*\])/;
const readSheets = new WeakMap();

export const styleSheetFacts = { hasUnread: false };

function readStyleRule({ style }, selector, media, found) {
  if (HIDING_STYLE.test(style.cssText)) found.hiding.push(selector);
  const add = (part, facts) => found.others.push({ selector: /(^|[\s>+~])$/.test(part) ? `${part}*` : part, media, facts });
  if (selector.includes(":hover") && WORKING_CURSOR.test(style.cursor)) {
    const hovered = selector.split(TOP_LEVEL_COMMA).filter((part) => part.includes(":hover") && !part.includes(":not(:hover"));
    for (const part of hovered) add(part.replace(/(?<!\\):hover/g, ":is(*)"), { cursor: style.cursor });
  }
  if (selector.includes("::") && SAYS_SOMETHING.test(style.content.replace(/url\("[^"]*"\)/g, ""))) {
    for (const part of selector.split(TOP_LEVEL_COMMA)) {
      const [, owner, side] = /^(.*)::(before|after)$/.exec(part.trim()) ?? [];
      // A rule for every element is a reset, and says nothing.
      if (side && /[^*\s]/.test(owner)) add(owner, { [side]: true });
    }
  }
}

function rulesIn(holder) {
  try {
    return holder.cssRules ?? holder.styleSheet?.cssRules ?? [];
  } catch {
    styleSheetFacts.hasUnread = true; // it is from another origin
    return [];
  }
}

function readRule(rule, found, outer = "", media = []) {
  let selector = rule.selectorText;
  if (selector && outer) selector = selector.replace(/^&(?=::)/, () => `:is(${outer})`).replaceAll("&", () => `:is(${outer})`);
  if (selector) readStyleRule(rule, selector, media, found);
  const inner = rulesIn(rule);
  if (!inner.length) return;
  const conditions = rule.media?.mediaText ? [...media, rule.media.mediaText] : media;
  for (const each of inner) readRule(each, found, selector ?? outer, conditions);
}

// Libraries such as Emotion add rules to a sheet as components appear.
function readSheet(sheet) {
  if (!readSheets.has(sheet)) readSheets.set(sheet, { count: 0, seen: new WeakSet(), hiding: [], others: [] });
  const found = readSheets.get(sheet);
  const rules = rulesIn(sheet);
  if (rules.length === found.count) return found;
  found.count = rules.length;
  for (const rule of rules) {
    if (!found.seen.has(rule)) readRule(rule, found);
    found.seen.add(rule);
  }
  return found;
}

let hasReadAhead = false;

// Reads a new page's sheets while it is being waited for anyway, which spares its first snapshot the work.
export function readSheetsAhead() {
  if (!hasReadAhead) for (const sheet of document.styleSheets) readSheet(sheet);
  hasReadAhead = true;
}

export function noteStyledElements(root, notes) {
  const sheets = [...root.styleSheets, ...root.adoptedStyleSheets].map(readSheet);
  const hiding = sheets.flatMap((sheet) => sheet.hiding);
  for (const element of root.querySelectorAll(`:is(${["[style]", ...hiding]})`)) {
    const selected = !element.hasAttribute("style") || HIDING_STYLE.test(element.style.cssText);
    if (selected || element.matches(`:is(${hiding})`)) notes.add(element, { suspect: true });
  }
  const applying = sheets.flatMap((sheet) => sheet.others).filter(({ media }) => media.every((query) => matchMedia(query).matches));
  for (const rules of Map.groupBy(applying, ({ facts }) => facts.cursor ?? Object.keys(facts)[0]).values()) {
    const selectors = new Set(rules.map(({ selector }) => selector));
    for (const element of root.querySelectorAll(`:is(${[...selectors]})`)) notes.add(element, rules[0].facts);
  }
}
