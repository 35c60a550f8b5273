// The second view: the indexes, how fresh they are, and the files that cannot be read.

import { age, banner, count, el, instant, number, prose, size } from "./dom.js";

const MOST_FILES = 100;

export function statusView(status) {
  const { indexes, unreadable, changed, gone } = status;
  const figures = [["Files", number(status.files)], ["Rows", number(status.rows)], ["Data", size(status.data_bytes)], ["Index", size(status.index_bytes)]];
  const mono = (text) => el("span.mono", text);
  const state = (index) => el(index.state === "current" ? "span.pill.current" : "span.pill", index.state, index.lacking_files > 0 && ` by ${count(index.lacking_files, "file")}`);
  const named = (list, label) => (list.names ?? []).map((name) => [mono(name), label]);
  const skipped = Object.entries(status.skipped ?? {});
  return [
    headline(status),
    el("dl.figures", figures.map(([name, figure]) => el("div.card", el("dt", name), el("dd", figure)))),
    panel("Indexes", ["Name", "Columns", "Size", "State"], indexes.map((index) => [mono(index.name), mono(index.columns?.join(", ") ?? "all"), size(index.bytes), state(index)])),
    panel("Unreadable files", ["File", "Reason"], unreadable.map((file) => [mono(file.name), prose(file.reason)])),
    panel("Since the last refresh", ["File", "Change"], [...named(status.new, "new"), ...named(changed, "changed"), ...named(gone, "gone")], status.new.count + changed.count + gone.count),
    panel("Not taken for data", ["File", "Reason"], skipped.flatMap(([reason, list]) => named(list, reason)), skipped.reduce((sum, [, list]) => sum + list.count, 0)),
  ];
}

function headline(status) {
  const lacking = status.new.count + status.changed.count;
  const behind = lacking + status.gone.count > 0 || status.indexes.some((index) => index.state === "behind");
  const unreadable = status.unreadable.length;
  const title = unreadable ? `${count(unreadable, "file")} cannot be read` : behind ? "The index is behind the folder" : "The index is up to date";
  return banner(unreadable ? "incomplete" : behind ? "none" : "complete", [
    el("h2", title),
    unreadable > 0 && el("p.cause", "Answers are incomplete until such files are mended or left out."),
    behind && el("p.cause", `${number(status.new.count)} new, ${number(status.changed.count)} changed and ${number(status.gone.count)} gone. Searches scan what the index lacks, which only makes them slower.`),
    el("p", `Version ${status.version} of `, el("code", status.index), ` was committed ${age(status.committed)}, at ${instant(status.committed)} UTC.`),
    status.warnings?.map((warning) => el("p.warning", "Warning: ", prose(warning.replace(/ \[advice:[a-z-]+\]$/, "")))),
  ]);
}

function panel(title, headings, rows, total = rows.length) {
  if (!total) return null;
  rows = rows.slice(0, MOST_FILES);
  if (total > rows.length) rows.push([el("span.muted", `and ${number(total - rows.length)} more`), ""]);
  const table = el("table", el("thead", el("tr", headings.map((name) => el("th", name)))), el("tbody", rows.map((row) => el("tr", row.map((cell) => el("td", cell))))));
  return el("section.card.panel", el("h2", title), el("div.scroller", table));
}
