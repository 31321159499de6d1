import { setBasePath } from "@shoelace-style/shoelace";
import "@shoelace-style/shoelace/dist/themes/light.css";
import { COUNTRIES, TAGS } from "./shared/data.js";

const $ = (id) => document.getElementById(id);
const done = { name: "", icon: null };

setBasePath("/shoelace");
for (const [id, names] of [["country", COUNTRIES], ["tags", TAGS]]) {
  $(id).innerHTML = names.map((name) => `<sl-option value="${name}">${name}</sl-option>`).join("");
}
for (const button of document.querySelectorAll("sl-icon-button")) {
  button.addEventListener("click", () => (done.icon = button.name));
}
$("rename").addEventListener("click", () => $("dialog").show());
$("save").addEventListener("click", () => {
  done.name = $("name").value;
  $("dialog").hide();
});
window.state = () => ({
  ...done,
  ...Object.fromEntries(["customer", "country", "tags", "discount"].map((id) => [id, $(id).value])),
  ...Object.fromEntries(["terms", "alerts"].map((id) => [id, $(id).checked])),
});
