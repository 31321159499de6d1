// Helpers that several scripts share.

const TOAST_MS = 6000;
let toastTimer;

export function hideToast() {
  document.getElementById("toast")?.setAttribute("hidden", "");
}

export function toast(text) {
  const place = document.getElementById("toast");
  Object.assign(place, { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, TOAST_MS);
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[datetime]:not([title])")) {
    const moment = new Date(time.dateTime);
    const day = "clock" in time.dataset ? {} : { day: "numeric", month: "short" };
    time.textContent = moment.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
    time.title = moment.toLocaleString();
  }
}
