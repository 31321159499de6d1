// Issues and resolves refs. A ref is a hash of what a control is and of the record around it, never of its position.
//
// A snapshot gives each control the first of its descriptions that no other control shares. To resolve a ref, every
// description of every control is tried, so that it still matches when rows come and go around it.
import { Refusal, squeeze } from "./dom.js";
import { isField } from "./roles.js";
import { entriesOf, refuseIfRowsSwapped } from "./row_values.js";

const LARGEST_RECORD = 60; // in pieces of text
const REMEMBERED_SNAPSHOTS = 4;
const PAGE_LEVEL = new Set(["html", "body", "main", "form"]);
const AGE = /\b(\d+|an?|one|a few)\s*[a-z]*\s+ago\b|\bjust now\b|\d+\s*\S+\s+назад|\d+\s*(秒|分钟|小时|天)前/giu;
const IDENTIFIER = /\d{3,}(?![.,]\d)|#\s?\d/;

function hash(text, seed = 0x811c9dc5) {
  let value = seed;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 32) value = Math.imul(value ^ code, 0x01000193); // white space differs between renders
  }
  return mix(value, 0);
}

function mix(a, b) {
  let value = Math.imul(a ^ (a >>> 16), 0x85ebca6b) + b;
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}

const TAILS = 36 ** 5;
const numberOf = (key) => (key >>> 0) % (26 * TAILS);
const spell = (key) => `e${(numberOf(key) + 10 * TAILS).toString(36)}`;
const withoutAge = (text) => (/ago|now|назад|前/.test(text) ? text.replace(AGE, "") : text);

// The part of the address that goes into every ref, so that the same button on another order's page gets another.
function pageIdentity() {
  const ids = [...new URLSearchParams(location.search)].filter(([name]) => /(^|_)id$|[a-z]Id$/.test(name));
  return `${location.host}${location.pathname}${/^#[!/][^?]*/.exec(location.hash) ?? ""}${ids}`;
}

function ownHash({ element, role, name }, page) {
  const attribute = (key) => element.getAttribute(key) ?? "";
  // Numbers in these attributes count rows or renders.
  const stable = role === "link" ? "" : `${attribute("name")} ${attribute("data-testid")}`.replace(/\S*\d\S*/g, "");
  return hash(`${element.localName} ${role} ${stable} ${withoutAge(name)}`, page);
}

function addressOf({ element, role }) {
  const address = element.getAttribute(role === "frame" ? "src" : "href") ?? "";
  if (role === "frame") return address.split("?")[0];
  return address === "#" || address.startsWith("javascript:") ? "" : address;
}

function commonAncestorDepth(a, b) {
  while (a !== b) [a, b] = a.depth > b.depth ? [a.parent, b] : [a, b.parent];
  return a.depth;
}

const boundRefs = new WeakMap();

export class Refs {
  byRef = new Map();
  entries = null; // the rows' field values, set once a snapshot has shown these refs
  #sums;

  constructor(scan, salt) {
    this.scan = scan;
    this.#sums = new Int32Array(scan.pieces.length + 1);
    scan.pieces.forEach(({ text }, index) => (this.#sums[index + 1] = this.#sums[index] + hash(withoutAge(text))));
    const page = hash(salt + pageIdentity());
    for (const control of scan.controls) {
      control.own = ownHash(control, page);
      control.address = addressOf(control);
      control.base = hash(control.address, control.own);
    }
    for (const peers of Map.groupBy(scan.controls, ({ own }) => own).values()) {
      peers.forEach((control, index) => this.#describe(control, peers, index));
    }
    this.#issue(scan.controls, [(control) => control.key, (control) => this.#widest(control), (c) => this.#near(c)]);
  }

  #others(control, box) {
    return box.end - box.start - (control.end - control.start);
  }

  #whole(control, box) {
    const sums = this.#sums;
    return mix(control.base, (sums[box.end] - sums[box.start] - sums[control.end] + sums[control.start]) | 0);
  }

  #titleOf(control, box) {
    const { pieces, headings } = this.scan;
    const before = pieces.slice(box.start, Math.min(control.start, box.start + 5));
    const title = before.find(({ text, plain }) => (plain || box.record) && /\p{L}/u.test(text));
    if (title) return title;
    // Other text after a control is often its result, and changes with each use.
    for (let index = control.end; index < Math.min(box.end, control.end + 5); index++) {
      if (headings.has(index)) return pieces[index];
    }
    return null;
  }

