import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, tool } from "../harness/model";
import { assertHas, scene } from "./scene";

const title = "<b>bold</b> [run](command:brood.new) $(bug)";
const file = "<img src=x> $(bug) [a](command:brood.new).txt";
const html = `<img src="https://pictures.invalid/a.png" onerror="document.title='ran'"><script>document.title='ran'</script>`;
const reply = [
  html,
  "[Press me](command:brood.new), [or me](javascript:alert(1)), [or me too](vscode://brood.brood/x).",
  "![A picture](https://pictures.invalid/b.png?secret=1)",
  "**The end.**",
].join("\n\n");

test(
  "markup in a reply, a file name and a task title stays text",
  scene("markup", { files: { "README.md": "" } }, async ({ model, window, chat }) => {
    const fetched: string[] = [];
    window.page.on("request", (request) => fetched.push(request.url()));
    await chat.send(`Show markup ${html}`);
    (await model.next("Show markup")).reply({ Text: reply, Calls: [agent(title, "Write the odd file", "worker")] });
    model.always("Show markup", (step) => step.say("Noted."));
    await chat.messages.locator("strong").getByText("The end.").waitFor();
    await chat.cardIs(title, "Running");
    assertHas(await chat.messages.innerText(), html, "Press me", title);
    assert.deepEqual(await chat.frame.getByRole("link").allInnerTexts(), [
      "https://pictures.invalid/a.png",
      "A picture",
    ]);

    // VS Code's notifications make links of Markdown, and its labels make icons of $(name).
    await window.command("View: Toggle Secondary Side Bar Visibility");
    await window.page.locator(".part.auxiliarybar").waitFor({ state: "hidden" });
    (await model.next("Write the odd file")).use(tool("Write", { file_path: file, content: html }));
    const toast = window.notification("is waiting for you");
    const visible = (text: string) => text.replaceAll("\u200b", "");
    assertHas(visible(await toast.innerText()), title, file);
    assert.equal(await toast.locator(".notification-list-item-message a").count(), 0);
    await toast.getByRole("button", { name: "Show" }).click();
    assertHas(await chat.frame.getByRole("region", { name: "needs permission" }).innerText(), title, file, html);
    await chat.button("Allow").click();
    (await model.next("Write the odd file")).say(reply);

    await chat.button(`Open ${title}`).click();
    const child = await window.chat(title);
    await child.shows("The end.");
    assertHas(await child.messages.innerText(), file, html);
    await child.button("Review changes").click();
    assertHas(visible(await window.page.locator(".multiDiffEntry .header").innerText()), file);
    assertHas(visible(await window.tab("Review:").innerText()), title);
    assertHas(visible(await window.row("Worktrees", "<img").innerText()), file);
    assertHas(visible(await window.row("Conversations", "<b>").innerText()), title);

    assert.equal(await window.page.locator(".monaco-workbench .codicon-bug").count(), 0);
    for (const { frame } of [chat, child]) {
      assert.equal(await frame.locator("main :is(img, script, b, [href], [onerror])").count(), 0);
      assert.notEqual(await frame.title(), "ran");
    }
    assert.deepEqual(
      fetched.filter((url) => url.includes("pictures.invalid")),
      [],
    );

    // Were an image to get into the page, the policy would still refuse it.
    const refusedBy = await chat.frame.evaluate(
      () =>
        new Promise((resolve) => {
          document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
          new Image().src = "https://pictures.invalid/c.png";
        }),
    );
    assert.equal(refusedBy, "img-src");
  }),
);
