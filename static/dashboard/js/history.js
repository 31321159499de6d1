// Days are the viewer's own, and an address holds only the filters that are set.
document.getElementById("filters").addEventListener("formdata", ({ formData }) => {
  if (formData.get("since") || formData.get("until")) formData.set("utc_offset", -new Date().getTimezoneOffset());
  for (const [name, value] of Array.from(formData)) if (!value) formData.delete(name);
});
