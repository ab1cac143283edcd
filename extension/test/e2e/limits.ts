import assert from "node:assert/strict";
import { test } from "node:test";
import { tool } from "../harness/model";
import { until } from "../harness/wait";
import { assertHas, scene } from "./scene";

const STEPS = 60;
const broken = Array.from({ length: 205 }, (_, n) => [`.claude/agents/a${n}.md`, `---\nname: a${n}\n---\n`] as const);
const files = { ...Object.fromEntries(broken), "large.txt": `${"x".repeat(99)}\n`.repeat(10_001) };

test(
  "a long chat is read back to its start, and input past a limit is cut or refused",
  scene("limits", { files }, async ({ model, window, chat }) => {
    await chat.send("Count aloud");
    for (let step = 0; step < STEPS; step++) {
      const Text = `Step ${step}.${"\n\nand on".repeat(10)}`;
      (await model.next("Count aloud")).reply({ Text, Calls: [tool("Glob", { pattern: `${step}.none` })] });
    }
    await window.page.locator(".statusbar").getByText("205").waitFor();
    (await model.next("Count aloud")).use(tool("EditorDiagnostics", {}));
    const last = await model.next("Count aloud");
    assertHas(last.heard, "5 more problems left out");
    last.say("Counted.");
    await chat.shows("Counted.");

    await window.command("Brood: New Conversation");
    await chat.frame.getByRole("heading", { name: "Brood" }).waitFor();
    await window.openFile("large.txt");
    await window.page.locator(".editor-instance .view-line").first().click();
    await window.page.keyboard.press("Control+a");
    await chat.frame.getByText("large.txt:1-").waitFor();
    await chat.pasteImages(6);
    await chat.frame.getByText("at most 5 images").waitFor();
    await chat.send("Too much");
    await window.notification("at most a million characters").waitFor();
    await until("the message is back", async () => (await chat.box.inputValue()) === "Too much");

    await window.row("Conversations", "Count aloud").click();
    await chat.shows("Counted.");
    assert.equal(await chat.messages.getByText("Step 0.").count(), 0);
    const fold = chat.messages.locator(".fold-summary", { hasText: `Glob ${STEPS - 1}.none` });
    await fold.click();
    const steps = new Set<string>();
    await until("every step has been in view", async () => {
      for (const text of await chat.messages.getByText(/^Step \d+\.$/).allTextContents()) steps.add(text);
      await chat.messages.evaluate(async (history) => {
        history.scrollBy(0, -1000);
        await new Promise(requestAnimationFrame);
      });
      return steps.size === STEPS;
    });
    await chat.shows("Count aloud");
    await chat.button("Go to the latest").click();
    await chat.shows("Counted.");
    assert.equal(await fold.getAttribute("aria-expanded"), "true");
  }),
);
