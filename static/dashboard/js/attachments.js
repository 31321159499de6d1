// A form's attachments: choosing more adds to them, and each has a button that removes it.

function manage(input) {
  const list = input.form.querySelector(".attached");
  let files = [];

  function chip(file) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: `${file.name} ×` });
    button.ariaLabel = `Remove ${file.name}`;
    button.addEventListener("click", () => {
      keep(files.filter((other) => other !== file));
      input.focus();
    });
    return button;
  }

  function keep(wanted) {
    files = wanted;
    const transfer = new DataTransfer();
    for (const file of files) transfer.items.add(file);
    input.files = transfer.files;
    list.replaceChildren(...files.map(chip));
  }

  input.addEventListener("change", () => {
    const chosen = [...input.files];
    keep([...files.filter(({ name }) => !chosen.some((file) => file.name === name)), ...chosen]);
  });
  input.form.addEventListener("reset", () => keep([]));
}

document.querySelectorAll(".attach input").forEach(manage);
