// All that a test in VS Code needs: the packaged extension, a server, a browser and a model, in a folder of their own.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { chromium, type BrowserContext } from "playwright-core";
import { goBuild, pack } from "../../scripts/package";
import { startModel, type Model } from "./model";
import { startServer, type Server } from "./server";
import { Window } from "./window";

export class Repository {
  constructor(
    readonly folder: string,
    private readonly home: string,
  ) {}

  git(...args: string[]): string {
    const env = { PATH: process.env.PATH, HOME: this.home };
    return execFileSync("git", args, { cwd: this.folder, env, encoding: "utf8" }).trim();
  }

  read(name: string): string {
    return readFileSync(path.join(this.folder, name), "utf8");
  }

  write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      const file = path.join(this.folder, name);
      mkdirSync(path.dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
  }

  commit(files: Record<string, string>): void {
    this.write(files);
    this.git("add", ".");
    this.git("commit", "--quiet", "--message=Edit by hand");
  }
}

function scratch(): string {
  const folder = realpathSync(mkdtempSync(path.join(os.tmpdir(), "brood-editor-")));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

async function build() {
  const folder = scratch();
  const [vsix, program] = [path.join(folder, "brood.vsix"), path.join(folder, "model")];
  await pack({ out: vsix });
  goBuild("./extension/test/harness/model", program);
  return { vsix, program };
}

let built: ReturnType<typeof build> | undefined;

/** Its windows share a profile, so each after the first finds VS Code's files in the cache. */
function launchBrowser(profile: string, deviceScaleFactor: number): Promise<BrowserContext> {
  return chromium.launchPersistentContext(profile, {
    viewport: { width: 1440, height: 900 },
    deviceScaleFactor,
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

export class World {
  private constructor(
    readonly home: string,
    readonly model: Model,
    readonly server: Server,
    private readonly browser: BrowserContext,
  ) {}

  /** The sidecar knows the model's address, and has its key unless `keyless`. */
  static async start({ keyless = false, askTrust = false, scale = 1 } = {}): Promise<World> {
    const { vsix, program } = await (built ??= build());
    const home = scratch();
    writeFileSync(path.join(home, ".gitconfig"), "[user]\nname = Tester\nemail = tester@brood.invalid\n");
    const model = await startModel(program);
    const env = {
      ...model.env,
      BROOD_HOME: path.join(home, "brood"),
      ...(keyless && { ANTHROPIC_API_KEY: undefined }),
    };
    const [server, browser] = await Promise.all([
      startServer(home, vsix, { env, askTrust }),
      launchBrowser(path.join(home, "browser"), scale),
    ]);
    return new World(home, model, server, browser);
  }

  repository(name: string, files: Record<string, string>): Repository {
    const repository = new Repository(path.join(this.home, name), this.home);
    repository.write(files);
    repository.git("init", "--quiet", "--initial-branch=main");
    repository.commit({});
    return repository;
  }

  /** Writes files in the person's home folder. */
  write(files: Record<string, string>): void {
    new Repository(this.home, this.home).write(files);
  }

  /** Replaces Brood's own settings. */
  configure(settings: object): void {
    this.write({ "brood/settings.json": JSON.stringify(settings) });
  }

  async open({ folder }: Repository): Promise<Window> {
    const window = new Window(await this.browser.newPage());
    await window.load(`${this.server.url}/?folder=${encodeURIComponent(folder)}`);
    return window;
  }

  /** The process ids of the sidecars that this world's extension has started. */
  sidecars(): number[] {
    const isOurs = (pid: string) => {
      try {
        const [program = "", command] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
        return program.startsWith(this.home + path.sep) && command === "serve";
      } catch {
        return false; // It has ended, or is no process.
      }
    };
    return readdirSync("/proc").filter(isOurs).map(Number);
  }

  async stop(): Promise<void> {
    await this.browser.close();
    await this.server.stop();
    this.model.stop();
  }
}
