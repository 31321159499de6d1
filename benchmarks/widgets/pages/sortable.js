import Sortable from "sortablejs";

const settings = { steps: {}, priorities: { handle: ".handle" }, todo: { group: "board" }, done: { group: "board" } };
const lists = [...document.querySelectorAll("ul")];
for (const list of lists) Sortable.create(list, { animation: 150, ...settings[list.id] });
window.state = () => Object.fromEntries(lists.map((list) => [list.id, [...list.children].map((item) => item.textContent)]));
