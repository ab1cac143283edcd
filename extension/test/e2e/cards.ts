import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, tool } from "../harness/model";
import { assertHas, scene } from "./scene";

test(
  "K5: a fan-out goes through all six states, and its children are listed, opened, written to, stopped and closed",
  scene("cards", { files: { "README.md": "" }, settings: { limits: { lanes: 3 } } }, async (scene) => {
    const { model, window, chat, repository } = scene;
    const titles = ["Prices", "Stock", "Taxes", "Fees"];
    await chat.send("Audit the shop");
    (await model.next("Audit the shop")).use(...titles.map((title) => agent(title, `Look into ${title}`)));
    (await model.next("Audit the shop")).say("They are on it.");
    const prices = await model.next("Look into Prices");
    await chat.cardIs("Prices", "Running");
    await chat.cardIs("Fees", "Queued #1");

    // Each child is in the sidebar's tree, in the Agent sessions panel and in the strip.
    await chat.button(/^Agent sessions/).click();
    const panel = chat.frame.getByRole("list", { name: "Agent sessions" });
    const strip = chat.frame.getByRole("list", { name: "Background work" });
    for (const title of titles) {
      assert.equal(await window.row("Conversations", `${title}, `).getAttribute("aria-level"), "2");
      await panel.getByRole("button", { name: title }).waitFor();
      await strip.getByRole("button", { name: `Stop ${title}` }).waitFor();
    }
    await chat.button(/^Agent sessions/).click();

    (await model.next("Look into Taxes")).reply({ Fault: { Status: 400, Message: "no taxes today" } });
    await chat.cardIs("Taxes", "Failed");
    await chat.card("Taxes").getByText("no taxes today").waitFor();
    await chat.cardIs("Fees", "Running");
    await chat.frame.getByText("Waits for other reports").waitFor();

    // With no chat in view, a prompt is a badge and a notification.
    await window.command("View: Toggle Secondary Side Bar Visibility");
    await window.page.locator(".part.auxiliarybar").waitFor({ state: "hidden" });
    prices.use(tool("Bash", { command: "echo checked > prices.txt" }));
    await window.icon.locator(".badge-content").getByText("1").waitFor();
    await window.notification("Prices is waiting for you").getByRole("button", { name: "Show" }).click();
    await chat.cardIs("Prices", "Waiting for you");
    await chat.frame.getByRole("region", { name: "Prices needs permission" }).waitFor();

    await chat.button("Open Prices").click();
    const child = await window.chat("Prices");
    await child.send("Mind the discounts");
    await child.frame.getByRole("list", { name: "Not read yet" }).getByText("Mind the discounts").waitFor();
    const prompt = child.frame.getByRole("region", { name: "Prices needs permission" });
    assertHas(await prompt.locator("pre").innerText(), "echo checked > prices.txt");
    assert.equal(repository.git("status", "--short"), "");
    await child.button("Allow").click();
    const resumed = await model.next("Look into Prices");
    assertHas(resumed.heard, "Mind the discounts");
    assert.equal(repository.read("prices.txt"), "checked\n");
    resumed.say("The prices are right.");
    await child.shows("The prices are right.");
    await chat.cardIs("Prices", "Done");
    assert.match(await chat.card("Prices").innerText(), /claude-[^]*\d+s[^]*tokens[^]*% cached[^]*\$\d/);

    await strip.getByRole("button", { name: "Stop Stock" }).click();
    await chat.cardIs("Stock", "Stopped");
    await window.row("Conversations", "Stock, Stopped").waitFor();
    (await model.next("Look into Fees")).say("The fees are fair.");
    const woken = await model.next("Audit the shop");
    assertHas(woken.heard, "The prices are right.", "The fees are fair.", "no taxes today");
    woken.say("The audit is over.");
    await chat.shows("The audit is over.");
    await strip.waitFor({ state: "hidden" });

    await child.button("Close this subagent").click();
    await window.answerDialog("Close Subagent");
    await child.frame.getByPlaceholder("This subagent is closed").waitFor();
    assert.equal(await child.box.isEditable(), false);
  }),
);
