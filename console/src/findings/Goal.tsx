import { useMutation } from "@tanstack/react-query";
import { ArrowRight, Sparkles } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { api, ok } from "../api/client";
import { labelled } from "../api/labels";
import { useHasModel } from "../api/service";
import { Field, Form, type Typed } from "../ui/Form";
import { Objection, checks } from "../ui/Objection";
import { Card } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { Badge } from "../ui/badges";
import { useDraft } from "../ui/drafts";
import { Failure, Notice, Spinner } from "../ui/states";
import { lastEvent, ofFinding, useStageFinding } from "./queries";

export function Goal() {
  const finding = useStageFinding();
  const { id, goal, advisory, goal_draft: suggestion } = finding;
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const [unsaved, setUnsaved] = useDraft<{ text: string; seen: number }>(`${id}/goal/`);
  const seen = unsaved?.seen ?? lastEvent(finding);
  const shown = unsaved?.text ?? goal?.text ?? "";
  const draft = useMutation({
    mutationFn: () => ok(api.POST("/api/findings/{finding_id}/goal/draft", ofFinding(id))),
  });
  const save = useMutation({
    mutationFn: (typed: Typed) => {
      const params = { path: { finding_id: id }, query: checks(typed, seen, lastEvent(finding)) };
      return ok(
        api.PUT("/api/findings/{finding_id}/goal", { params, body: { text: typed("goal") ?? "" } }),
      );
    },
    onSuccess: () => navigate("../retest"),
  });
  // A finding with no goal takes the draft as its goal, which somebody may be typing over.
  const suggested = suggestion?.text ?? (goal?.drafted && draft.isSuccess ? goal.text : undefined);
  const isDrafting = draft.isPending || suggestion?.pending === true;
  if (advisory) {
    return (
      <Card title="What to verify">
        <p>
          Whether shipped code reaches the flaw of {advisory}. An advisory sets its own goal, so
          there is nothing to write.
        </p>
        <div className="row">
          <Link className="button primary" to="../retest">
            Go to the retest <ArrowRight />
          </Link>
        </div>
      </Card>
    );
  }
  return (
    <Card
      title="What to verify"
      aside={goal?.drafted && <Badge tone="model">Drafted by the model</Badge>}
    >
      <Form draft={`${id}/goal/`} onSubmit={save.mutateAsync}>
        <Field
          label="Goal"
          hint="Say what in the code would show that the flaw is still there, or gone."
        >
          <textarea
            name="goal"
            rows={5}
            required
            value={shown}
            onChange={({ target }) => setUnsaved({ text: target.value, seen })}
          />
        </Field>
        {suggested && !shown.includes(suggested) && (
          <Notice tone="model">
            <p className="prose">The model suggests: {suggested}</p>
            <div className="row">
              <button
                type="button"
                className="button"
                onClick={() => setUnsaved({ text: suggested, seen })}
              >
                Use it instead
              </button>
              <button
                type="button"
                className="button"
                onClick={() => setUnsaved({ text: `${shown}\n\n${suggested}`, seen })}
              >
                Add it below
              </button>
            </div>
          </Notice>
        )}
        <Failure of={draft} />
        {suggestion?.error && !draft.error && !isDrafting && (
          <Notice tone="warn">{labelled(suggestion.error)}</Notice>
        )}
        <div className="row">
          <SubmitButton busy={save.isPending}>Save and go on</SubmitButton>
          {hasModel && (
            <button
              type="button"
              className="button"
              disabled={isDrafting}
              onClick={() => draft.mutate()}
            >
              {isDrafting ? <Spinner /> : <Sparkles />} Draft with the model
            </button>
          )}
        </div>
        <Objection of={save} isStale={seen < lastEvent(finding)} />
      </Form>
    </Card>
  );
}