  #titled(control, box) {
    const title = this.#titleOf(control, box);
    return title ? hash(withoutAge(title.text), control.base + 1) : control.base;
  }

  // The key of a control that follows a link in its card, since that link may be the card's only text.
  #linked(control) {
    const { follows: link, box, widest } = control;
    const inCard = link?.role === "link" && !/\d/.test(link.name) && link.box.parent === box.parent;
    const shares = inCard && !PAGE_LEVEL.has(box.parent.kind) && (!widest || widest.depth < box.depth);
    return shares ? hash(link.name, control.base + 3) : control.base;
  }

  // The text beside a control, for records without elements of their own: after it, if the list starts with a control.
  #beside(control) {
    return withoutAge(this.scan.pieces[control.leads ? control.end : control.start - 1]?.text ?? "");
  }

  #near(control) {
    return hash(`${control.leads ? "" : control.heading}\n${this.#beside(control)}`, control.base + 2);
  }

  #widest(control) {
    const { widest } = control;
    return widest && this.#others(control, widest) ? this.#whole(control, widest) : this.#near(control);
  }

  #describe(control, peers, index) {
    const neighbours = [peers[index - 1], peers[index + 1]].filter(Boolean);
    const shared = Math.max(0, ...neighbours.map(({ box }) => commonAncestorDepth(control.box, box)));
    control.peers = peers;
    control.previous = peers[index - 1];
    control.key = control.base;
    if (!shared && (control.address || control.role === "scrollable")) return;
    let record, small, nearest;
    for (let box = control.box; box.depth > shared; box = box.parent) {
      const others = this.#others(control, box);
      if (shared) control.widest = box;
      if (others <= LARGEST_RECORD && others > 0) small = box;
      if (box.record && others > 0 && !record) record = box;
      if (!shared && others > 0 && !nearest && this.#hasPlainText(control, box)) nearest = box;
    }
    if (record && !record.nests && this.#others(control, record) <= LARGEST_RECORD) control.context = record;
    else if (shared) control.context = small;
    if (shared && !control.context) control.leads = peers[0].start === (control.widest?.parent ?? control.box).start;
    if (control.context) control.key = this.#whole(control, control.context);
    else if (shared) control.key = this.#near(control);
    else if (record && this.#others(control, record) <= LARGEST_RECORD) control.key = this.#titled(control, record);
    else if (nearest && !PAGE_LEVEL.has(nearest.kind) && this.#others(control, nearest) <= LARGEST_RECORD) {
      control.key = this.#titled(control, nearest);
    }
    if (control.key === control.base) control.key = this.#linked(control);
  }

  #hasPlainText(control, box) {
    const end = Math.min(box.end, box.start + LARGEST_RECORD);
    return this.scan.pieces.slice(box.start, end).some(({ plain }) => plain);
  }

  #issue(controls, [describe, ...finer]) {
    const clashing = [];
    for (const [ref, group] of Map.groupBy(controls, (control) => spell(describe(control)))) {
      if (group.length === 1 && !this.byRef.has(ref)) this.#give(group[0], ref);
      else for (const control of group) clashing.push(control);
    }
    if (finer.length) return this.#issue(clashing, finer);
    const counts = new Map();
    for (const control of clashing) {
      counts.set(control.key, (counts.get(control.key) ?? 0) + 1);
      // Equal links are interchangeable. Other twins can be told apart only for as long as their elements last.
      control.twin = counts.get(control.key);
      const lasting = control.role === "link" && control.address;
      this.#give(control, lasting ? spell(mix(control.key, control.twin)) : this.#bind(control));
    }
    return undefined;
  }

  #bind({ element, key }) {
    if (boundRefs.get(element)?.key !== key) boundRefs.set(element, { key, ref: spell(Math.random() * 2 ** 32) });
    return boundRefs.get(element).ref;
  }

  #give(control, ref) {
    control.ref = ref;
    this.byRef.set(ref, control);
  }

  #answersTo(control, wanted) {
    const is = (key) => numberOf(key) === wanted;
    if (is(control.base) || is(this.#near(control)) || is(this.#linked(control))) return true;
    if (control.widest && !control.context && is(hash(this.#beside(control), control.base + 1))) return true;
    // The title of a box that holds several such controls belongs to the first.
    const taken = control.previous ? commonAncestorDepth(control.box, control.previous.box) : 0;
    for (let { box } = control; box.depth > taken; box = box.parent) {
      const others = this.#others(control, box);
      if (others && (is(this.#whole(control, box)) || is(this.#titled(control, box)))) return true;
    }
    return false;
  }

  contextOf(control) {
    const { context } = control;
    if (!context) return [];
    const { pieces } = this.scan;
    const others = [...pieces.slice(context.start, control.start), ...pieces.slice(control.end, context.end)];
    return others.map(({ text, plain }) => ({ text: squeeze(withoutAge(text)), plain }));
  }

  // Whether a row kept its element, its title and its identifiers. A quantity or a status in it may have changed.
  #isSameRecord(before, earlier, now) {
    if (!before.context?.element.isConnected || before.twin || now.base !== before.base) return false;
    let { box } = now;
    while (box && box.element !== before.context.element) box = box.parent;
    const texts = (refs, control) => refs.contextOf(control).map(({ text }) => text);
    const [old, current] = [texts(earlier, before), texts(this, { ...now, context: box })];
    const elsewhere = new Set(before.peers.flatMap((peer) => (peer === before ? [] : texts(earlier, peer))));
    const title = old.findIndex((text) => /\p{L}/u.test(text) && !elsewhere.has(text));
    // With no other record to compare, any words may be the ones that say what a button acts on.
    const alone = before.peers.length === 1 && !isField(before.element);
    const pieces = earlier.contextOf(before);
    const names = (text, index) => (index <= title || (alone && pieces[index].plain)) && /\p{L}/u.test(text);
    const identifying = old.filter((text, index) => IDENTIFIER.test(text) || names(text, index));
    return title >= 0 && identifying.every((text) => current.includes(text));
  }

  resolve(ref, { isUnchanged = false } = {}) {
    const control = (isUnchanged && this.byRef.get(ref)) || this.#match(ref);
    const earlier = control && shown.findLast(({ byRef }) => byRef.has(ref));
    if (earlier) refuseIfRowsSwapped(earlier.byRef.get(ref), earlier.entries, control, this.scan);
    return control;
  }

  #match(ref) {
    const earlier = shown.findLast(({ byRef }) => byRef.has(ref));
    const before = earlier?.byRef.get(ref);
    const wanted = Number.parseInt(ref.slice(1), 36) - 10 * TAILS;
    const matches = this.scan.controls.filter((control) => control.ref === ref || this.#answersTo(control, wanted));
    const kept = before && this.scan.controls.find(({ element }) => element === before.element);
    if (kept && boundRefs.get(kept.element)?.ref === ref && kept.key === before.key) return kept;
    // Among several that fit, the old element counts only if the page has not used it for another record.
    const textAfter = ({ scan }, { end }) => scan.pieces[end]?.text;
    if (matches.includes(kept) && (kept.address || textAfter(this, kept) === textAfter(earlier, before))) return kept;
    if (kept && !matches.length && this.#isSameRecord(before, earlier, kept)) return kept;
    if (matches.length > 1) {
      throw new Refusal(`@${ref} now fits ${matches.length} elements. Take a new snapshot and choose one.`);
    }
    return matches[0] ?? null;
  }
}

const shown = [];

export function remember(refs) {
  refs.entries = entriesOf(refs.scan);
  shown.push(refs);
  shown.splice(0, shown.length - REMEMBERED_SNAPSHOTS);
}
