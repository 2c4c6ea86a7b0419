// The served page: its tasks come from the server, and its replies go through the outbox.
const state = JSON.parse(byId("state").textContent);
const clockError = state.time - Date.now();
const LOOK_AGAIN_MS = 20000;
const KEEP_UP_MS = 4000;
let isFetching = false;

const isBarred = () => Boolean(state.withdrawal || state.excluded || state.needs_consent);

const keeper = {
  allowsBlanks: false,
  mayHaveMore: () => (state.live || state.further) && byId("outcome").dataset.word !== "fetching",
  total: () => (state.live ? 0 : tasks.length + state.further),
  person: () => state.person,

  keep(task, reply) {
    if (["action", "value", "predicate"].every((part) => reply[part] === task.reply?.[part])) return;
    // The time orders the replies from two devices, whenever each gets through.
    task.revision = Math.max((task.revision ?? 0) + 1, Date.now() + clockError);
    // Only an answer that this page has shown can be skipped or cleared, not one from another device.
    const ifOpen = reply.action !== "answer" && givenValue(task) === null;
    Object.assign(task, { reply, unsaved: true });
    warn(null);
    outbox.add({ id: task.id, reply, revision: task.revision, wording: state.wording, said: saidOf(task), ifOpen });
  },

  draw() {
    byId("leaving").hidden = Boolean(current || state.withdrawal);
    const number = outbox.waiting.size;
    const saved = tasks.some(isDone) && !state.withdrawal ? word("all_saved") : "";
    const waiting = outbox.trouble && `${word(outbox.trouble, { number })} ${outbox.isForgetful ? word("forgetful") : ""}`;
    const status = number ? waiting || word("saving") : saved;
    if (byId("status").textContent !== status) byId("status").textContent = status;
    byId("status").classList.toggle("behind", Boolean(number && waiting));
  },

  async runOut() {
    const from = current;
    if (!state.live && !state.further && tasks.length) {
      rest(tasks.every(isDone) ? "finished" : "stopped");
      return;
    }
    if (isFetching) return rest("fetching");
    isFetching = true;
    const slow = setTimeout(() => current === from && rest("fetching"), 700);
    while (!(await fetchMore())) await pause(outbox.waiting.size ? 100 : 2000);
    clearTimeout(slow);
    isFetching = false;
    const hasWaited = !byId("rest").hidden && ["fetching", "nothing_now"].includes(byId("outcome").dataset.word);
    if (isBarred() || (current !== from && !hasWaited)) return;
    tasks.every(isDone) ? rest(tasks.length && !state.live ? "finished" : "nothing_now") : resume();
  },
};

// Whether the server has said what comes next. It can do so only once it has the replies before.
async function fetchMore() {
  if (outbox.waiting.size) return false;
  if (!state.live) return refresh();
  const { ok, body } = await call("/next");
  if (ok && body) takeTask(body);
  if (!ok) await heed(body?.error);
  return ok || isBarred();
}

function takeTask(sent) {
  const task = tasks.find(({ id }) => id === sent.task_id) ?? tasks[tasks.push({ id: sent.task_id }) - 1];
  if (sent.title) {
    const image = sent.image === true ? `${ownPath}/image/${sent.task_id}` : sent.image;
    Object.assign(task, { title: sent.title, titles: sent.titles, link: sent.link, image });
  }
  const action = { answered: "answer", declined: "decline" }[sent.state];
  const value = sent.earlier ? "" : (sent.value ?? "");
  const stored = { reply: action && { action, value, predicate: sent.predicate ?? "", earlier: sent.earlier }, revision: sent.revision };
  const { reply, revision, wording = state.wording, said } = outbox.waiting.get(task.id) ?? stored;
  const isEarlier = wording !== state.wording && reply.action === "answer";
  return Object.assign(task, { reply: isEarlier ? { ...reply, value: "", earlier: said } : reply, revision, unsaved: outbox.waiting.has(task.id) });
}

function takeState(sent) {
  const wasOpen = current && !isDone(current);
  Object.assign(state, sent);
  const offered = new Set(sent.tasks.map(takeTask));
  tasks.splice(0, tasks.length, ...tasks.filter((task) => offered.has(task) || task === current || task.unsaved));
  if (state.withdrawal) showWithdrawal();
  else if (state.excluded) showExclusion();
  else if (state.needs_consent || !byId("withdrawn").hidden || !byId("excluded").hidden) welcome();
  else if (wasOpen && isDone(current) && !isEdited) moveOn(firstOpenAfter(current));
  else if (current && !isEdited) fillFields();
}

