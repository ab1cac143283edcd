// Usage: node example-client.mjs BROOD PROMPT
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const [binary, text] = process.argv.slice(2);
const brood = spawn(binary, ["serve"], { stdio: ["pipe", "pipe", "ignore"] });
const send = (message) => brood.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
const waiting = [];
const request = (method, params) => new Promise((resolve, reject) => send({ id: waiting.push({ resolve, reject }) - 1, method, params }));
const states = new Map();

createInterface({ input: brood.stdout }).on("line", (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  const card = params?.update?._meta?.brood?.card;
  if (!method) {
    error ? waiting[id].reject(new Error(error.message)) : waiting[id].resolve(result);
  } else if (method === "session/request_permission") {
    console.log("refused:", JSON.stringify(params.toolCall.title)); // A real client asks the person.
    const { optionId } = params.options.find((option) => option.kind === "reject_once");
    send({ id, result: { outcome: { outcome: "selected", optionId } } });
  } else if (card && states.get(card.id) !== card.state) {
    states.set(card.id, card.state);
    console.log(`${card.state}:`, JSON.stringify(card.title));
  } else if (method === "_brood/state" && params.state.quiet && params.state.turn.number > 0) {
    request("_brood/transcript", { sessionId: params.sessionId, limit: 1 }).then(({ entries }) => {
      console.log("answer:", JSON.stringify(entries.at(-1).text));
      brood.stdin.end();
    });
  }
});

await request("initialize", { protocolVersion: 1, clientCapabilities: { subagents: {}, _meta: { brood: { paged: true } } } });
const { sessionId } = await request("session/new", { cwd: process.cwd(), mcpServers: [] });
await request("_session/steering", { sessionId, prompt: [{ type: "text", text }] });
