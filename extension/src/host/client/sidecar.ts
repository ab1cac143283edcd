// The `brood serve` process: started on first use, and again whenever it dies.
import type { InitializeRequest } from "@agentclientprotocol/sdk";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ConnectionError,
  createMessageConnection,
  ErrorCodes,
  ResponseError,
  type MessageConnection,
} from "vscode-jsonrpc/node";
import { errorCodes, protocolVersion } from "../../protocol.gen";
import type { AgentMeta, AgentRequests, ClientNotifications, ClientRequests } from "../../protocol.gen";
import { duration, errorText } from "../../shared/format";
import { Signal } from "../../shared/signal";

/** A sidecar that dies this often in a minute stays down until the person restarts it. */
const MAX_DEATHS = 5;
/** The sidecar promises to leave within two seconds of its input closing. */
const EXIT_GRACE_MS = 3000;
/** Longer than a sidecar waits for a store that is locked, so that it gets to name that cause itself. */
const HELLO_MS = 30_000;

const hello: InitializeRequest = {
  protocolVersion,
  clientCapabilities: {
    subagents: {},
    elicitation: { form: {} },
    session: { notices: {} },
    _meta: { brood: { paged: true } },
  },
};

export interface Launch {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

export interface Handlers {
  notifications: { [M in keyof ClientNotifications]?: (params: ClientNotifications[M]) => void };
  requests: {
    [M in keyof ClientRequests]: (params: ClientRequests[M]["params"]) => Promise<ClientRequests[M]["result"]>;
  };
}

export type Request = <M extends keyof AgentRequests>(
  method: M,
  params: AgentRequests[M]["params"],
) => Promise<AgentRequests[M]["result"]>;

export type Status =
  { kind: "idle" } | { kind: "up"; meta: AgentMeta } | { kind: "restarting" | "failed"; text: string };

/** Brood's own data in an ACP message. */
export function metaOf(holder: { _meta?: Record<string, unknown> | null } | undefined): unknown {
  return holder?._meta?.brood;
}

export function hasCode(error: unknown, code: number): error is ResponseError<unknown> {
  return error instanceof ResponseError && error.code === code;
}

function isCutOff(error: unknown): boolean {
  return (
    error instanceof ConnectionError ||
    [ErrorCodes.PendingResponseRejected, ErrorCodes.MessageWriteError].some((code) => hasCode(error, code))
  );
}

export class Sidecar {
  status: Status = { kind: "idle" };
  readonly changed = new Signal();
  private process?: ChildProcess;
  private connection?: Promise<MessageConnection>;
  /** How the latest process ended, with the last line that it logged. */
  private ending = Promise.resolve("");
  private deaths: number[] = [];

  constructor(
    private readonly launch: () => Promise<Launch>,
    private readonly handlers: Handlers,
    private readonly log: (line: string) => void,
    private readonly helloMs = HELLO_MS,
  ) {}

  readonly request: Request = async (method, params) => {
    for (;;) {
      const connection = await this.start();
      try {
        return await connection.sendRequest(method, params);
      } catch (error) {
        if (isCutOff(error)) throw new Error("Brood stopped before it answered. Try again.", { cause: error });
        if (!hasCode(error, errorCodes.busy)) throw error;
        await sleep(50);
      }
    }
  };

  start(): Promise<MessageConnection> {
    return (this.connection ??= this.connect());
  }

  async restart(): Promise<void> {
    this.deaths = [];
    this.set({ kind: "restarting", text: "Restarting Brood…" });
    // The old process must let go of its conversations before the new one opens them.
    await this.connectAfter(this.end());
  }

  async stop(): Promise<void> {
    this.connection = Promise.reject(new Error("Brood has been shut down."));
    this.connection.catch(() => undefined);
    await this.end();
  }

  private connectAfter(wait: Promise<unknown>): Promise<MessageConnection> {
    const next: Promise<MessageConnection> = wait.then(() =>
      this.connection === next ? this.connect() : this.start(),
    );
    this.connection = next;
    return next;
  }

  private async end(): Promise<void> {
    const child = this.process;
    this.process = undefined;
    if (child?.exitCode !== null || child.signalCode !== null) return;
    const overdue = setTimeout(() => child.kill("SIGKILL"), EXIT_GRACE_MS);
    child.stdin?.end();
    await once(child, "exit");
    clearTimeout(overdue);
  }

  private async connect(): Promise<MessageConnection> {
    try {
      const launch = await this.launch();
      const connection = await this.spawn(launch);
      const answer = await Promise.race([
        connection.sendRequest<AgentRequests["initialize"]["result"]>("initialize", hello),
        sleep(this.helloMs, undefined, { ref: false }),
      ]);
      if (!answer) {
        throw new Error(`${launch.command} gave no answer in ${duration(this.helloMs)}. Check the setting brood.path`);
      }
      const meta = metaOf(answer.agentCapabilities) as AgentMeta | undefined;
      if (!meta) throw new Error("the program is not Brood. Check the setting brood.path");
      this.set({ kind: "up", meta });
      return connection;
    } catch (error) {
      void this.end();
      const text = `Brood could not start: ${isCutOff(error) ? await this.ending : errorText(error)}`;
      this.log(text);
      this.set({ kind: "failed", text });
      throw new Error(text, { cause: error });
    }
  }

  private async spawn({ command, args, env }: Launch): Promise<MessageConnection> {
    const child = spawn(command, args, { env, windowsHide: true });
    await once(child, "spawn");
    this.process = child;
    let lastWords = "";
    const lines = createInterface(child.stderr).on("line", (line) => this.log((lastWords = line)));
    const logged = once(lines, "close");
    this.ending = once(child, "exit").then(async () => {
      // A process that it started may still hold its log open.
      await Promise.race([logged, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
      return `${lastWords} (${child.signalCode ?? `exit code ${child.exitCode ?? 0}`})`.trim();
    });
    void this.ending.then((ending) => this.log(`The sidecar ended: ${ending}`));

    const connection = createMessageConnection(child.stdout, child.stdin);
    for (const [method, handle] of Object.entries(this.handlers.notifications))
      connection.onNotification(method, handle);
    for (const [method, handle] of Object.entries(this.handlers.requests))
      connection.onRequest<unknown, unknown>(method, handle);
    connection.listen();
    child.once("exit", () => {
      if (this.process === child && this.status.kind === "up") this.revive();
      connection.dispose();
    });
    return connection;
  }

  private revive(): void {
    this.deaths = [...this.deaths.filter((at) => at > Date.now() - 60_000), Date.now()];
    if (this.deaths.length >= MAX_DEATHS) {
      void this.stop();
      this.set({ kind: "failed", text: `Brood stopped ${MAX_DEATHS} times in a minute. Its log says why.` });
      return;
    }
    // A failure to start is told through the status.
    this.connectAfter(sleep(100 * this.deaths.length)).catch(() => undefined);
    this.set({ kind: "restarting", text: "Brood stopped unexpectedly. Restarting…" });
  }

  private set(status: Status): void {
    this.status = status;
    this.changed.fire();
  }
}
