// Sends a chosen or dropped file in chunks, then goes to its preview.

const form = document.querySelector("[data-upload]");
const part = (name) => form.querySelector(`[data-${name}]`);
const input = form.querySelector("input[type=file]");
let sending = null;

async function post(url, body, signal) {
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  const response = await fetch(url, { method: "POST", body, headers, signal, redirect: "manual" });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? "Hive did not take the file. Reload the page and try again.");
  return reply;
}

function complain(text) {
  part("error").textContent = text;
  part("error").hidden = !text;
}

async function send(file) {
  if (sending) return;
  sending = new AbortController();
  complain("");
  part("sending-text").textContent = `Sending ${file.name}`;
  part("sending").hidden = false;
  let upload;
  try {
    upload = await post(form.dataset.upload, new URLSearchParams({ name: file.name, size: file.size }), sending.signal);
    for (let number = 0; number * upload.chunk_bytes < file.size; number++) {
      const start = number * upload.chunk_bytes;
      form.querySelector("progress").value = start / file.size;
      await post(`${upload.url}chunks/${number}/`, file.slice(start, start + upload.chunk_bytes), sending.signal);
    }
    form.querySelector("progress").value = 1;
    part("sending-text").textContent = `Reading ${file.name}`;
    location.assign(upload.url);
  } catch (error) {
    if (error instanceof TypeError) complain(`${file.name} could not be sent. Check that it is a file, and that Hive is running.`);
    else if (error.name !== "AbortError") complain(error.message);
    if (upload) post(`${upload.url}cancel/`).catch(() => {});
    part("sending").hidden = true;
    input.value = "";
    sending = null;
  }
}

const sendChosen = () => input.files.length && send(input.files[0]);
input.addEventListener("change", sendChosen);
// A file may have been chosen before this script arrived. After Back, it is only the browser's memory of the last.
if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") sendChosen();
part("send-pasted").addEventListener("click", () => send(new File([part("pasted").value], "Pasted rows.txt")));
part("stop").addEventListener("click", () => sending?.abort());

// The whole page takes the drop: beside the box, the browser would open the file instead.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("over");
});
document.addEventListener("dragleave", () => form.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  form.classList.remove("over");
  const { files } = event.dataTransfer;
  if (files.length > 1) complain("Drop one file at a time.");
  else if (files.length) send(files[0]);
});
