// A real VS Code, as code-server, with a .vsix installed and nothing of this machine's user in it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";

/** conda-forge's launcher takes whichever Node is on PATH, and no extension starts under an older one. */
function codeServer(): [string, ...string[]] {
  const prefix = process.env.CODE_SERVER;
  if (!prefix) throw new Error("Set CODE_SERVER to a conda environment that has code-server. See docs/editor.md.");
  return [path.join(prefix, "bin/node"), path.join(prefix, "share/code-server/out/node/entry.js")];
}

const quiet = {
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "window.dialogStyle": "custom",
  "update.mode": "none",
  "telemetry.telemetryLevel": "off",
  "chat.disableAIFeatures": true,
  "extensions.autoUpdate": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "remote.autoForwardPorts": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "comments.openView": "never",
  "git.enabled": false,
  "editor.minimap.enabled": false,
};

export interface Server {
  url: string;
  configure(settings: Record<string, unknown>): void;
  stop(): Promise<void>;
}

export async function startServer(
  home: string,
  vsix: string,
  extra: { env?: object; askTrust?: boolean } = {},
): Promise<Server> {
  const env = { PATH: process.env.PATH, HOME: home, EXTENSIONS_GALLERY: "{}", ...extra.env };
  const [program, ...entry] = codeServer();
  const args = [
    ...entry,
    "--user-data-dir",
    path.join(home, "user"),
    "--extensions-dir",
    path.join(home, "extensions"),
  ];
  const configure = (settings: object) => {
    mkdirSync(path.join(home, "user/User"), { recursive: true });
    writeFileSync(path.join(home, "user/User/settings.json"), JSON.stringify({ ...quiet, ...settings }));
  };
  configure({});
  execFileSync(program, [...args, "--install-extension", vsix], { env });

  const flags = [
    "--auth",
    "none",
    "--bind-addr",
    "127.0.0.1:0",
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-proxy",
  ];
  if (!extra.askTrust) flags.push("--disable-workspace-trust");
  const child = spawn(program, [...args, ...flags], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const killGroup = () => {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
  };
  process.prependOnceListener("exit", killGroup);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

  const url = await new Promise<string>((resolve, reject) => {
    let log = "";
    child.stdout.on("data", (chunk: Buffer) => {
      log += chunk.toString();
      const address = /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec(log)?.[1];
      if (address) resolve(address);
    });
    void exited.then(() => reject(new Error(`code-server ended before it listened:\n${log}`)));
  });
  const stop = async () => {
    killGroup();
    await exited;
  };
  return { url, configure, stop };
}
