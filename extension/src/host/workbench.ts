// Small services of VS Code that several parts of the extension use.
import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import type { FolderParams } from "../protocol.gen";
import { errorText, inert } from "../shared/format";
import { isRemote, type Link } from "../shared/links";

export function folders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
}

/** How the catalog's methods name a folder: with the trust that its conversations would have. */
export function folderParams(cwd = folders()[0] ?? os.homedir()): FolderParams {
  return { cwd, trust: vscode.workspace.isTrusted };
}

/** Shows a notification. Text from models and files is in most of them, so links in it are defused. */
export function notify<T extends string>(level: "Information" | "Warning" | "Error", text: string, ...buttons: T[]) {
  return vscode.window[`show${level}Message`](inert(text), ...buttons);
}

export function showError(error: unknown): void {
  void notify("Error", errorText(error));
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, action)) === action;
}

export async function execute(command: string, ...args: unknown[]): Promise<void> {
  await vscode.commands.executeCommand(command, ...args);
}

export function setContext(key: string, value: boolean): void {
  void vscode.commands.executeCommand("setContext", key, value);
}

/** Registers commands whose failures are shown in Brood's own words. */
export function register(commands: Record<string, (...args: never[]) => unknown>): vscode.Disposable {
  const registered = Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(name, async (...args: never[]) => {
      try {
        await run(...args);
      } catch (error) {
        showError(error);
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}

export async function openLink(link: Link, cwd: string): Promise<void> {
  if (link.kind === "web") {
    await vscode.env.openExternal(vscode.Uri.parse(link.url, true));
    return;
  }
  if (isRemote(link.path) && !isRemote(cwd)) throw new Error("That path is on another machine, so it was not opened.");
  const uri = await findFile(link.path, cwd);
  const line = Math.max(0, (link.line ?? 1) - 1);
  const selection = link.line ? new vscode.Range(line, 0, line, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection, viewColumn: vscode.ViewColumn.One });
}

/** Models often give only the end of a path, so a name that is not there is looked for below the folder. */
async function findFile(name: string, cwd: string): Promise<vscode.Uri> {
  const uri = vscode.Uri.file(path.resolve(cwd, name));
  try {
    await vscode.workspace.fs.stat(uri);
    return uri;
  } catch (cause) {
    const [match, another] = await vscode.workspace.findFiles(
      new vscode.RelativePattern(cwd, `**/${name}`),
      undefined,
      2,
    );
    if (match && !another) return match;
    throw new Error(match ? `Several files in ${cwd} are named ${name}.` : `There is no file ${name} in ${cwd}.`, {
      cause,
    });
  }
}

/** Runs `task` soon after it is asked for, never twice at once, and once more if it was asked for meanwhile. */
export function coalesced(task: () => unknown, delayMs: number): () => void {
  let wanted = false;
  let running = false;
  const run = async () => {
    running = true;
    while (wanted) {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      wanted = false;
      try {
        await task();
      } catch (error) {
        log(errorText(error));
      }
    }
    running = false;
  };
  return () => {
    wanted = true;
    if (!running) void run();
  };
}

export const output = vscode.window.createOutputChannel("Brood", { log: true });

export function log(line: string): void {
  output.info(line);
}
