// Disables the APIs whose traffic the gate cannot hold. Runs in the page's own world. Flags do the same for a browser
// that we start, in its workers too; this covers one that we attach to.
(() => {
  delete window.WebSocketStream;
  delete window.WebTransport;
  delete window.ServiceWorkerRegistration?.prototype.backgroundFetch;
  if (!window.RTCDataChannel) return;
  RTCDataChannel.prototype.send = () => {
    throw new DOMException("Data channels are switched off in this browser.", "InvalidStateError");
  };
})();
