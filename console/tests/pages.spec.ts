import type { Schemas } from "../src/api/client";
import { REACHED } from "./shop";
import { button, card, enter, expect, expectAccessible, rows, test } from "./fixtures";

const LOOKS = [
  { colorScheme: "light", viewport: { width: 1280, height: 800 } },
  { colorScheme: "dark", viewport: { width: 375, height: 700 } },
] as const;

for (const look of LOOKS) {
  test.describe(`${look.colorScheme}, ${look.viewport.width} wide`, () => {
    test.use(look);

    test("each route loads from its address, and changes nothing", async ({ page, request }) => {
      const post = async <T>(path: string, data = {}) =>
        (await (await request.post(path, { data })).json()) as T;
      const assess = async (asked: object) =>
        (await post<Schemas["Submitted"]>("/assess", { component_name: "shop", ...asked })).job_id;
      const report = await enter(request, { title: "Slow slots", vuln_ids: [REACHED] });
      const finding = `/findings/${report}-1`;
      const retest = await post<Schemas["Retest"]>(`/api${finding}/retest`);
      const chat = await post<Schemas["Chat"]>("/api/chats");
      const triage = await post<Schemas["TriageRun"]>("/triages", { component_name: "shop" });
      const shown = {
        [`/retest-sessions/${retest.id}`]: "Every call resolved",
        [`/assessments/${await assess({ vuln_id: REACHED })}`]: "Every call resolved",
        [`/triage/${triage.id}`]: "The upgrades that fix the most",
        "/": "Need action, by severity",
        "/new": "Drop a file here",
        "/new?from=manual": "ATT&CK techniques",
        [`/reports/${report}`]: "Slow slots",
        "/findings": "Slow slots",
        [`${finding}/extract`]: "Classification",
        [`${finding}/goal`]: "The advisory defines the goal",
        [`${finding}/retest`]: "All retests",
        [finding]: "Every call resolved",
        "/assessments": REACHED,
        "/assessments/new": "More options",
        "/chat": "Ask about every report",
        [`/chat/${chat.id}`]: "The chat needs a model",
        "/settings": "Provider",
        "/settings/nothing": "This page does not exist",
      };
      const writes: string[] = [];
      page.on("request", (sent) => sent.method() !== "GET" && writes.push(sent.url()));
      for (const [address, text] of Object.entries(shown)) {
        await page.goto(address);
        await expect(page.getByRole("main")).toContainText(text);
        await expectAccessible(page);
      }
      expect(writes).toEqual([]);
    });
  });
}

const SCRIPT = `<script>console.error("ran")</script><img src=x onerror="console.error('ran')">`;

test.describe(() => {
  const call = `require("stencil").render(process.argv[2]); // ${SCRIPT}\n`;
  test.use({ files: { "index.js": call } });

  test("a script tag in a finding or in code stays text", async ({ page }) => {
    await page.goto("/new?from=manual");
    for (const label of ["Report's name", "Title", "Description"]) {
      await page.getByLabel(label).fill(SCRIPT);
    }
    await page.getByLabel("Component").fill("shop");
    await page.getByLabel("Advisory ids").fill(REACHED);
    await page.getByLabel("CVSS vector").fill("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H");
    await page.getByLabel("ATT&CK techniques").fill("T1190");
    await button(page, "Create the report").click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(SCRIPT);
    await rows(page).getByRole("link", { name: SCRIPT }).click();
    await expect(card(page, "What was found")).toContainText(SCRIPT);
    await expect(card(page, "Classification")).toContainText(/9\.8.*T1190/);
    await expect(page.getByText("Inferred")).toHaveCount(0);
    await expect(page).toHaveTitle(`${SCRIPT} · Agentyzer`);
    await page.getByRole("link", { name: "Go to the retest" }).click();
    await button(page, "Start the retest").click();
    await page.getByRole("link", { name: "Review and decide" }).click();
    await expect(page.locator("mark")).toContainText(SCRIPT);
    await expect(page.locator("main :is(script, img)")).toHaveCount(0);
  });
});

