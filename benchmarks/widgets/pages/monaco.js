import { editor } from "monaco-editor";
import { SOURCE } from "./shared/data.js";

window.MonacoEnvironment = { getWorker: () => new Worker("monaco-worker.js") };
const root = document.getElementById("root");
root.style.height = "400px";
const view = editor.create(root, { value: SOURCE, language: "ini", ariaLabel: "Settings" });
window.state = () => ({ text: view.getValue() });
