// Replies on their way to the server. Each stays in the browser's storage until the server has said that it is safe.
const outbox = {
  waiting: new Map(),
  delivered: 0,
  trouble: null,
  isSending: false,
  retry: null,
  delay: 1000,

  get prefix() {
    return `curator-outbox/${state.key}/`;
  },

  restore() {
    for (const key of withStorage((storage) => Object.keys(storage).filter((key) => key.startsWith(this.prefix))) ?? []) {
      const entry = JSON.parse(localStorage.getItem(key));
      if (!(this.waiting.get(entry.id)?.revision >= entry.revision)) this.waiting.set(entry.id, entry);
    }
  },

  add(entry) {
    this.waiting.set(entry.id, entry);
    this.isForgetful = withStorage((storage) => storage.setItem(this.prefix + entry.id, JSON.stringify(entry))) === undefined;
    this.send();
  },

  // Unless the person has changed it meanwhile, in this tab or another.
  drop(entry) {
    if (this.waiting.get(entry.id) === entry) this.waiting.delete(entry.id);
    const key = this.prefix + entry.id;
    withStorage((storage) => JSON.parse(storage.getItem(key))?.revision <= entry.revision && storage.removeItem(key));
  },

  async send() {
    if (this.isSending) return;
    this.isSending = true;
    clearTimeout(this.retry);
    while (this.waiting.size && (await this.deliver(this.waiting.values().next().value))) redraw();
    this.isSending = false;
    this.delay = this.waiting.size ? Math.min(this.delay * 1.5, 10000) : 1000;
    if (this.waiting.size) this.retry = setTimeout(() => this.send(), this.delay);
    else this.trouble = null;
    redraw();
  },

  async deliver(entry) {
    const { action, value, predicate } = entry.reply;
    const said = { answer: { value, predicate }, decline: { skip: true }, clear: { clear: true } }[action];
    const { id, revision, wording, ifOpen } = entry;
    const { ok, status, body } = await call("/answers", { task_id: id, revision, wording, if_open: ifOpen, ...said });
    const isSaved = ok && body?.task_id === entry.id;
    const isRefused = ["off_scale", "reworded", "unknown_task", "bad_request", "withdrawn", "excluded"].includes(body?.error);
    this.trouble = isSaved || isRefused ? null : status === 507 ? "server_full" : "waiting";
    if (!this.trouble) this.drop(entry);
    if (isSaved) {
      this.delivered++;
      takeTask(body);
      keepUpWith(body);
    } else await heed(body?.error, entry);
    return !this.trouble;
  },
};

addEventListener("online", () => outbox.send());
addEventListener("beforeunload", (event) => outbox.waiting.size && event.preventDefault());
