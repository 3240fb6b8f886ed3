import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { apiPath } from "../../client/address.ts";
import { clearResultSchema } from "../../shared/leaks/views.ts";
import { api } from "../api/client.ts";
import { type Question, ReasonDialog } from "../ui/dialogs.tsx";

interface ClearLeakProps {
  rack: string;
  /** The id of the leaking component, or null for a leak of the whole rack. */
  origin: string | null;
  /** Its BMC is silent, so it may have been taken out. */
  isSilent: boolean;
}

export function ClearLeak({ rack, origin, isSilent }: ClearLeakProps): ReactNode {
  const [asked, ask] = useState<"clear" | "removed">();
  const removed = asked === "removed" || undefined;
  const question: Question = {
    title: origin ? `Clear this leak in ${rack}?` : `Clear every leak in ${rack}?`,
    consequence: `${removed ? "You vouch that it is out of the rack." : "Inspect it first. NICo is asked whether it is dry."} Nothing is powered on. It needs the admin policy, and is recorded.`,
    verb: "Clear the leak",
    danger: true,
    needsReason: true,
    act: (reason) =>
      api.request({
        method: "DELETE",
        path: apiPath`/v1/admin/leaks/${origin ?? rack}`,
        query: { reason, removed },
        reply: clearResultSchema,
      }),
  };
  return (
    <div className="actions start">
      <Button className="button" onPress={() => ask("clear")}>
        Clear leak
      </Button>
      {isSilent && (
        <Button className="button" onPress={() => ask("removed")}>
          Record as removed
        </Button>
      )}
      {asked && <ReasonDialog question={question} onClose={() => ask(undefined)} />}
    </div>
  );
}
