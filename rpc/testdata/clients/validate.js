// Checks each message on a sidecar's pipes against the ACP SDK's v1 schema, and Brood's additions against Brood's.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

const read = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), "utf8"));
const acp = read("node_modules/@agentclientprotocol/sdk/schema/v1/schema.json");
const brood = read("../../../docs/protocol.schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } });
ajv.addSchema(acp, "acp").addSchema(brood, "brood");

function check(ref, value) {
  const validate = ajv.getSchema(ref);
  assert.ok(validate, `no schema ${ref}`);
  assert.ok(validate(value), `${JSON.stringify(value)} is no ${ref}: ${ajv.errorsText(validate.errors)}`);
}

/** The schema of a method's params or result. ACP's own envelope takes anything, as an extension. */
function schemaOf(method, part) {
  const row = brood["x-toAgent"][method] ?? brood["x-toClient"][method];
  assert.ok(row, `${method} is not documented`);
  if (method.startsWith("_")) return `brood${row[part].$ref}`;
  const names = Object.keys(acp.$defs).filter((name) => acp.$defs[name]["x-method"] === method);
  return `acp#/$defs/${names.find((name) => name.endsWith("Response") === (part === "result"))}`;
}

/** Validates what one side wrote, given what the other did, and returns the number of messages. */
export function validate(messages, otherSide) {
  const asked = new Map(otherSide.filter((m) => m.method && m.id !== undefined).map((m) => [m.id, m.method]));
  for (const m of messages) {
    check("acp", m);
    if (m.method) check(schemaOf(m.method, "params"), m.params);
    else if (m.error) check("acp#/$defs/Error", m.error);
    else check(schemaOf(asked.get(m.id), "result"), m.result);

    for (const [type, value] of [
      ["UpdateMeta", m.params?.update?._meta?.brood],
      ["AskMeta", m.params?.toolCall || m.params?.requestedSchema ? m.params._meta.brood : undefined],
      ["AgentMeta", m.result?.agentCapabilities?._meta?.brood],
    ]) {
      if (value) check(`brood#/$defs/${type}`, value);
    }
  }
  return messages.length;
}

/** Cuts captured bytes into messages, in either framing. */
export function split(chunks) {
  const text = Buffer.concat(chunks).toString();
  return text.split(text.startsWith("Content-Length") ? /Content-Length: \d+\r\n\r\n/ : "\n").filter(Boolean).map((m) => JSON.parse(m));
}
