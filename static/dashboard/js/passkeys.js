// Has the browser make or use a passkey, and posts its answer with the form.

const CAUSES = {
  NotAllowedError: "No passkey was given. Try again.",
  InvalidStateError: "This device has a passkey for your account already.",
};

async function ask(kind, options) {
  const parse = kind === "create" ? "parseCreationOptionsFromJSON" : "parseRequestOptionsFromJSON";
  const credential = await navigator.credentials[kind]({ publicKey: PublicKeyCredential[parse](options) });
  return JSON.stringify(credential);
}

function setUp(form) {
  const options = JSON.parse(form.dataset.options);
  const host = options.rpId ?? options.rp.id;
  const button = form.querySelector("button");
  const show = (text) => Object.assign(form.querySelector(".form-error"), { textContent: text, hidden: !text });
  if (location.hostname !== host) return show(`Passkeys work only where Pilothouse is opened as ${host}.`);
  if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) return show("This browser cannot use passkeys here.");

  async function send() {
    button.disabled = true;
    show("");
    try {
      form.elements.passkey.value = await ask(form.dataset.passkey, options);
      form.submit();
    } catch (error) {
      show(CAUSES[error.name] ?? `The passkey did not work: ${error.message}`);
      button.disabled = false;
    }
  }

  button.addEventListener("click", send);
  form.addEventListener("submit", (event) => { // Enter in the name
    event.preventDefault();
    if (!button.disabled) send();
  });
  button.disabled = false;
}

for (const form of document.querySelectorAll("[data-passkey]")) setUp(form);
