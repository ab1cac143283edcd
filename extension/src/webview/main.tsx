import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import type { Link } from "../shared/links";
import { AgentsPage } from "./agents/AgentsPage";
import { ChatPage } from "./chat/ChatPage";
import { act } from "./host";
import "./styles/index.css";
import { OpenLink } from "./text/Markdown";

const open = (link: Link) => act("openLink", link);

render(
  <OpenLink.Provider value={open}>
    {document.body.dataset.page === "agents" ? <AgentsPage /> : <ChatPage />}
  </OpenLink.Provider>,
  document.body,
);
