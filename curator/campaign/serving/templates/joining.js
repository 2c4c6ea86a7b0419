// The page on which a walk-in joins. It ends at their own link.
const state = JSON.parse(byId("state").textContent);
const lastJoined = `curator-joined/${state.key}`;
const lastTried = `curator-joining/${state.key}`;
// Sent with every try, even after the page is loaded again, so that a second try is the same person.
const key =
  withStorage((storage) => storage.getItem(lastTried)) ??
  [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

const fields = page.questions.map(({ choices, required }) => {
  const options = ["", ...choices].map((value) => make("option", { value }));
  const input = choices.length ? make("select", { required }, ...options) : make("input", { required, maxLength: 200, dir: "auto" });
  const label = make("label", { className: "field", hidden: !state.open }, make("span", {}), input);
  byId("join").before(label);
  return input;
});

addEventListener("worded", () => {
  page.questions.forEach(({ text, required }, place) => {
    fields[place].previousSibling.textContent = translated(text) + (required ? "" : ` (${word("optional")})`);
    for (const option of fields[place].options ?? []) option.textContent = translated(option.value);
  });
  byId("join").textContent = word(text("consent") ? "agree_and_join" : "join");
});

byId("joining").addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("join").disabled = true;
  withStorage((storage) => storage.setItem(lastTried, key));
  const attributes = Object.fromEntries(page.questions.map(({ attribute }, place) => [attribute, fields[place].value]));
  const { ok, body } = await call("", { attributes, consent: Boolean(text("consent")), key, wording: state.wording });
  byId("join").disabled = false;
  if (body?.error === "reworded") return location.reload();
  if (!ok) return warn(body?.error === "joining_closed" ? "joining_closed" : "failed");
  const own = new URL(body.url, location.origin + ownPath).href;
  withStorage((storage) => {
    storage.setItem(lastJoined, own);
    storage.removeItem(lastTried);
  });
  location.replace(`${own}#joined`);
});

function welcome() {
  showScreen("new", "new-heading");
  if (!state.open) warn("joining_closed");
}

const earlier = withStorage((storage) => storage.getItem(lastJoined) ?? storage.getItem(`curator-joined${ownPath}`));
byId("again").addEventListener("click", () => location.replace(`${earlier}#joined`));
byId("other").addEventListener("click", welcome);
byId("join").hidden = !state.open;
startWording();
earlier ? showScreen("returning", "returning-heading") : welcome();
