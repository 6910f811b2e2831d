import { useMutation } from "@tanstack/react-query";
import { ArrowRight, Sparkles } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { api, ok } from "../api/client";
import { withUiLabels } from "../api/labels";
import { useHasModel } from "../api/service";
import { Field, Form, type FieldReader } from "../ui/Form";
import { SaveError, saveGuards } from "../ui/SaveError";
import { Card } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { Badge } from "../ui/badges";
import { useDraft } from "../ui/drafts";
import { ErrorNotice, Notice, Spinner } from "../ui/states";
import { lastEvent, findingParams, useStageFinding } from "./queries";

export function Goal() {
  const finding = useStageFinding();
  const { id, goal, advisory, goal_draft: suggestion } = finding;
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const [unsaved, setUnsaved] = useDraft<{ text: string; seen: number }>(`${id}/goal/`);
  const seen = unsaved?.seen ?? lastEvent(finding);
  const shown = unsaved?.text ?? goal?.text ?? "";
  const draft = useMutation({
    mutationFn: () => ok(api.POST("/api/findings/{finding_id}/goal/draft", findingParams(id))),
  });
  const save = useMutation({
    mutationFn: (field: FieldReader) => {
      const params = {
        path: { finding_id: id },
        query: saveGuards(field, seen, lastEvent(finding)),
      };
      return ok(
        api.PUT("/api/findings/{finding_id}/goal", { params, body: { text: field("goal") ?? "" } }),
      );
    },
    onSuccess: () => navigate("../retest"),
  });
  // If there was no goal, the server saves the draft as the goal. Still offer it as a suggestion,
  // because unsaved text may be hiding it.
  const suggested = suggestion?.text ?? (goal?.drafted && draft.isSuccess ? goal.text : undefined);
  const isDrafting = draft.isPending || suggestion?.pending === true;
  if (advisory) {
    return (
      <Card title="What to verify">
        <p>
          Whether shipped code reaches the flaw of {advisory}. The advisory defines the goal, so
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
        <ErrorNotice of={draft} />
        {suggestion?.error && !draft.error && !isDrafting && (
          <Notice tone="warn">{withUiLabels(suggestion.error)}</Notice>
        )}
        <div className="row">
          <SubmitButton busy={save.isPending}>Save and continue</SubmitButton>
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
        <SaveError of={save} isStale={seen < lastEvent(finding)} />
      </Form>
    </Card>
  );
}
