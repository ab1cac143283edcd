// What each test starts from: a repository of its own, open in a window of its own.
import assert from "node:assert/strict";
import path from "node:path";
import { after } from "node:test";
import { root } from "../../scripts/bundle";
import { agent, tool, type Model } from "../harness/model";
import type { Chat, Window } from "../harness/window";
import { World, type Repository } from "../harness/world";

export interface Scene {
  world: World;
  model: Model;
  repository: Repository;
  window: Window;
  chat: Chat;
}

let shared: Promise<World> | undefined;
after(async () => (await shared)?.stop());

/** Runs `play`, and then closes the window. A failure leaves a screenshot in artifacts/. */
export async function inWindow(name: string, window: Window, play: () => Promise<void>): Promise<void> {
  try {
    await play();
  } catch (error) {
    await window.page.screenshot({ path: path.join(root, "artifacts", `${name}.png`) });
    throw error;
  } finally {
    await window.close();
  }
}

export function scene(
  name: string,
  { files, settings = {} }: { files: Record<string, string>; settings?: object },
  play: (scene: Scene) => Promise<void>,
): () => Promise<void> {
  return async () => {
    const world = await (shared ??= World.start());
    world.configure(settings);
    const repository = world.repository(name, files);
    const window = await world.open(repository);
    await inWindow(name, window, async () => {
      await play({ world, model: world.model, repository, window, chat: await window.showBrood() });
    });
  };
}

export const acceptEdits = { permissions: { defaultMode: "acceptEdits" } };

export function assertHas(text: string, ...parts: string[]): void {
  for (const part of parts) assert.ok(text.includes(part), `${JSON.stringify(part)} is not in:\n${text}`);
}

/** Has the root start a worker that writes `files`, and waits until both are done. */
export async function haveWritten({ chat, model }: Scene, title: string, files: Record<string, string>): Promise<void> {
  const [request, task] = [`Delegate: ${title}`, `Your task: ${title}`];
  await chat.send(request);
  (await model.next(request)).use(agent(title, task, "worker"));
  model.always(request, (step) => step.say("Noted."));
  (await model.next(task)).use(...Object.keys(files).map((file_path) => tool("Read", { file_path })));
  (await model.next(task)).use(
    ...Object.entries(files).map(([file_path, content]) => tool("Write", { file_path, content })),
  );
  (await model.next(task)).say("Written.");
  await chat.cardIs(title, "Done");
  await chat.button("Stop everything").waitFor({ state: "hidden" });
}
