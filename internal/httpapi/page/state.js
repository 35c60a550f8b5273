// What the page shows is all in the URL's fragment, which browsers keep from the server.

/** The scope that means every column. No scope means wherever the indexes say, and any other is a column. */
export const ALL = "*";

const texts = ["q", "scope", "since", "until", "where", "view"];
const switches = ["ignoreCase", "inWords", "newest"];

export function readState() {
  const params = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries([
    ...texts.map((name) => [name, params.get(name) ?? ""]),
    ...switches.map((name) => [name, params.has(name)]),
    ["hide", params.getAll("hide")],
  ]);
}

export function linkTo(state) {
  const pairs = [
    ...texts.filter((name) => state[name]).map((name) => [name, state[name]]),
    ...switches.filter((name) => state[name]).map((name) => [name, "1"]),
    ...(state.hide ?? []).map((column) => ["hide", column]),
  ];
  return `#${new URLSearchParams(pairs)}`;
}

export const asksSomething = (state) => [state.q, state.where, state.since, state.until].some((text) => text.trim());
