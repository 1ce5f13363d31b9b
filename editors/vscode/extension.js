// Starts `fmlc lsp` for FML files.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = async () => {
  const command = vscode.workspace.getConfiguration("fml").get("command", "fmlc");
  const server = { command, args: ["lsp"] };
  client = new LanguageClient("fml", "FML", server, { documentSelector: [{ language: "fml" }] });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `\`${command} lsp\` did not start. Install fmlc, or give its path in the setting fml.command.`,
    );
  }
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
