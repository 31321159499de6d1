// Detects rows that have swapped records, by their fields' values. Refs ignore those, since typing changes them.
import { Refusal } from "./dom.js";
import { takesText } from "./roles.js";

// The joined field values of each row, by its element. Only for rows whose controls have look-alikes in other rows.
export function entriesOf({ controls }) {
  const entries = new Map();
  const fields = controls.filter(({ element, role }) => role !== "link" && takesText(element));
  if (!fields.length) return entries;
  for (const { context, peers } of controls) if (context && peers.length > 1) entries.set(context.element, "");
  for (const { element, box } of fields) {
    for (let row = box; row; row = row.parent) {
      if (entries.has(row.element)) entries.set(row.element, `${entries.get(row.element)}${element.value ?? ""}\n`);
    }
  }
  return entries;
}

const isOnlyOnce = (entry, entries) => entry?.trim() && [...entries.values()].filter((e) => e === entry).length === 1;

export function refuseIfRowsSwapped(before, entriesBefore, control, scan) {
  const old = entriesBefore.get(before.context?.element);
  if (old === undefined) return;
  const entries = entriesOf(scan);
  const held = entries.get(control.context?.element);
  const hasMoved = (entry) => isOnlyOnce(entry, entriesBefore) && isOnlyOnce(entry, entries);
  if (held !== old && (hasMoved(old) || hasMoved(held))) {
    throw new Refusal(`The row of @${before.ref} now holds what another row held. Take a new snapshot.`);
  }
}
