import { useState } from "react";
import { createRoot } from "react-dom/client";

export const render = (page) => createRoot(document.getElementById("root")).render(page);

/** The values that control a page's components, which `window.state()` gives, and a maker of setters. */
export function useValues(initial) {
  const [values, setValues] = useState(initial);
  window.state = () => values;
  return [values, (name) => (value) => setValues((old) => ({ ...old, [name]: value }))];
}
