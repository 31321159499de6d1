// Caches the latest scan until the page changes.
import { Refusal } from "./dom.js";
import { Refs } from "./refs.js";
import { Scan } from "./scan.js";

const MOST_ELEMENTS = 250_000;
const EVERYTHING = { subtree: true, childList: true, attributes: true, characterData: true };

let latest = null;
let latestAddress = "";
let narrowedTo = null;
const observer = new MutationObserver(forgetReading);

export function forgetReading() {
  latest = null;
  observer.disconnect();
}

function rootToRead(scope) {
  const sizeOf = (root) => root.getElementsByTagName("*").length;
  if (sizeOf(document) <= MOST_ELEMENTS) return document.documentElement;
  narrowedTo = scope ?? narrowedTo;
  if (narrowedTo?.isConnected && sizeOf(narrowedTo) <= MOST_ELEMENTS) return narrowedTo;
  throw new Refusal(
    `The page has ${sizeOf(document)} elements and the limit is ${MOST_ELEMENTS}. Read a part with snapshot -s CSS.`,
  );
}

export function read(salt, scope = null) {
  if (!document.documentElement) throw new Refusal("The page is still empty. Wait for it to load.");
  forgetReading();
  latest = new Refs(new Scan(rootToRead(scope), scope), salt);
  latestAddress = salt + location.href;
  for (const root of latest.scan.roots) observer.observe(root, EVERYTHING);
  return latest;
}

export function unchangedReading(salt) {
  if (observer.takeRecords().length || latestAddress !== salt + location.href) forgetReading();
  return latest;
}

export const controlsOn = (salt) => (unchangedReading(salt) ?? read(salt)).scan.controls;
