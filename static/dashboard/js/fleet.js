// The fleet's tiles. A tile has a live picture only while it is on screen.
import { refresher } from "./refresh.js";
import { keepConnected } from "./socket.js";

const REFRESH_MS = 2000;
const tiles = document.getElementById("tiles");
const onScreen = new Set();
const sockets = new Map();
let observed = [];

function watch(tile) {
  const canvas = tile.querySelector("canvas");

  async function draw(data) {
    const end = 4 + new DataView(data).getUint32(0);
    const { seq } = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
    try {
      const picture = await createImageBitmap(new Blob([data.slice(end)]));
      Object.assign(canvas, { width: picture.width, height: picture.height, hidden: false });
      canvas.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
    } finally {
      socket.send({ type: "ack", seq });
    }
  }

  const socket = keepConnected(() => `/ws/sessions/${tile.dataset.live}/view?tile=1`, {
    onMessage: (message) => message instanceof ArrayBuffer && draw(message),
  });
  return socket;
}

function connectWhatIsSeen() {
  const seen = (tile) => !document.hidden && tile.isConnected && tile.dataset.live && onScreen.has(tile);
  for (const [tile, socket] of sockets) {
    if (seen(tile)) continue;
    socket.close();
    sockets.delete(tile);
  }
  for (const tile of onScreen) if (seen(tile) && !sockets.has(tile)) sockets.set(tile, watch(tile));
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) onScreen.add(target);
    else onScreen.delete(target);
  }
  connectWhatIsSeen();
});

function takeStock(reached = true) {
  tiles.classList.toggle("stale", !reached);
  document.getElementById("offline").hidden = reached;
  document.getElementById("stop-all").hidden = !("stoppable" in tiles.dataset);
  for (const tile of observed.filter((each) => !each.isConnected)) {
    observer.unobserve(tile);
    onScreen.delete(tile);
  }
  observed = [...tiles.querySelectorAll(".tile")];
  for (const tile of observed) observer.observe(tile);
  connectWhatIsSeen();
}

const refresh = refresher(tiles, takeStock);
const refreshIfSeen = () => document.hidden || refresh();
setInterval(refreshIfSeen, REFRESH_MS);
document.addEventListener("attention", refreshIfSeen);
document.addEventListener("visibilitychange", () => {
  connectWhatIsSeen();
  refreshIfSeen();
});
takeStock();
