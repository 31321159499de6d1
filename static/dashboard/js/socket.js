// A WebSocket that reconnects until it is closed. `path` is called for each attempt.

const LONGEST_WAIT_MS = 5000;
const HIDDEN = 4404; // the session has become private to others, so its page must go

export function keepConnected(path, { onMessage, onOpen = () => {}, onDrop = () => {} }) {
  let socket;
  let timer;
  let failures = 0;

  function connect() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}${path()}`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => onMessage(typeof data === "string" ? JSON.parse(data) : data);
    socket.onopen = () => {
      failures = 0;
      onOpen();
    };
    socket.onclose = ({ code }) => {
      if (code === HIDDEN && document.querySelector("main[data-session]")) location.reload();
      onDrop();
      timer = setTimeout(connect, Math.min(LONGEST_WAIT_MS, 250 * 2 ** failures++));
    };
  }

  connect();
  return {
    send(message) {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
    },
    close() {
      clearTimeout(timer);
      socket.onclose = socket.onmessage = null;
      socket.close();
    },
  };
}
