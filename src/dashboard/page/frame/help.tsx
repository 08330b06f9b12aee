import type { ReactNode } from "react";
import { useStored } from "../lib/hooks.ts";
import { characterKeysSetting, type Shortcut, shortcutGroups } from "../lib/shortcuts.ts";
import { useStore } from "../lib/store.ts";
import { Checkbox, Dialog, Kbd } from "../ui/index.ts";

/** Lists the shortcuts that are in force. Groups with the same title are joined. */
export function Help({ onClose }: { onClose(): void }): ReactNode {
  const [characterKeys, setCharacterKeys] = useStored(characterKeysSetting, true);
  const groups = new Map<string, Shortcut[]>([["Everywhere", []]]);
  for (const { title, shortcuts } of useStore(shortcutGroups))
    groups.set(title, [...(groups.get(title) ?? []), ...shortcuts.current]);
  const footer = (
    <>
      <Checkbox
        label="Use shortcuts that are a single character"
        checked={characterKeys}
        onChange={({ target }) => setCharacterKeys(target.checked)}
      />
      <span className="spacer" />
    </>
  );
  return (
    <Dialog title="Keyboard shortcuts" wide={groups.size > 1} footer={footer} onClose={onClose}>
      <div className="help">
        {[...groups].reverse().map(([title, shortcuts]) => (
          <section key={title}>
            <h3>{title}</h3>
            <dl>
              {shortcuts.map(({ keys, label }) => (
                <div key={keys}>
                  <dt>{label}</dt>
                  <dd>
                    <Kbd keys={keys} />
                  </dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </Dialog>
  );
}
