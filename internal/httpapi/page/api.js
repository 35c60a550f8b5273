// Requests to the service. Ids travel only in bodies, and the token only in a header.

import { parse } from "./json.js";

/** An error that the service gave, with its code. */
export class Refusal extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

// A browser may forbid storage. The token then lasts until the page is loaded again.
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export let token = stored((storage) => storage.getItem("token")) ?? "";

export function setToken(text) {
  token = text;
  stored((storage) => storage.setItem("token", text));
}

async function send(route, options) {
  // A header is bytes, which fetch takes as characters.
  const headers = token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
  const response = await fetch(`v1/${route}`, { ...options, headers }).catch(() => {
    throw new Refusal("The service cannot be reached.", "unreachable");
  });
  if (response.ok) return response;
  const { error, code } = await response.json().catch(() => ({}));
  throw new Refusal(error ?? `The service answered with status ${response.status}.`, code);
}

export const get = async (route, signal) => (await send(route, { signal })).json();

/** Gives each row of a lookup to onRow as it arrives. Returns the summary, or null if the answer was cut short. */
export async function lookup(question, signal, onRow) {
  const response = await send("lookup", { method: "POST", body: JSON.stringify(question), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return null;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith('{"summary":')) return JSON.parse(line).summary;
      onRow(rowOf(parse(line), question.matches));
    }
  }
}

/** Takes the columns that origin and matches added out of the record. */
function rowOf(line, matched) {
  const record = line.get("row");
  const take = (name) => {
    const value = record.get(name);
    record.delete(name);
    return value;
  };
  const time = line.get("time") ?? "";
  const origin = { file: take("_file"), version: take("_version"), row: Number(take("_row").digits) };
  return {
    record,
    origin,
    values: matched ? take("_values") : [],
    places: matched ? take("_columns").map((path) => path.toLowerCase()) : [],
    millis: Date.parse(time), // NaN if the row has no time
    fraction: Number(time.match(/\.\d+/)?.[0] ?? 0),
  };
}
