// The rows, and the record that each opens into.

import { el, fill, icon, number, withProps } from "./dom.js";
import { Numeral, isNested, textOf } from "./json.js";
import { ALL, linkTo } from "./state.js";
import { highlight, matchedAt, spell } from "./values.js";

/** About as many characters as a cell shows. */
const CELL_WIDTH = 56;
/** About as many columns as a screen shows. */
const COLUMNS_IN_VIEW = 8;

/** In a wide table, moves the time and the columns that matched to where they are seen. */
function arrange(columns, rows, timeColumn) {
  if (columns.length <= COLUMNS_IN_VIEW) return columns;
  const rank = (name) => (name === timeColumn ? 0 : rows.some((row) => matchedAt(row, name)) ? 1 : 2);
  return columns.map((name) => [rank(name), name]).sort(([a], [b]) => a - b).map(([, name]) => name);
}

export function drawTable(table, answer, chosen, shown) {
  const rows = answer.rows.slice(0, shown);
  const columns = arrange(chosen, rows, answer.about.time_column);
  const isNumber = (value) => value instanceof Numeral || value == null || /^-?\d{1,15}(\.\d+)?$/.test(value);
  const classes = columns.map((name) => (rows.every((row) => isNumber(row.record.get(name))) ? ".number" : ""));
  const headings = columns.map((name, i) => withProps(el(`th${classes[i]}`, name), { scope: "col" }));
  fill(table.tHead, el("tr", el("th", el("span.unseen", "Open")), headings));

  const focused = rows.find((row) => row.button === document.activeElement);
  fill(table.tBodies[0], rows.map((row) => lines(row, answer, columns, classes)));
  focused?.button.focus({ preventScroll: true });
}

/** Returns a row's line, and its record if it is open. The row remembers that, as more arrive. */
function lines(row, answer, columns, classes) {
  const cells = columns.map((name, i) => {
    const value = row.record.get(name);
    const content = value === null ? el("span.null", "null") : value !== undefined && highlight(textOf(value), name, row, answer.state, CELL_WIDTH);
    return el(`td${classes[i]}`, content);
  });
  row.button = withProps(el("button", icon("open")), { type: "button", ariaLabel: "Whole record" });
  const line = el("tr.row", el("td", row.button), cells);
  let record = null;
  const show = () => {
    record?.remove();
    record = row.open ? el("tr.record", withProps(el("td", wholeRecord(row, answer)), { colSpan: columns.length + 1 })) : null;
    line.classList.toggle("open", Boolean(row.open));
    row.button.ariaExpanded = String(Boolean(row.open));
  };
  line.onclick = (event) => {
    if (!row.button.contains(event.target) && !getSelection().isCollapsed) return; // text is being selected
    row.open = !row.open;
    show();
    if (record) line.after(record);
  };
  show();
  return [line, record];
}

/** Yields each value that has no others within it, with its label and the path that a search names it by. */
function* leaves(value, label, path) {
  const within = (outer, name) => (outer === null ? name : `${outer}.${name}`);
  if (value instanceof Map && value.size) {
    for (const [name, member] of value) yield* leaves(member, within(label, name), within(path, name));
  } else if (Array.isArray(value) && value.length) {
    for (const [i, item] of value.entries()) yield* leaves(item, `${label}[${i}]`, path);
  } else if (path !== null) {
    yield { value, label, path };
  }
}

function wholeRecord(row, { state, summary }) {
  // A value is looked for everywhere if this search was. Otherwise that could be a long scan, so its own column is searched.
  const everywhere = summary?.searches_all && !state.inWords;
  const fields = [...leaves(row.record, null, null)].map(({ value, label, path }) => {
    const text = textOf(value);
    if (value === null || isNested(value) || text === "") return [el("dt", label), el("dd.null", text || "empty")];
    const href = linkTo({ q: spell(text), scope: everywhere && /\w/.test(text) ? ALL : path, newest: state.newest });
    return [el("dt", label), el("dd", withProps(el("a", highlight(text, path, row, state)), { href, title: "Search for this" }))];
  });
  const { file, version, row: index } = row.origin;
  return el("div", el("dl", fields), el("p.origin", `Row ${number(index)}, counting from 0, of `, el("code", file), " at version ", el("code", version)));
}

/** Moves between rows with the arrow keys. */
export function onTableKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = [...event.currentTarget.querySelectorAll(".row button")];
  const at = buttons.indexOf(event.target);
  if (step && at >= 0) {
    event.preventDefault();
    buttons[at + step]?.focus();
  }
}
