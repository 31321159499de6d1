// The hashes that refs are made of, and how one is spelt.
import { steadySliderName } from "./ref_values.js";

const AGE = /\b(\d+|an?|one|a few)\s*[a-z]*\s+ago\b|\bjust now\b|\d+\s*\S+\s+назад|\d+\s*(秒|分钟|小时|天)前/giu;

export function hash(text, seed = 0x811c9dc5) {
  let value = seed;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 32) value = Math.imul(value ^ code, 0x01000193); // white space differs between renders
  }
  return mix(value, 0);
}

export function mix(a, b) {
  let value = Math.imul(a ^ (a >>> 16), 0x85ebca6b) + b;
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}

const TAILS = 36 ** 5;
export const numberOf = (key) => (key >>> 0) % (26 * TAILS);
export const spell = (key) => `e${(numberOf(key) + 10 * TAILS).toString(36)}`;
export const numberSpelt = (ref) => Number.parseInt(ref.slice(1), 36) - 10 * TAILS;
export const withoutAge = (text) => (/ago|now|назад|前/.test(text) ? text.replace(AGE, "") : text);

// The part of the address that goes into every ref, so that the same button on another order's page gets another.
export function pageIdentity() {
  const ids = [...new URLSearchParams(location.search)].filter(([name]) => /(^|_)id$|[a-z]Id$/.test(name));
  return `${location.host}${location.pathname}${/^#[!/][^?]*/.exec(location.hash) ?? ""}${ids}`;
}

export function ownHash(control, page) {
  const { element, role, slides } = control;
  const name = slides ? steadySliderName(control) : control.name;
  const attribute = (key) => element.getAttribute(key) ?? "";
  // Numbers in these attributes count rows or renders.
  const stable = role === "link" ? "" : `${attribute("name")} ${attribute("data-testid")}`.replace(/\S*\d\S*/g, "");
  return hash(`${element.localName} ${role} ${stable} ${withoutAge(name)}`, page);
}

export function addressOf({ element, role }) {
  const address = element.getAttribute(role === "frame" ? "src" : "href") ?? "";
  if (role === "frame") return address.split("?")[0];
  return address === "#" || address.startsWith("javascript:") ? "" : address;
}
