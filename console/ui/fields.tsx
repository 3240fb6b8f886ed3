import { type ReactNode, useId } from "react";
import { FieldError, Input, Label, Text, TextField, type TextFieldProps } from "react-aria-components";

type FieldProps = TextFieldProps & { label: string; hint?: string; placeholder?: string; mistake?: string };

export function Field({ label, hint, placeholder, mistake, ...props }: FieldProps): ReactNode {
  return (
    <TextField className="field" autoComplete="off" isInvalid={mistake ? true : undefined} {...props}>
      <Label>{label}</Label>
      <Input placeholder={placeholder} />
      {hint && <Text slot="description">{hint}</Text>}
      <FieldError className="field-error">{mistake && <span role="alert">{mistake}</span>}</FieldError>
    </TextField>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [value: Value, text: string])[];
  onChange(value: Value): void;
  autoFocus?: boolean;
}

export function Choice<Value extends string>({ label, options, onChange, ...props }: ChoiceProps<Value>): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select id={id} {...props} onChange={({ target }) => onChange(target.value as Value)}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}
