import { ChevronDown, type LucideIcon } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, use, useId } from "react";
import { classes } from "./buttons.tsx";

/** Ties the control inside a field to the field's label and hint. */
const FieldIds = createContext<{ id?: string; "aria-describedby"?: string }>({});

export function Field({ label, hint, children }: { label: string; hint?: ReactNode; children: ReactNode }): ReactNode {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <FieldIds value={{ id, "aria-describedby": hintId }}>{children}</FieldIds>
      {hint && (
        <p className="field-hint" id={hintId}>
          {hint}
        </p>
      )}
    </div>
  );
}

export function Input({ className, ...rest }: ComponentProps<"input">): ReactNode {
  return <input className={classes("input", className)} {...use(FieldIds)} {...rest} />;
}

export function Textarea({ className, ...rest }: ComponentProps<"textarea">): ReactNode {
  return <textarea className={classes("input", className)} {...use(FieldIds)} {...rest} />;
}

export function Select({ className, ...rest }: ComponentProps<"select">): ReactNode {
  return (
    <span className={classes("select", className)}>
      <select className="input" {...use(FieldIds)} {...rest} />
      <ChevronDown aria-hidden />
    </span>
  );
}

export function Checkbox({ label, className, ...rest }: ComponentProps<"input"> & { label: ReactNode }): ReactNode {
  return (
    <label className={classes("checkbox", className)}>
      <input type="checkbox" {...rest} />
      {label}
    </label>
  );
}

interface SegmentedProps<T extends string> {
  label: string;
  value: T;
  /** An option with an icon shows only that, and has its label as its name. */
  options: ReadonlyArray<{ value: T; label: string; icon?: LucideIcon }>;
  onChange(value: T): void;
}

export function Segmented<T extends string>({ label, value, options, onChange }: SegmentedProps<T>): ReactNode {
  const name = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {options.map(({ icon: Icon, ...option }) => (
        <label key={option.value} title={Icon && option.label}>
          <input type="radio" name={name} checked={option.value === value} onChange={() => onChange(option.value)} />
          {Icon && <Icon aria-hidden />}
          <span className={Icon && "sr-only"}>{option.label}</span>
        </label>
      ))}
    </div>
  );
}
