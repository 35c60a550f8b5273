// Shows whatever the URL's fragment says. The form, the links and the browser's history only change that.

import { Answer } from "./answer.js";
import { get, setToken, token } from "./api.js";
import { banner, byId, count, el, fill, prose, size, withProps } from "./dom.js";
import { resultsOf } from "./results.js";
import { ALL, asksSomething, linkTo, readState } from "./state.js";
import { statusView } from "./status.js";
import { verdict } from "./verdict.js";

const REDRAW_MILLIS = 120;

const form = byId("search");
const box = form.elements.q;
const fields = [...form.elements].filter((field) => field.name);

let about = null;
let columns = [];
/** Ends the work of the view that is being left. */
let leaving = new AbortController();

function showOnly(id) {
  for (const view of ["sign-in", "search-view", "status-view"]) byId(view).hidden = view !== id;
  byId("sign-out").hidden = !token || id === "sign-in";
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const state = readState();
  const ofIndex = state.view === "index";
  const place = byId(ofIndex ? "status-view" : "verdict");
  byId("to-search").ariaCurrent = ofIndex ? null : "page";
  byId("to-status").ariaCurrent = ofIndex ? "page" : null;
  fillForm(state);
  byId("results").hidden = true;
  byId("welcome").hidden = asksSomething(state);
  fill(place, (ofIndex || asksSomething(state)) && banner("running", el("h2", "Loading…")));
  showOnly(ofIndex ? "status-view" : "search-view");
  fitBox();
  if (!ofIndex && !asksSomething(state)) box.focus();
  try {
    if (!about) await learnDataset(signal);
    if (ofIndex) fill(place, statusView(await get("status", signal)));
    else if (asksSomething(state)) await search(state, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "unauthorized") return askForToken();
    const noIndex = error.code === "no-index";
    const words = [el("h2", noIndex ? "This dataset has no index" : "The dataset cannot be read"), el("p.cause", prose(error.message))];
    fill(place, banner(noIndex ? "none" : "error", [words, noIndex && el("p", "Searches still work, by scanning the files.")]));
  }
}

async function learnDataset(signal) {
  about = await get("about", signal);
  withProps(byId("dataset"), { textContent: about.data, title: about.data });
  const holds = `${count(about.rows, "row")} in ${count(about.files, "file")} (${size(about.bytes)}) are indexed.`;
  byId("holds").textContent = about.version ? holds : "This dataset has no index, so searches scan its files.";
  offerScopes(form.elements.scope.value);
  // With no index this would read the files, and the list is only a convenience.
  if (about.version) get("columns").then(learnColumns, () => {});
}

function learnColumns(found) {
  columns = found.filter(({ types }) => types.join() !== "struct").map(({ name }) => name);
  offerScopes(form.elements.scope.value);
}

async function search(state, signal) {
  const answer = new Answer(state, about);
  const drawResults = resultsOf(answer, show);
  let timer = null;
  const draw = () => {
    timer = null;
    if (!signal.aborted) drawResults();
  };
  signal.addEventListener("abort", () => answer.stop());
  fill(byId("verdict"), verdict(answer, show));
  await answer.run(() => (timer ??= setTimeout(draw, REDRAW_MILLIS)));
  clearTimeout(timer);
  if (answer.error?.code === "unauthorized") throw answer.error;
  // The dataset's size, which the saving is measured against, changes with its version.
  if (answer.summary && answer.summary.version !== about.version) await learnDataset(signal).then(() => (answer.about = about), () => {});
  if (!signal.aborted) fill(byId("verdict"), verdict(answer, show));
  draw();
}

function askForToken() {
  showOnly("sign-in");
  byId("sign-in").classList.toggle("wrong", Boolean(token));
  byId("token-problem").textContent = token ? "That token is wrong, or no longer valid." : "";
  setToken("");
  withProps(byId("token"), { value: "" }).focus();
}

function offerScopes(chosen) {
  const names = new Set([...columns, chosen].filter((name) => name && name !== ALL));
  const own = names.size > 0 && withProps(el("optgroup", [...names].map((name) => new Option(name, name))), { label: "One column" });
  const usual = new Option(about?.version === 0 ? "Anywhere" : "Indexed columns", "");
  fill(form.elements.scope, usual, new Option("All columns", ALL), own).value = chosen;
}

function fillForm(state) {
  offerScopes(state.scope);
  for (const field of fields) field[field.type === "checkbox" ? "checked" : "value"] = state[field.name];
  byId("to-search").href = linkTo({ ...state, view: "" });
  byId("to-status").href = linkTo({ ...state, view: "index" });
}

function formState() {
  return { ...readState(), ...Object.fromEntries(fields.map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value])) };
}

function fitBox() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

form.onsubmit = (event) => {
  event.preventDefault();
  const link = linkTo(formState());
  if (link !== linkTo(readState())) history.pushState(null, "", link);
  show();
};
form.onchange = ({ target }) => {
  if (target.type === "checkbox" && asksSomething(formState())) form.requestSubmit();
};
box.oninput = fitBox;
box.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
};
document.onkeydown = (event) => {
  if (event.key === "/" && !event.target.matches("input:not([type=checkbox]), textarea") && !byId("search-view").hidden) {
    event.preventDefault();
    box.focus();
    box.select();
  }
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  show();
};
byId("sign-out").onclick = () => {
  setToken("");
  location.replace(location.pathname); // which also clears the rows
};
window.onresize = fitBox;
window.onhashchange = show;
show();
