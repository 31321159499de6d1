import { basicSetup, EditorView } from "codemirror";
import { SOURCE } from "./shared/data.js";

const view = new EditorView({
  parent: document.getElementById("root"),
  doc: SOURCE,
  extensions: [basicSetup, EditorView.theme({ "&": { height: "400px" } }), EditorView.contentAttributes.of({ "aria-label": "Settings" })],
});
window.state = () => ({ text: view.state.doc.toString() });
