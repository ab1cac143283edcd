// The page that every Brood webview loads, and the calls that it may make.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { ToHost, ToWebview } from "../shared/bridge";
import { errorText } from "../shared/format";
import { showError } from "./workbench";

export function post(webview: vscode.Webview, message: ToWebview): void {
  void webview.postMessage(message);
}

/** Loads a page and serves its calls. A call that fails is shown to the person, and rejects in the page. */
export function mount(
  webview: vscode.Webview,
  extension: vscode.Uri,
  page: "chat" | "agents",
  actions: object,
): vscode.Disposable {
  const out = vscode.Uri.joinPath(extension, "out");
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(out, name)).toString();
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  webview.options = { enableScripts: true, enableCommandUris: false, localResourceRoots: [out] };
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="${asset("webview.css")}">
</head>
<body data-page="${page}"><script nonce="${nonce}" src="${asset("webview.js")}"></script></body>
</html>`;

  const known = new Map(Object.entries(actions as Record<string, (...args: unknown[]) => unknown>));
  return webview.onDidReceiveMessage(async ({ id, action, args }: ToHost) => {
    try {
      // JSON has turned absent arguments into null.
      const value = await known.get(action)?.(...args.map((arg) => arg ?? undefined));
      post(webview, { type: "result", id, value });
    } catch (error) {
      showError(error);
      post(webview, { type: "result", id, error: errorText(error) });
    }
  });
}
