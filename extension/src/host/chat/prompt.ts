// What the editor adds to a message: the selection, and the files and agents that `@` offers.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import path from "node:path";
import * as vscode from "vscode";
import type { Agent } from "../../protocol.gen";
import type { Mention, Message, Selection } from "../../shared/bridge";
import { relative } from "../../shared/format";

const MAX_MENTIONS = 12;
/** Text and selection together, in characters. With five images, a message stays below the protocol's 32 MiB. */
const MAX_TEXT = 1_000_000;

/** A click in a chat's tab leaves no editor active, though its selection is still in view. */
function selectingEditor(): vscode.TextEditor | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  return (activeTextEditor ? [activeTextEditor] : visibleTextEditors).find(
    ({ document, selection }) => !selection.isEmpty && ["file", "untitled"].includes(document.uri.scheme),
  );
}

export function currentSelection(): Selection | undefined {
  const editor = selectingEditor();
  if (!editor) return undefined;
  const { start, end } = editor.selection;
  const endLine = end.character === 0 ? end.line : end.line + 1;
  return { path: vscode.workspace.asRelativePath(editor.document.uri), line: start.line + 1, endLine };
}

export function promptOf({ text, images, withSelection }: Message): ContentBlock[] {
  const blocks: ContentBlock[] = text ? [{ type: "text", text }] : [];
  const editor = withSelection ? selectingEditor() : undefined;
  const selected = editor?.document.getText(editor.selection) ?? "";
  if (text.length + selected.length > MAX_TEXT) {
    throw new Error("A message with its selection holds at most a million characters. Name the file with @ instead.");
  }
  const lines = currentSelection();
  if (editor && lines) {
    const uri = `${editor.document.uri.toString()}#L${lines.line}-${lines.endLine}`;
    blocks.push({ type: "resource", resource: { uri, text: selected } });
  }
  return [...blocks, ...images.map((image) => ({ type: "image" as const, ...image }))];
}

export async function mentions(query: string, cwd: string, agents: Agent[]): Promise<Mention[]> {
  const named = agents
    .filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()))
    .map(({ name, description }): Mention => ({ kind: "agent", name, detail: description }));
  const files = (await findFiles(query, cwd)).map((name): Mention => ({ kind: "file", name, detail: "" }));
  return [...named.slice(0, Math.max(MAX_MENTIONS / 2, MAX_MENTIONS - files.length)), ...files].slice(0, MAX_MENTIONS);
}

async function findFiles(query: string, cwd: string): Promise<string[]> {
  const name = (uri: vscode.Uri) => relative(uri.fsPath, cwd).replaceAll(path.sep, "/");
  if (query === "") {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    return [
      ...new Set(
        tabs.flatMap(({ input }) =>
          input instanceof vscode.TabInputText && input.uri.scheme === "file" ? name(input.uri) : [],
        ),
      ),
    ];
  }
  const anyCase = query
    .replace(/[[\]{}*?,]/g, "?")
    .replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
  const excluded = ["files", "search"].flatMap((section) =>
    Object.entries(vscode.workspace.getConfiguration(section).get<Record<string, unknown>>("exclude", {})),
  );
  const exclude = `{${excluded.flatMap(([glob, on]) => (on === true && !glob.includes("{") ? glob : [])).join(",")}}`;
  const found = await vscode.workspace.findFiles(new vscode.RelativePattern(cwd, `**/*${anyCase}*`), exclude, 200);
  return found.map(name).sort((a, b) => a.length - b.length || a.localeCompare(b));
}
