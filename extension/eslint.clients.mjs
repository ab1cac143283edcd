// For the Node.js clients outside this folder: the manual's example, and those that the Go tests run.
import js from "@eslint/js";

export default [
  js.configs.recommended,
  { languageOptions: { globals: { Buffer: "readonly", console: "readonly", process: "readonly", URL: "readonly" } } },
];
