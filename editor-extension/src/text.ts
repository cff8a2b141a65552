// Summaries, names and paths may be anyone's, and so are never markup.

/** Escapes text for a lens or a list, where `$(name)` would be an icon. */
export function withoutIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

/** Escapes text for a notification, where `[label](command:name)` would be a link. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
