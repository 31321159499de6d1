// The page's side of dropping files. The drag itself comes from the browser, so its events are trusted.
import { nextFrame } from "./settle.js";

let fileDrag = null;

// Calls `last` once the page's own listeners have had the event, wherever they stop it.
function afterPageListeners(event, last) {
  const done = new AbortController();
  const check = (same) => same === event && (event.cancelBubble || event.currentTarget === window) && last();
  for (const node of event.composedPath()) node.addEventListener(event.type, check, { signal: done.signal });
  fileDrag.passing.push(done);
}

// Notes whether the page wants the files. If it does not, the drop is refused, or the browser would open the file.
function watchFileDrag() {
  endFileDrag();
  const mine = (fileDrag = { stop: new AbortController(), passing: [], over: null, unwanted: null, dropped: false });
  const options = { capture: true, signal: mine.stop.signal };
  const refuseIfUnwanted = (event) => {
    const [target] = event.composedPath();
    const wanted = event.defaultPrevented || target.isContentEditable || target.localName === "textarea";
    event.preventDefault();
    if (wanted && !mine.refusing) return;
    mine.unwanted = event;
    event.dataTransfer.dropEffect = "none";
  };
  const passing = (event) => {
    if (!event.isTrusted) return;
    if (event.type === "dragover") mine.over = event;
    afterPageListeners(event, () => refuseIfUnwanted(event));
  };
  const dropping = (event) => {
    mine.dropped ||= event.isTrusted;
    afterPageListeners(event, () => event.preventDefault());
  };
  for (const type of ["dragenter", "dragover"]) addEventListener(type, passing, options);
  addEventListener("drop", dropping, options);
}

// Whether the page wanted the latest move of the drag, or null if no move has reached this frame.
async function isFileDragWanted() {
  await nextFrame();
  const { over, unwanted } = fileDrag;
  return over && over.defaultPrevented && over !== unwanted;
}

const refuseFileDrag = () => (fileDrag.refusing = true);

// Returns whether the page got a drop.
function endFileDrag() {
  const ended = fileDrag;
  fileDrag = null; // its events hold the files
  for (const each of ended ? [ended.stop, ...ended.passing] : []) each.abort();
  return Boolean(ended?.dropped);
}

async function wereFilesDropped() {
  for (let frames = 0; frames < 10 && !fileDrag.dropped; frames++) await nextFrame();
  return endFileDrag();
}

export const uploadCalls = { isFileDragWanted, refuseFileDrag, watchFileDrag, wereFilesDropped };
