// The organiser's page. It reads itself again every few seconds, and takes over the parts that move.
const byId = (id) => document.getElementById(id);
const boxes = () => [...document.querySelectorAll("[type=checkbox]")];
const warn = (text) => Object.assign(byId("alert"), { hidden: !text, textContent: text });
const REMOVED_AT_ONCE = 1000;

async function follow() {
  try {
    const response = await fetch(location.href);
    if (!response.ok) throw new Error();
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const parts = [...document.querySelectorAll("[data-moving]")];
    if (parts.length !== fresh.querySelectorAll("[data-moving]").length) location.reload();
    // A list that someone is ticking stays still.
    for (const part of parts) if (!part.querySelector(":checked, :focus")) part.replaceWith(fresh.getElementById(part.id) ?? part);
    warn("");
  } catch {
    warn("The server does not answer, so these figures are standing still.");
  }
}

async function change(path, bodies) {
  for (const body of bodies) if (!(await call(path, body)).ok) return warn("That did not work. Try again.");
  for (const box of boxes()) box.checked = false;
  location.reload();
}

byId("group")?.addEventListener("change", ({ target }) => {
  history.replaceState(null, "", `?${new URLSearchParams({ group: target.value })}`);
  follow();
});
byId("pause")?.addEventListener("click", ({ target }) => change("/pause", [{ paused: target.value === "true" }]));
byId("between")?.addEventListener("click", () => {
  const ticked = boxes().map((box) => box.checked);
  if (ticked.includes(true)) for (const box of boxes().slice(ticked.indexOf(true), ticked.lastIndexOf(true))) box.checked = true;
});
byId("remove")?.addEventListener("click", () => {
  const users = boxes().filter((box) => box.checked).map((box) => box.value);
  const batches = [];
  while (users.length) batches.push({ users: users.splice(0, REMOVED_AT_ONCE) });
  change("/remove", batches);
});
if (byId("qr")) {
  const url = new URL(byId("join-link").getAttribute("href"), location.origin + ownPath).href;
  Object.assign(byId("join-link"), { href: url, textContent: url });
  byId("qr").src = byId("qr-file").href = `${ownPath}/qr?${new URLSearchParams({ url })}`;
}
(async () => {
  for (;;) await pause(3000).then(() => document.hidden || follow());
})();
