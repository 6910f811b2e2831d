import type { Page } from "@playwright/test";
import { REACHED, UNREACHED } from "./shop";
import { button, card, enter, expect, expectAccessible, rows, test } from "./fixtures";

const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const stage = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Stages of this finding" }).getByRole("link", { name });

test.use({ expectedStatuses: [400, 404, 409, 428, 500] });

test("what is typed outlives a switch of mode, Back, a reload and an error", async ({ page }) => {
  await page.goto("/new?from=manual");
  await field(page, "Report's name").fill("Spring review");
  await field(page, "Title").fill("Slots");
  await page.getByRole("radio", { name: "PDF report" }).check();
  await page.getByRole("radio", { name: "Type it in" }).check();
  await page.getByRole("link", { name: "Settings" }).click();
  await page.goBack();
  await page.reload();
  await expect(field(page, "Title")).toHaveValue("Slots");

  await page.getByText("More fields").click();
  await field(page, "CWEs").fill("none");
  await field(page, "Version").fill("1.0");
  await page.getByText("More fields").click();
  await button(page, "Create the report").click();
  await expect(field(page, "CWEs")).toBeFocused();
  await field(page, "CWEs").fill("");
  await button(page, "Create the report").click();
  await expect(page.getByRole("alert")).toContainText("A version needs its package");
  await field(page, "Package").fill("stencil");
  await button(page, "Create the report").click();
  await expect(rows(page)).toHaveText([/Slots.*stencil 1\.0/]);
  await page.goto("/new?from=manual");
  await expect(field(page, "Title")).toHaveValue("");
});

test("a second editor is told, and keeps both changes", async ({ page, request }) => {
  const finding = `/findings/${await enter(request, { title: "Slots" })}-1`;
  await page.goto(`${finding}/extract`);
  await button(page, "Edit").click();
  await field(page, "Description").fill("Mine.");
  await stage(page, "Verdict").click();
  await stage(page, "Extract").click();
  await expect(await request.put(`/api${finding}`, { data: { title: "Theirs" } })).toBeOK();
  await button(page, "Save as a new version").click();
  await button(page, "Merge their changes with mine").click();
  await button(page, "Save as a new version").click();
  await expect(card(page, "What was found")).toContainText("Mine.");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Theirs");
  await page.getByText("Version 2: edit").click();
  await expect(card(page, "Versions").locator("[open] :is(del, ins)")).toHaveText([
    "Slots",
    "Theirs",
  ]);
  await expectAccessible(page);
});

test("a change warns first, a lapse is renewed in one step, and a failed retest is shown", async ({
  page,
  request,
}) => {
  const report = await enter(request, { title: "Slots", vuln_ids: [UNREACHED] });
  const data = { verdict: "fixed", reason: "Patched." };
  await expect(await request.post(`/api/findings/${report}-1/decision`, { data })).toBeOK();
  await page.goto(`/reports/${report}`);
  await button(page, "Change the name or the code").click();
  await field(page, "Folder").fill("relative");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText('Folder "relative" is relative');
  await field(page, "Folder").fill("");
  await field(page, "Component").fill("other");
  await button(page, "Save").click();
  await expect(page.getByText("This change ends 1 decision")).toBeVisible();
  await button(page, "Change it anyway").click();
  await page.getByRole("link", { name: "Review and renew" }).click();
  await page.getByRole("link", { name: "Slots" }).click();
  await expectAccessible(page);
  await button(page, "Renew the decision").click();
  await page.getByRole("link", { name: "Verdict The outcome" }).click();
  await expect(card(page, "Verdict")).toContainText("Patched.");

  await page.goto(`/reports/${report}`);
  await button(page, "Retest all").click();
  await expect(page.getByText("The last retest of 1 finding failed")).toBeVisible();
  await expect(rows(page)).toHaveText([/Fixed/]);
});

test("Back keeps the place in a list, and another filter starts at the top", async ({
  page,
  request,
}) => {
  await enter(
    request,
    ...Array.from({ length: 600 }, (_, at) => ({ title: `Finding ${at}`, severity: "low" })),
  );
  await page.goto("/findings?sort=number");
  await expect(rows(page).first()).toBeVisible();
  await page.evaluate(() => scrollTo(0, 20_000));
  const link = page.getByRole("link", { name: "Finding 256", exact: true });
  await link.click();
  await expect(card(page, "What was found")).toBeVisible();
  await page.goBack();
  await expect(link).toBeInViewport();
  await field(page, "Severity").evaluate((select: HTMLSelectElement) => {
    select.value = "low";
    select.dispatchEvent(new Event("change", { bubbles: true }));
  });
  await expect(page.getByRole("heading", { level: 1 })).toBeInViewport();

  await page.setViewportSize({ width: 390, height: 800 });
  await expect(rows(page).first().getByText("Low").first()).toBeVisible();
});

test("an answer outlives a reload, can be stopped, and stays in its own thread", async ({
  page,
  model,
}) => {
  model.script = () => ({ say: { answer: "Line.\n".repeat(80) } });
  let release = model.hold();
  await page.goto("/chat");
  await field(page, "Ask a question").fill("How many?");
  await button(page, "Send").click();
  await expect(button(page, "Stop")).toBeVisible();
  await page.reload();
  const turns = page.getByRole("log").locator(".turn");
  await expect(turns).toHaveText([/How many\?/, /Answering/]);
  release();
  await expect(turns.last()).toContainText("Line.");
  await page.reload();
  await expect(turns).toHaveCount(2);
  await expect(field(page, "Ask a question")).toBeInViewport();

  release = model.hold();
  await field(page, "Ask a question").fill("And now?");
  await button(page, "Send").click();
  await button(page, "Stop").click();
  await expect(page.getByRole("alert")).toContainText("stopped");
  await page.getByRole("link", { name: "New chat", exact: true }).click();
  await expect(page.getByRole("alert")).toHaveCount(0);
  release();
});

test("a draft is offered beside a saved goal", async ({ page, request, model }) => {
  model.script = () => ({ say: { goal: "Read the login." } });
  const finding = `/findings/${await enter(request, { title: "Login" })}-1`;
  await expect(await request.put(`/api${finding}/goal`, { data: { text: "Mine." } })).toBeOK();
  await page.goto(`${finding}/goal`);
  await button(page, "Draft with the model").click();
  await expect(page.getByText("The model suggests: Read the login.")).toBeVisible();
  await expect(field(page, "Goal")).toHaveValue("Mine.");
  await stage(page, "Retest").click();
  await expect(page.getByText("are sent to the model's server")).toBeVisible();
});

test("settings work while the server's state cannot be read, and a key can be removed", async ({
  page,
  request,
  model,
}) => {
  const data = { base_url: model.url, api_key: "hunter2" };
  await expect(await request.put("/api/settings", { data })).toBeOK();
  let asked = 0;
  await page.route("**/health", (route) => (asked++, route.fulfill({ status: 500, json: {} })));
  await page.goto("/settings");
  await button(page, "Remove the key").click();
  await expect(button(page, "Remove the key")).toHaveCount(0);
  expect(asked).toBeLessThan(15);
});

test("an unknown address shows a page, and a deleted report no ghost", async ({
  page,
  request,
}) => {
  await page.goto("/no/such/page");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("No such page");
  const report = await enter(request, { title: "Partials", vuln_ids: [REACHED] });
  await page.goto(`/findings/${report}-1/extract`);
  await page.getByRole("link", { name: "Review" }).click();
  await button(page, "Delete this report").click();
  await button(page, "Delete").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Overview");
  await page.goBack();
  await expect(page.getByText("Report not found")).toBeVisible();
});
