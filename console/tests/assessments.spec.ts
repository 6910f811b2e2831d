import type { APIRequestContext, Page } from "@playwright/test";
import type { Schemas } from "../src/api/client";
import { REACHED, UNREACHED } from "./shop";
import { button, card, download, expect, expectAccessible, rows, test } from "./fixtures";

async function assess(page: Page, advisory: string) {
  await page.goto("/assessments/new");
  await page.getByLabel("Advisory", { exact: true }).fill(advisory);
  await page.getByLabel("Component", { exact: true }).fill("shop");
  await button(page, "Assess").click();
}

test("a triage leads to each result and its evidence", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("link", { name: "Triage a component" }).click();
  await page.getByLabel("Component", { exact: true }).fill("shop");
  await button(page, "Start the triage").click();
  await expect(rows(page)).toHaveText([/1001.*Affected$/, /1002.*Not Affected$/]);
  await expect(page.locator(".funnel strong")).toHaveText(["2", "1", "1"]);

  await page.getByRole("link", { name: UNREACHED }).click();
  await expect(card(page, "No call path was found")).toContainText("stencil");
  await expect(card(page, "CVSS").getByRole("definition").last()).toHaveText("0.0");
  await expect(card(page, "The path that comes closest").locator("text.name")).toContainText([
    "<module>",
    "render",
  ]);
  await expectAccessible(page);

  await page.getByRole("link", { name: "Triage of shop" }).click();
  await page.getByRole("link", { name: REACHED }).click();
  await expect(card(page, "Dependency chain")).toContainText("stencil 1.1.0");
  await expect(card(page, "Calls in your code")).toContainText("index.js:3");
  await expect(card(page, "Releases").getByRole("row", { name: "v1.0.0" })).toContainText(
    "In range",
  );
  await page.getByRole("link", { name: "The assessment of all copies" }).click();
  await expect(card(page, "Stages").locator("[data-state]")).toHaveCount(13);
  expect(await download(page, "Download", "CycloneDX VEX")).toMatchObject({
    vulnerabilities: [{ id: REACHED, analysis: { state: "exploitable" } }],
  });
});

test.describe(() => {
  test.use({ files: { "package-lock.json": "{ broken" } });

  test("a gap is shown with its remedy, and clears nothing", async ({ page }) => {
    await assess(page, UNREACHED);
    await expect(card(page, "Gaps")).toContainText("package-lock.json");
    await expect(card(page, "Gaps").locator(".remedy").first()).toHaveText(/\w+/);
  });
});

test.describe(() => {
  test.use({ files: { "package.json": "{}", "package-lock.json": "{ broken" } });

  test("a triage that could not check everything shows no tick", async ({ page, request }) => {
    const started = await request.post("/triages", { data: { component_name: "shop" } });
    await page.goto(`/triage/${((await started.json()) as Schemas["TriageRun"]).id}`);
    await expect(card(page, "More advisories may apply")).toContainText("package-lock.json");
    await expect(page.locator(".empty")).toContainText("No advisory matches");
    await expect(page.locator(".empty svg")).not.toHaveClass(/shield/);
  });
});

test("stages run live, can be cancelled, and a follow-up is answered", async ({ page, model }) => {
  const claims = [
    { statement: "An argument.", package: "", file: "index.js", line: 3, quote: "process.argv[2]" },
  ];
  model.script = (asked) => ({
    say: {
      claims,
      reason: "The command line reaches it.",
      answer: asked.includes("Who controls it?") ? "Whoever starts the program." : "applies",
      justification: "none",
      functions: [],
      verdict: "Affected",
      explanation: "It is called.",
    },
  });
  const release = model.hold();
  await assess(page, REACHED);
  await expect(page.locator("[data-state=running]", { hasText: "Model" })).toBeVisible();
  await expectAccessible(page);
  await button(page, "Cancel").click();
  await expect(page.getByText(/cancelled/i).first()).toBeVisible();

  release();
  await page.getByRole("link", { name: "Assess again" }).click();
  await button(page, "Assess").click();
  await expect(card(page, "What the model said")).toContainText("Matches the source");
  await expect(card(page, "Verdict")).not.toContainText("The command line reaches it.");
  await page.getByLabel("Ask a follow-up").fill("Who controls it?");
  await button(page, "Ask").click();
  await expect(card(page, "Follow-up")).toContainText("Whoever starts the program.");
  await expectAccessible(page);
});

async function submit(request: APIRequestContext, asked: object) {
  const reply = await request.post("/assess", { data: { component_name: "shop", ...asked } });
  return ((await reply.json()) as Schemas["Submitted"]).job_id;
}

test("assessing again asks the same question", async ({ page, request }) => {
  const asked = {
    vuln_id: REACHED,
    source_commit: "ab".repeat(20),
    project_versions: ["1.0.0", "1.1.0"],
    cvss_vector: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
    user_guidance: "It faces the internet.",
    assessment_scope: "repository",
  };
  await page.goto(`/assessments/${await submit(request, asked)}`);
  await page.getByRole("link", { name: "Assess again" }).click();
  const [sent] = await Promise.all([
    page.waitForRequest("**/assess"),
    button(page, "Assess").click(),
  ]);
  expect(sent.postDataJSON()).toEqual({ component_name: "shop", ...asked });
});

test("a field that a caller made up is no follow-up", async ({ page, request }) => {
  for (const question of [{ a: 1 }, "Why?"]) {
    const id = await submit(request, { vuln_id: REACHED, question, parent_job_id: "1" });
    await page.goto(`/assessments/${id}`);
    await expect(card(page, "Call path")).toBeVisible();
    await expect(card(page, "Follow-up")).toHaveCount(0);
  }
});

test.describe(() => {
  test.use({ expectedStatuses: [404] });

  test("a double click starts one triage, which can be run again and deleted", async ({
    page,
    request,
  }) => {
    const triages = async () =>
      ((await (await request.get("/triages")).json()) as Schemas["TriagePage"]).total;
    await page.goto("/assessments/new?scope=all");
    await page.getByLabel("Component", { exact: true }).fill("shop");
    await button(page, "Start the triage").dblclick();
    await expect(rows(page)).toHaveCount(2);
    expect(await triages()).toBe(1);

    const first = page.url();
    await button(page, "Run again").click();
    await expect(page).not.toHaveURL(first);
    await page.getByRole("link", { name: UNREACHED }).click();
    await page.getByRole("link", { name: "Triage of shop" }).click();
    await button(page, "Delete this triage").click();
    await button(page, "Delete").click();
    await expect(card(page, "Triages").getByRole("link")).toHaveCount(1);
    await page.goBack();
    await expect(page.getByText("Triage not found")).toBeVisible();
  });
});
