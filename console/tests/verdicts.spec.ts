import type { APIRequestContext } from "@playwright/test";
import type { Schemas } from "../src/api/client";
import { REACHED, UNREACHED } from "./shop";
import { button, card, enter, expect, test } from "./world";

/** Enters a finding that the shop is clear of, starts its retest, and gives its address. */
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
