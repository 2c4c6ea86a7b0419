// One question at a time. The script after this one supplies the tasks, and a `keeper` that keeps the replies.
// A task is {id, title, titles, image, link, person, reply, unsaved}, and a reply {action, value, predicate}.
// An answer on an earlier scale has no value on this one, only the words that were chosen, as `earlier`.
const tasks = [];
const { scale } = page;
const typed = byId("typed");
const CONFIRMING_MS = 180;
let current = null;
let listLeftAt = null; // the question that was showing before "Your answers"
let isFromList = false;
let isMovingOn = false;
let isEdited = false; // whether the field holds something that has not been kept
let keyed = ""; // the start of a choice's key, such as the 1 of 10

const isDone = (task) => ["answer", "decline"].includes(task.reply?.action);
const givenValue = (task) => (task.reply?.action === "answer" ? task.reply.value : null);
const titleOf = (task) => task.titles?.[language] ?? task.title;

function drawChoices() {
  if (typed) {
    const range = { low: scale.low, high: scale.high };
    byId("hint").textContent = word(scale.low === null ? "your_answer" : scale.whole ? "whole_number" : "any_number", range);
    if (scale.choices.length) typed.replaceChildren(new Option(), ...scale.choices.map((choice) => new Option(translated(choice.label), choice.value)));
    return;
  }
  byId("choices").style.setProperty("--row", scale.row);
  byId("choices").replaceChildren(
    ...scale.choices.map(({ value, label, key }) => {
      const [number, ...unit] = translated(label).split(" ");
      const isNumbered = scale.numbered && number === value;
      const mark = isNumbered ? make("b", { dir: "ltr" }, number) : make("kbd", { dir: "ltr", ariaHidden: "true" }, key);
      const properties = { type: "button", value, dir: "auto", ariaKeyShortcuts: key.length === 1 ? key : null };
      return make("button", { ...properties, onclick: () => choose("answer", value) }, mark, isNumbered ? ` ${unit.join(" ")}` : translated(label));
    }),
  );
}

function drawQuestion() {
  byId("question").textContent = text("question");
  byId("title").textContent = titleOf(current);
  byId("title").classList.toggle("long", titleOf(current).length > 90);
  // A new element, or on a slow connection the last item's image would stay under this one's title.
  const image = { id: "image", alt: titleOf(current), hidden: !current.image, ...(current.image && { src: current.image }) };
  byId("image").replaceWith(make("img", image));
  Object.assign(byId("link"), { hidden: !current.link, href: current.link ?? "" });
  fillFields();
}

function ask(task, fromList = false) {
  [current, isFromList, isMovingOn, keyed] = [task, fromList, false, ""];
  drawQuestion();
  showScreen("ask", typed && isByKey() ? "typed" : "title");
  redraw();
}

function fillFields() {
  if (typed) typed.value = givenValue(current) ?? "";
  isEdited = false;
  markMistyped(false);
  if (byId("predicate")) byId("predicate").value = current.reply?.predicate ?? "";
}

function rest(outcome) {
  [listLeftAt, current] = [current ?? listLeftAt, null];
  byId("outcome").dataset.word = outcome;
  byId("outcome").textContent = word(outcome);
  showScreen("rest", "outcome");
  redraw();
}

function redraw() {
  const total = keeper.total();
  byId("review").hidden = !current;
  Object.assign(byId("bar"), { hidden: !total || (!current && byId("rest").hidden), max: total || 1, value: tasks.filter(isDone).length });
  const place = current && word(total ? "question_of" : "question_number", { number: tasks.indexOf(current) + 1, total });
  byId("place").textContent = place;
  const person = current?.person ?? keeper.person();
  byId("person").textContent = person ? word("for_person", { name: `\u2068${person}\u2069` }) : "";
  if (current) drawReply();
  if (!byId("rest").hidden) drawAnswers();
  keeper.draw();
}

function drawReply() {
  for (const button of byId("choices")?.children ?? []) button.setAttribute("aria-pressed", button.value === givenValue(current));
  byId("skip").setAttribute("aria-pressed", current.reply?.action === "decline");
  byId("earlier").hidden = !current.reply?.earlier;
  byId("earlier").textContent = word("answered_earlier", { value: saidOf(current) });
  byId("back").hidden = current === tasks[0];
  byId("clear").hidden = !isDone(current);
  byId("next").hidden = !isDone(current) && !keeper.allowsBlanks;
}

function drawAnswers() {
  const listed = tasks.filter((task) => isDone(task) || task.unsaved || keeper.allowsBlanks);
  const focused = [...byId("answers").children].findIndex((row) => row.contains(document.activeElement));
  byId("resume").hidden = tasks.every(isDone) && !keeper.mayHaveMore();
  byId("answers-heading").hidden = byId("answers").hidden = !listed.length;
  byId("answers").replaceChildren(...listed.map(answerRow));
  byId("answers").children[focused]?.firstChild.focus();
}

function saidOf(task) {
  const value = givenValue(task);
  if (value === null) return word(isDone(task) ? "skipped" : "unanswered");
  const label = task.reply.earlier ?? scale.choices.find((choice) => choice.value === value)?.label;
  return label ? translated(label) : value;
}

function answerRow(task) {
  const answer = make("span", {}, make("bdi", {}, saidOf(task)), task.unsaved ? make("small", {}, word("not_saved")) : "");
  return make("li", {}, make("button", { onclick: () => goForward(() => ask(task, true)) }, make("bdi", {}, titleOf(task)), " ", answer));
}

