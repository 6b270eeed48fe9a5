// Shows the progress that a WebSocket sends, and reloads the page when the work has finished.

const RECONNECT_MS = 1500;
const RATE_WINDOW_MS = 8000;

const panel = document.querySelector("[data-live]");
const say = (part, text) => (panel.querySelector(`[data-live-${part}]`).textContent = text);
let samples = [];

function rate(progress) {
  const now = Date.now();
  samples = [...samples.filter((each, place) => now - each.at < RATE_WINDOW_MS || place === samples.length - 1), { ...progress, at: now }];
  const [first] = samples;
  const seconds = (now - first.at) / 1000;
  if (progress.waiting || seconds < 1 || progress.done <= first.done) return "";
  const perSecond = Math.round((progress.rows - first.rows) / seconds).toLocaleString("en");
  const left = Math.ceil(((progress.total - progress.done) * seconds) / (progress.done - first.done));
  return `· ${perSecond} rows a second · about ${left < 90 ? `${left} s` : `${Math.round(left / 60)} min`} left`;
}

function reloadWhenFree() {
  const form = document.querySelector("#dialog[open]"); // Someone may be typing in it.
  if (form) form.addEventListener("close", () => location.reload());
  else location.reload();
}

function connect() {
  const socket = new WebSocket(new URL(panel.dataset.live, location).href.replace(/^http/, "ws"));
  socket.onclose = () => {
    say("message", "Lost touch with Hive. Trying again…");
    say("rate", "");
    setTimeout(connect, RECONNECT_MS);
  };
  socket.onmessage = ({ data }) => {
    const progress = JSON.parse(data);
    if (progress.finished) {
      socket.onclose = null;
      return reloadWhenFree();
    }
    say("message", progress.message);
    say("rate", rate(progress));
    panel.classList.toggle("waiting", progress.waiting);
    panel.querySelector("progress").value = (100 * progress.done) / (progress.total || 1);
    const status = document.querySelector("[data-status]");
    if (status) status.textContent = progress.waiting ? "waiting" : "running";
    if (!progress.waiting) document.dispatchEvent(new Event("hive:progress"));
  };
}

if (panel) connect();
