// The page's language, and what every script here builds on. Text only ever enters the page as text.
"use strict";
const byId = (id) => document.getElementById(id);
const page = JSON.parse(byId("page").textContent);
const mainLanguage = page.languages[page.language];
let language = page.language;

const text = (name) => page.languages[language][name] ?? mainLanguage[name];
const lookUp = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);
const translated = (label) => lookUp(page.languages[language].labels, label) ?? label;

function word(key, values = {}) {
  const wording = page.languages[language].words[key] ?? mainLanguage.words[key] ?? page.words[key];
  return wording.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The second tap of a double tap lands on whatever has just appeared, so for a moment no tap counts. Keys do.
const SETTLING_MS = 600;
const taps = { countFrom: 0, pressedAt: Infinity, timer: null };

function holdTaps() {
  taps.countFrom = performance.now() + SETTLING_MS;
  document.body.classList.add("settling");
  clearTimeout(taps.timer);
  taps.timer = setTimeout(() => document.body.classList.remove("settling"), SETTLING_MS);
}

// A finger that came down too early does not count when it lifts.
function dropEarlyTap(event) {
  if (event.detail && taps.pressedAt < taps.countFrom && !event.target.closest("header")) {
    event.preventDefault();
    event.stopPropagation();
  }
  taps.pressedAt = Infinity;
}

addEventListener("pointerdown", (event) => (taps.pressedAt = event.timeStamp), true);
addEventListener("pointercancel", () => (taps.pressedAt = Infinity), true);
addEventListener("click", dropEarlyTap, true);

function showScreen(name, heading) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== name;
  byId(heading).focus({ preventScroll: true });
  scrollTo(0, 0);
  holdTaps();
}

function warn(key) {
  Object.assign(byId("alert"), { hidden: !key, textContent: key ? word(key) : "" });
  if (key) byId("alert").dataset.word = key;
}

// The browser's storage, which may be full or forbidden. Then this gives undefined.
function withStorage(use) {
  try {
    return use(localStorage) ?? null;
  } catch {
    return undefined;
  }
}

function setLanguage(tag) {
  language = byId("language").value = tag;
  Object.assign(document.documentElement, { lang: tag, dir: page.languages[tag].direction });
  document.title = text("question") ?? word("sorry");
  byId("language").setAttribute("aria-label", word("language"));
  for (const element of document.querySelectorAll("[data-word]")) element.textContent = word(element.dataset.word);
  for (const element of document.querySelectorAll("[data-text]")) {
    Object.assign(element, { textContent: text(element.dataset.text) ?? "", hidden: !text(element.dataset.text) });
  }
  dispatchEvent(new Event("worded"));
}

function startWording() {
  const tags = Object.keys(page.languages);
  byId("language").append(...tags.map((tag) => make("option", { value: tag, lang: tag }, page.languages[tag].name)));
  byId("language").hidden = tags.length < 2;
  byId("language").addEventListener("change", ({ target }) => {
    withStorage((storage) => storage.setItem("curator-language", target.value));
    setLanguage(target.value);
    target.focus();
  });
  const offered = (wish) => tags.find((tag) => tag === wish) ?? tags.find((tag) => tag.split("-")[0] === wish?.split("-")[0]);
  const wishes = [withStorage((storage) => storage.getItem("curator-language")), ...navigator.languages];
  setLanguage(wishes.map(offered).find(Boolean) ?? page.language);
}
