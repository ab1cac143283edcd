import assert from "node:assert/strict";
import { test } from "node:test";
import { agent } from "../harness/model";
import { until } from "../harness/wait";
import { acceptEdits, assertHas, haveWritten, scene } from "./scene";

test(
  "killing the sidecar and reloading the window lose nothing",
  scene("recovery", { files: { "list.txt": "eggs\n" }, settings: acceptEdits }, async (scene) => {
    const { world, model, window, repository } = scene;
    await haveWritten(scene, "Add milk", { "list.txt": "eggs\nmilk\n" });
    await window.command("Brood: New Conversation");
    await scene.chat.frame.getByRole("heading", { name: "Brood" }).waitFor();

    let chat = await window.chat();
    await chat.send("Plan the trip");
    (await model.next("Plan the trip")).use(agent("Trains", "Find trains"), agent("Hotels", "Find hotels"));
    (await model.next("Plan the trip")).say("Two agents are looking.");
    (await model.next("Find trains")).say("There is one at noon.");
    await model.next("Find hotels");
    await chat.cardIs("Trains", "Done");
    await chat.shows("Two agents are looking.");
    await chat.button("Open Hotels").click();
    let hotels = await window.chat("Hotels");
    await hotels.send("Near the station");
    await hotels.frame.getByRole("list", { name: "Not read yet" }).waitFor();
    await chat.box.fill("half a thought");

    for (const pid of world.sidecars()) process.kill(pid, "SIGKILL");
    // The report that was held arrives, once, beside that of the run that was cut off.
    const woken = await model.next("Plan the trip");
    assert.equal(woken.heard.split("There is one at noon.").length, 2);
    assertHas(woken.heard, "interrupted");
    woken.say("The hotels are still open.");
    await chat.shows("The hotels are still open.");
    await chat.cardIs("Trains", "Done");
    await chat.cardIs("Hotels", "Failed");
    assert.equal(await chat.box.inputValue(), "half a thought");
    await hotels.send("Go on");
    const resumed = await model.next("Find hotels");
    assertHas(resumed.heard, "Near the station", "Go on");
    resumed.say("There is one by the station.");
    await chat.cardIs("Hotels", "Done");

    await window.act(window.row("Worktrees", "Add milk"), "Review Changes");
    await window.diffLine("milk").click();
    await window.page.keyboard.press("Control+k");
    await window.page.keyboard.press("Control+Alt+c");
    await window.page.locator(".quick-input-title").getByText("Comment for the subagent").waitFor();
    await window.page.locator(".quick-input-box input").fill("Oat milk, please");
    await window.page.keyboard.press("Enter");
    const comment = window.page.locator(".review-comment").getByText("Oat milk, please");
    await comment.waitFor();
    await chat.button("Stop everything").waitFor({ state: "hidden" });
    const before = await chat.messages.innerText();

    await window.reload();
    chat = await window.chat();
    await chat.shows("The hotels are still open.");
    await until("the chat reads as it did", async () => (await chat.messages.innerText()) === before);
    assert.equal(await chat.box.inputValue(), "half a thought");
    await comment.waitFor();
    await window.editorAction("Integrate");
    await window.answerDialog("Integrate");
    await window.notification("Merged 1 file").waitFor();
    assert.equal(repository.read("list.txt"), "eggs\nmilk\n");
    await window.tab("Hotels").click();
    hotels = await window.chat("Hotels");
    await hotels.shows("There is one by the station.");
  }),
);
