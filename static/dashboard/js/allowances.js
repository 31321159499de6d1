// The form under "Allow more like this".

// A field that stays fixed is left out, since a request with hundreds of fields would pass the server's limit on inputs.
document.addEventListener("htmx:configRequest", ({ target, detail: { formData } }) => {
  for (const limit of target.closest(".allowing")?.querySelectorAll(".limit") ?? []) {
    if (limit.querySelector("select").value !== "fixed") continue;
    for (const input of limit.querySelectorAll("[name]")) formData.delete(input.name);
  }
});

document.addEventListener("htmx:load", ({ target }) => {
  if (target.matches(".allowing")) target.closest("details").scrollIntoView({ block: "nearest" });
});
