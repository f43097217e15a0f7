// Before 1.0.4, Pi's prompt describes the tools that a loadout hides, and so invites calls that are refused.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

function without(section: string, isUnwanted: (line: string) => boolean): string {
  return section
    .split("\n")
    .filter((line) => !isUnwanted(line))
    .join("\n");
}

export function withTrimmedPrompt(pi: ExtensionAPI): ExtensionAPI {
  let hidden: readonly string[] = [];
  pi.on("context_with_system", ({ messages }) => {
    const rules = pi
      .getAllTools()
      .flatMap(({ name, promptGuidelines = [] }) => (hidden.includes(name) ? promptGuidelines : []))
      .map((rule) => `- ${rule.trim()}`);
    const isHiddenTool = (line: string) => hidden.some((name) => line.startsWith(`- ${name}: `));
    for (const message of messages) {
      if (message.role !== "system" || !message.sections) continue;
      const sections = { ...message.sections };
      if (sections.tools) sections.tools = without(sections.tools, isHiddenTool);
      if (sections.rules) sections.rules = without(sections.rules, (line) => rules.includes(line));
      message.sections = sections;
    }
  });
  return {
    ...pi,
    registerTool: (tool) =>
      pi.registerTool({
        ...tool,
        prepareLoadout(loadout) {
          const changes = tool.prepareLoadout?.(loadout);
          hidden = changes?.hiddenDeclarations ?? [];
          return changes;
        },
      }),
  };
}
