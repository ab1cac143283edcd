import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { until } from "../harness/wait";
import { World } from "../harness/world";
import { inWindow } from "./scene";

const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command: "touch hooked" }] }] };

test("first use: the demo needs no key, a key connects a provider, and hooks wait for workspace trust", async (t) => {
  const world = await World.start({ keyless: true, askTrust: true });
  t.after(() => world.stop());
  world.server.configure({ "security.workspace.trust.startupPrompt": "never" });
  const repository = world.repository("start", { ".claude/settings.json": JSON.stringify({ hooks }) });
  // Restricted Mode holds even against an answer that was given to Claude Code.
  world.write({
    ".claude.json": JSON.stringify({ projects: { [repository.folder]: { hasTrustDialogAccepted: true } } }),
  });
  // The scripted model's address alone would count as a connection.
  world.configure({ providers: { anthropic: { disabled: true } } });
  const isHooked = () => existsSync(path.join(repository.folder, "hooked"));
  const restarting = async (cause: () => Promise<void>) => {
    const before = world.sidecars();
    await cause();
    await until("the sidecar has restarted", () => world.sidecars().some((pid) => !before.includes(pid)));
  };
  const window = await world.open(repository);

  await inWindow("start", window, async () => {
    const chat = await window.showBrood();
    await chat.button("Try the demo").click();
    await chat.button("Run the demo").click();
    const [allow, end] = [chat.button("Allow"), chat.messages.getByText("The fix is merged")];
    for (;;) {
      const next = await allow.or(end).elementHandle();
      if (await end.isVisible()) break;
      await next.click();
      await next.waitForElementState("hidden");
    }
    assert.equal(repository.git("status", "--short"), "");

    await window.command("Brood: New Conversation");
    await chat.frame.getByText("Restricted Mode").waitFor();
    await chat.button("Connect a provider").click();
    await window.choose("Anthropic");
    const input = window.page.locator(".quick-input-box input[type=password]");
    await input.fill(world.model.env.ANTHROPIC_API_KEY ?? "");
    world.configure({});
    await restarting(() => input.press("Enter"));
    await chat.button("Connect a provider").waitFor({ state: "hidden" });
    await chat.send("Say hello");
    (await world.model.next("Say hello")).say("Hello.");
    await chat.shows("Hello.");
    await chat.button("Stop everything").waitFor({ state: "hidden" });
    assert.equal(isHooked(), false);

    await window.command("Workspaces: Manage Workspace Trust");
    const trust = window.page.locator(".workspace-trust-editor").getByRole("button", { name: /^Trust/ });
    await restarting(() => trust.first().click());
    await chat.send("Once more");
    await world.model.next("Say hello");
    assert.equal(isHooked(), true);
  });
});
