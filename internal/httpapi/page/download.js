// Saving the rows. The CSV is that of the command line, in internal/output/csv.go, and a test compares the two.

import { el, withProps } from "./dom.js";
import { Numeral, stringify, textOf } from "./json.js";

/** NULL is nothing, and empty text is "". Text that a spreadsheet would take for a formula gets an apostrophe. */
function cell(value) {
  if (value == null) return "";
  let text = textOf(value);
  if (!(value instanceof Numeral) && /^[ \n]*[-=+@\t\r]/.test(text)) text = `'${text}`;
  return /^$|^ | $|[,"\r\n;\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const formats = {
  csv: (records, columns) => [columns, ...records.map((record) => columns.map((name) => record.get(name)))].map((row) => row.map(cell).join(",")),
  jsonl: (records, columns) => records.map((record) => stringify(new Map([...record].filter(([name]) => columns.includes(name))))),
};

export function download(answer, columns, format) {
  const lines = formats[format](answer.rows.map((row) => row.record), columns);
  const href = URL.createObjectURL(new Blob(lines.map((line) => `${line}\n`), { type: "application/octet-stream" }));
  withProps(el("a"), { href, download: `chunkdex-rows${answer.complete ? "" : "-incomplete"}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
