import { OUT_OF_RANGE, REACHED, UNREACHED, grypeReport } from "./shop";
import { button, card, download, expect, expectAccessible, rows, test } from "./fixtures";

test("from an empty server to VEX, with no model", async ({ page }) => {
  await test.step("import", async () => {
    await page.goto("/");
    await expect(page.getByText("Find out which alerts are real")).toBeVisible();
    await expectAccessible(page);
    await page.getByRole("link", { name: "Add a report" }).click();
    await page.getByLabel("Drop a file here").setInputFiles(grypeReport());
    await page.getByLabel("Component").fill("shop");
    await expect(page.getByRole("switch", { name: "Enrich" })).toBeDisabled();
    await button(page, "Import").click();
    await expect(rows(page)).toHaveText([/Not retested/, /Not retested/, /Not retested/]);
  });

  await test.step("retest", async () => {
    await button(page, "Retest all").click();
    await expect(rows(page).filter({ hasText: REACHED })).toContainText("Still open");
    await expect(rows(page).filter({ hasText: UNREACHED })).toContainText("Not affected");
    await expect(rows(page).filter({ hasText: OUT_OF_RANGE })).toContainText("Not affected");
    await expect(page.locator(".funnel strong")).toHaveText(["3", "1", "1"]);
    await page.getByRole("link", { name: "Need action" }).click();
    await expect(rows(page)).toHaveCount(1);
  });

  await test.step("read the call path", async () => {
    await rows(page).getByRole("link").click();
    await expect(page).toHaveURL(/\/verdict$/);
    await expect(card(page, "Verdict")).toContainText("reaches the vulnerable function");
    const hops = card(page, "Call path").getByRole("button");
    const marked = card(page, "Call path").locator("mark");
    await expect(hops).toHaveText([/Entry.*index\.js:3/, /render/, /expandSlots.*Vulnerable/]);
    await expect(marked).toHaveText("console.log(stencil.render(process.argv[2]));");
    await hops.nth(1).click();
    await expect(marked).toHaveText("return expandSlots(text);");
    await page.keyboard.press("ArrowDown");
    await expect(marked).toHaveText("function expandSlots(text) {");
    await page.reload();
    await expect(marked).toHaveText("function expandSlots(text) {");
    await expect(card(page, "Fix")).toContainText("1.2.0");
    await button(page, "Copy as ticket").click();
    await expect(button(page, "Copied")).toBeVisible();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toContain("expandSlots");
  });

  const statement = (name: string, status: string) =>
    expect.objectContaining({ vulnerability: expect.objectContaining({ name }), status });
  const vex = () => download(page, "Download the report's VEX", "OpenVEX");

  await test.step("decide, and download VEX", async () => {
    expect(await vex()).toMatchObject({
      statements: expect.arrayContaining([statement(REACHED, "affected")]),
    });
    await page.getByRole("radio", { name: "Not affected" }).check();
    await page.getByLabel("Justification").selectOption("protected_at_perimeter");
    await page.getByLabel("Reason").fill("The gateway refuses braces.");
    await page.getByLabel("Your name").fill("Équipe sécurité");
    await button(page, "Record the decision").click();
    await expect(card(page, "Verdict")).toContainText("Decided by Équipe sécurité");
    await expect(page.getByText("The retest said Still open")).toBeVisible();
    await expectAccessible(page);
    const decided = await vex();
    expect(decided).toMatchObject({
      statements: expect.arrayContaining([statement(REACHED, "not_affected")]),
    });
    expect(JSON.stringify(decided)).toContain("The gateway refuses braces.");
  });

  await test.step("withdraw, audit and delete", async () => {
    await button(page, "Withdraw the decision").click();
    await expect(card(page, "Verdict").getByRole("heading")).toHaveText("Still open");
    await page.getByRole("link", { name: "Agentyzer" }).click();
    await button(page, "Check every verdict against the trail").click();
    await expect(card(page, "Audit")).toContainText("3 of 3 verdicts");
    await rows(page).getByRole("link").click();
    await button(page, "Delete this report").click();
    await button(page, "Delete").click();
    await expect(page.getByText("Find out which alerts are real")).toBeVisible();
  });
});
