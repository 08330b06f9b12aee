import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type ApiError, pair } from "../connection.ts";
import { Button, Field, Input, Notice, WithCode } from "../ui/index.ts";
import "./devices.css";

/** A QR code has the pairing code after the `#`, where no server and no link preview sees it. */
const codeInAddress = (): string => new URLSearchParams(location.hash.slice(1)).get("pair") ?? "";

/** What a browser shows in place of the dashboard until it is signed in. */
export default function SignIn(): ReactNode {
  const [code, setCode] = useState(codeInAddress);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();

  async function submit(): Promise<void> {
    setBusy(true);
    try {
      await pair(code);
      if (codeInAddress()) history.replaceState(null, "", location.pathname);
    } catch (cause) {
      setError(cause as ApiError);
    }
    setBusy(false);
  }

  return (
    <main className="devices-sign-in">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          void submit();
        }}
      >
        <span className="devices-icon">
          <KeyRound aria-hidden />
        </span>
        <h1>Sign in to proffer</h1>
        <p className="muted">
          Open the address that <code>proffer dashboard</code> printed, or enter a code from{" "}
          <code>proffer dashboard pair</code>.
        </p>
        <Field label="Pairing code">
          <Input
            className="devices-code-input"
            value={code}
            onChange={({ target }) => setCode(target.value)}
            placeholder="XXXX-XXXX-XXXX"
            autoComplete="one-time-code"
            autoCapitalize="characters"
            spellCheck={false}
            maxLength={80}
            required
          />
        </Field>
        {error && (
          <Notice tone="danger" title={error.message}>
            <WithCode text={error.hint ?? ""} />
          </Notice>
        )}
        <Button type="submit" variant="primary" busy={busy}>
          Pair this device
        </Button>
      </form>
    </main>
  );
}
