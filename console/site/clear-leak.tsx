import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { apiPath } from "../../client/address.ts";
import { clearResultSchema } from "../../shared/leaks/views.ts";
import { api } from "../api/client.ts";
import { type Question, ReasonDialog } from "../ui/dialogs.tsx";

/** `origin` is the id of the leaking component, or null for a leak of the whole rack. */
export function ClearLeak({ rack, origin }: { rack: string; origin: string | null }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const question: Question = {
    title: origin ? `Clear this leak in ${rack}?` : `Clear every leak in ${rack}?`,
    consequence:
      "Inspect it first. NICo is asked whether it is dry, and nothing is powered on. It needs the admin policy, and is recorded.",
    verb: "Clear the leak",
    danger: true,
    needsReason: true,
    act: (reason) =>
      api.request({
        method: "DELETE",
        path: apiPath`/v1/admin/leaks/${origin ?? rack}`,
        query: { reason },
        reply: clearResultSchema,
      }),
  };
  return (
    <>
      <Button className="button" onPress={() => setAsking(true)}>
        Clear leak
      </Button>
      {isAsking && <ReasonDialog question={question} onClose={() => setAsking(false)} />}
    </>
  );
}
