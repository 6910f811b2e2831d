import type { Page } from "@playwright/test";
import { QUERY, grypeReport } from "./shop";
import { button, card, enter, expect, expectAccessible, rows, test } from "./fixtures";

const TITLE = "SQL injection in the login form";
const VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

test("a model is picked from the server's own list", async ({ page, unconfiguredModel }) => {
  await page.goto("/chat");
  await page.getByRole("link", { name: "Choose a model" }).click();
  await page.getByLabel("Provider").selectOption("openai");
  await page.getByLabel("Address").fill(unconfiguredModel.url);
  await page.getByLabel("API key").fill("a-secret");
  await button(page, "List the server's models").click();
  await button(page, "scripted-large").click();
  await button(page, "Save").click();
  await expect(card(page, "Model")).toContainText("Connected");
  await page.reload();
  await expect(page.getByLabel("Model name")).toHaveValue("scripted-large");
  await expect(page.getByLabel("API key")).toBeEmpty();
  await expectAccessible(page);
  await button(page, "Use the environment's setting").click();
  await expect(page.getByRole("link", { name: "No model" })).toBeVisible();
});

test("a chat's answer comes in pieces, as text, and is kept", async ({ page, request, model }) => {
  const answer = "One finding names SQL injection, and <b>it is still waiting for a retest</b>.";
  await enter(request, { title: TITLE });
  model.script = (_, hasLookedUp) =>
    hasLookedUp ? { say: { answer } } : { call: "find_findings", with: { keyword: "SQL" } };
  const release = model.hold();
  await page.goto("/chat");
  await page.getByLabel("Ask a question").fill("How many name SQL?");
  await page.keyboard.press("Enter");
  const turns = page.getByRole("log").getByRole("paragraph");
  await expect(turns).toHaveText(["How many name SQL?", /^One finding names[^.]*$/]);
  release();
  await expect(turns).toHaveText(["How many name SQL?", answer]);
  await expect(page.getByRole("navigation", { name: "Chats" })).toContainText("How many name SQL?");
  await page.reload();
  await expect(turns).toHaveText(["How many name SQL?", answer]);
  await expectAccessible(page);
  await button(page, "Delete this chat").click();
  await button(page, "Delete").click();
  await expect(page.getByText("How many name SQL?")).toHaveCount(0);
});

test("a session is stopped, steered, and confirmed", async ({ page, request, model }) => {
  const report = await enter(request, { title: TITLE });
  const claims = [{ statement: "The query.", file: "login.js", line: 2, quote: QUERY }];
  model.script = (asked, hasLookedUp) => {
    if (asked.includes("You plan the retest")) return { say: { goal: "Find the login query." } };
    if (!hasLookedUp) return { call: "search_code", with: { text: "select" } };
    const answer = asked.includes("Names are numbers.") ? "fixed" : "still_open";
    return { say: { claims, reason: "I read the query.", answer } };
  };
  await page.goto(`/findings/${report}-1`);
  await page.getByRole("link", { name: "Set a goal" }).click();
  await button(page, "Draft with the model").click();
  await expect(page.getByRole("textbox", { name: "Goal" })).toHaveValue("Find the login query.");
  await button(page, "Save and continue").click();

  const release = model.hold();
  await button(page, "Start the retest").click();
  await button(page, "Stop").click();
  await expect(page.getByText("stopped before it reached a verdict")).toBeVisible();

  await button(page, "Retest again").click();
  await expect(card(page, "All retests").getByRole("link")).toHaveCount(2);
  await card(page, "All retests").getByRole("link").first().click();
  await expect(page).toHaveURL(/retest-sessions/);
  await page.getByText("search_code select").click();
  await expect(page.getByRole("log")).toContainText(QUERY);
  await page.getByLabel("Steer the model").fill("Names are numbers.");
  await button(page, "Send").click();
  await expect(page.getByRole("log")).toContainText("Names are numbers.");
  await expectAccessible(page);
  release();

  await expect(card(page, "Verdict").getByRole("heading")).toHaveText("Inconclusive");
  await page.getByRole("link", { name: "Review and decide" }).click();
  await expect(card(page, "What the model cited")).toContainText(QUERY);
  await expect(card(page, "Decide")).toContainText("The model proposes Fixed");
  await expectAccessible(page);
  await page.getByLabel("Reason").fill("Checked.");
  await button(page, "Record the decision").click();
  await expect(card(page, "Verdict").getByRole("heading")).toHaveText("Fixed");
});

