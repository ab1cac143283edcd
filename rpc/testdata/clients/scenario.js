// Usage: node scenario.js sdk|vscode-jsonrpc BROOD
// Drives the main job with another author's client, restarts the sidecar, and goes on.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { PassThrough, Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode-jsonrpc/node";
import { split, validate } from "./validate.js";

const [library, binary] = process.argv.slice(2);

/** Each connects, calls `work` with a function that sends a request, and disconnects. */
const libraries = {
  sdk: (input, output, on, work) =>
    acp
      .client()
      .onRequest("session/request_permission", ({ params }) => on.permission(params))
      .onRequest("elicitation/create", ({ params }) => on.elicitation(params))
      .onNotification("session/update", ({ params }) => on.notification("session/update", params))
      .onNotification("_brood/turn", (params) => params, ({ params }) => on.notification("_brood/turn", params))
      .onNotification("_brood/state", (params) => params, ({ params }) => on.notification("_brood/state", params))
      .connectWith(acp.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input)), (agent) => work((method, params) => agent.request(method, params))),

  async "vscode-jsonrpc"(input, output, on, work) {
    const connection = vscode.createMessageConnection(new vscode.StreamMessageReader(input), new vscode.StreamMessageWriter(output));
    connection.onRequest("session/request_permission", on.permission);
    connection.onRequest("elicitation/create", on.elicitation);
    connection.onNotification(on.notification);
    connection.listen();
    await work((method, params) => connection.sendRequest(method, params));
    connection.dispose();
  },
};

let validated = 0;

/** Runs `work` against a new sidecar, and returns what the client saw. */
async function withSidecar(work) {
  const sidecar = spawn(binary, ["serve"], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(sidecar, "close");
  const [input, output, received, sent] = [new PassThrough(), new PassThrough(), [], []];
  sidecar.stdout.on("data", (chunk) => received.push(chunk) && input.write(chunk));
  output.on("data", (chunk) => sent.push(chunk) && sidecar.stdin.write(chunk));

  const events = new EventEmitter();
  const seen = { cards: new Map(), states: new Set(), text: {}, asks: [], turn: {}, state: {} };
  const on = {
    permission({ sessionId, options, _meta }) {
      assert.equal(seen.cards.get(sessionId).state, "waiting");
      seen.asks.push(`${_meta.brood.ask.asker}: ${_meta.brood.ask.tool}`);
      return { outcome: { outcome: "selected", optionId: options.find((o) => o.kind === "allow_once").optionId } };
    },
    elicitation: ({ requestedSchema }) => ({ action: "accept", content: { q1: requestedSchema.properties.q1.oneOf[1].const } }),
    notification(method, { sessionId, update, turn, state }) {
      if (method === "_brood/state") seen.state = state;
      if (method === "_brood/turn") seen.turn = turn;
      if (update?.sessionUpdate === "subagent_update") {
        seen.cards.set(update.sessionId, update._meta.brood.card);
        seen.states.add(update.state.state);
      }
      if (update?.sessionUpdate === "agent_message_chunk") seen.text[sessionId] = (seen.text[sessionId] ?? "") + update.content.text;
      events.emit("change");
    },
  };
  const until = async (condition) => {
    while (!condition()) await once(events, "change");
  };

  await libraries[library](input, output, on, async (request) => {
    await request("initialize", {
      protocolVersion: 1,
      clientCapabilities: { subagents: {}, elicitation: { form: {} }, session: { notices: {} }, _meta: { brood: {} } },
    });
    await work(request, seen, until);
  });
  sidecar.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  validated += validate(split(received), split(sent)) + validate(split(sent), split(received));
  return seen;
}

const cwd = process.cwd();
const text = (text) => [{ type: "text", text }];
const summary = (seen) => [...seen.cards.values()].map((card) => `${card.title}: ${card.state}`);
let sessionId;

const first = await withSidecar(async (request, seen, until) => {
  ({ sessionId } = await request("session/new", { cwd, mcpServers: [] }));
  const { stopReason } = await request("session/prompt", { sessionId, prompt: text("Mend the greeting") });
  assert.equal(stopReason, "end_turn");
  await until(() => seen.text[sessionId]?.includes("Answer:") && seen.state.quiet && seen.turn.number === seen.state.turn.number);

  assert.deepEqual(summary(seen), ["Read notes: done", "Search code: done", "Fix greeting: done"]);
  assert.deepEqual([...seen.states].sort(), ["idle", "requires_action", "running"]);
  assert.deepEqual(seen.asks, ["Fix greeting: Edit", "Fix greeting: Bash"]);
  assert.match(seen.text[sessionId], /Answer: .*the sky is green.*greet\.sh.*hello, world/s);
});

await withSidecar(async (request, seen, until) => {
  const { sessions } = await request("session/list", { cwd });
  assert.deepEqual(sessions.map((s) => s.sessionId), [sessionId]);
  await request("session/load", { sessionId, cwd, mcpServers: [] });
  await until(() => seen.turn.number === first.turn.number);
  assert.deepEqual(summary(seen), summary(first));
  assert.deepEqual(seen.text, first.text);

  const [childId] = seen.cards.keys();
  await request("_brood/child/send", { sessionId, childId, prompt: text("Say it again") });
  await until(() => seen.text[childId].includes("Again:") && seen.cards.get(childId).state === "done");
  const { entries } = await request("_brood/transcript", { sessionId, childId });
  assert.match(entries.at(-1).text, /^Again: .*the sky is green/s);

  await request("session/prompt", { sessionId, prompt: text("Ask me") });
  await until(() => /You chose .*Blue/s.test(seen.text[sessionId]));
  assert.equal((await request("_brood/snapshot", { sessionId })).cards.length, 3);
  assert.ok((await request("_brood/agents/list", { cwd })).agents.some((agent) => agent.name === "Explore"));
  assert.ok((await request("_brood/models", { cwd })).providers.some((provider) => provider.connected));
  await request("session/set_config_option", { sessionId, configId: "mode", value: "plan" });
  await request("session/set_title", { sessionId, title: "Greeting" });
  await request("session/close", { sessionId });
  await request("session/delete", { sessionId });
  await assert.rejects(request("session/load", { sessionId, cwd, mcpServers: [] }), { code: -32002 });
});

console.log(`${validated} messages are valid`);
