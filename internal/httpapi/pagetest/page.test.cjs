const assert = require("node:assert/strict");
const fs = require("node:fs");
const http = require("node:http");
const { test } = require("node:test");
const { chunkdex, column, open, picture, search, serve, verdict, write } = require("./rig.cjs");

const GUID = "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d";
const MARKUP = "<img src=x onerror=alert(1)>";

// The times are in three spellings, and in neither the files' order nor that of their text.
write("shop/a.csv", `ts,id,status,note\n2026-01-03 09:00:00,${GUID},500,"Smith, Ann"\n2026-01-01T10:00:00Z,k1,200,${MARKUP}\n`);
write("shop/b.jsonl", [
  `{"ts":1767312000,"id":"${GUID.toUpperCase()}","status":200,"big":18446744073709551615,"user":{"mail":"Ann@example.com","tags":["x y","z"]},"7":1.10}`,
  `{"ts":1767484800000,"id":"k2","status":-1,"big":18446744073709551614,"note":"=1+1","paid":true,"odd":" \\"a\\";b\\n","none":null,"empty":""}`,
].join("\n"));
chunkdex("create", "shop", "--key", "id");
const shop = serve("shop");

test("a search by keyboard gives marked rows in order of time, under a histogram", async (t) => {
  const page = await open(t, await shop);
  await page.getByText("4 rows in 2 files").waitFor();
  await picture(page, "welcome");
  await page.keyboard.type(GUID.replaceAll("-", ""));
  await page.keyboard.press("Enter");
  assert.match(await verdict(page, "complete", "2 rows"), /Searched for 1a2b\w+ in id\./);
  assert.deepEqual(await column(page, "status"), ["200", "500"]);
  assert.deepEqual(await page.locator("mark").allTextContents(), [GUID.toUpperCase(), GUID]);
  assert.equal(await page.locator(".bars a").count(), 2);

  await page.locator(".row button").first().focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  assert.match(await page.innerText(".record"), /Smith, Ann[^]*Row 0, .*shop\/a\.csv/);
  await page.keyboard.press("/");
  assert.equal(await page.evaluate(() => document.activeElement.name), "q");

  await page.click("#order");
  assert.deepEqual(await column(page, "status"), ["500", "200"]);
  await page.locator(".bars a").first().click();
  await verdict(page, "complete", /1 row.*from 2026-01-02 UTC, until 2026-01-02 01:00 UTC/);
});

test("a list may be pasted in any of the usual ways", async (t) => {
  const page = await open(t, await shop);
  for (const list of ["k1\r\n k2 \n\nk9\n", "k1, k2;k9", "k1\tk2\tk9", "k1 k2 k9", '["k1", "k2", "k9"]', "('k1','k2','k9')", '[\n  "k1",\n  "k2",\n  "k9"\n]']) {
    await search(page, list);
    assert.match(await verdict(page, "complete", "2 rows"), /k1, k2, k9 in id[^]*No match for 1 of 3 values/, list);
  }
  await page.selectOption("[name=scope]", "note");
  await search(page, "Smith, Ann");
  await verdict(page, "complete", "1 row");
});

test("the switches, the period and the filter reach the service", async (t) => {
  const page = await open(t, `${await shop}#q=ANN`);
  await verdict(page, "none", "Other columns were not searched");
  await picture(page, "no-match");
  await page.getByRole("link", { name: "Search all columns" }).click();
  await verdict(page, "none", "in all columns");
  await page.getByLabel("Ignore case").check();
  await verdict(page, "complete", "2 rows");
  await search(page, "MIT");
  await verdict(page, "none", "MIT");
  await page.getByLabel("Part of a word").check();
  await verdict(page, "complete", "1 row");
  assert.deepEqual(await page.locator("mark").allTextContents(), ["mit"]);

  await page.getByLabel("From").fill("2026-01-02");
  await page.getByLabel("Filter").fill("status = 200");
  await search(page, "");
  await verdict(page, "complete", /1 row.*all rows, from 2026-01-02 UTC, where status = 200/);
  await page.getByLabel("Filter").fill("stauts = 200");
  await page.keyboard.press("Enter");
  await verdict(page, "error", "stauts");
  await picture(page, "error");
  assert.ok(await page.locator("#results").isHidden());
});

