import { exampleSetup } from "prosemirror-example-setup";
import "prosemirror-example-setup/style/style.css";
import "prosemirror-menu/style/menu.css";
import { DOMParser, DOMSerializer, Schema } from "prosemirror-model";
import { schema as basic } from "prosemirror-schema-basic";
import { addListNodes } from "prosemirror-schema-list";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";
import "prosemirror-view/style/prosemirror.css";
import { ARTICLE } from "./shared/data.js";

const schema = new Schema({ nodes: addListNodes(basic.spec.nodes, "paragraph block*", "block"), marks: basic.spec.marks });
const holder = Object.assign(document.createElement("div"), { innerHTML: ARTICLE });
const view = new EditorView(document.getElementById("root"), {
  state: EditorState.create({ doc: DOMParser.fromSchema(schema).parse(holder), plugins: exampleSetup({ schema }) }),
  attributes: { "aria-label": "Article" },
});
window.state = () => {
  holder.replaceChildren(DOMSerializer.fromSchema(schema).serializeFragment(view.state.doc.content));
  return { text: holder.innerHTML };
};
