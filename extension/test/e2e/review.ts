import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { tool } from "../harness/model";
import { acceptEdits, assertHas, haveWritten, scene } from "./scene";

const files = { "rates.txt": "standard\nreduced\n" };

test(
  "a worker's diff is reviewed, a comment makes it revise, and Integrate makes the merge commit",
  scene("review", { files, settings: acceptEdits }, async (scene) => {
    const { model, window, chat, repository } = scene;
    const base = repository.git("rev-parse", "HEAD");
    await haveWritten(scene, "Add a rate", { "rates.txt": "standard\nreduced\nzreo\n", "docs/zero.txt": "nothing\n" });
    await window.row("Worktrees", "Add a rate, Ready for review").waitFor();
    await window.row("Worktrees", "zero.txt").waitFor();

    await chat.button("Review changes").click();
    await window.diffLine("nothing").waitFor();
    await window.comment("zreo", "Mend the spelling");
    await window.editorAction("Send Comments");
    const revising = await model.next("Your task: Add a rate");
    assertHas(revising.heard, "rates.txt:3", "Mend the spelling");
    revising.use(tool("Edit", { file_path: "rates.txt", old_string: "zreo", new_string: "zero" }));
    const mended = await model.next("Your task: Add a rate");
    await window.act(window.row("Worktrees", "Add a rate, In progress"), "Review Changes");
    await window.tab("Changes so far: Add a rate").waitFor();
    await window.diffLine("zero").waitFor();
    mended.say("Mended.");
    await window.tab(/^Add a rate/).click();
    const worker = await window.chat("Add a rate");
    await worker.shows("Mended.");
    await worker.button("Review changes").waitFor();

    // Nothing is merged that the person has not seen as a review.
    await window.act(window.row("Worktrees", "Add a rate, Ready for review"), "Integrate");
    await window.notification("Look over these changes first").waitFor();
    await window.tab("Review: Add a rate").waitFor();

    await window.tab(/^Add a rate/).click();
    await worker.send("Shorten the notes");
    (await model.next("Your task: Add a rate")).use(tool("Write", { file_path: "docs/zero.txt", content: "none\n" }));
    (await model.next("Your task: Add a rate")).say("Shortened.");
    await worker.shows("Shortened.");
    await worker.button("Review changes").waitFor();
    await window.act(window.row("Worktrees", "Add a rate, Ready for review"), "Integrate");
    await window.answerDialog("Review Again");
    await window.diffLine("none").waitFor();
    assert.equal(repository.git("rev-parse", "HEAD"), base);

    await window.editorAction("Integrate");
    await window.notification("Merged 2 files into main").waitFor();
    const parents = repository.git("log", "-1", "--format=%P").split(" ");
    assert.deepEqual([parents.length, parents[0]], [2, base]);
    assert.equal(repository.read("rates.txt"), "standard\nreduced\nzero\n");
    assert.equal(repository.git("status", "--short"), "");
    await window.row("Worktrees", "Add a rate").waitFor({ state: "hidden" });
    await window.tab("Review:").waitFor({ state: "hidden" });
  }),
);

test(
  "a conflict is shown and changes nothing; then one file is applied and the rest discarded",
  scene("conflict", { files, settings: acceptEdits }, async (scene) => {
    const { window, chat, repository } = scene;
    await haveWritten(scene, "Rename a rate", { "rates.txt": "standard\nlower\n", "notes.txt": "renamed\n" });
    repository.commit({ "rates.txt": "standard\nhalved\n" });
    const state = () => [
      repository.git("for-each-ref"),
      repository.git("ls-files", "--stage"),
      repository.git("status", "--short"),
      repository.read("rates.txt"),
    ];
    const before = state();

    await chat.button("Review changes").click();
    await window.diffLine("lower").waitFor();
    await window.editorAction("Integrate");
    await window.dialog.getByText("Nothing was changed.").waitFor();
    assertHas(await window.dialog.innerText(), "conflict", "rates.txt");
    await window.answerDialog("Cancel");
    assert.deepEqual(state(), before);

    await window.act(window.row("Worktrees", "notes.txt"), "Apply to Working Tree");
    await window.notification("Applied 1 file").waitFor();
    assert.equal(repository.git("status", "--short"), "?? notes.txt");

    await window.command("Brood: Open Terminal in Worktree");
    await window.page.locator(".part.panel").getByText("Rename a rate").first().waitFor();

    const folder = /^worktree (.*worktrees.*)$/m.exec(repository.git("worktree", "list", "--porcelain"))?.[1] ?? "";
    assert.ok(existsSync(path.join(folder, "notes.txt")));
    await window.command("Brood: Discard Worktree…");
    await window.answerDialog("Discard");
    const ref = /refs\/\S+(?=\.)/.exec(await window.notification("Discarded").innerText())?.[0] ?? "";
    assert.equal(repository.git("show", `${ref}:rates.txt`), "standard\nlower");
    assert.ok(!existsSync(folder));
  }),
);
