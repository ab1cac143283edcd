// The small parts that every page is made of.
import { Component, h, type ComponentChildren, type FunctionComponent } from "preact";
import { useEffect, useState } from "preact/hooks";

export function Icon({ name, spin }: { name: string; spin?: boolean }) {
  return <span class={`codicon codicon-${name}${spin ? " spin" : ""}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  class?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, class: extra = "", ...rest }: IconButtonProps) {
  return (
    <button type="button" class={`icon-button ${extra}`} title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

/** A sentence of the sidecar's, which puts commands and names in backticks. */
export function Quoting({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

interface FoldProps {
  summary: ComponentChildren;
  class?: string;
  open?: boolean;
  /** A button at the end of the summary's line. */
  action?: ComponentChildren;
  /** Called only while open, so a folded body costs nothing. */
  children: () => ComponentChildren;
}

export function Fold({ summary, class: extra = "", open: byDefault = false, action, children }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? byDefault;
  return (
    <div class={`fold ${extra}`}>
      <button type="button" class="fold-summary" aria-expanded={open} onClick={() => choose(!open)}>
        {summary}
        <Icon name={open ? "chevron-down" : "chevron-right"} />
      </button>
      {action}
      {open && <div class="fold-body">{children()}</div>}
    </div>
  );
}

/** The time, renewed each second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (!ticking) return undefined;
    const timer = setInterval(() => tick((n) => n + 1), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

function sameProps<P extends object>(a: P, b: P): boolean {
  return (Object.keys({ ...a, ...b }) as (keyof P)[]).every((key) => a[key] === b[key]);
}

/** A component that is drawn again only when its props differ. */
export function memo<P extends object>(draw: FunctionComponent<P>, same: (a: P, b: P) => boolean = sameProps) {
  return class extends Component<P> {
    override shouldComponentUpdate(next: P) {
      return !same(this.props, next);
    }
    render() {
      return h(draw, this.props);
    }
  };
}

interface PickerProps {
  label: string;
  value: string;
  /** Stands for the chosen value while the list is closed. */
  shown?: string;
  choices: { value: string; name: string; description?: string | null }[];
  disabled?: boolean;
  onPick: (value: string) => void;
}

export function Picker({ label, value, shown, choices, disabled, onPick }: PickerProps) {
  const all = choices.some((choice) => choice.value === value) ? choices : [{ value, name: value }, ...choices];
  return (
    <select
      class="picker"
      aria-label={label}
      title={label}
      value={value}
      disabled={disabled}
      onChange={(event) => onPick(event.currentTarget.value)}
    >
      <button type="button">
        <span class="ellipsis">{shown ?? all.find((choice) => choice.value === value)?.name}</span>
      </button>
      {all.map((choice) => (
        <option key={choice.value} value={choice.value} title={choice.description ?? undefined}>
          {choice.name}
        </option>
      ))}
    </select>
  );
}
