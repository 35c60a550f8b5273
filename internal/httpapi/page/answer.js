// One search, from its question to its summary.

import { lookup } from "./api.js";
import { ALL } from "./state.js";
import { splitValues } from "./values.js";

/** The most rows that the page holds. */
const MOST_ROWS = 5000;

export class Answer {
  rows = [];
  running = true;
  /** More rows match than the page holds. */
  tooMany = false;
  /** The rows are then the first in the order of time, and not just any. */
  ranked = false;
  summary = null;
  error = null;
  stopped = false;
  #abort = new AbortController();

  constructor(state, about) {
    Object.assign(this, { state, about }, splitValues(state.q));
  }

  /** Calls changed as rows arrive, and a last time when it has ended. */
  async run(changed) {
    const most = Math.max(Math.min(MOST_ROWS, this.about.limits.rows - 1), 1);
    const question = { ...this.#question(), limit: most + 1 };
    try {
      this.summary = await lookup(question, this.#abort.signal, (row) => {
        if (this.rows.length < most) this.rows.push(row);
        else this.tooMany = true;
        changed();
      });
      if (this.tooMany && this.about.time_column) await this.#rank(question, most);
    } catch (error) {
      if (!this.stopped) this.error = error;
    }
    this.running = false;
    changed();
  }

  stop() {
    this.stopped = this.running;
    this.#abort.abort();
  }

  #question() {
    const { state, values } = this;
    const question = { origin: true, time_from: this.about.time_column };
    for (const name of ["since", "until", "where"]) question[name] = state[name].trim() || undefined;
    if (state.q.trim()) {
      Object.assign(question, { values: [...values, ...this.wholes], matches: true, ignore_case: state.ignoreCase, contains: state.inWords });
      if (state.scope === ALL) question.all = true;
      else if (state.scope) question.key = [state.scope];
    }
    return question;
  }

  /** Rows come in no order, so of too many the page has an arbitrary few. This replaces them, if it can, by the first. */
  async #rank(question, most) {
    const rows = [];
    const order = `${this.about.time_column}:${this.state.newest ? "desc" : "asc"}`;
    const summary = await lookup({ ...question, order_by: [order] }, this.#abort.signal, (row) => rows.push(row)).catch(() => null);
    if (summary && !summary.error) Object.assign(this, { summary, rows: rows.slice(0, most), ranked: true });
  }

  get complete() {
    return Boolean(this.summary?.complete) && !this.tooMany;
  }

  /** Puts the rows in order of time. Those that have none come last, as they lie in their files. */
  sort(newest) {
    const byOrigin = ({ origin: a }, { origin: b }) => (a.file === b.file ? a.row - b.row : a.file < b.file ? -1 : 1);
    const byTime = (a, b) => (a.millis - b.millis || a.fraction - b.fraction) * (newest ? -1 : 1);
    this.rows.sort((a, b) => isNaN(a.millis) - isNaN(b.millis) || byTime(a, b) || byOrigin(a, b));
  }

  /** Returns every column that any row has, in order of first appearance. */
  columns() {
    const names = new Set();
    for (const row of this.rows) for (const name of row.record.keys()) names.add(name);
    return [...names];
  }
}