async function refresh() {
  const delivered = outbox.delivered;
  const { ok, body } = await call("/answers");
  if (ok && outbox.delivered !== delivered) return refresh(); // It may lack a reply that was saved meanwhile.
  // The organiser has changed the question, the scale or the consent text since this page was loaded.
  if (ok && body.wording !== state.wording) {
    if (!isEdited) location.reload(); // Leaving would keep a half-typed answer.
  } else if (ok) takeState(body);
  else if (body?.error === "unknown_link") warn("link_gone");
  redraw();
  return ok;
}

// The server counts this person's replies from every device.
function keepUpWith({ replied, wording }) {
  if (!outbox.waiting.size && (replied !== tasks.filter(isDone).length || wording !== state.wording)) refresh();
}

async function heed(error, entry) {
  if (error === "unknown_link") warn("link_gone");
  else if (error === "consent" && state.needs_consent) return;
  else if (["consent", "withdrawn", "excluded"].includes(error)) await refresh();
  else if (entry && !outbox.trouble) {
    const task = tasks.find(({ id }) => id === entry.id);
    if (task) Object.assign(task, { reply: null, unsaved: false });
    warn("refused");
    history.replaceState(history.state, "", "#refused"); // so that it is still said if the page must be loaded again
    await refresh();
  }
}

function welcome() {
  current = null;
  byId("start").dataset.word = state.needs_consent ? "agree" : "start";
  byId("start").textContent = word(byId("start").dataset.word);
  if (byId("welcome").hidden) showScreen("welcome", "welcome-heading");
  redraw();
}

function showExclusion() {
  current = null;
  if (byId("excluded").hidden) showScreen("excluded", "excluded-heading");
}

function showWithdrawal() {
  for (const entry of outbox.waiting.values()) outbox.drop(entry);
  current = null;
  tasks.length = 0;
  byId("leaving").open = false;
  const effect = state.withdrawal;
  const sentences = "answers" in effect ? ["withdrawal_done", effect.items || effect.users ? "withdrawal_effect" : "withdrawal_no_effect"] : ["withdrawal_waiting"];
  byId("effect").textContent = sentences.map((key) => word(key, effect)).join(" ");
  if (byId("withdrawn").hidden) showScreen("withdrawn", "withdrawn-heading");
  byId("rejoin").hidden = !("answers" in effect);
  if (!("answers" in effect)) setTimeout(refresh, 3000);
}

async function change(path, button) {
  button.disabled = true;
  const { ok, body } = await call(path, { wording: state.wording });
  button.disabled = false;
  warn(ok ? null : body?.error === "unknown_link" ? "link_gone" : "failed");
  if (body?.error === "reworded" || (ok && body.wording !== state.wording)) location.reload();
  else if (ok) takeState(body);
  redraw();
  return ok;
}

byId("start").addEventListener("click", async ({ target }) => {
  if (state.needs_consent && !(await change("/consent", target))) return;
  outbox.send();
  startAsking();
});
byId("rejoin").addEventListener("click", ({ target }) => change("/rejoin", target));
byId("withdraw").addEventListener("click", ({ target }) => change("/withdraw", target));
byId("leaving").addEventListener("click", ({ target }) => target.matches("summary") && holdTaps());
byId("own-link").value = location.origin + ownPath;
byId("own-link").addEventListener("focus", ({ target }) => target.select());
addEventListener("worded", () => state.withdrawal && showWithdrawal());
for (const name of ["visibilitychange", "focus"]) addEventListener(name, () => !document.hidden && !outbox.waiting.size && refresh());
setInterval(async () => {
  if (document.hidden || !current || outbox.waiting.size) return;
  const { ok, body } = await call("/progress");
  if (ok) keepUpWith(body);
}, KEEP_UP_MS);

// A new plan may bring questions, and a live one may come back to the pool.
setInterval(async () => {
  const hasRunOut = () => !byId("rest").hidden && ["finished", "nothing_now"].includes(byId("outcome").dataset.word);
  if (!document.hidden && hasRunOut() && (await fetchMore()) && hasRunOut() && !tasks.every(isDone)) resume();
}, LOOK_AGAIN_MS);

outbox.restore();
startWording();
takeState(state);
outbox.send();
const hasJustJoined = location.hash === "#joined";
if (location.hash === "#refused") warn("refused");
history.replaceState(history.state, "", ownPath);
// Asking for a live question spends the budget, so it waits for a press that no mail scanner makes.
const mustPress = (state.live && tasks.every(isDone)) || (text("introduction") && !tasks.some(isDone));
if (!isBarred()) mustPress && !hasJustJoined ? welcome() : startAsking();