test("an edit is a new version", async ({ page, request }) => {
  await page.goto(`/findings/${await enter(request, { title: "Weak hash", cwes: [328] })}-1`);
  await button(page, "Edit").click();
  await page.getByLabel("Title").fill("Weak password hash");
  await button(page, "Save as a new version").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Weak password hash");
  await expect(card(page, "Versions").getByRole("listitem")).toHaveCount(2);
  await expect(card(page, "Classification")).toContainText("CWE-328");
});

test("10,000 findings are drawn a screen at a time, and by keyboard", async ({ page, request }) => {
  const findings = Array.from({ length: 10_000 }, (_, number) => ({
    title: `Flaw ${String(number).padStart(4, "0")}`,
    severity: number % 2 ? "Low" : "High",
  }));
  await expect(await request.post("/api/findings/import", { data: { findings } })).toBeOK();
  await page.goto("/findings?sort=title");
  await expect(page.getByText("10,000 findings")).toBeVisible();
  await expect(rows(page).first()).toContainText("Flaw 0000");
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await expect(page.getByRole("link", { name: "Flaw 9999" })).toBeInViewport();
  expect(await rows(page).count()).toBeLessThan(50);

  await page.keyboard.press("/");
  await page.keyboard.type("flaw 777");
  await page.getByRole("combobox", { name: "Severity" }).selectOption("high");
  await button(page, "Finding").click();
  await page.reload();
  await expect(rows(page)).toHaveText(
    ["7778", "7776", "7774", "7772", "7770"].map((number) => new RegExp(number)),
  );
  for (const key of ["j", "j", "j", "k", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Flaw 7776");
});

test("display preferences outlive a reload", async ({ page }) => {
  await page.goto("/settings");
  await page.getByRole("radio", { name: "Dark" }).check();
  await page.getByRole("radio", { name: "Compact" }).check();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(page.getByRole("radio", { name: "Compact" })).toBeChecked();
});

test.describe(() => {
  test.use({ expectedStatuses: [400, 404] });

  test("a wrong file and a wrong address say what to do", async ({ page }) => {
    await page.goto("/new");
    const file = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("Hello") };
    await page.getByLabel("Drop a file here").setInputFiles(file);
    await button(page, "Import").click();
    await expect(page.getByRole("alert")).toContainText("JSON");
    await page.goto("/reports/gone");
    await expect(page.getByText("It may have been deleted")).toBeVisible();
  });
});

test.describe(() => {
  const token = "the-right-token-of-sufficient-length";
  test.use({ settings: { AGENTYZER_SERVICE_TOKEN: token }, expectedStatuses: [401] });

  test("a server with a token asks for it", async ({ page }) => {
    const signIn = async (typed: string) => {
      await page.getByLabel("Token").fill(typed);
      await button(page, "Sign in").click();
    };
    await page.goto("/settings");
    await signIn("another");
    await expect(page.getByRole("alert")).toHaveText("The server refused that token.");
    await expectAccessible(page);
    await signIn(token);
    await expect(card(page, "Server")).toContainText("shop");
    await page.reload();
    await button(page, "Sign out").click();
    await expect(page.getByLabel("Token")).toBeVisible();
  });

  test("a form outlives a refused token", async ({ page }) => {
    await page.goto("/assessments/new");
    await page.getByLabel("Token").fill(token);
    await button(page, "Sign in").click();
    await page.getByLabel("Advisory", { exact: true }).fill(REACHED);
    await page.getByLabel("Component", { exact: true }).fill("shop");
    await page.route("**/assess", (route) => route.fulfill({ status: 401, json: {} }), {
      times: 1,
    });
    await button(page, "Assess").click();
    await page.getByLabel("Token").fill(token);
    await button(page, "Sign in").click();
    await button(page, "Assess").click();
    await expect(card(page, "Call path")).toBeVisible();
  });
});
