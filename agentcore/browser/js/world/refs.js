// Issues and resolves refs. A ref is a hash of what a control is and of the record around it, never of its position.
//
// A snapshot gives each control the first of its descriptions that no other control shares. To resolve a ref, every
// description of every control is tried, so that it still matches when rows come and go around it.
import { Refusal } from "./dom.js";
import { Descriptions } from "./ref_descriptions.js";
import { mix, numberSpelt, spell } from "./ref_hashes.js";
import { belongsToAnother, noteEditsInPlace, noteOwners } from "./ref_owners.js";
import { withoutValues } from "./ref_values.js";
import { isField } from "./roles.js";
import { entriesOf, refuseIfRowsSwapped } from "./row_values.js";

const REMEMBERED_SNAPSHOTS = 4;
const IDENTIFIER = /\d{3,}(?![.,]\d)|#\s?\d/;

const boundRefs = new WeakMap();

export class Refs extends Descriptions {
  byRef = new Map();
  entries = null; // the rows' field values, set once a snapshot has shown these refs

  constructor(scan, salt) {
    super(scan, salt);
    noteEditsInPlace(scan.controls, this.lookAlikes);
    this.#issue(scan.controls, [(control) => control.key, (control) => this.widest(control), (c) => this.near(c)]);
  }

  #issue(controls, [describe, ...finer]) {
    const clashing = [];
    for (const [ref, group] of Map.groupBy(controls, (control) => spell(describe(control)))) {
      const [first] = group;
      if (group.length > 1 || this.byRef.has(ref)) for (const control of group) clashing.push(control);
      else this.#give(first, first.vague || belongsToAnother(ref, first, this.scan) ? this.#bind(first) : ref);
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

  #bind(control) {
    const { element, key, firstRef } = control;
    const bound = boundRefs.get(element);
    const isFree = (ref) => ref && !this.byRef.has(ref) && !belongsToAnother(ref, control, this.scan);
    const ref = [bound?.key === key && bound.ref, firstRef].find(isFree) ?? spell(Math.random() * 2 ** 32);
    boundRefs.set(element, { key, ref });
    return ref;
  }

  #give(control, ref) {
    control.ref = ref;
    this.byRef.set(ref, control);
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

  // The same for a record without an element: its words are as they were, whatever stands beyond them.
  #isSameRun(before, earlier, now) {
    if (!before.run || before.twin || now.base !== before.base) return false;
    const count = Math.min(before.run, now.run ?? before.run);
    const words = (refs, control) => refs.beside(control, count).map((text) => withoutValues([text])).join();
    return /\p{L}/u.test(words(earlier, before)) && words(earlier, before) === words(this, { ...now, leads: before.leads });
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
    const wanted = numberSpelt(ref);
    const fits = (control) => this.answersTo(control, wanted) && !belongsToAnother(ref, control, this.scan);
    const matches = this.scan.controls.filter((control) => control.ref === ref || fits(control));
    const kept = before && this.scan.controls.find(({ element }) => element === before.element);
    if (kept && boundRefs.get(kept.element)?.ref === ref && kept.key === before.key) return kept;
    // Among several that fit, the old element counts only if the page has not used it for another record.
    const textAfter = ({ scan }, { end }) => scan.pieces[end]?.text;
    if (matches.includes(kept) && (kept.address || textAfter(this, kept) === textAfter(earlier, before))) return kept;
    const isSame = () => this.#isSameRecord(before, earlier, kept) || this.#isSameRun(before, earlier, kept);
    if (kept && !matches.length && isSame()) return kept;
    if (matches.length > 1) {
      throw new Refusal(`@${ref} now fits ${matches.length} elements. Take a new snapshot and choose one.`);
    }
    return matches[0] ?? null;
  }
}

const shown = [];

export function remember(refs) {
  refs.entries = entriesOf(refs.scan);
  noteOwners(refs);
  shown.push(refs);
  shown.splice(0, shown.length - REMEMBERED_SNAPSHOTS);
}
