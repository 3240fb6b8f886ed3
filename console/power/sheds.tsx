import { Check, LoaderCircle, Minus, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "react-aria-components";
import { Link } from "wouter";
import { shedLeftText, shedTitle } from "../../client/power-words.ts";
import type { ShedView } from "../../shared/sheds/views.ts";
import { api } from "../api/client.ts";
import { operationLink } from "../navigation.ts";
import { type Appearance, Badge } from "../ui/badge.tsx";
import { type Question, ReasonDialog } from "../ui/dialogs.tsx";
import { Table } from "../ui/layout.tsx";
import { Ago } from "../ui/time.tsx";

const APPEARANCES: Record<ShedView["state"], Appearance> = {
  shedding: { tone: "busy", Icon: LoaderCircle },
  reached: { tone: "good", Icon: Check },
  short: { tone: "bad", Icon: TriangleAlert },
  lifted: { tone: "idle", Icon: Minus },
};

function liftQuestion(shed: ShedView, restore: boolean): Question {
  const limit = shed.lifted ? "" : "The shed stops, and no longer lowers the feed's limit. ";
  const power = restore ? "What it switched off is powered on, within the limit and ramp." : "Nothing is powered on.";
  return {
    title: `${shed.lifted ? "Restore after" : "Lift"} the ${shedTitle(shed)}?`,
    consequence: `${limit}${power} It needs the admin policy.`,
    verb: restore ? "Power it on" : "Lift the shed",
    act: (reason) => api.liftShed(shed.id, { restore, reason }),
  };
}

function About({ shed }: { shed: ShedView }): ReactNode {
  const { reason, override, message, operations, restoredAs, lifted } = shed;
  return (
    <>
      <b className="sentence">{shedTitle(shed)}</b>
      <p>
        <bdi>{reason}</bdi>
      </p>
      {override && (
        <p>
          Override: <bdi>{override.reason}</bdi>
        </p>
      )}
      {shedLeftText(shed) && (
        <p>
          <b>{shedLeftText(shed)} left to shed.</b> <bdi>{message}</bdi>
        </p>
      )}
      <p className="muted">
        By {shed.requestedBy}, <Ago time={shed.createdAt} />
        {lifted && (
          <>
            . Lifted by {lifted.by}, <Ago time={lifted.at} />
          </>
        )}
      </p>
      <p className="links">
        {operations.map((id, index) => (
          <Link key={id} href={operationLink(id)}>
            {operations.length > 1 ? `Power-off ${index + 1}` : "Its power-off"}
          </Link>
        ))}
        {restoredAs && <Link href={operationLink(restoredAs)}>Its restore</Link>}
      </p>
    </>
  );
}

export function Sheds({ sheds }: { sheds: readonly ShedView[] }): ReactNode {
  const [question, ask] = useState<Question>();
  const controls = (shed: ShedView): ReactNode => (
    <div className="actions start">
      {!shed.lifted && (
        <Button className="button" onPress={() => ask(liftQuestion(shed, false))}>
          Lift
        </Button>
      )}
      {shed.operations.length > 0 && !shed.restoredAs && (
        <Button className="button" onPress={() => ask(liftQuestion(shed, true))}>
          {shed.lifted ? "Restore" : "Lift and restore"}
        </Button>
      )}
    </div>
  );
  return (
    <div className="wrapping">
      <Table
        label="Sheds"
        rows={sheds}
        keyOf={({ id }) => id}
        columns={{
          State: ({ state }) => <Badge {...APPEARANCES[state]}>{state}</Badge>,
          Shed: (shed) => <About shed={shed} />,
          Controls: controls,
        }}
      />
      {question && <ReasonDialog question={question} onClose={() => ask(undefined)} />}
    </div>
  );
}
