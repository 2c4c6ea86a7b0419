// The offline page keeps replies in this browser, and saves them as a file that `collect` reads.
for (const { dataset, textContent } of byId("answers").children) {
  tasks.push({ id: dataset.task, key: dataset.key, person: dataset.person, title: textContent, titles: JSON.parse(dataset.titles ?? "{}") });
}
const savedKey = `curator-saved-${tasks[0].key}`;
let savedText = null;

const keeper = {
  allowsBlanks: true,
  mayHaveMore: () => false,
  total: () => tasks.length,
  person: () => page.person,
  runOut: () => rest(tasks.every(isDone) ? "finished" : "stopped"),

  keep(task, reply) {
    if (["action", "value", "predicate"].every((part) => reply[part] === task.reply?.[part])) return;
    task.reply = { ...reply, answered_at: new Date().toISOString() };
    if (withStorage((storage) => storage.setItem(`curator-${task.key}`, JSON.stringify(task.reply))) === undefined) warn("forgetful");
  },

  draw() {
    const isStale = savedText !== null && savedText !== answersText();
    byId("status").textContent = word("done_of", { number: tasks.filter(isDone).length, total: tasks.length });
    byId("file-status").textContent = savedText === null ? "" : word(isStale ? "file_out_of_date" : "file_saved");
    byId("file-status").classList.toggle("notice", isStale);
    byId("copy").value = answersText();
    // Under a question, but above the list of answers, which may be long.
    const above = byId(current ? "review" : "how-to-send");
    if (above.nextElementSibling !== byId("saving")) above.after(byId("saving"));
  },
};

function cell(value) {
  // The file may be opened in a spreadsheet, which must not take an answer for a formula.
  const guard = /^\s*[=+\-@]/.test(value) && Number.isNaN(Number(value.replace(",", "."))) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

function answersText() {
  const columns = ["action", "value", ...(byId("predicate") ? ["predicate"] : []), "answered_at"];
  const written = (reply) => (reply.action === "decline" ? { ...reply, value: page.cant_answer } : reply);
  const rows = tasks.filter((task) => task.reply).map((task) => [task.id, ...columns.map((name) => cell(written(task.reply)[name])), page.wording]);
  return [["task_id", ...columns, "wording"], ...rows].map((row) => row.join(",") + "\r\n").join("");
}

function save() {
  if (!keepTyped()) return typed.focus();
  if (!tasks.some((task) => task.reply)) return void (byId("file-status").textContent = word("nothing_to_save"));
  const href = URL.createObjectURL(new Blob(["\ufeff", answersText()], { type: "text/csv" }));
  make("a", { href, download: page.answers_file }).click();
  noteSaved();
  holdTaps();
}

function noteSaved() {
  savedText = answersText();
  withStorage((storage) => storage.setItem(savedKey, savedText));
  keeper.draw();
}

function restore() {
  savedText = withStorage((storage) => storage.getItem(savedKey)) ?? savedText;
  for (const task of tasks) task.reply = withStorage((storage) => JSON.parse(storage.getItem(`curator-${task.key}`))) ?? task.reply;
}

byId("save").addEventListener("click", save);
byId("copy").addEventListener("copy", () => setTimeout(noteSaved));
// A page that is open twice must not save without the answers given in its other tab.
addEventListener("storage", () => {
  restore();
  if (current && !isEdited) fillFields();
  redraw();
});
restore();
startWording();
startAsking();
