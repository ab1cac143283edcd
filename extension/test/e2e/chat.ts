import assert from "node:assert/strict";
import { test } from "node:test";
import { tool } from "../harness/model";
import { until } from "../harness/wait";
import type { Chat } from "../harness/window";
import { assertHas, scene } from "./scene";

const files = {
  "menu.txt": "soup\nbread\ncake\n",
  ".claude/skills/taste/SKILL.md": "---\ndescription: Tastes a dish\n---\nTaste it twice: $ARGUMENTS\n",
};

async function complete(chat: Chat, typed: string, offered: string): Promise<void> {
  await chat.box.pressSequentially(typed);
  await chat.frame.getByRole("option", { name: offered, selected: true }).waitFor();
  await chat.box.press("Tab");
}

test(
  "the composer's choices and attachments reach the model, and questions, a plan and an edit come back",
  scene("chat", { files }, async ({ model, window, chat, repository }) => {
    const next = () => model.next("Taste it twice");
    await window.openFile("menu.txt");
    await window.page.locator(".view-line").getByText("bread").dblclick();
    await chat.frame.getByText("menu.txt:2").waitFor();
    await chat.pick("Effort", "low");
    const opus = await chat.pick("Model", /opus/i);
    await chat.pick("Permission mode", "Plan");
    await complete(chat, "/tas", "taste");
    await complete(chat, "@MEN", "menu.txt");
    await chat.pasteImages(1);
    await chat.button("Remove image 1").waitFor();
    await chat.box.press("Enter");

    const first = await next();
    assertHas(first.heard, "Taste it twice: @menu.txt", "bread");
    assert.deepEqual([`anthropic/${first.Model}`, first.Effort, first.First.Images], [opus, "low", 1]);

    // A message that the agent has not read can be taken back.
    await chat.pasteImages(1);
    await chat.button("Remove image 1").waitFor();
    await chat.send("Second thoughts");
    await chat.frame.getByRole("list", { name: "Not read yet" }).waitFor();
    await chat.box.press("ArrowUp");
    await until("the message is back", async () => (await chat.box.inputValue()) === "Second thoughts");
    await chat.button("Remove image 1").click();
    await chat.send("Less salt");
    await chat.frame.getByRole("list", { name: "Not read yet" }).getByText("Less salt").waitFor();

    const options = ["Rye", "Wheat"].map((label) => ({ label, description: `Made of ${label}` }));
    first.reply({
      Reasoning: "The flour matters.",
      Text: "1. See `menu.txt:3`.\n\n```go\nreturn nil\n```",
      Chunk: 5,
      Calls: [
        tool("TodoWrite", { todos: [{ content: "Bake", status: "in_progress", activeForm: "Baking" }] }),
        tool("AskUserQuestion", { questions: [{ question: "Which?", header: "Flour", options, multiSelect: false }] }),
      ],
    });
    await chat.frame.getByRole("radio", { name: "Rye" }).check();
    await chat.button("Answer").click();
    const answered = await next();
    assertHas(answered.heard, "Rye", "Less salt");
    assert.ok(!answered.heard.includes("Second thoughts"));
    await chat.button(/^Baking/).waitFor();
    await chat.messages.locator(".hljs-keyword").getByText("return").waitFor();
    assert.equal(await chat.messages.getByText("The flour matters.").count(), 0);
    assert.equal(await chat.messages.locator("ol").evaluate((list: HTMLOListElement) => list.start), 1);
    await chat.button("Reasoning").click();
    await chat.shows("The flour matters.");
    await chat.messages.getByRole("link", { name: "menu.txt:3" }).click();
    await window.page.locator(".statusbar").getByText("Ln 3, Col 1").waitFor();

    answered.use(tool("ExitPlanMode", { plan: "## Use rye" }));
    const plan = chat.frame.getByRole("region", { name: "has a plan" });
    await plan.getByRole("heading", { name: "Use rye" }).waitFor();
    await plan.getByRole("button", { name: "Yes, and ask before edits" }).click();
    (await next()).use(tool("Read", { file_path: "menu.txt" }));
    (await next()).use(tool("Edit", { file_path: "menu.txt", old_string: "bread", new_string: "rye" }));
    const prompt = chat.frame.getByRole("region", { name: "needs permission" });
    assert.deepEqual(await Promise.all(["del", "ins"].map((tag) => prompt.locator(tag).innerText())), ["bread", "rye"]);
    await prompt.getByRole("textbox").fill("Call it rye bread");
    await prompt.getByRole("textbox").press("Enter");
    const refused = await next();
    assertHas(refused.heard, "Call it rye bread");
    assert.equal(repository.read("menu.txt"), files["menu.txt"]);
    refused.use(tool("Edit", { file_path: "menu.txt", old_string: "bread", new_string: "rye bread" }));
    await prompt.locator("ins").getByText("rye bread").waitFor();
    await chat.button("Allow").click();
    await chat.messages.locator("ins").getByText("rye bread").waitFor();
    assert.equal(repository.read("menu.txt"), "soup\nrye bread\ncake\n");

    (await next()).reply({ Text: "This reply never ends", Fault: { Stall: true } });
    await chat.shows("This reply never ends");
    await chat.button("Stop everything").click();
    await chat.shows("Stopped");
    assert.match(await chat.frame.getByRole("group", { name: "Usage" }).innerText(), /\d+%[^]*\d+% cached[^]*\$\d/);
  }),
);
