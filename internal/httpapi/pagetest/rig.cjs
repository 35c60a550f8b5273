// A dataset, the real program serving it on loopback, and headless Chromium. .ci/page runs the tests.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after } = require("node:test");
const { chromium } = require("playwright-core");

const program = process.env.CHUNKDEX_BINARY;
const env = { ...process.env, CHUNKDEX_INDEX: "", CHUNKDEX_TOKEN: "", CHUNKDEX_QUERY_TOKEN: "" };
const root = fs.mkdtempSync(path.join(os.tmpdir(), "chunkdex-page-"));
const servers = [];

const browser = chromium.launch({
  executablePath: process.env.CHUNKDEX_CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});

after(async () => {
  for (const server of servers) server.kill();
  await (await browser).close();
  fs.rmSync(root, { recursive: true });
});

const chunkdex = (...args) => execFileSync(program, args, { env, cwd: root, encoding: "utf8", stdio: "pipe" });

function write(name, content) {
  fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
  fs.writeFileSync(path.join(root, name), content);
}

/** Returns the address of a new server of a folder. */
function serve(folder, { token = "", flags = [] } = {}) {
  const server = spawn(program, ["serve", folder, "--query", "--listen", "127.0.0.1:0", ...flags], { cwd: root, env: { ...env, CHUNKDEX_QUERY_TOKEN: token } });
  servers.push(server);
  return new Promise((resolve, reject) => {
    let said = "";
    server.on("exit", () => reject(new Error(said)));
    server.stderr.on("data", (text) => {
      const [, url] = (said += text).match(/Search at (\S+)\n/) ?? [];
      if (url) resolve(url);
    });
  });
}

/** Opens a page. The test fails if a script does, if the content policy is broken, or if a request has a query or goes elsewhere. */
async function open(t, url, options = {}) {
  const context = await (await browser).newContext({ viewport: { width: 1200, height: 760 }, ...options });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load") && faults.push(message.text()));
  page.on("request", (request) => {
    const { origin, pathname, search } = new URL(request.url());
    if (origin !== new URL(url).origin || search || !/^\/(v1\/[a-z]+|page\/[a-z]+\.[a-z]+)?$/.test(pathname)) faults.push(request.url());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** Waits for a verdict of a kind that has the given words, and returns all its text. */
async function verdict(page, kind, words = "") {
  const card = page.locator(`.verdict.${kind}:visible`, { hasText: words });
  await card.waitFor({ timeout: 20_000 }).catch(async () => assert.fail(`no ${kind} verdict with "${words}" in: ${await page.innerText("main")}`));
  return card.innerText();
}

async function search(page, text) {
  await page.fill("[name=q]", text);
  await page.press("[name=q]", "Enter");
}

/** Returns the cells under a heading. */
async function column(page, name) {
  const at = (await page.locator("#rows th").allTextContents()).indexOf(name);
  assert.ok(at > 0, `there is no column ${name}`);
  return page.locator(`.row td:nth-child(${at + 1})`).allTextContents();
}

/** Saves a picture, if CHUNKDEX_SCREENSHOTS names a folder. */
async function picture(page, name) {
  if (process.env.CHUNKDEX_SCREENSHOTS) await page.screenshot({ path: path.join(process.env.CHUNKDEX_SCREENSHOTS, `${name}.png`), animations: "disabled" });
}

module.exports = { chunkdex, column, open, picture, search, serve, verdict, write };