test("data is only text, and numbers keep their digits", async (t) => {
  const page = await open(t, `${await shop}#q=k1,k2,${GUID}`);
  await verdict(page, "complete", "4 rows");
  assert.deepEqual(await column(page, "big"), ["", "18446744073709551615", "", "18446744073709551614"]);
  assert.deepEqual(await column(page, "7"), ["", "1.10", "", ""]);
  assert.equal((await column(page, "note"))[0], MARKUP);
  await search(page, MARKUP);
  await verdict(page, "none", MARKUP);
  assert.equal(await page.locator("main img").count(), 0);
  assert.match((await page.reload()).headers()["content-security-policy"], /^default-src 'none'; script-src 'self';.*require-trusted-types-for/);
});

test("a click on any value finds its row again, and back and forward work", async (t) => {
  for (const scope of ["", "*"]) {
    const page = await open(t, `${await shop}#q=k1,k2,${GUID}&scope=${scope}`);
    for (let row = 0; row < 4; row++) {
      for (let link = 0, links = 1; link < links; link++) {
        await verdict(page, "complete", "4 rows");
        const time = (await column(page, "ts"))[row];
        await page.locator(".row").nth(row).dispatchEvent("click");
        links = await page.locator(".record a").count();
        await page.locator(".record a").nth(link).dispatchEvent("click");
        await verdict(page, "complete", /^[12] row/);
        assert.ok((await column(page, "ts")).includes(time), page.url());
        await page.goBack();
      }
    }
    await page.goForward();
    await verdict(page, "complete", /^1 row/);
  }
});

test("a link carries the search and its columns", async (t) => {
  const page = await open(t, await shop, { permissions: ["clipboard-read", "clipboard-write"] });
  await search(page, "k1");
  await verdict(page, "complete");
  await page.click("#columns summary");
  await page.getByLabel("note", { exact: true }).uncheck();
  await picture(page, "columns");
  await page.click("#copy-link");
  await page.getByText("Copied").waitFor();
  const other = await open(t, await page.evaluate(() => navigator.clipboard.readText()));
  await verdict(other, "complete", "1 row");
  assert.deepEqual(await other.locator("#rows th").allTextContents(), ["Open", "ts", "id", "status"]);
});

test("downloads are what the command line prints", async (t) => {
  const page = await open(t, `${await shop}#since=2020-01-01`);
  await verdict(page, "complete", "4 rows");
  for (const format of ["csv", "jsonl"]) {
    await page.click("#download summary");
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(`[value=${format}]`)]);
    const saved = fs.readFileSync(await download.path(), "utf8");
    assert.equal(saved, chunkdex("lookup", "shop", "--order-by", "ts", "--format", format));
    assert.equal(saved.includes(",'=1+1,"), format === "csv");
  }
});