function give(action, value = "") {
  keeper.keep(current, { action, value, predicate: action === "answer" ? (byId("predicate")?.value.trim() ?? "") : "" });
  redraw();
}

function choose(action, value) {
  if (isMovingOn) return;
  const answered = current;
  [isMovingOn, isEdited] = [true, false];
  give(action, value);
  const leave = () => current === answered && moveOn(firstOpenAfter(answered));
  goForward(() => {
    if (isByKey()) return leave();
    holdTaps();
    setTimeout(leave, CONFIRMING_MS);
  });
}

const firstOpenAfter = (task) => tasks.slice(tasks.indexOf(task) + 1).find((later) => !isDone(later));
const moveOn = (task) => (task ? ask(task) : keeper.runOut());
const resume = () => moveOn(tasks.find((task) => !isDone(task)));
const next = () => moveOn(tasks[tasks.indexOf(current) + 1]);

// Each step forward adds an entry to the browser's history, so that its Back has one to take.
let depth = history.state?.depth ?? 0;

function goForward(step) {
  if (!keepTyped()) return;
  try {
    history.pushState({ depth: ++depth }, "");
  } catch {
    // Browsers ration entries, and fast keys can use them up.
  }
  step();
}

function followHistory({ state }) {
  const isBack = (state?.depth ?? 0) < depth;
  depth = state?.depth ?? 0;
  if (!keepTyped()) return;
  if (!isBack) return current && !byId("next").hidden && next();
  const earlier = current ? tasks[tasks.indexOf(current) - 1] : !byId("rest").hidden && (listLeftAt ?? tasks.at(-1));
  if (current && isFromList) rest(tasks.every(isDone) ? "finished" : "stopped");
  else if (tasks.includes(earlier)) ask(earlier);
  else history.back();
}

// Someone who returns halfway through has questions behind them, but no history yet.
function startAsking() {
  if (!depth && tasks.some(isDone)) goForward(resume);
  else resume();
}

// Unicode lays each script's digits out in a run from 0 to 9, and some runs lie end to end.
function plainDigit(digit) {
  let steps = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0) - steps - 1))) steps++;
  return steps % 10;
}

const plainDigits = (value) => value.normalize("NFKC").replace(/\p{Nd}/gu, plainDigit).replace("٫", ".").replace("−", "-");
const typedValue = () => (scale.low === null ? typed.value : plainDigits(typed.value)).trim();

function isOnScale(value) {
  if (scale.low === null) return value !== "";
  // "1,000" could be one or a thousand.
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(value) || /^[+-]?[1-9]\d{0,2},\d{3}$/.test(value)) return false;
  const number = Number(value.replace(",", "."));
  return scale.low <= number && number <= scale.high && (Number.isInteger(number) || !scale.whole);
}

// Whether the question can be left: not while its field holds something off the scale.
function keepTyped() {
  if (!current || !isEdited) return true;
  if (typedValue() && !isOnScale(typedValue())) {
    markMistyped(true);
    return false;
  }
  isEdited = false;
  if (typedValue()) give("answer", typedValue());
  else if (givenValue(current) !== null) give("clear");
  return true;
}

function markMistyped(isMistyped) {
  if (!byId("mistyped")) return;
  const value = isMistyped && givenValue(current) !== null ? saidOf(current) : null;
  byId("mistyped").textContent = isMistyped ? `${word("off_scale")} ${value === null ? "" : word("answer_stays", { value })}` : "";
  typed.setCustomValidity(byId("mistyped").textContent);
  typed.ariaInvalid = isMistyped;
}

function takeKey(event) {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const key = plainDigits(event.key).replace(",", ".");
  const startingWith = (start) => scale.choices.filter((choice) => choice.key.startsWith(start));
  keyed = [keyed + key, key].find((start) => startingWith(start).length) ?? "";
  const place = scale.choices.findIndex((choice) => choice.key === keyed);
  if (place < 0) return;
  // 1 may be the start of 10, so it waits for Enter.
  if (startingWith(keyed).length > 1) byId("choices").children[place].focus();
  else choose("answer", scale.choices[place].value);
}

const isByKey = () => document.body.classList.contains("by-key");
addEventListener("pointerdown", () => document.body.classList.remove("by-key"), true);
addEventListener("keydown", (event) => {
  document.body.classList.add("by-key");
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (current && !typed) takeKey(event);
});
addEventListener("popstate", followHistory);
addEventListener("pagehide", keepTyped);
document.addEventListener("visibilitychange", keepTyped);
byId("card").addEventListener("submit", (event) => {
  event.preventDefault();
  if (typed && isOnScale(typedValue())) return choose("answer", typedValue());
  if (typed && keepTyped()) typed.focus();
});
typed?.addEventListener("input", () => {
  isEdited = true;
  markMistyped(false);
});
typed?.addEventListener("change", keepTyped);
byId("predicate")?.addEventListener("change", () => current && givenValue(current) && give("answer", givenValue(current)));
byId("skip").addEventListener("click", () => choose("decline"));
byId("clear").addEventListener("click", () => {
  give("clear");
  ask(current, isFromList);
});
byId("back").addEventListener("click", () => keepTyped() && ask(tasks[tasks.indexOf(current) - 1]));
byId("next").addEventListener("click", () => goForward(next));
byId("review").addEventListener("click", () => goForward(() => rest("stopped")));
byId("resume").addEventListener("click", () => goForward(resume));
addEventListener("worded", () => {
  drawChoices();
  if (current) drawQuestion();
  redraw();
});
