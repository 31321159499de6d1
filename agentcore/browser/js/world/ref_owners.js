// Remembers which control each ref was shown for, so that a look-alike does not get the ref by taking on its text.
//
// A ref must still pass to another element when the page redraws a record or reuses its elements. So it is held back
// only on evidence that its own control is still there.

const MOST_OWNERS = 2000; // beyond those of the latest snapshot
const refOwners = new Map(); // by ref
const loneEdits = new WeakMap();
const editsOf = (element) => loneEdits.get(element) ?? 0;
let lastRead = { controls: [], lookAlikes: new Map() };

// The texts on both sides of a control that has no record, if the one before it can be its label.
function placeAmongTexts({ context, element, start, end }, { pieces }) {
  const [before, after] = [pieces[start - 1], pieces[end]?.text];
  const labelled = !context && before?.plain && before.text !== after && /\p{L}/u.test(before.text);
  return labelled ? `${element.localName}\n${before.text}\n${after}` : "";
}

export function noteOwners({ scan }) {
  if (refOwners.size > MOST_OWNERS + scan.controls.length) refOwners.clear();
  for (const control of scan.controls) {
    if (control.address) continue; // links to one address are interchangeable
    const { element, ref, vague } = control;
    refOwners.set(ref, { element, vague, place: placeAmongTexts(control, scan), edits: editsOf(element) });
  }
}

// Text that changes beside one control, while its look-alikes stay as they are, is a value and no record that moved.
// So is a name that changes alone.
export function noteEditsInPlace(controls, lookAlikes) {
  for (const [own, peers] of lookAlikes) if (peers.length > 1) noteLoneEdit(lastRead.lookAlikes.get(own), peers, "key");
  if (controls.length > 1) noteLoneEdit(lastRead.controls, controls, "own");
  lastRead = { controls, lookAlikes };
}

function noteLoneEdit(before, now, part) {
  if (before?.length !== now.length || now.some(({ element }, at) => element !== before[at].element)) return;
  if (before.filter((control, at) => control[part] !== now[at][part]).length !== 1) return;
  before.forEach(({ element, key }, at) => key !== now[at].key && loneEdits.set(element, editsOf(element) + 1));
}

const placesByScan = new WeakMap();

export function belongsToAnother(ref, control, scan) {
  const owner = !control.address && refOwners.get(ref);
  if (!owner || owner.element === control.element) return false;
  if (owner.element.isConnected && (owner.vague || control.vague || editsOf(owner.element) > owner.edits)) return true;
  // "Show" and "Hide" have traded places, and the labels have not.
  if (!owner.place || owner.place === placeAmongTexts(control, scan)) return false;
  if (!placesByScan.has(scan)) placesByScan.set(scan, Map.groupBy(scan.controls, (each) => placeAmongTexts(each, scan)));
  return placesByScan.get(scan).get(owner.place)?.length === 1;
}
