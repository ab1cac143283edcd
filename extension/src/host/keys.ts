// Provider keys. Each is kept in VS Code's secret storage, under the name of the variable that gives it to the sidecar.
import * as vscode from "vscode";
import { inert } from "../shared/format";
import type { Client } from "./client/client";
import { folderParams, notify } from "./workbench";

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const names = await secrets.keys();
  return Object.fromEntries(
    await Promise.all(names.map(async (name) => [name, (await secrets.get(name)) ?? ""] as const)),
  );
}

export async function connectProvider(secrets: vscode.SecretStorage, client: Client): Promise<void> {
  const { providers } = await client.sidecar.request("_brood/models", folderParams());
  const items = providers.map((provider) => ({
    label: provider.name,
    description: provider.connected ? "connected" : provider.keyEnv ? undefined : "needs more than a key",
    detail: provider.problem && inert(provider.problem),
    provider,
  }));
  const { provider } = (await vscode.window.showQuickPick(items, { title: "Connect a provider" })) ?? {};
  if (!provider) return;
  if (!provider.keyEnv) {
    void notify(
      "Information",
      `${provider.name} is set up through your environment or Brood's settings. \`brood doctor\` says what it lacks.`,
    );
    return;
  }
  const key = await vscode.window.showInputBox({
    title: `API key for ${provider.name}`,
    prompt: `Kept in VS Code's secret storage, and given to Brood as ${provider.keyEnv}.`,
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^[!-~]*$/.test(text.trim()) ? undefined : "A key has no spaces or accented letters. Paste it again.",
  });
  if (key?.trim()) await secrets.store(provider.keyEnv, key.trim());
}

export async function forgetKey(secrets: vscode.SecretStorage): Promise<void> {
  const names = await secrets.keys();
  if (names.length === 0) {
    void notify("Information", "VS Code holds no key for Brood.");
    return;
  }
  const name = await vscode.window.showQuickPick(names, { title: "Forget a key" });
  if (name) await secrets.delete(name);
}
