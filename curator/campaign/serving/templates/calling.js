// Requests under this page's own link, wherever a proxy has put it.
const ownPath = location.pathname.replace(/\/+$/, "");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Gives {ok, status, body}. The status is 0 when nothing came back from the server itself.
async function call(path, body) {
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), 15000);
  try {
    const posted = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(ownPath + path, { signal: giveUp.signal, redirect: "error", ...posted });
    return { ok: response.ok, status: response.status, body: response.status === 204 ? null : await response.json() };
  } catch {
    return { ok: false, status: 0, body: null };
  } finally {
    clearTimeout(timer);
  }
}
