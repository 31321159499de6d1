// Shows what waits for a person, on every page: a count in the title and the navigation, and notifications.
import { toast } from "./page.js";
import { keepConnected } from "./socket.js";

const CHOICE = "pilothouse-notifications";
const supported = "Notification" in window && window.isSecureContext;
const wanted = () => supported && Notification.permission === "granted" && localStorage.getItem(CHOICE) === "on";

export function offerNotifications(button) {
  const show = () => Object.assign(button, { ariaPressed: String(wanted()), hidden: false });
  button.addEventListener("click", async () => {
    if (!supported) return toast("This browser shows notifications only over HTTPS or on localhost, if at all.");
    const on = !wanted() && (await Notification.requestPermission()) === "granted";
    if (Notification.permission === "denied") toast("Notifications are blocked for this site in the browser’s settings.");
    localStorage.setItem(CHOICE, on ? "on" : "off");
    return show();
  });
  show();
}

// For a browser that gets push messages, which would otherwise show each thing twice.
export function stopTabNotifications() {
  localStorage.setItem(CHOICE, "off");
}

function notify({ id, title, text, url }) {
  try {
    const notification = new Notification(title, { body: text, tag: id }); // the tag keeps several tabs from each showing it
    notification.addEventListener("click", () => {
      window.focus();
      location.assign(url);
    });
    return notification;
  } catch {
    return null; // browsers on phones take notifications only from a service worker
  }
}

// Leaves the page if the sign-in has ended. A rejected socket gives no reason, so this asks over HTTP.
async function leaveIfSignedOut() {
  const response = await fetch("/settings/account", { method: "HEAD", redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") location.reload();
}

let [title, waiting] = [document.title, 0];
const showTitle = () => (document.title = waiting ? `(${waiting}) ${title}` : title);

export function renamePage(name) {
  title = `${name} · Pilothouse`;
  showTitle();
}

export function followAttention() {
  let known = null; // each waiting item's id, with its notification if it has one

  keepConnected(() => "/ws/attention", {
    onDrop() {
      document.dispatchEvent(new Event("attention"));
      leaveIfSignedOut();
    },
    onMessage({ approvals, items }) {
      document.getElementById("pending-count").textContent = approvals || "";
      waiting = approvals;
      showTitle();
      const tell = known && wanted() && !document.hasFocus();
      const now = new Map(items.map((item) => [item.id, known?.has(item.id) ? known.get(item.id) : tell && notify(item)]));
      for (const [id, notification] of known ?? []) if (notification && !now.has(id)) notification.close();
      known = now;
      document.dispatchEvent(new Event("attention"));
    },
  });
}
