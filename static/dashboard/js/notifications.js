// Settings → Notifications: subscribes this browser to push messages, or says why it cannot.
import { stopTabNotifications } from "./attention.js";

const SUBSCRIBE_MS = 20000;
const BLOCKED = "Notifications are blocked for this site. Allow them in the browser’s settings, then reload this page.";
const form = document.getElementById("device");
const button = form.querySelector("button");
const key = Uint8Array.from(atob(form.dataset.key.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt(0));
const say = (text) => Object.assign(document.getElementById("device-state"), { textContent: text, hidden: false });
const firstFound = (patterns) => Object.keys(patterns).find((name) => patterns[name].test(navigator.userAgent));

function obstacle() {
  if (!window.isSecureContext) return "Browsers take push messages only over HTTPS, and this page came over plain HTTP. Add an address below instead, or ask an admin to serve Pilothouse over HTTPS.";
  if ("serviceWorker" in navigator && "PushManager" in window && "Notification" in window) return Notification.permission === "denied" && BLOCKED;
  if (navigator.standalone === false) return "On an iPhone or iPad, first choose Share, then Add to Home Screen. Open Pilothouse from there and come back to this page.";
  return "This browser cannot take push messages, at least in this window. Add an address below instead.";
}

function deviceName() {
  const browser = firstFound({ Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /AppleWebKit/ }) ?? "A browser";
  const system = firstFound({ iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Windows: /Windows/, Mac: /Macintosh/, Linux: /Linux/ });
  return system ? `${browser} on ${system}` : browser;
}

async function rowOfThisDevice() {
  const registration = await navigator.serviceWorker.getRegistration();
  const subscription = await registration?.pushManager.getSubscription();
  if (!subscription) return null;
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(subscription.endpoint));
  const hex = Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
  return document.querySelector(`[data-device="${hex}"]`);
}

async function subscribe() {
  await navigator.serviceWorker.register(form.dataset.worker);
  const { pushManager } = await navigator.serviceWorker.ready;
  await (await pushManager.getSubscription())?.unsubscribe(); // it may have ended, or be another person's
  return pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
}

async function turnOn() {
  const permission = await Notification.requestPermission();
  if (permission !== "granted") throw new Error(permission === "denied" ? BLOCKED : "The browser was not allowed to show notifications.");
  const tooLate = new Promise((_, reject) => setTimeout(reject, SUBSCRIBE_MS, new Error("no answer")));
  const subscription = await Promise.race([subscribe(), tooLate]).catch((error) => {
    throw new Error(`This browser could not subscribe with its push service (${error.message}). Private windows and some browsers have none. Add an address below instead.`);
  });
  const { endpoint, keys } = subscription.toJSON();
  for (const [name, value] of Object.entries({ endpoint, ...keys, name: deviceName() })) form.elements[name].value = value;
  stopTabNotifications();
  form.dispatchEvent(new Event("subscribed"));
}

async function showState() {
  if (obstacle()) return say(obstacle());
  const row = await rowOfThisDevice().catch(() => null);
  button.parentNode.hidden = Boolean(row);
  if (!row) return null;
  row.querySelector(".tag").hidden = false;
  return say("This device is on. Its events are chosen above.");
}

button.addEventListener("click", async () => {
  const problem = form.querySelector(".form-error");
  problem.hidden = button.disabled = true;
  await turnOn().catch((error) => Object.assign(problem, { textContent: error.message, hidden: false }));
  button.disabled = false;
});
document.addEventListener("change", ({ target }) => target.closest("[data-choices]")?.querySelector("button").removeAttribute("hidden"));
showState();
