import type { ComponentChildren } from "preact";
import type { CardState } from "../../protocol.gen";
import { act } from "../host";
import { Icon, IconButton, Quoting } from "../ui";
import { useChat } from "./store";

interface BannerProps {
  icon: string;
  tone?: CardState;
  /** Links after the text, by label. */
  actions?: Record<string, () => void>;
  onDismiss?: () => void;
  children: ComponentChildren;
}

export function Banner({ icon, tone, actions = {}, onDismiss, children }: BannerProps) {
  return (
    <div class={`banner ${tone ?? ""}`} role={tone === "failed" ? "alert" : "status"}>
      <Icon name={icon} spin={icon === "loading"} />
      <div class="grow verbatim">
        {children}
        {Object.entries(actions).map(([label, run]) => (
          <>
            {" "}
            <button type="button" class="link" onClick={run}>
              {label}
            </button>
          </>
        ))}
      </div>
      {onDismiss && <IconButton icon="close" label="Dismiss" onClick={onDismiss} />}
    </div>
  );
}

export function Trouble() {
  const trouble = useChat((_, surroundings) => surroundings.trouble);
  switch (trouble?.kind) {
    case undefined:
      return null;
    case "restarting":
      return <Banner icon="loading">{trouble.text}</Banner>;
    case "no-folder":
      return (
        <Banner icon="folder" actions={{ "Open Folder": () => act("run", "vscode.openFolder") }}>
          {trouble.text}
        </Banner>
      );
    case "failed":
      return (
        <Banner
          icon="error"
          tone="failed"
          actions={{ Restart: () => act("run", "brood.restart"), "Show Log": () => act("run", "brood.showLog") }}
        >
          {trouble.text}
        </Banner>
      );
  }
}

export function Banners() {
  const owner = useChat((model) => model.state?.owner);
  const halted = useChat((model) => model.state?.halted);
  const notices = useChat((model) => model.notices);
  const isBlank = useChat((model) => model.rows.length === 0);
  const { untrusted, needsProvider } = useChat((_, surroundings) => surroundings);
  const hasError = notices.some(({ isError }) => isError);
  return (
    <div class="banners">
      <Trouble />
      {owner !== undefined && (
        <Banner icon="lock">
          Read-only until another window or terminal (process {owner}) lets go of this conversation.
        </Banner>
      )}
      {untrusted && isBlank && (
        <Banner icon="shield" actions={{ "Manage trust": () => act("run", "workbench.trust.manage") }}>
          Restricted Mode: this folder's hooks, MCP servers and allow rules are off.
        </Banner>
      )}
      {needsProvider && !isBlank && (
        <Banner icon="plug" actions={{ "Connect a provider": () => act("run", "brood.connect") }}>
          No model is connected.
        </Banner>
      )}
      {halted && (
        <Banner icon="debug-pause" tone="waiting">
          {halted}
        </Banner>
      )}
      {notices.length > 0 && (
        <Banner
          icon={hasError ? "error" : "warning"}
          tone={hasError ? "failed" : "waiting"}
          onDismiss={() => act("dismissNotices")}
        >
          <Quoting text={notices.map(({ text }) => text).join("\n")} />
        </Banner>
      )}
    </div>
  );
}
