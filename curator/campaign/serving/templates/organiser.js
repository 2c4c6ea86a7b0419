// The organiser's page. It reads itself again every few seconds, and takes over the parts that have changed.
const byId = (id) => document.getElementById(id);
const boxes = () => [...document.querySelectorAll("[type=checkbox]")];
const ticked = () => boxes().filter((box) => box.checked);
const REMOVED_AT_ONCE = 1000;
const shown = new Map([...document.querySelectorAll("[data-moving]")].map((part) => [part.id, part.outerHTML]));
// A failed action is said until the next one, and not only until the page has read itself again.
const troubles = { action: "", server: "" };
let readings = 0;

function warn(kind, text) {
  troubles[kind] = text;
  const textContent = `${troubles.action} ${troubles.server}`.trim();
  if (byId("alert").textContent !== textContent) Object.assign(byId("alert"), { hidden: !textContent, textContent });
}

// As the public reaches it. This page may have been opened on the server's own computer.
function publicUrl(path) {
  const isLocal = (url) => /^(localhost|127\..*|0\.0\.0\.0|\[::1\])$/.test(new URL(url).hostname);
  const remembered = byId("top").dataset.address;
  if (remembered && isLocal(location.href) && !isLocal(remembered)) return `${remembered}/${path}`;
  return new URL(`../${path}`, location.origin + ownPath).href;
}

function drawCode() {
  const url = byId("qr") && publicUrl(byId("join-link").dataset.path);
  if (!url || url === byId("join-link").textContent) return;
  Object.assign(byId("join-link"), { href: url, textContent: url });
  byId("qr").src = byId("qr-file").href = `${ownPath}/qr?${new URLSearchParams({ url })}`;
}

function takeOver(fresh) {
  const [focused, ticks, scrolled] = [document.activeElement.id, ticked(), byId("walk-in-list")?.scrollTop];
  for (const part of fresh.querySelectorAll("[data-moving]")) {
    if (shown.get(part.id) === part.outerHTML) continue;
    shown.set(part.id, part.outerHTML);
    byId(part.id).replaceWith(part);
  }
  for (const { id } of ticks) if (byId(id)) byId(id).checked = true;
  if (byId("walk-in-list")) byId("walk-in-list").scrollTop = scrolled ?? 0;
  byId(focused)?.focus({ preventScroll: true });
  drawCode();
}

async function follow() {
  const reading = ++readings;
  const response = await fetch(location.href).catch(() => null);
  const html = response?.ok && (await response.text().catch(() => null));
  if (reading !== readings) return; // It may be of another group.
  if (html) takeOver(new DOMParser().parseFromString(html, "text/html"));
  const cause = response?.status === 404 ? "This page's link has been replaced" : "The server does not answer";
  warn("server", html ? "" : `${cause}, so these figures are standing still.`);
}

async function act(path, body) {
  const reply = await call(path, body);
  warn("action", reply.ok ? "" : (reply.body?.message ?? "That did not work. Try again."));
  return reply;
}

const actions = {
  async pause(button) {
    await act("/pause", { paused: button.value === "true" });
  },

  between() {
    const ticks = boxes().map((box) => box.checked);
    if (ticks.includes(true)) for (const box of boxes().slice(ticks.indexOf(true), ticks.lastIndexOf(true))) box.checked = true;
  },

  async remove() {
    const users = ticked().map((box) => box.value);
    while (users.length && (await act("/remove", { users: users.splice(0, REMOVED_AT_ONCE) })).ok);
  },
};

addEventListener("click", async ({ target }) => {
  if (!Object.hasOwn(actions, target.id)) return;
  // Until the button shows the new state, or a double tap on Close would open joining again.
  target.disabled = true;
  await Promise.all([actions[target.id](target), pause(600)]);
  await follow();
  target.disabled = false;
});
addEventListener("change", ({ target }) => {
  if (target.id !== "group") return;
  history.replaceState(null, "", `?${new URLSearchParams({ group: target.value })}`);
  follow();
});
byId("revoking").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { submitter } = event;
  submitter.disabled = true;
  const { ok, body } = await act("/revoke", { name: byId("name").value, reissue: submitter.id === "reissue" });
  submitter.disabled = false;
  if (!ok) return;
  const path = body.url?.replace("../", "");
  if (path?.startsWith("organiser/")) return location.replace(new URL(body.url, location.origin + ownPath));
  byId("name").value = "";
  byId("revoked").textContent = `That link no longer works.${path ? ` The new one is ${publicUrl(path)}` : ""}`;
  follow();
});
drawCode();
(async () => {
  for (;;) await pause(3000).then(() => document.hidden || follow());
})();
