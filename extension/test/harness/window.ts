// A VS Code window, worked as a person works it: by what is on the screen.
import type { Frame, Locator, Page } from "playwright-core";
import { PATIENCE_MS, until } from "./wait";

/** One of Brood's chats. */
export class Chat {
  readonly box: Locator;
  readonly messages: Locator;

  constructor(readonly frame: Frame) {
    this.box = frame.getByRole("textbox", { name: "Message", exact: true });
    this.messages = frame.getByRole("region", { name: "Messages" });
  }

  async send(text: string): Promise<void> {
    await this.box.fill(text);
    await this.box.press("Enter");
  }

  pasteImages(count: number): Promise<void> {
    return this.box.evaluate(async (box, length) => {
      const canvas = new OffscreenCanvas(8, 8);
      canvas.getContext("2d")?.fillRect(0, 0, 4, 4);
      const picture = await canvas.convertToBlob();
      const clipboardData = new DataTransfer();
      for (let n = 0; n < length; n++) clipboardData.items.add(new File([picture], "a.png", { type: "image/png" }));
      box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }, count);
  }

  button(name: string | RegExp): Locator {
    return this.frame.getByRole("button", { name, exact: true });
  }

  card(title: string): Locator {
    return this.messages.getByRole("region", { name: title, exact: true }).first();
  }

  cardIs(title: string, state: string): Promise<void> {
    return this.card(title).getByText(state, { exact: true }).waitFor();
  }

  shows(text: string | RegExp): Promise<void> {
    return this.messages.getByText(text).first().waitFor();
  }

  /** Chooses the first option of a picker that fits, and returns its value. */
  async pick(name: string, label: string | RegExp): Promise<string> {
    const picker = this.frame.getByRole("combobox", { name, exact: true });
    const option = picker.locator("option").filter({ hasText: label }).first();
    await picker.click();
    await option.click();
    return (await option.getAttribute("value")) ?? "";
  }
}

export class Window {
  readonly dialog: Locator;
  /** Brood's place in the activity bar. */
  readonly icon: Locator;

  constructor(readonly page: Page) {
    page.setDefaultTimeout(PATIENCE_MS);
    this.icon = page.locator(".activitybar").getByRole("tab", { name: "Brood" });
    this.dialog = page.locator(".monaco-dialog-box");
  }

  async load(url: string): Promise<void> {
    await this.page.goto(url);
    await this.page.locator(".monaco-workbench .activitybar").waitFor();
  }

  async reload(): Promise<void> {
    const loaded = this.page.waitForEvent("load");
    await this.command("Developer: Reload Window");
    await loaded;
  }

  /** Leaves the page first, which tells the server to end the window's extensions. */
  async close(): Promise<void> {
    await this.page.goto("about:blank");
    await this.page.close();
  }

  /** Shows Brood's views and its chat. */
  async showBrood(): Promise<Chat> {
    await this.icon.click();
    await this.command("Brood: Focus Chat");
    return this.chat();
  }

  command(title: string): Promise<void> {
    return this.quickOpen(`>${title}`, title);
  }

  async openFile(name: string): Promise<void> {
    await this.quickOpen(name, name);
    await this.tab(name).waitFor();
  }

  /** Clicks a row of the open quick pick. */
  async choose(label: string): Promise<void> {
    await until(`"${label}" is offered`, () => this.clickIfOffered(label));
  }

  /** The palette closes whenever a view takes the focus, and lists only what was known as it opened, so it is retried. */
  private async quickOpen(typed: string, label: string): Promise<void> {
    let tries = 0;
    await until(`"${label}" is offered`, async () => {
      if (tries++ % 20 === 0) {
        await this.page.locator(".command-center-quick-pick").dispatchEvent("click");
        await this.page.locator(".quick-input-box input").evaluate((input: HTMLInputElement, text) => {
          input.value = text;
          input.dispatchEvent(new Event("input"));
        }, typed);
      }
      return this.clickIfOffered(label);
    });
  }

  /** Looks and clicks in one step, so that the click happens exactly once. */
  private clickIfOffered(label: string): Promise<boolean> {
    return this.page.locator(".quick-input-list .label-name").evaluateAll((rows: HTMLElement[], wanted) => {
      const row = rows.find((each) => each.textContent === wanted && each.checkVisibility());
      row?.click();
      return row !== undefined;
    }, label);
  }

  /** The webview that has what `look` finds. */
  webview(what: string, look: (frame: Frame) => Locator): Promise<Frame> {
    return until(`a webview shows ${what}`, async () => {
      for (const frame of this.page.frames().filter((each) => each.url().includes("/fake.html"))) {
        // A frame can go while it is being asked.
        if (
          await look(frame)
            .count()
            .catch(() => 0)
        )
          return frame;
      }
      return undefined;
    });
  }

  /** The conversation's chat or, given a title, a child's. */
  async chat(title?: string): Promise<Chat> {
    const look = (frame: Frame) =>
      title
        ? frame.locator("header").getByRole("heading", { name: title, exact: true })
        : frame.locator("main.chat:not(:has(header))");
    return new Chat(await this.webview(title ?? "the conversation", look));
  }

  row(view: "Conversations" | "Worktrees", name: string | RegExp): Locator {
    return this.page.getByRole("tree", { name: view }).getByRole("treeitem", { name });
  }

  /** Clicks one of the buttons that a tree's row shows under the pointer. */
  async act(row: Locator, action: string): Promise<void> {
    await row.hover();
    await row.getByRole("button", { name: action }).click();
  }

  /** A line of the open review, as the child has it. */
  diffLine(text: string): Locator {
    return this.page.locator(".multiDiffEntry .modified .view-line").getByText(text, { exact: true });
  }

  /** Writes a comment on a line of the open review, and leaves it unsent. */
  async comment(line: string, text: string): Promise<void> {
    const plus = this.page.locator(".multiDiffEntry .modified .comment-range-glyph.line-hover");
    // The + follows the pointer, but only once the editor has learnt which lines take comments.
    await until("a line offers a comment", async () => {
      await this.page.mouse.move(0, 0);
      await this.diffLine(line).hover();
      return plus.isVisible();
    });
    await plus.click();
    await this.page.locator(".review-widget .comment-form .view-lines").click();
    await this.page.keyboard.insertText(text);
    await this.page.getByRole("button", { name: "Add Comment" }).click();
    await this.page.locator(".review-comment").getByText(text).waitFor();
  }

  /** Clicks a button in the title bar of the active editor. */
  editorAction(name: string): Promise<void> {
    return this.page.locator(".editor-group-container.active .editor-actions").getByRole("button", { name }).click();
  }

  tab(name: string | RegExp): Locator {
    return this.page.locator(".tabs-container").getByRole("tab", { name });
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator(".notification-toast").filter({ hasText: text });
  }

  answerDialog(button: string): Promise<void> {
    return this.dialog.getByRole("button", { name: button, exact: true }).click();
  }
}
