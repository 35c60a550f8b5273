// Reading what is pasted into the box, and showing where it matched.

import { el } from "./dom.js";

const trim = (text) => text.replace(/^[\s\u200b]+|[\s\u200b]+$/g, "");
const item = / *(?:"((?:[^"]|"")*)"|'([^'\n]*)') *(?=[,;\t\r\n]|$)|[^,;\t\r\n]+/g;

/** Words are a list if each looks like an id or an address. Others are a phrase, as is a date with its time. */
function words(text) {
  const parts = text.split(/\s+/);
  return parts.every((part) => /[\d@]/.test(part)) && !/^\d+[-/.]\d+[-/.]\d+ \d+:/.test(text) ? parts : [text];
}

/**
 * Returns the values in a text, each once. A comma may also be part of a value, so the lines
 * that were changed come back too, as wholes: searching for both misses nothing.
 */
export function splitValues(text) {
  const list = trim(text).replace(/^[[(]\s*(["'\d][^]*)[\])]$/, "$1"); // as copied from JSON or SQL
  const values = new Set();
  for (const [bare, quoted, singlyQuoted] of list.matchAll(item)) {
    for (const value of quoted === undefined && singlyQuoted === undefined ? words(trim(bare)) : [singlyQuoted ?? quoted.replaceAll('""', '"')]) {
      if (value) values.add(value);
    }
  }
  const mayBeValue = (line) => line.length <= 1000 && /[\p{L}\p{N}]/u.test(line) && !/^"(?:[^"]|"")*"?,?$/.test(line);
  const wholes = new Set(text.split("\n").map(trim).filter((line) => !values.has(line) && mayBeValue(line)));
  return { values: [...values], wholes: [...wholes] };
}

/** Returns the text for the box that means just this value. */
export function spell(value) {
  const { values, wholes } = splitValues(value);
  return values.length === 1 && values[0] === value && !wholes.length ? value : `"${value.replaceAll('"', '""')}"`;
}

function patternOf(value, state) {
  const hex = value.replace(/^urn:uuid:|[-{}]/gi, "");
  if (/^[\da-f]{32}$/i.test(hex)) return new RegExp(hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-?$2-?$3-?$4-?"), "gi");
  const edge = (character, guard) => (!state.inWords && /[A-Za-z\d]/.test(character) ? guard : "");
  const literal = value.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return new RegExp(edge(value[0], "(?<![A-Za-z\\d])") + literal + edge(value.at(-1), "(?![A-Za-z\\d])"), state.ignoreCase ? "giu" : "gu");
}

/** Reports whether the service says that a row matched at a path, within it, or in what holds it. */
export function matchedAt(row, path) {
  path = path.toLowerCase();
  return row.places.some((place) => place === path || place.startsWith(`${path}.`) || path.startsWith(`${place}.`));
}

/** Returns a cell's text with the row's values marked. Of a text longer than most, it keeps the part around the first. */
export function highlight(text, path, row, state, most = Infinity) {
  let spans = [];
  if (matchedAt(row, path)) {
    spans = row.values.flatMap((value) => [...text.matchAll(patternOf(value, state))].map((m) => [m.index, m.index + m[0].length]));
    spans.sort((a, b) => a[0] - b[0]);
    // A number or a time matches by value, however it is spelled.
    if (!spans.length && row.places.includes(path.toLowerCase()) && !Array.isArray(row.record.get(path)) && /^[-+\d]/.test(text)) spans = [[0, text.length]];
  }
  const lead = 12;
  let at = text.length > most && spans[0]?.[1] > most ? Math.max(spans[0][0] - lead, 0) : 0;
  const end = at + 4 * most; // the style sheet cuts it sooner
  const parts = [at > 0 && "…"];
  for (const [from, to] of spans) {
    if (to > at && from < end) {
      parts.push(text.slice(at, from), el("mark", text.slice(Math.max(from, at), to)));
      at = to;
    }
  }
  return [parts, text.slice(at, end)];
}
