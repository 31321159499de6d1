// Hides a page until its scripts have run. Before that its buttons do nothing, and its forms are plain ones:
// Enter would save nothing, and put the fields into the address. It is no module, so that it runs before the body.
document.documentElement.dataset.loading = "";
document.addEventListener("DOMContentLoaded", () => {
  delete document.documentElement.dataset.loading;
  // The browser's own attempt fails on a hidden field.
  if (!location.hash) document.querySelector("[autofocus]")?.focus();
});
