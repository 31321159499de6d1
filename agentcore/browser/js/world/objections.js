// What a page says when it refuses a form.
import { withoutEchoes } from "./concealed.js";
import { allRoots, isVisible, queryAll, squeeze } from "./dom.js";
import { nameOf } from "./names.js";

const MOST_LINES_READ = 1000;
const ALERTING = "[role=alert], [role=alertdialog], [aria-live=assertive]";

const refusedFields = new Set();
const noteRefusedField = ({ target }) => refusedFields.add(target);

const wordsShownBy = (element) => squeeze(withoutEchoes(element.innerText ?? ""));
const distinctTexts = (texts) => [...new Set(texts)].filter(Boolean).slice(0, MOST_LINES_READ);
const alertsShown = () => distinctTexts(queryAll(ALERTING).filter(isVisible).map(wordsShownBy));
const linesShown = () => distinctTexts(withoutEchoes(document.body?.innerText ?? "").split("\n").map(squeeze));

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
    return [...alertsShown(), ...linesShown()];
  },

  objections() {
    const refused = [...refusedFields].filter((field) => field.isConnected && field.validationMessage);
    const marked = queryAll("[aria-invalid=true]").filter(isVisible);
    const fields = distinctTexts([...refused, ...marked].map(objectionTo));
    return { fields, alerts: alertsShown(), lines: linesShown() };
  },
};
