// What a page says when it refuses a form.
import { allRoots, clip, isVisible, queryAll, squeeze } from "./dom.js";
import { nameOf } from "./names.js";

const MOST_OBJECTIONS = 5;
const LONGEST_OBJECTION = 200;
const ALERTING = "[role=alert], [role=alertdialog], [aria-live=assertive]";

let saidBefore = null;
const refusedFields = new Set();
const noteRefusedField = ({ target }) => refusedFields.add(target);

const wordsShownBy = (element) => squeeze(element.innerText ?? "");
const alertsShown = () => queryAll(ALERTING).filter(isVisible).map(wordsShownBy);
const linesShown = () => (document.body?.innerText ?? "").split("\n").map(squeeze);
const firstObjections = (texts) =>
  [...new Set(texts)].filter(Boolean).slice(0, MOST_OBJECTIONS).map((text) => clip(text, LONGEST_OBJECTION));

function objectionTo(field) {
  const ids = (field.getAttribute("aria-errormessage") ?? field.getAttribute("aria-describedby") ?? "").split(/\s+/);
  const described = ids.map((id) => field.getRootNode().getElementById(id)).filter((each) => each && isVisible(each));
  const own = squeeze(described.map(wordsShownBy).join(" "));
  const message = (refusedFields.has(field) && field.validationMessage) || own || field.validationMessage || "not valid";
  return [nameOf(field).replace(/[\s:*]+$/, ""), message].filter(Boolean).join(": ");
}

export const objectionCalls = {
  watchObjections() {
    refusedFields.clear();
    // The event does not leave a shadow root.
    for (const root of allRoots()) root.addEventListener("invalid", noteRefusedField, true);
    saidBefore = { alerts: new Set(alertsShown()), lines: new Set(linesShown()) };
  },

  // In a document that was not watched, every alert is new and no text counts as having appeared.
  objections() {
    const refused = [...refusedFields].filter((field) => field.isConnected && field.validationMessage);
    const marked = queryAll("[aria-invalid=true]").filter(isVisible);
    return {
      fields: firstObjections([...refused, ...marked].map(objectionTo)),
      alerts: firstObjections(alertsShown().filter((text) => !saidBefore?.alerts.has(text))),
      appeared: firstObjections(saidBefore ? linesShown().filter((line) => !saidBefore.lines.has(line)) : []),
      standing: firstObjections(alertsShown()),
    };
  },
};
