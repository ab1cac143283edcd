// VS Code's Problems view, both ways: agents can read it, and the catalog's diagnostics appear in it.
import { realpath } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import type { ClientTool, Diagnostic, ToolCallResult } from "../protocol.gen";
import { count, relative } from "../shared/format";

const MAX_PROBLEMS = 200;
const MAX_MESSAGE = 500;

export const diagnosticsTool: ClientTool = {
  name: "EditorDiagnostics",
  description:
    "Lists the errors and warnings that the person's editor shows now. Many languages check only open files, " +
    "and worktrees are not checked, so an empty list does not prove that the code builds.",
  inputSchema: { type: "object", properties: { path: { type: "string", description: "Only this file or folder" } } },
  readOnly: true,
};

/** A session's folder has its links resolved, and the editor's paths do not. */
function filesWithProblems(): Promise<{ file: string; found: vscode.Diagnostic[] }[]> {
  const all = vscode.languages.getDiagnostics().filter(([uri, found]) => uri.scheme === "file" && found.length > 0);
  return Promise.all(
    all.map(async ([{ fsPath }, found]) => ({
      file: vscode.Uri.file(await realpath(fsPath).catch(() => fsPath)).fsPath,
      found,
    })),
  );
}

/** Runs the tool for a session that works in `cwd`. It sees nothing outside that folder. */
export async function readDiagnostics(input: unknown, cwd: string): Promise<ToolCallResult> {
  const wanted = (input as { path?: unknown } | null)?.path;
  const scope = vscode.Uri.file(path.resolve(cwd, typeof wanted === "string" ? wanted : ".")).fsPath;
  const folder = vscode.Uri.file(cwd).fsPath;
  const within = (file: string, outer: string) => file === outer || relative(file, outer) !== file;
  const problems = (await filesWithProblems())
    .filter(({ file }) => within(file, folder) && within(file, scope))
    .flatMap(({ file, found }) => found.map((problem) => ({ file: relative(file, folder), problem })))
    .filter(({ problem }) => problem.severity <= vscode.DiagnosticSeverity.Warning)
    .sort((a, b) => a.problem.severity - b.problem.severity);
  const lines = problems.slice(0, MAX_PROBLEMS).map(({ file, problem: { range, severity, message } }) => {
    const level = severity === vscode.DiagnosticSeverity.Error ? "error" : "warning";
    return `${file}:${range.start.line + 1}:${range.start.character + 1}: ${level}: ${message.slice(0, MAX_MESSAGE)}`;
  });
  if (problems.length > MAX_PROBLEMS)
    lines.push(`${count(problems.length - MAX_PROBLEMS, "more problem")} left out. Narrow the path to see them.`);
  return { text: lines.join("\n") || "The editor shows no errors or warnings there." };
}

const severities = new Map([
  ["error", vscode.DiagnosticSeverity.Error],
  ["warning", vscode.DiagnosticSeverity.Warning],
  ["info", vscode.DiagnosticSeverity.Information],
]);

export function showDiagnostics(collection: vscode.DiagnosticCollection, diagnostics: Diagnostic[]): void {
  // Folders of one workspace share the user's own files, and would each report them.
  const distinct = new Map(diagnostics.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic]));
  collection.clear();
  collection.set(
    [...distinct.values()].map(({ path: file, line, message, severity }) => {
      const row = Math.max(0, line - 1);
      const problem = new vscode.Diagnostic(new vscode.Range(row, 0, row, 1000), message, severities.get(severity));
      problem.source = "Brood";
      return [vscode.Uri.file(file), [problem]] as const;
    }),
  );
}
