// The history's filters: sends the viewer's time zone with dates, and keeps empty filters out of the URL.
document.getElementById("filters").addEventListener("formdata", ({ formData }) => {
  if (formData.get("since") || formData.get("until")) formData.set("utc_offset", -new Date().getTimezoneOffset());
  for (const [name, value] of Array.from(formData)) if (!value) formData.delete(name);
});
