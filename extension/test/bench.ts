// How the chat holds up in a real VS Code: npm run bench. It exits with 1 if a target is missed.
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { agent, tool, type Model } from "./harness/model";
import type { Chat, Window } from "./harness/window";
import { World } from "./harness/world";

const LONGEST_TASK_MS = 50;
const OPENING_RATIO = 2;
const OPENINGS = 9;
/** Long enough for the extension to let go of a conversation that has left the view. */
const RELEASE_MS = 2500;

const paragraph = (n: number) =>
  `Step ${n} reads **the prices** in \`src/price.go:${n}\`:\n\n- one point\n- another\n\n\`\`\`go\nreturn cents * ${n} / 100\n\`\`\`\n\n`;

function report(what: string, figure: string, isMet: boolean): void {
  console.log(`${isMet ? "met   " : "MISSED"} ${what}: ${figure}`);
  if (!isMet) process.exitCode = 1;
}

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  /** Microseconds on the clock, and on the processor. */
  dur?: number;
  tdur?: number;
  args?: { name?: string };
}

/** Traces the main thread, which the workbench and its webviews share here, while `work` runs. */
async function measure(what: string, page: Page, work: () => Promise<void>): Promise<void> {
  const session = await page.context().newCDPSession(page);
  const events: TraceEvent[] = [];
  session.on("Tracing.dataCollected", ({ value }) => events.push(...(value as unknown as TraceEvent[])));
  await session.send("Tracing.start", { traceConfig: { includedCategories: ["toplevel", "__metadata"] } });
  await work();
  await Promise.all([
    new Promise((done) => session.once("Tracing.tracingComplete", done)),
    session.send("Tracing.end"),
  ]);
  const thread = ({ pid, tid }: TraceEvent) => `${pid}/${tid}`;
  const main = new Set(events.filter(({ args }) => args?.name === "CrRendererMain").map(thread));
  const tasks = events.filter((event) => event.name.endsWith("RunTask") && main.has(thread(event)));
  const longest = (clock: "dur" | "tdur") => tasks.reduce((most, task) => Math.max(most, task[clock] ?? 0), 0) / 1000;
  report(
    what,
    `longest of ${tasks.length} tasks ${longest("dur").toFixed(0)} ms (most processor time ${longest("tdur").toFixed(0)} ms)`,
    tasks.length > 0 && longest("dur") <= LONGEST_TASK_MS,
  );
}

/** Uses only the keyboard and the mouse while it measures, since a search of the page is itself a long task. */
async function typeAndScroll(what: string, { page }: Window, chat: Chat, wheelTurns: number): Promise<void> {
  const typed = "Please also check how the totals are rounded, and tell me what you find. ";
  await chat.box.click();
  await chat.messages.hover();
  await measure(what, page, async () => {
    await page.keyboard.type(typed, { delay: 40 });
    for (const pixels of [-600, 600]) {
      for (let turn = 0; turn < wheelTurns; turn++) {
        await page.mouse.wheel(0, pixels);
        await sleep(30);
      }
    }
  });
  if ((await chat.box.inputValue()) !== typed) throw new Error("The composer lost what was typed.");
  await chat.box.clear();
}

/** Makes a conversation of steps of five entries: a reply and the results of its four calls. */
async function converse(window: Window, chat: Chat, model: Model, entries: number): Promise<void> {
  await window.command("Brood: New Conversation");
  await chat.frame.getByRole("heading", { name: "Brood" }).waitFor();
  await chat.send(`Chat of ${entries}.`);
  for (let step = 0; step < entries / 5; step++) {
    const Calls = [1, 2, 3, 4].map((n) => tool("Glob", { pattern: `${step}-${n}.go` }));
    (await model.next(`Chat of ${entries}.`)).reply({ Text: paragraph(step), Calls });
  }
  (await model.next(`Chat of ${entries}.`)).say(`End of ${entries}.`);
  await chat.shows(`End of ${entries}.`);
}

/** From the click on a closed conversation's row to the frame that shows its last reply. */
async function opening(window: Window, chat: Chat, entries: number): Promise<number> {
  await sleep(RELEASE_MS);
  const shown = chat.frame.waitForFunction(
    (text) => document.querySelector(".transcript")?.textContent.includes(text) && Date.now(),
    `End of ${entries}.`,
  );
  const clicked = await window.row("Conversations", `Chat of ${entries}.`).evaluate((row: HTMLElement) => {
    const now = Date.now();
    row.click();
    return now;
  });
  return Number(await (await shown).jsonValue()) - clicked;
}

async function longChat(window: Window, chat: Chat, model: Model): Promise<void> {
  await converse(window, chat, model, 50);
  await converse(window, chat, model, 5000);
  const times: [number[], number[]] = [[], []];
  for (let round = 0; round < OPENINGS; round++) {
    times[0].push(await opening(window, chat, 50));
    times[1].push(await opening(window, chat, 5000));
  }
  const [short = 0, long = 0] = times.map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
  const figure = `${long} ms for 5,000 entries, ${short} ms for 50, ratio ${(long / short).toFixed(2)}`;
  report(`opening a chat, median of ${OPENINGS}`, figure, long <= OPENING_RATIO * short);

  await typeAndScroll("5,000 entries, from the end", window, chat, 100);
  while (await chat.frame.locator(".older").count()) await chat.messages.evaluate((history) => history.scrollTo(0, 0));
  await typeAndScroll("5,000 entries, all loaded", window, chat, 100);
}

async function tenChildren(window: Window, chat: Chat, model: Model): Promise<void> {
  await window.command("Brood: New Conversation");
  await chat.frame.getByRole("heading", { name: "Brood" }).waitFor();
  await chat.send("Fan out");
  (await model.next("Fan out")).use(...Array.from({ length: 10 }, (_, n) => agent(`Child ${n}`, "Stream away")));
  model.always("Fan out", (step) => step.say("They are on it."));
  // Each child streams about 100 tokens a second, for longer than the measurement lasts.
  const Text = Array.from({ length: 1000 }, (_, n) => paragraph(n)).join("");
  model.always("Stream away", (step) => step.reply({ Text, Chunk: 8, Pace: 20e6 }));
  await chat.button("Open Child 0").click();
  const child = await window.chat("Child 0");
  await child.shows("Step 20 reads");
  await typeAndScroll("ten children streaming, in the parent's chat", window, chat, 30);
  await typeAndScroll("ten children streaming, in a child's chat", window, child, 30);
  await chat.frame.getByText("0/10 ended").waitFor();
}

const world = await World.start();
try {
  const window = await world.open(world.repository("bench", { "README.md": "" }));
  const chat = await window.showBrood();
  // Asked for sooner, a new conversation would replace the first one's composer while it is typed in.
  await chat.box.waitFor();
  await longChat(window, chat, world.model);
  await tenChildren(window, chat, world.model);
} finally {
  await world.stop();
}