test("rows show as they arrive, and an answer with no summary is incomplete", async (t) => {
  // This passes on all but the summary, and leaves the response open.
  const upstream = await shop;
  let held;
  const proxy = http.createServer((request, response) => {
    request.pipe(http.request(new URL(request.url, upstream), { method: request.method, headers: request.headers }, async (reply) => {
      response.writeHead(reply.statusCode, { "content-type": reply.headers["content-type"] });
      if (request.method === "GET") return reply.pipe(response);
      held = response;
      response.write(Buffer.concat(await reply.toArray()).toString().replace(/{"summary".*\n/, ""));
    }));
  });
  await new Promise((listening) => proxy.listen(0, "127.0.0.1", listening));
  t.after(() => proxy.close().closeAllConnections());

  const page = await open(t, `http://127.0.0.1:${proxy.address().port}/#q=k1`);
  await page.locator(".row").waitFor();
  await verdict(page, "running");
  await picture(page, "running");
  held.end();
  await verdict(page, "incomplete", "cut short");
  await search(page, "k2");
  await page.locator(".row", { hasText: "k2" }).waitFor();
  await Promise.all([new Promise((closed) => held.on("close", closed)), page.getByRole("button", { name: "Stop" }).click()]);
  await verdict(page, "incomplete", "You stopped");
});

test("of too many rows, the oldest or the newest are shown", async (t) => {
  const page = await open(t, `${await serve("shop", { flags: ["--max-rows", "3"] })}#since=2020-01-01`);
  await verdict(page, "incomplete", "These are the oldest");
  assert.deepEqual(await column(page, "id"), ["k1", GUID.toUpperCase()]);
  await page.click("#order");
  await verdict(page, "incomplete", "These are the newest");
  assert.deepEqual(await column(page, "id"), ["k2", GUID]);
});

test("a file that is not read is named, in the answer and in the view of the index", async (t) => {
  write("torn/a.csv", "id,n\nk1,1\n");
  chunkdex("create", "torn", "--key", "id");
  write("torn/b.parquet", "PAR1 torn");
  assert.throws(() => chunkdex("refresh", "torn"), { status: 3 });
  write("torn/c.csv", "id,n\nk1,2\n");
  const page = await open(t, `${await serve("torn")}#q=k1`);
  await verdict(page, "incomplete", /2 rows.*1 file not read.*b\.parquet/);
  await picture(page, "incomplete");
  await search(page, "absent");
  await verdict(page, "incomplete", "No rows so far");
  await page.getByRole("link", { name: "Index" }).click();
  await verdict(page, "incomplete", "1 file cannot be read");
  assert.match(await page.innerText("#status-view"), /key:id\s+id[^]*Unreadable files[^]*b\.parquet[^]*c\.csv\s+new/);
  await picture(page, "status");
});

test("a folder with no index can be searched, and a wide table shows the match first", async (t) => {
  write("bare/a.csv", "a,b,c,d,e,f,g,h,id\n1,2,3,4,5,6,7,8,k1\n");
  const page = await open(t, `${await serve("bare")}#q=k1`);
  await verdict(page, "complete", /1 row.*all columns.*No index/);
  assert.equal(await page.innerText(".row td:nth-child(2) mark"), "k1");
  await page.getByRole("link", { name: "Index" }).click();
  await verdict(page, "none", "no index");
});

test("a wrong token is said to be, and the right one resumes the search", async (t) => {
  const page = await open(t, `${await serve("shop", { token: "sécret" })}#q=k1`);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("That token is wrong").waitFor();
  await picture(page, "token");
  await page.keyboard.type("sécret\n");
  await verdict(page, "complete", "1 row");
  await page.reload();
  await verdict(page, "complete", "1 row");
  await page.click("#sign-out");
  await page.getByText("needs a token").waitFor();
  assert.equal(await page.locator(".row").count(), 0);
});

test("the demo's lake looks right in light, in dark and on a phone", async (t) => {
  const [, fragment] = chunkdex("demo", "demo").match(/(#q=\S+)\n.* serve demo --query\n$/);
  const url = await serve("demo");
  await verdict(await open(t, url + fragment), "complete", /1 row.*The index saved 9\d\.\d%/);
  const backgrounds = new Set();
  for (const [name, options] of Object.entries({
    light: { colorScheme: "light" },
    dark: { colorScheme: "dark" },
    phone: { viewport: { width: 360, height: 1000 }, isMobile: true, hasTouch: true },
  })) {
    const page = await open(t, `${url}#q=4242,+47575,+93129,+1207,+88410,+31337&scope=user_id`, options);
    await verdict(page, "complete");
    await page.locator(".row").nth(1).click();
    await picture(page, name);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= screen.width), `${name} scrolls sideways`);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.equal(backgrounds.size, 2);
});
