// The card above the rows: what was searched, whether the answer is complete, and what it took.

import { age, banner, count, el, instant, number, prose, size, withProps } from "./dom.js";
import { ALL, linkTo } from "./state.js";

const MOST_NAMED = 3;

export function verdict(answer, retry) {
  const { rows, summary, error } = answer;
  const found = count(rows.length, "row");
  const button = (label, onclick) => withProps(el("button", label), { type: "button", onclick });
  if (answer.running) {
    const words = [el("h2", "Searching…"), searched(answer)];
    return banner("running", words, button("Stop", () => answer.stop()));
  }
  if (error) {
    const title = error.code === "bad-request" ? "This search cannot be run" : "The search failed";
    return banner("error", [el("h2", title), el("p.cause", prose(error.message)), searched(answer), error.code !== "bad-request" && button("Try again", retry)]);
  }
  const details = [searched(answer), notes(answer), unread(summary), unmatched(answer) ?? allValues(answer)];
  if (!answer.complete) {
    const title = el("h2", rows.length ? found : "No rows so far", el("small", "Incomplete"));
    return banner("incomplete", [title, causes(answer).map((cause) => el("p.cause", prose(cause))), details], saving(answer));
  }
  if (rows.length) return banner("complete", [el("h2", found, el("small", "Complete")), details], saving(answer));
  const widen = summary.searched && [
    el("p", "Other columns were not searched."),
    withProps(el("a.button", "Search all columns"), { href: linkTo({ ...answer.state, scope: ALL }) }),
  ];
  return banner("none", [el("h2", "No match"), details, widen], saving(answer));
}

function causes({ summary, stopped, tooMany, ranked, state }) {
  const which = ranked ? `These are the ${state.newest ? "newest" : "oldest"}.` : "These are the first that were found.";
  return [
    tooMany && `More rows match than this page holds. ${which} Narrow the time range or add a filter to see the others.`,
    !summary && (stopped ? "You stopped the search, so rows may be missing." : "The answer was cut short, so rows may be missing."),
    summary?.error && `Rows may be missing: ${summary.error}`,
    summary?.unread_files > 0 && "Rows may be missing, since not every file was read.",
  ].filter(Boolean);
}

function codes(texts) {
  const shown = texts.slice(0, MOST_NAMED).map((text, i) => [i > 0 && ", ", el("code", text.length > 80 ? `${text.slice(0, 80)}…` : text)]);
  return [shown, texts.length > MOST_NAMED && ` and ${number(texts.length - MOST_NAMED)} more`];
}

function searched({ state, values, summary, running, error }) {
  const verb = running ? "Looking for " : error ? "Asked for " : "Searched for ";
  const parts = [verb, values.length ? codes(values) : state.q.trim() ? "no value" : "all rows"];
  if (values.length) {
    const columns = summary?.searched ?? (state.scope && state.scope !== ALL && [state.scope]);
    if (columns) parts.push(" in ", columns.map((name, i) => [i > 0 && ", ", el("code", name)]));
    else if (summary?.searches_all || state.scope === ALL) parts.push(" in all columns");
    parts.push(state.ignoreCase && ", in any letter case", state.inWords && ", also inside words");
  }
  for (const [name, word] of [["since", "from"], ["until", "until"]]) {
    if (state[name].trim()) parts.push(`, ${word} ${summary?.[name] ? `${instant(summary[name])} UTC` : state[name]}`);
  }
  return el("p", parts, state.where.trim() && [", where ", el("code", state.where)], ".");
}

/** Lists all the values where the sentence has only counted some. */
function allValues({ values }) {
  return values.length > MOST_NAMED && folded(`All ${number(values.length)} values`, values.map((value) => el("code", value)), false);
}

function notes({ summary, about }) {
  if (!summary) return null;
  const lastListed = summary.listed_in_full ? `was last listed in full ${age(summary.listed_in_full)}` : "has never been listed in full";
  const staleness = about.limits.staleness_seconds;
  return [
    summary.listing === "partial" && el("p", `Only some folders were checked for new files. The dataset ${lastListed}.`),
    staleness > 0 && el("p", `Files of the last ${count(staleness, "second")} may not have been searched.`),
    summary.warnings.map((warning) => el("p.warning", "Warning: ", prose(warning))),
  ];
}

function folded(title, items, open) {
  return withProps(el("details", el("summary", title), el("ul", items.map((item) => el("li", item)))), { open });
}

function unread(summary) {
  if (!summary?.unread_files) return null;
  const files = summary.unread.map((file) => [el("code", file.name || file.uri), " ", prose(file.reason)]);
  if (summary.unread_files > files.length) files.push(`and ${number(summary.unread_files - files.length)} more`);
  return folded(`${count(summary.unread_files, "file")} not read`, files, true);
}

/** Names the values of a list that no row holds, which only a complete answer can tell. */
function unmatched({ rows, values, complete }) {
  const found = new Set(rows.flatMap((row) => row.values));
  const missing = values.filter((value) => !found.has(value));
  if (!complete || !rows.length || !missing.length || !values.some((value) => found.has(value))) return null;
  return folded(`No match for ${number(missing.length)} of ${count(values.length, "value")}`, missing.map((value) => el("code", value)), false);
}

function saving({ summary, about, complete }) {
  if (!summary) return null;
  const { bytes, ms } = summary.cost;
  const took = ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
  const times = bytes ? about.bytes / bytes : Infinity;
  const scanned = summary.scanned_files > 0 && ` · scanned ${count(summary.scanned_files, "file")}`;
  if (!summary.version) return el("div.saving", el("strong", "No index, so files were scanned"), el("span", `Read ${size(bytes)} in ${took}`, scanned));
  // Only a complete answer can credit the index with what was not read.
  let title = complete ? "The index saved little here" : "Read so far";
  if (complete && summary.scanned_files >= summary.recorded_files) title = "No index narrowed this down";
  else if (complete && times >= 1.25) title = `The index saved ${times >= 1000 ? "over 99.9" : (Math.floor(1000 - 1000 / times) / 10).toFixed(1)}% of the reading`;
  const level = el("i");
  level.style.width = `${Math.min(100 / times, 100)}%`;
  return el("div.saving", el("strong", title), el("div.gauge", level), el("span", `${size(bytes)} of ${size(about.bytes)} · ${took}`, scanned));
}
