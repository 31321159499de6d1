// Describes each control by what it is and by the record around it. Each description is a hash, and can be its ref.
import { squeeze } from "./dom.js";
import { addressOf, hash, mix, numberOf, ownHash, pageIdentity, spell, withoutAge } from "./ref_hashes.js";
import { isSectionHeader, isSliderControl, withoutValues } from "./ref_values.js";

const LARGEST_RECORD = 60; // in pieces of text
const LONGEST_RUN = 6; // of the pieces of text beside a control whose record has no element
const PAGE_LEVEL = new Set(["html", "body", "main", "form"]);

function commonAncestorDepth(a, b) {
  while (a !== b) [a, b] = a.depth > b.depth ? [a.parent, b] : [a, b.parent];
  return a.depth;
}

export class Descriptions {
  #sums;

  constructor(scan, salt) {
    this.scan = scan;
    this.#sums = new Int32Array(scan.pieces.length + 1);
    scan.pieces.forEach(({ text }, index) => (this.#sums[index + 1] = this.#sums[index] + hash(withoutAge(text))));
    const page = hash(salt + pageIdentity());
    for (const control of scan.controls) {
      control.slides = isSliderControl(control);
      control.own = ownHash(control, page);
      control.address = addressOf(control);
      control.base = hash(control.address, control.own);
    }
    this.lookAlikes = Map.groupBy(scan.controls, ({ own }) => own);
    const gists = new Map();
    for (const peers of this.lookAlikes.values()) {
      peers.forEach((control, index) => this.#describe(control, peers, index));
      if (peers.length > 1 || peers[0].slides) this.#setValuesAside(peers, gists);
    }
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
    if (!title || (control.slides && control.name.includes(title.text.trim()))) return control.base;
    return hash(control.slides ? withoutValues([title.text]) : withoutAge(title.text), control.base + 1);
  }

  // The key of a control that follows a link in its card, since that link may be the card's only text.
  #linked(control) {
    const { follows: link, box, widest } = control;
    const inCard = link?.role === "link" && !/\d/.test(link.name) && link.box.parent === box.parent;
    const shares = inCard && !PAGE_LEVEL.has(box.parent.kind) && (!widest || widest.depth < box.depth);
    return shares ? hash(link.name, control.base + 3) : control.base;
  }

  // The texts beside a control, the nearest first, for records without elements of their own.
  beside({ leads, start, end, run }, count = run ?? 1) {
    const { pieces } = this.scan;
    const found = leads ? pieces.slice(end, end + count) : pieces.slice(Math.max(0, start - count), start).reverse();
    return found.map(({ text }) => withoutAge(text));
  }

  near({ leads, start, end, run, heading, base }, count = run ?? 1) {
    const sums = this.#sums;
    const [from, to] = leads ? [end, Math.min(end + count, sums.length - 1)] : [Math.max(0, start - count), start];
    return mix(hash(leads ? "" : heading, base + 2), (sums[to] - sums[from]) | 0);
  }

  // Sets on which side of a control its text is, and how many pieces it has: all up to the next look-alike.
  #findRun(control, peers, index) {
    const { headings } = this.scan;
    const list = control.widest?.parent ?? control.box;
    const [first, second] = peers;
    const underTitle = headings.has(first.start - 1) && !headings.has(second.start - 1);
    const endsWithRecord = list.end > peers.at(-1).end && second.start - first.end === list.end - peers.at(-1).end;
    control.leads = first.start === list.start || (underTitle && endsWithRecord);
    // At the list's end there is no look-alike to stop at, so the record is taken to be as long as its neighbour.
    const at = Math.min(Math.max(control.leads ? index + 1 : index, 1), peers.length - 1);
    const room = control.leads ? list.end - control.end : control.start - list.start;
    control.run = Math.max(1, Math.min(peers[at].start - peers[at - 1].end, room, LONGEST_RUN));
  }

  // A control's record without its values. `gists` holds those of boxes, since a row often has several controls.
  #gist(control, gists) {
    const { context, slides, leads, name, element } = control;
    if (!slides && gists.has(context)) return gists.get(context);
    const inside = context && this.scan.pieces.slice(context.start, context.end).map(({ text }) => withoutAge(text));
    let texts = inside || (leads ? this.beside(control) : [control.heading, ...this.beside(control).reverse()]);
    if (slides) texts = texts.filter((text) => !name.includes(text.trim()) && text !== element.defaultValue);
    const gist = withoutValues(texts, slides && !context?.record);
    if (context && !slides) gists.set(context, gist);
    return gist;
  }

  // Look-alikes that differ only in values are `vague`. A ref made of one value would go wherever that is shown next,
  // so theirs are bound to their elements. `firstRef` is made of all the values, to survive a redraw that changes none.
  #setValuesAside(peers, gists) {
    const described = peers.filter(({ address, context, run }) => !address && (context || run));
    if (!described.length) return;
    for (const [gist, alike] of Map.groupBy(described, (control) => this.#gist(control, gists))) {
      if (alike.length === 1 && !alike[0].slides) continue;
      const different = new Set(alike.map(({ key }) => key)).size;
      const all = alike.reduce((sum, { key }) => mix(sum, key), 0);
      alike.forEach((control, index) => {
        control.vague = alike.length > 1 && (different > 1 || control.slides);
        if (control.vague && different === alike.length) control.firstRef = spell(mix(all, index));
        if (control.slides) control.key = hash(gist, control.base + 4);
      });
    }
  }

  widest(control) {
    const { widest } = control;
    return widest && this.#others(control, widest) ? this.#whole(control, widest) : this.near(control);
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
    if (!shared && isSectionHeader(control)) {
      if (record?.start < control.start) control.key = this.#titled(control, record);
      if (record?.kind !== "tr" && record?.kind !== "row") return;
    }
    if (record && !record.nests && this.#others(control, record) <= LARGEST_RECORD) control.context = record;
    else if (shared) control.context = small;
    if (shared && !control.context) this.#findRun(control, peers, index);
    if (control.context) control.key = this.#whole(control, control.context);
    else if (shared) control.key = this.near(control);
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

  answersTo(control, wanted) {
    const is = (key) => numberOf(key) === wanted;
    if (is(control.base) || is(this.#linked(control))) return true;
    if (control.vague) return false;
    if (is(control.key)) return true;
    for (let count = control.run || !control.address ? LONGEST_RUN : 1; count; count--) if (is(this.near(control, count))) return true;
    if (control.run && this.beside(control).some((text) => is(hash(text, control.base + 1)))) return true;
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
}
