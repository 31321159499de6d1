// Shows push messages and opens their links. It has no fetch handler, so no page or request passes through it.

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  const { title, text, path, tag } = event.data.json();
  const icon = "/static/dashboard/app/icon-192.png";
  event.waitUntil(self.registration.showNotification(title, { body: text, tag, icon, data: path }));
});

// A window that shows another page is left alone, since somebody may be typing there.
async function show(path) {
  const { href } = new URL(path, self.location.origin);
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  return windows.find((each) => each.url === href)?.focus() ?? self.clients.openWindow(href);
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});
