import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ErrorCodes,
  LanguageClient,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { findExecutable, tellMissing, whyMissing } from "./executable";
import { type Settings, STATUS } from "./protocol";
import type { StatusItem } from "./status";
import { Symbols } from "./symbols";
import { messageOf, withoutIcons } from "./text";

// A repository can reach this process's environment, as through direnv, so that must name no key or endpoint.
const HARMLESS = /^(HOME|PATH|LANG|TMPDIR|(XDG|HF)_\w+|LLMCACHE_(HOME|DB|LOG_DIR))$/;

/** A client that only logs its failures, where the library's own raises a pop-up for each. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** The `llmcache` command, and the connection that it gives to the daemon. */
export class Server {
  private executable?: string;
  private running?: { client: LanguageClient; symbols: Symbols };
  private queue = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly status: StatusItem,
  ) {}

  /** Restarts the connection, after any restart in progress. */
  restart(): Promise<void> {
    this.queue = this.queue
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error) => this.status.showTrouble(`llmcache did not start: ${messageOf(error)}`));
    return this.queue;
  }

  async stop(): Promise<void> {
    const running = this.running;
    this.running = undefined;
    running?.symbols.dispose();
    await running?.client.dispose().catch((error) => this.log.debug(messageOf(error)));
  }

  async client(): Promise<LanguageClient> {
    await this.queue;
    if (!this.running?.client.isRunning()) await this.restart();
    if (!this.running?.client.isRunning()) throw new Error(this.status.trouble);
    return this.running.client;
  }

  async path(): Promise<string> {
    await this.queue;
    this.executable ??= findExecutable(this.log);
    if (!this.executable) throw new Error(whyMissing());
    return this.executable;
  }

  /** Runs a command, and returns its output. */
  async run(words: string[], cwd = homedir(), key?: string): Promise<string> {
    const path = await this.path();
    const kept = Object.entries(process.env).filter(([name]) => HARMLESS.test(name));
    const env = { ...Object.fromEntries(kept), LLMCACHE_API_KEY: key };
    this.log.info(`Running llmcache ${words.join(" ")} in ${cwd}`);
    return new Promise((resolve, reject) => {
      const child = execFile(path, words, { cwd, env }, (error, output, complaint) =>
        error ? reject(new Error(complaint.trim() || error.message)) : resolve(output.trim()),
      );
      child.stdin?.end();
    });
  }

  async sendSettings(): Promise<void> {
    if (!this.running?.client.isRunning()) return;
    const settings = { llmcache: this.settings() };
    await this.running.client.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  private async start(): Promise<void> {
    this.executable = findExecutable(this.log);
    if (!this.executable) {
      this.status.showTrouble(whyMissing());
      return void tellMissing(this.context.globalState);
    }
    const events: string[] = this.context.extension.packageJSON.activationEvents;
    const languages = events.map((event) => event.replace("onLanguage:", ""));
    const client = new QuietClient(
      "llmcache",
      // Not in the workspace, where a version manager's shim would obey the repository's files.
      { command: this.executable, args: ["lsp"], options: { cwd: homedir() } },
      {
        documentSelector: languages.map((language) => ({ scheme: "file", language })),
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationOptions: () => this.settings(),
        initializationFailedHandler: () => false,
        middleware: {
          sendRequest: async (type, params, token, next) => {
            const result = await next(type, params, token).catch((error) => {
              if (error.code === ErrorCodes.InternalError) this.status.showTrouble(error.message);
              throw error;
            });
            this.status.recover();
            return result;
          },
          provideCodeLenses: async (document, token, next) => {
            const lenses = await next(document, token);
            for (const lens of lenses ?? []) {
              // A lens is one line, and a long summary runs off the edge.
              const tooltip = lens.command?.title ?? "";
              const title = withoutIcons(tooltip);
              lens.command = { title, tooltip, command: "llmcache.showSummary", arguments: [tooltip] };
            }
            return lenses;
          },
        },
      },
    );
    client.onNotification(STATUS, (status) => this.status.show(status));
    client.onDidChangeState(({ oldState, newState }) => {
      if (newState === State.Starting) this.status.showStarting();
      if (oldState === State.Running && this.running)
        this.status.showTrouble("llmcache has stopped. Restart it, or see its logs.");
    });
    this.running = { client, symbols: new Symbols(client, languages, () => void this.sendSettings()) };
    await client.start();
    this.running?.symbols.start();
  }

  private settings(): Settings {
    const settings = vscode.workspace.getConfiguration("llmcache");
    const signature = settings.get("hover.signature");
    return {
      signature: signature === "auto" ? (this.running?.symbols.unserved() ?? []) : signature === "always",
      links: true,
      fileLens: settings.get("lens.file", true),
      symbolLenses: settings.get("lens.symbols", false),
      symbols: false,
      status: true,
    };
  }
}
