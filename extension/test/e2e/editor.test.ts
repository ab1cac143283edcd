// The packaged extension in a real VS Code, with the real sidecar. One process runs them all, to share a server.
import "./cards";
import "./review";
import "./recovery";
import "./markup";
import "./chat";
import "./agents";
import "./limits";
import "./start";
