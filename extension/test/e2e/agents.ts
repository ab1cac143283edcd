import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, tool } from "../harness/model";
import { until } from "../harness/wait";
import { Chat } from "../harness/window";
import { assertHas, scene } from "./scene";

const definition = (name: string) => `---\nname: ${name}\ndescription: Works in the kitchen\n---\nYou cook.\n`;
const files = {
  ".claude/agents/cook.md": definition("cook"),
  ".claude/agents/waiter.md": definition("waiter"),
  ".claude/agents/broken.md": "---\nname: broken\n---\nIt has no description.\n",
};

test(
  "the Agents page sets an agent's model and delegation, and Problems is shared both ways",
  scene("agents", { files }, async ({ model, window, chat, repository }) => {
    await window.command("Brood: Show Agents");
    const page = new Chat(await window.webview("the agents", (frame) => frame.locator("main.agents")));
    const row = (name: string) => page.frame.getByRole("listitem", { name, exact: true });
    await row("cook").getByText("project").waitFor();
    const opus = await page.pick("Model of cook", /opus/i);
    await page.pick("Effort of cook", "low");
    await row("waiter").getByRole("checkbox", { name: "Delegation" }).uncheck();

    await page.button("Show Problems").click();
    await window.page.locator(".markers-panel").getByText("broken.md").waitFor();
    repository.write({ ".claude/agents/baker.md": definition("baker") });
    await row("baker").waitFor();

    // The page can learn of a new agent before the composer does, which searches only as a key is typed.
    const offered = chat.frame.getByRole("option", { name: "baker Works in the kitchen" });
    await until("the new agent is offered", async () => {
      await chat.box.fill("");
      await chat.box.pressSequentially("@bak");
      return offered.waitFor({ timeout: 5000 }).then(
        () => true,
        () => false,
      );
    });
    await chat.send("Make dinner");
    (await model.next("Make dinner")).use(
      tool("EditorDiagnostics", {}),
      agent("Cook", "Cook the rice", "cook"),
      agent("Serve", "Serve the rice", "waiter"),
    );
    const cooking = await model.next("Cook the rice");
    assert.deepEqual([`anthropic/${cooking.Model}`, cooking.Effort], [opus, "low"]);
    const [problems, , serving] = (await model.next("Make dinner")).Last.Results ?? [];
    assertHas(problems?.Text ?? "", ".claude/agents/broken.md:", "description");
    assert.equal(serving?.IsError, true);
  }),
);
