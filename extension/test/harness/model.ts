// The model of the tests: Brood's scripted provider, with the test giving each reply when it chooses.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { until } from "./wait";

/** These mirror the types of session/provider/scripted. Durations are in nanoseconds. */
interface Message {
  Texts: string[] | null;
  Results: { Name: string; Text: string; IsError: boolean }[] | null;
  Images: number;
}

interface Call {
  Name: string;
  Input: string;
}

export interface Reply {
  Reasoning?: string;
  Text?: string;
  Calls?: Call[];
  Chunk?: number;
  Pace?: number;
  Fault?: { Status?: number; Message?: string; Stall?: boolean };
}

interface Request {
  ID: number;
  Model: string;
  Effort: string;
  First: Message;
  Last: Message;
}

/** One request of a session, which waits for its reply. */
export interface Step extends Request {
  /** The first message, which tells sessions apart. */
  task: string;
  /** The last message, with its tool results. */
  heard: string;
  reply(reply: Reply): void;
  say(text: string): void;
  use(...calls: Call[]): void;
}

export function tool(name: string, input: object): Call {
  return { Name: name, Input: JSON.stringify(input) };
}

export function agent(description: string, prompt: string, type = "general-purpose"): Call {
  return tool("Agent", { description, prompt, subagent_type: type });
}

function textOf(message: Message): string {
  return [...(message.Results ?? []).map(({ Text }) => Text), ...(message.Texts ?? [])].join("\n");
}

export interface Model {
  env: Record<string, string>;
  /** Waits for the next request of the session whose first message holds `task`. */
  next(task: string): Promise<Step>;
  /** Plays every further request of such sessions. */
  always(task: string, play: (step: Step) => void): void;
  stop(): void;
}

export async function startModel(program: string): Promise<Model> {
  const child = spawn(program, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout);
  const [first] = (await once(lines, "line")) as [string];
  const waiting = new Set<Step>();
  const players = new Map<string, (step: Step) => void>();
  const take = (task: string) => [...waiting].find((step) => step.task.includes(task) && waiting.delete(step));
  const playAll = () => {
    for (const [task, play] of players) for (let step = take(task); step; step = take(task)) play(step);
  };

  lines.on("line", (line) => {
    const request = JSON.parse(line) as Request;
    const reply = (given: Reply) => void child.stdin.write(JSON.stringify({ ID: request.ID, Reply: given }) + "\n");
    waiting.add({
      ...request,
      task: textOf(request.First),
      heard: textOf(request.Last),
      reply,
      say: (Text) => reply({ Text }),
      use: (...Calls) => reply({ Calls }),
    });
    playAll();
  });

  return {
    env: Object.fromEntries((JSON.parse(first) as string[]).map((entry) => entry.split("=") as [string, string])),
    next: (task) => until(`the model is asked about "${task}"`, () => take(task)),
    always: (task, play) => {
      players.set(task, play);
      playAll();
    },
    stop: () => void child.stdin.end(),
  };
}
