// The rows over time. A bar leads to the same search within its stretch.

import { count, el, fill, instant, number, withProps } from "./dom.js";
import { linkTo } from "./state.js";

const [MOST_BARS, LEAST_BARS] = [72, 30];
const units = [["second", 1e3, 1, 5, 15], ["minute", 6e4, 1, 5, 15], ["hour", 36e5, 1, 3, 6, 12], ["day", 864e5, 1, 2, 7, 30, 91, 365, 3650, 36500]];
const steps = units.flatMap(([unit, millis, ...sizes]) => sizes.map((n) => ({ millis: n * millis, name: n === 1 ? unit : count(n, unit) })));

export function drawHistogram(figure, rows, state) {
  const times = rows.map((row) => row.millis).filter(Number.isFinite);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  figure.hidden = !times.length;
  if (!times.length) return;
  const step = steps.find(({ millis }) => (last - first) / millis < MOST_BARS) ?? steps.at(-1);
  const slot = (time) => Math.floor(time / step.millis);
  const used = slot(last) - slot(first) + 1;
  const margin = Math.ceil(Math.max(LEAST_BARS - used, 0) / 2);
  const counts = new Array(used + 2 * margin).fill(0);
  for (const time of times) counts[slot(time) - slot(first) + margin]++;

  const most = Math.max(...counts);
  const start = (bar) => instant((slot(first) - margin + bar) * step.millis);
  const bars = counts.map((n, bar) => {
    if (!n) return el("span");
    const level = el("i");
    level.style.height = `${(100 * n) / Math.max(most, 3)}%`;
    const href = linkTo({ ...state, since: start(bar), until: start(bar + 1) });
    return withProps(el("a", level), { href, title: `${count(n, "row")} from ${start(bar)}`, tabIndex: -1 }); // keyboards have From and Until
  });
  const untimed = rows.length > times.length && ` · ${number(rows.length - times.length)} with no time`;
  const caption = el("figcaption", el("span", start(0)), el("span", `Rows per ${step.name}`, most > 1 && `, up to ${number(most)}`, untimed), el("span", `${start(counts.length)} UTC`));
  fill(figure, withProps(el("div.bars", bars), { ariaHidden: "true" }), caption);
}
