/** The components that all views share. Markdown is apart, so that only the views that show it load its parser. */
export { type Tone, toast } from "../lib/toasts.ts";
export { Ago, Badge, DiffStat, Elapsed, Kbd, type State, StateBadge, StateIcon, stateLabel } from "./badges.tsx";
export { Button, CopyButton, IconButton, LinkButton, Spinner } from "./buttons.tsx";
export { confirm, Dialog } from "./dialog.tsx";
export { Empty, Failure, Loading, Notice, WithCode } from "./feedback.tsx";
export { Checkbox, Field, Input, Segmented, Select, Textarea } from "./forms.tsx";
export { Menu, type MenuItem } from "./menu.tsx";
export { Page, Tabs } from "./page.tsx";
