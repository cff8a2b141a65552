import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import * as vscode from "vscode";

const TOLD = "toldMissing";

/** Finds the command, but never by a relative path, which would lead into the workspace. */
export function findExecutable(log: vscode.LogOutputChannel): string | undefined {
  const setting = vscode.workspace.getConfiguration("llmcache").get("path", "").trim();
  const { PATH = "", UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME } = process.env;
  // An editor started from the desktop often lacks the shell's PATH.
  const usual = [join(homedir(), ".local/bin"), "/opt/homebrew/bin", "/usr/local/bin"];
  const folders = [...PATH.split(delimiter), UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME, ...usual];
  const candidates = setting
    ? [setting.replace(/^~(?=\/)/, homedir)]
    : folders.map((folder) => join(folder ?? "", "llmcache")).filter(isAbsolute);
  for (const path of new Set(candidates)) {
    const found = isAbsolute(path) && isExecutable(path);
    log.info(`${found ? "Using" : "No command at"} ${path}${setting && " (from llmcache.path)"}`);
    if (found) return path;
  }
  return undefined;
}

export function whyMissing(): string {
  if (process.platform === "win32") return "llmcache runs on Linux and macOS. Reopen this folder in WSL.";
  return vscode.workspace.getConfiguration("llmcache").get("path")
    ? "The setting llmcache.path is not the absolute path of a command. Correct it, or clear it."
    : "The llmcache command was not found. To install it, run 'uv tool install .' in a clone of its repository.";
}

/** Warns that the command is missing: once, not in every window. The status bar goes on saying so. */
export async function tellMissing(state: vscode.Memento): Promise<void> {
  const message = whyMissing();
  if (state.get(TOLD) === message) return;
  await state.update(TOLD, message);
  const choice = await vscode.window.showWarningMessage(message, "Look Again", "Set the Path");
  if (choice === "Look Again") await vscode.commands.executeCommand("llmcache.restart");
  if (choice === "Set the Path") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "llmcache.path");
  }
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
