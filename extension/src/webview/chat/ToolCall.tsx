import { useMemo } from "preact/hooks";
import type { Call, Entry } from "../../protocol.gen";
import { act } from "../host";
import { Code, Output } from "../text/Code";
import { Diff, DiffStat, patchOf } from "../text/Diff";
import { Markdown } from "../text/Markdown";
import { Fold, Icon, IconButton, memo } from "../ui";
import { ChildCard } from "./Card";
import { Images } from "./Images";
import { ownCard } from "./model";
import { useChat } from "./store";

const icons = new Map(
  Object.entries({
    read: "file",
    edit: "edit",
    search: "search",
    execute: "terminal",
    fetch: "globe",
    think: "checklist",
    switch_mode: "tasklist",
  }),
);
/** Tools whose names say little to a person. */
const titles = new Map(
  Object.entries({
    list_worktrees: "List the worktrees",
    review_worktree: "Review a worktree",
    integrate_worktree: "Merge a worktree",
    TodoWrite: "Update the todo list",
    AskUserQuestion: "Ask you",
    ExitPlanMode: "Propose a plan",
  }),
);
const verbs = new Map(Object.entries({ SendMessage: "Message to", TaskStop: "Stop" }));

/** One text field of a call's input, which a model may have filled with anything. */
export function field(input: unknown, name: string): string | undefined {
  const value = (input as Record<string, unknown> | null | undefined)?.[name];
  return typeof value === "string" ? value : undefined;
}

export function commandOf(tool: string | undefined, input: unknown): string | undefined {
  return tool === "Bash" || tool === "Monitor" ? field(input, "command") : undefined;
}

/** A call's input: a command as itself, anything else as JSON. */
export function Input({ tool, input }: { tool?: string; input: unknown }) {
  const command = commandOf(tool, input);
  if (command !== undefined) return <Code code={command} language="bash" />;
  const json = JSON.stringify(input ?? {}, null, 2);
  return json === "{}" ? null : <Code code={json} language="json" />;
}

interface Props {
  call: Call;
  result?: Entry;
}

function Result({ result }: { result?: Entry }) {
  return (
    <>
      {result?.text && <Output text={result.text} />}
      <Images images={result?.images} />
    </>
  );
}

function Plain({ call, result }: Props) {
  const isRunning = useChat((model) => !result && !!ownCard(model)?.calls?.includes(call.id));
  const patch = useMemo(() => {
    if (call.name !== "Edit" && call.name !== "Write") return undefined;
    return patchOf(
      field(call.input, "old_string") ?? "",
      field(call.input, "new_string") ?? field(call.input, "content") ?? "",
    );
  }, [call]);
  const { path } = call;
  const icon = isRunning ? "loading" : result?.isError ? "error" : (icons.get(call.kind) ?? "tools");
  const summary = (
    <>
      <Icon name={icon} spin={isRunning} />
      <span class="ellipsis" title={call.title}>
        {titles.get(call.name) ?? call.title}
      </span>
      {result?.isError ? <span class="announcer">failed</span> : patch && <DiffStat {...patch} />}
    </>
  );
  return (
    <Fold
      class={result?.isError ? "call failed" : "call"}
      summary={summary}
      action={
        path && (
          <IconButton
            icon="go-to-file"
            label={`Open ${path}`}
            onClick={() => act("openLink", { kind: "file", path })}
          />
        )
      }
      open={!!patch && !!result && !result.isError}
    >
      {() => {
        const plan = call.name === "ExitPlanMode" ? field(call.input, "plan") : undefined;
        return (
          <>
            {patch ? (
              <Diff patch={patch} />
            ) : plan ? (
              <Markdown text={plan} />
            ) : (
              !path && <Input tool={call.name} input={call.input} />
            )}
            {(!patch || result?.isError) && <Result result={result} />}
          </>
        );
      }}
    </Fold>
  );
}

/** A call that started or reached a child is drawn as that child's live card. */
function Delegation({ call, result }: Props) {
  const card = useChat((model) => {
    const reached = model.cards.get(result?.peers?.[0] ?? "");
    if (reached) return reached.id === ownCard(model)?.parentId ? undefined : reached;
    return [...model.cards.values()].find(({ callId, parentId }) => callId === call.id && parentId === model.session);
  });
  const details = useMemo(() => {
    const said = field(call.input, "prompt") ?? field(call.input, "message");
    return () => (
      <>
        {said && <div class="verbatim muted">{said}</div>}
        {result?.text && <Markdown text={result.text} />}
      </>
    );
  }, [call, result]);
  if (!card || (result?.isError && verbs.has(call.name))) return <Plain call={call} result={result} />;
  return <ChildCard card={card} verb={verbs.get(call.name)} details={details} />;
}

export const ToolCall = memo((props: Props) =>
  ["Agent", "Task"].includes(props.call.name) || verbs.has(props.call.name) ? (
    <Delegation {...props} />
  ) : (
    <Plain {...props} />
  ),
);
