import assert from "node:assert/strict";
import { test } from "node:test";
import { Sidecar, type Handlers } from "../../src/host/client/sidecar";
import { until } from "../harness/wait";

const handlers = { notifications: {}, requests: {} } as Handlers;

function sidecarOf(command: string, ...args: string[]) {
  const seen = { launches: 0 };
  const launch = () => {
    seen.launches++;
    return Promise.resolve({ command, args, env: {} });
  };
  return { seen, sidecar: new Sidecar(launch, handlers, () => undefined) };
}

/** A program that answers `initialize` as Brood does, and dies at the next message. */
const fragile = `process.stdin.once("data", function answer(data) {
  const id = /"id":(\\d+)/.exec(data)?.[1];
  if (!id) return process.stdin.once("data", answer);
  const body = JSON.stringify({ jsonrpc: "2.0", id: +id, result: { agentCapabilities: { _meta: { brood: {} } } } });
  process.stdout.write("Content-Length: " + body.length + "\\r\\n\\r\\n" + body);
  process.stdin.once("data", () => process.exit(3));
})`;

test("a missing program, or one that ends at once, is reported with its cause", async () => {
  await assert.rejects(sidecarOf("/no/such/brood").sidecar.start(), /could not start: .*\/no\/such\/brood ENOENT/);
  const { sidecar } = sidecarOf(process.execPath, "-e", "console.error('the store is newer'); process.exit(1)");
  await assert.rejects(sidecar.start(), /could not start: .*the store is newer/);
  assert.equal(sidecar.status.kind, "failed");
});

test("a program that never answers is given up, and ended", async () => {
  const log: string[] = [];
  const launch = () => Promise.resolve({ command: process.execPath, args: ["-e", "process.stdin.resume()"], env: {} });
  const sidecar = new Sidecar(launch, handlers, (line) => log.push(line), 50);
  await assert.rejects(sidecar.start(), /could not start: .* gave no answer .*brood\.path/);
  assert.equal(sidecar.status.kind, "failed");
  await until("it has ended", () => log.some((line) => line.startsWith("The sidecar ended")));
});

test("a sidecar that keeps dying is left down until the person restarts it", async () => {
  const { sidecar, seen } = sidecarOf(process.execPath, "-e", fragile);
  await until("it is given up", async () => {
    await assert.rejects(sidecar.request("session/list", {}));
    return sidecar.status.kind === "failed";
  });
  assert.equal(seen.launches, 5);
  await sidecar.restart();
  assert.equal(sidecar.status.kind, "up");
  await sidecar.stop();
});
