// The card of rows, and its toolbar.

import { byId, count, el, fill, number, withProps } from "./dom.js";
import { download } from "./download.js";
import { drawHistogram } from "./histogram.js";
import { linkTo } from "./state.js";
import { drawTable, onTableKey } from "./table.js";

/** How many more rows are drawn at a time. */
const PAGE_ROWS = 200;

/** Returns what draws an answer's rows as they are then. It keeps the toolbar's choices in the answer's state, and in the URL. */
export function resultsOf(answer, askAgain) {
  const { state } = answer;
  let shown = PAGE_ROWS;
  let offered = "";
  const visible = () => answer.columns().filter((name) => !state.hide.includes(name));
  const change = (choices) => history.replaceState(null, "", linkTo(Object.assign(state, choices)));

  function offerColumns(columns) {
    const choice = (name) => {
      const onchange = ({ target }) => {
        change({ hide: target.checked ? state.hide.filter((other) => other !== name) : [...state.hide, name] });
        draw();
      };
      return el("label", withProps(el("input"), { type: "checkbox", checked: !state.hide.includes(name), onchange }), name);
    };
    if (offered !== JSON.stringify(columns)) fill(byId("column-choices"), columns.map(choice)); // or the focus would be lost
    offered = JSON.stringify(columns);
  }

  function draw() {
    byId("results").hidden = !answer.rows.length;
    answer.sort(state.newest);
    const [all, columns] = [answer.columns(), visible()];
    offerColumns(all);
    fill(byId("columns").firstElementChild, columns.length < all.length ? `Columns: ${columns.length} of ${all.length}` : "Columns");
    withProps(byId("order"), { hidden: !answer.about.time_column, textContent: state.newest ? "Newest first" : "Oldest first" });
    drawHistogram(byId("histogram"), answer.rows, state);
    drawTable(byId("rows"), answer, columns, shown);
    const rest = answer.rows.length - shown;
    withProps(byId("more"), { hidden: rest <= 0, textContent: `Show ${number(Math.min(rest, PAGE_ROWS))} more, of ${count(rest, "row")}` });
  }

  byId("order").onclick = () => {
    change({ newest: !state.newest });
    if (answer.tooMany) askAgain();
    else draw();
  };
  byId("more").onclick = () => {
    shown += PAGE_ROWS;
    draw();
  };
  for (const button of byId("download").querySelectorAll("button")) {
    button.onclick = () => {
      download(answer, visible(), button.value);
      closeMenu(byId("download"));
    };
  }
  return draw;
}

function closeMenu(menu) {
  if (menu.contains(document.activeElement)) menu.firstElementChild.focus();
  menu.open = false;
}

byId("rows").onkeydown = onTableKey;

byId("copy-link").onclick = async ({ target }) => {
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy link"), 1500);
  } catch {
    prompt("Copy this link", location.href); // plain HTTP has no clipboard
  }
};

for (const menu of document.querySelectorAll(".menu")) {
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenu(menu));
  document.addEventListener("click", ({ target }) => menu.contains(target) || (menu.open = false));
}
