// The catalog, with the person's choices for each agent.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Agent, AgentSettings } from "../../protocol.gen";
import type { Catalog } from "../../shared/bridge";
import { count } from "../../shared/format";
import { act, call, messages, shownByHost } from "../host";
import { Anchor } from "../text/Markdown";
import { Fold, Icon, Picker } from "../ui";

/** More are reached by the filter. */
const MAX_LISTED = 100;
const ruleKinds = { allow: "Allow", ask: "Ask", deny: "Deny" } as const;

interface Props {
  agent: Agent;
  catalog: Catalog;
  change: (settings: AgentSettings) => void;
}

function Rules({ agent, change }: Omit<Props, "catalog">) {
  const kinds = Object.keys(ruleKinds) as (keyof typeof ruleKinds)[];
  const total = kinds.flatMap((kind) => agent.settings[kind] ?? []).length;
  return (
    <Fold class="rules" summary={<span>{total > 0 ? count(total, "permission rule") : "Permission rules"}</span>}>
      {() =>
        kinds.map((kind) => (
          <label>
            {ruleKinds[kind]}
            <textarea
              rows={2}
              placeholder="One a line, such as Bash(npm test:*)"
              defaultValue={agent.settings[kind]?.join("\n")}
              onChange={(event) =>
                change({
                  [kind]: event.currentTarget.value
                    .split("\n")
                    .map((rule) => rule.trim())
                    .filter(Boolean),
                })
              }
            />
          </label>
        ))
      }
    </Fold>
  );
}

function AgentRow({ agent, catalog, change }: Props) {
  const { name, settings } = agent;
  const models = [
    { value: "", name: agent.model ? `As defined (${agent.model})` : "Conversation's" },
    ...catalog.models.map(({ id, name }) => ({ value: id, name })),
  ];
  const efforts = [{ value: "", name: "Conversation's" }, ...catalog.efforts.map((value) => ({ value, name: value }))];
  return (
    <li class={settings.disabled ? "agent off" : "agent"} aria-label={name}>
      <div class="row">
        <h2 class="ellipsis">
          <Anchor link={agent.path ? { kind: "file", path: agent.path } : undefined}>{name}</Anchor>
        </h2>
        <span class="tag">{agent.source}</span>
        <span class="grow" />
        <label class="row">
          <input
            type="checkbox"
            checked={!settings.disabled}
            onChange={() => change({ disabled: !settings.disabled })}
          />
          Delegation
        </label>
      </div>
      <p class="description">{agent.description}</p>
      <p class="muted small ellipsis">{agent.tools ? agent.tools.join(", ") || "No tools" : "All tools"}</p>
      <div class="agent-settings">
        <span class="muted">Model</span>
        <Picker
          label={`Model of ${name}`}
          value={settings.model ?? ""}
          choices={models}
          onPick={(model) => change({ model })}
        />
        <span class="muted">Effort</span>
        <Picker
          label={`Effort of ${name}`}
          value={settings.effort ?? ""}
          choices={efforts}
          onPick={(effort) => change({ effort })}
        />
      </div>
      <Rules agent={agent} change={change} />
    </li>
  );
}

/** A change shows at once, and the next builds on it, so calls go in order and a list older than a change is dropped. */
function useCatalog() {
  const [catalog, setCatalog] = useState<Catalog>();
  const changes = useRef(0);
  const queue = useRef(Promise.resolve());
  const enqueue = (task: () => Promise<void>) => (queue.current = queue.current.then(task).catch(shownByHost));
  const load = () => {
    const known = changes.current;
    void enqueue(async () => {
      const listed = await call("catalog");
      if (known === changes.current) setCatalog(listed);
    });
  };
  useEffect(() => {
    load();
    return messages.on(({ type }) => type === "catalogChanged" && load()).dispose;
  }, []);
  const change = (agent: Agent, more: AgentSettings) => {
    const settings = { ...agent.settings, ...more };
    const agents = catalog?.agents.map((each) => (each === agent ? { ...agent, settings } : each)) ?? [];
    setCatalog(catalog && { ...catalog, agents });
    changes.current++;
    void enqueue(() => call("configureAgent", agent.name, settings));
    load();
  };
  return { catalog, change };
}

export function AgentsPage() {
  const { catalog, change } = useCatalog();
  const [filter, setFilter] = useState("");
  if (!catalog) return null;
  const matches = catalog.agents.filter(({ name, description, source }) =>
    `${name} ${description} ${source}`.toLowerCase().includes(filter.toLowerCase()),
  );
  return (
    <main class="agents">
      <h1>Agents</h1>
      <p class="muted">
        Brood can hand work to these. Add your own as Markdown files in <code>.claude/agents/</code>.
      </p>
      <input
        type="search"
        aria-label="Filter agents"
        placeholder={`Filter ${count(catalog.agents.length, "agent")}`}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      {catalog.diagnostics.length > 0 && (
        <div class="banner waiting">
          <Icon name="warning" />
          <span>
            {count(catalog.diagnostics.length, "problem")} in the catalog's files.{" "}
            <button type="button" class="link" onClick={() => act("showProblems")}>
              Show Problems
            </button>
          </span>
        </div>
      )}
      <ul class="plain">
        {matches.slice(0, MAX_LISTED).map((agent) => (
          <AgentRow key={agent.name} agent={agent} catalog={catalog} change={(more) => change(agent, more)} />
        ))}
      </ul>
      {matches.length > MAX_LISTED && (
        <p class="muted">{matches.length - MAX_LISTED} more. Use the filter to reach them.</p>
      )}
    </main>
  );
}
