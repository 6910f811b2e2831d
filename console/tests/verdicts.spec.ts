import type { APIRequestContext } from "@playwright/test";
import type { Schemas } from "../src/api/client";
import { REACHED, UNREACHED } from "./shop";
import { button, card, enter, expect, test } from "./fixtures";

/** Enters a finding that does not affect the shop, starts its retest, and returns its URL. */
async function retested(request: APIRequestContext) {
  const finding = `/findings/${await enter(request, { title: "Slots", vuln_ids: [UNREACHED] })}-1`;
  await expect(await request.post(`/api${finding}/retest`)).toBeOK();
  return finding;
}

test("a retest of another advisory proves nothing after an edit", async ({ page, request }) => {
  const finding = await retested(request);
  await page.goto(`${finding}/verdict`);
  await expect(card(page, "No call path was found")).toBeVisible();
  const data: Schemas["FindingInput"] = { title: "Slots", vuln_ids: [REACHED] };
  await expect(await request.put(`/api${finding}`, { data })).toBeOK();

  await page.reload({ waitUntil: "networkidle" });
  await expect(page.getByText("No verdict yet")).toBeVisible();
  await expect(card(page, "No call path was found")).toHaveCount(0);
  await page.goto(`${finding}/retest`);
  await expect(card(page, "All retests")).toContainText("Outdated");
  await expect(card(page, "Verdict")).toHaveCount(0);
  await card(page, "All retests").getByRole("link").click();
  await expect(page.getByText("This retest no longer counts")).toBeVisible();
  await expect(card(page, "Verdict")).toHaveCount(0);
});

test("a decision that is being typed outlives the end of a retest", async ({ page, request }) => {
  const finding = `/findings/${await enter(request, { title: "Slots", vuln_ids: [UNREACHED] })}-1`;
  await page.goto(`${finding}/verdict`);
  await page.getByLabel("Reason").fill("A plug-in calls it.");
  await expect(await request.post(`/api${finding}/retest`)).toBeOK();
  await page.evaluate(() => dispatchEvent(new Event("visibilitychange")));
  await expect(card(page, "No call path was found")).toBeVisible();
  await expect(page.getByLabel("Reason")).toHaveValue("A plug-in calls it.");
  await expect(page.getByRole("radio", { name: "Still open" })).toBeChecked();
});

test.describe(() => {
  test.use({ expectedStatuses: [409] });

  test("a finding can be decided when its proof does not load", async ({ page, request }) => {
    await page.route("**/view", (route) =>
      route.fulfill({ status: 409, json: { detail: "Lost" } }),
    );
    await page.goto(`${await retested(request)}/verdict`);
    await expect(page.getByText("This could not be loaded")).toBeVisible();
    await expect(button(page, "Record the decision")).toBeVisible();
  });
});

test("a ticket starts with the decision that overrules its clearing", async ({ page, request }) => {
  await page.goto(`${await retested(request)}/verdict`);
  await expect(card(page, "No call path was found")).toBeVisible();
  await page.getByRole("radio", { name: "Still open" }).check();
  await page.getByLabel("Reason").fill("A plug-in calls it.");
  await button(page, "Record the decision").click();
  await expect(card(page, "Verdict")).toContainText("Decided by");
  await button(page, "Copy as ticket").click();
  await expect(button(page, "Copied")).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
    /^# Still open, decided by service\n\nA plug-in calls it/,
  );
});
