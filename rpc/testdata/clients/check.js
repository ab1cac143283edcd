// Validates the traffic that acpx printed, given on stdin, and prints the agent's text.
import { buffer } from "node:stream/consumers";
import { split, validate } from "./validate.js";

const all = split([await buffer(process.stdin)]);
// Both sides number their own requests, so a message's side is told by what it holds.
const fromBrood = (m) => (m.method ? ["session/update", "session/request_permission", "$/cancel_request"].includes(m.method) : !m.result?.outcome);
validate(all.filter(fromBrood), all.filter((m) => !fromBrood(m)));
console.log(all.map((m) => (m.params?.update?.sessionUpdate === "agent_message_chunk" ? m.params.update.content.text : "")).join(""));
