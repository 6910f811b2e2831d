import { useMutation } from "@tanstack/react-query";
import { ArrowRight, Sparkles } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { api, ok } from "../api/client";
import { useHasModel } from "../api/service";
import { Field, Form } from "../ui/Form";
import { Card } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { Badge } from "../ui/badges";
import { Failure, Spinner } from "../ui/states";
import { ofFinding, useStageFinding } from "./queries";

export function Goal() {
  const { id, goal, advisory } = useStageFinding();
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const [unsaved, setUnsaved] = useState<string>();
  const draft = useMutation({
    mutationFn: () => ok(api.POST("/api/findings/{finding_id}/goal/draft", ofFinding(id))),
    // The draft goes below what someone has typed.
    onSuccess: ({ goal }) =>
      setUnsaved((typed) => (typed?.trim() ? `${typed}\n\n${goal?.text ?? ""}` : undefined)),
  });
  const save = useMutation({
    mutationFn: async (text: string) => {
      if (text === goal?.text) return;
      await ok(api.PUT("/api/findings/{finding_id}/goal", { ...ofFinding(id), body: { text } }));
    },
    onSuccess: () => navigate("../retest"),
  });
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
      <Form onSubmit={(typed) => save.mutate(typed("goal") ?? "")}>
        <Field
          label="Goal"
          hint="Say what in the code would show that the flaw is still there, or gone."
        >
          <textarea
            name="goal"
            rows={5}
            required
            value={unsaved ?? goal?.text ?? ""}
            onChange={({ target }) => setUnsaved(target.value)}
          />
        </Field>
        <Failure of={{ error: save.error ?? draft.error }} />
        <div className="row">
          <SubmitButton busy={save.isPending}>Save and go on</SubmitButton>
          {hasModel && (
            <button
              type="button"
              className="button"
              disabled={draft.isPending}
              onClick={() => draft.mutate()}
            >
              {draft.isPending ? <Spinner /> : <Sparkles />} Draft with the model
            </button>
          )}
        </div>
      </Form>
    </Card>
  );
}
