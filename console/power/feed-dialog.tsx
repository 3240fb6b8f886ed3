import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Button, Form } from "react-aria-components";
import { isPassing } from "../../client/errors.ts";
import { KW_EXPECTED, RATED, readKw } from "../../client/power-words.ts";
import { pairs } from "../../client/words.ts";
import {
  type FeedRequest,
  type FeedView,
  feedNameSchema,
  feedRequestSchema,
} from "../../shared/inventory/feeds/views.ts";
import { api } from "../api/client.ts";
import { Sheet } from "../ui/dialogs.tsx";
import { Choice, Field } from "../ui/fields.tsx";
import { Failure } from "../ui/states.tsx";

type Draft = Record<keyof FeedRequest | "name", string> & { by: "racks" | "labels" };
type Mistakes = Partial<Record<keyof Draft, string>>;

const draftOf = (feed?: FeedView): Draft => ({
  name: feed?.name ?? "",
  // Not `limitKw`, which a shed may have lowered for the time being.
  limitKw: String(feed?.ownLimitKw ?? ""),
  rampKwPerMinute: String(feed?.rampKwPerMinute ?? ""),
  by: feed?.labels ? "labels" : "racks",
  racks: feed?.racks?.join(", ") ?? "",
  labels: pairs(feed?.labels ?? {}),
});

/** A comma begins a new label only before a key, so that a value may hold one. */
function labelsIn(text: string): Record<string, string> {
  const labels = text.split(/,(?=[^,=]+=)/).map((pair) => pair.split(/=(.*)/).map((side) => side.trim()));
  return Object.fromEntries(labels.map(([key, value = ""]) => [key, value]));
}

function readDraft(draft: Draft, taken: readonly string[]): { request?: FeedRequest; mistakes: Mistakes } {
  const { name, limitKw, rampKwPerMinute: ramp, by } = draft;
  // Other text is left as it is, for the schema to refuse.
  const { data, error } = feedRequestSchema.safeParse({
    limitKw: readKw(limitKw) ?? limitKw,
    rampKwPerMinute: ramp.trim() ? (readKw(ramp) ?? ramp) : undefined,
    [by]: by === "racks" ? draft.racks.split(/[\s,]+/).filter(Boolean) : labelsIn(draft.labels),
  });
  const issues = (error?.issues ?? []).map(({ path: [field], code, message }) => [
    field,
    field === "labels" ? "expected key=value, as in row=a" : code === "invalid_type" ? KW_EXPECTED : message,
  ]);
  const ofName = taken.includes(name.trim())
    ? "a feed has this name already"
    : feedNameSchema.safeParse(name.trim()).error?.issues[0]?.message;
  return { request: ofName ? undefined : data, mistakes: { ...Object.fromEntries(issues), name: ofName } };
}

interface FeedDialogProps {
  /** The one to change. */
  feed?: FeedView;
  /** The names that a new feed cannot have, since the API would replace their feeds. */
  taken?: readonly string[];
  onClose(): void;
}

export function FeedDialog({ feed, taken = [], onClose }: FeedDialogProps): ReactNode {
  const [draft, setDraft] = useState(() => draftOf(feed));
  const [submitted, setSubmitted] = useState(false);
  const { mutate, error, isPending } = useMutation({
    mutationFn: (body: FeedRequest) => api.putFeed(draft.name.trim(), body),
    onSuccess: onClose,
  });
  const { request, mistakes } = readDraft(draft, isPending ? [] : taken);
  const field = (name: keyof Draft, label: string, hint?: string, autoFocus = false): ReactNode => (
    <Field
      {...{ label, hint, autoFocus }}
      value={draft[name]}
      onChange={(value) => setDraft({ ...draft, [name]: value })}
      mistake={submitted ? mistakes[name] : undefined}
    />
  );
  return (
    <Sheet title={feed ? `Change the feed ${feed.name}` : "Add a feed"} busy={isPending} onClose={onClose}>
      <Form
        validationBehavior="aria"
        onSubmit={(event) => {
          event.preventDefault();
          setSubmitted(true);
          if (request && !isPending) mutate(request);
        }}
      >
        <p>A limit holds back power-ons, and switches nothing off. It needs the admin policy. {RATED}</p>
        {!feed && field("name", "Name", undefined, true)}
        {field("limitKw", "Limit in kW", undefined, !!feed)}
        {field("rampKwPerMinute", "Ramp in kW a minute (optional)", "The most that may be switched on in a minute")}
        <Choice
          label="It supplies"
          value={draft.by}
          options={[
            ["racks", "these racks"],
            ["labels", "the racks that have these labels"],
          ]}
          onChange={(by) => setDraft({ ...draft, by })}
        />
        {draft.by === "racks"
          ? field("racks", "Racks", "Separated by commas")
          : field("labels", "Labels", "As in hall=1, row=a")}
        {error && <Failure title={isPassing(error) ? "This may not have been saved" : "Not saved"} error={error} />}
        <div className="actions">
          <Button className="button" onPress={onClose} isDisabled={isPending}>
            Close
          </Button>
          <Button className="button primary" type="submit" isPending={isPending}>
            Save the feed
          </Button>
        </div>
      </Form>
    </Sheet>
  );
}