async function upload(page: Page, buffer: Buffer) {
  await page.goto("/new?from=pdf");
  const file = { name: "pentest.pdf", mimeType: "application/pdf", buffer };
  await page.getByLabel("Drop a file here").setInputFiles(file);
  await button(page, "Upload").click();
}

test("a PDF's extraction can be stopped, and marks what it inferred", async ({ page, model }) => {
  await page.setContent(`<h1>${TITLE}</h1><p>The name is pasted into the query unescaped.</p>`);
  const pdf = await page.pdf();
  const findings = [{ title: TITLE, severity: "critical", cvss_vector: VECTOR }];
  model.script = () => ({ say: { findings } });
  const release = model.hold();
  await upload(page, pdf);
  await card(page, "The model is reading the report").getByRole("button").click();
  await expect(page.getByText("The extraction was stopped")).toBeVisible();
  release();
  await upload(page, pdf);
  await expect(rows(page)).toHaveText([/SQL injection.*Critical.*9\.8\s+Inferred/]);
  expect(model.asked.at(-1)).toContain("pasted into the query");
});

test("an import is enriched only when that is switched on", async ({ page, model }) => {
  model.script = () => ({ say: { cvss_vector: VECTOR, attack_techniques: ["T1190"] } });
  for (const enrich of [false, true]) {
    await page.goto("/new");
    await page.getByLabel("Drop a file here").setInputFiles(grypeReport());
    await page.getByRole("switch", { name: "Enrich" }).setChecked(enrich);
    await button(page, "Import").click();
    await expect(rows(page)).toHaveCount(3);
    await expect(rows(page).filter({ hasText: "Inferred" })).toHaveCount(enrich ? 3 : 0);
    expect(model.asked).toHaveLength(enrich ? 3 : 0);
  }
});

test("an edit keeps what was inferred, as inferred", async ({ page, request, model }) => {
  model.script = () => ({ say: { cvss_vector: VECTOR, attack_techniques: ["T1190"] } });
  const report = await enter(request, { title: TITLE });
  await expect(await request.post(`/api/reports/${report}/enrich`)).toBeOK();
  await page.goto(`/findings/${report}-1/extract`);
  await button(page, "Edit").click();
  await page.getByLabel("Title").fill("SQL injection");
  await button(page, "Save as a new version").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("SQL injection");
  await expect(card(page, "Classification")).toContainText(/9\.8\s+Inferred.*T1190\s+Inferred/);
  await expect(card(page, "Classification")).not.toContainText("Critical");
});

test("a drafted goal is only suggested beside a typed one", async ({ page, request, model }) => {
  model.script = () => ({ say: { goal: "Find the login query." } });
  await page.goto(`/findings/${await enter(request, { title: TITLE })}-1/goal`);
  const goal = page.getByRole("textbox", { name: "Goal" });
  await goal.fill("See login.js.");
  await button(page, "Draft with the model").click();
  await expect(page.getByText("The model suggests: Find the login query.")).toBeVisible();
  await expect(goal).toHaveValue("See login.js.");
  await button(page, "Add it below").click();
  await expect(goal).toHaveValue("See login.js.\n\nFind the login query.");
});

test.describe(() => {
  test.use({ expectedStatuses: [503] });

  test("a message that fails comes back above what was typed since", async ({ page, model }) => {
    const box = page.getByLabel("Ask a question");
    await page.route("**/api/chats", async (route) => {
      await box.fill("Second");
      await route.fulfill({ status: 503, json: { detail: "Busy" } });
    });
    await page.goto("/chat");
    await box.fill("First");
    await page.keyboard.press("Enter");
    await expect(box).toHaveValue("First\n\nSecond");
    expect(model.asked).toEqual([]);
  });
});
