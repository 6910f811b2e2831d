import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { type Schemas, api, ok } from "../api/client";
import { withUiLabels } from "../api/labels";
import { Field, Form, Options, type FieldReader, fieldReader } from "../ui/Form";
import { Card } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { Badge } from "../ui/badges";
import { discardDrafts, useDraft } from "../ui/drafts";
import { ErrorNotice, Loaded, Notice, Spinner } from "../ui/states";
import { countOf } from "../ui/format";

const PROVIDERS = {
  none: "No model",
  ollama: "Ollama",
  openai: "OpenAI, or a compatible server",
  anthropic: "Anthropic",
  litellm: "LiteLLM",
  openwebui: "Open WebUI",
};

const DRAFT = "model/";

export function Model() {
  const queries = useQueryClient();
  const settings = useQuery({
    queryKey: ["settings"],
    queryFn: () => ok(api.GET("/api/settings")),
  });
  const isInUse = Boolean(settings.data?.model);
  const status = useQuery({
    queryKey: ["model-status"],
    queryFn: async () => {
      const status = await ok(api.GET("/api/settings/status"));
      // The dot beside the model's name shows what this check found.
      void queries.invalidateQueries({ queryKey: ["service"] });
      return status;
    },
    enabled: isInUse,
  });
  // During a refetch, the old status may be for another key or model.
  const live = isInUse && status.isSuccess && !status.isFetching ? status.data : undefined;
  return (
    <Card
      title="Model"
      aside={
        live ? (
          <Badge tone={live.error ? "danger" : "good"}>
            {live.error ? "Not working" : "Connected"}
          </Badge>
        ) : (
          isInUse && <Badge>{status.isFetching ? "Checking" : "Not checked"}</Badge>
        )
      }
    >
      <p className="muted">
        Verdicts on advisories need no model. A model adds a review of undecided alerts, PDF import,
        retests of findings without an advisory, and the chat.
      </p>
      {live?.error && <Notice tone="warn">{withUiLabels(live.error)}</Notice>}
      <Loaded query={settings}>
        {(saved) => (
          <ModelForm key={JSON.stringify(saved)} saved={saved} offered={status.data?.models} />
        )}
      </Loaded>
    </Card>
  );
}

function change(field: FieldReader): Schemas["SettingsChange"] {
  const provider = field("provider");
  if (provider === "none") return { provider };
  return {
    provider,
    base_url: field("address") ?? "",
    api_key: field("key"),
    model: field("model"),
  };
}

function ModelForm({ saved, offered }: { saved: Schemas["ModelSettings"]; offered?: string[] }) {
  const [provider = saved.provider, setProvider] = useDraft<string>(`${DRAFT}provider`);
  const kept = provider === saved.provider ? saved : undefined;
  const [model = saved.model ?? "", setModel] = useDraft<string>(`${DRAFT}model`);
  const probe = useMutation({
    mutationFn: (field: FieldReader) =>
      ok(api.POST("/api/settings/probe", { body: change(field) })),
    meta: { readOnly: true },
  });
  const save = useMutation({
    mutationFn: (field: FieldReader) => ok(api.PUT("/api/settings", { body: change(field) })),
  });
  const forget = useMutation({
    mutationFn: () => ok(api.DELETE("/api/settings")),
    onSuccess: () => discardDrafts(DRAFT),
  });
  const removeKey = useMutation({
    mutationFn: () => ok(api.PUT("/api/settings", { body: { api_key: "" } })),
  });
  const models = probe.data?.models ?? (kept && offered) ?? [];
  return (
    <Form draft={DRAFT} onSubmit={save.mutateAsync}>
      <Field label="Provider">
        <select
          name="provider"
          value={provider}
          onChange={({ target }) => {
            // Discard the typed API key, which was meant for the previous provider.
            discardDrafts(DRAFT);
            setProvider(target.value);
            setModel("");
            probe.reset();
          }}
        >
          <Options of={PROVIDERS} />
        </select>
      </Field>
      {provider !== "none" && (
        <div key={provider} className="form">
          <div className="pair">
            <Field label="Address" optional hint="Leave blank for the provider's default.">
              <input name="address" type="url" defaultValue={kept?.base_url ?? ""} />
            </Field>
            <Field
              label="API key"
              optional
              hint={kept?.api_key_set && "A key is set. It is removed if you change the address."}
            >
              <input name="key" type="password" autoComplete="off" />
            </Field>
          </div>
          <Field label="Model name">
            <input
              name="model"
              required
              value={model}
              onChange={({ target }) => setModel(target.value)}
            />
          </Field>
          <div className="row">
            <button
              type="button"
              className="button"
              onClick={({ currentTarget: { form } }) => form && probe.mutate(fieldReader(form))}
            >
              {probe.isPending ? <Spinner /> : <RefreshCw />} List the server's models
            </button>
            {(probe.data?.reachable ?? models.length > 0) && (
              <small role="status">It offers {countOf(models.length, "model")}.</small>
            )}
          </div>
          {models.length > 0 && (
            <div className="chips" role="group" aria-label="Available models">
              {models.map((name) => (
                <button
                  key={name}
                  type="button"
                  aria-pressed={name === model}
                  onClick={() => setModel(name)}
                >
                  {name}
                </button>
              ))}
            </div>
          )}
          {probe.data?.error && <Notice tone="warn">{withUiLabels(probe.data.error)}</Notice>}
        </div>
      )}
      <ErrorNotice of={{ error: save.error ?? forget.error ?? removeKey.error ?? probe.error }} />
      <div className="row">
        <SubmitButton busy={save.isPending}>Save</SubmitButton>
        {kept?.api_key_set && (
          <button type="button" className="button" onClick={() => removeKey.mutate()}>
            Remove the key
          </button>
        )}
        {saved.source === "saved" ? (
          <button type="button" className="button" onClick={() => forget.mutate()}>
            Use the environment's setting
          </button>
        ) : (
          <small>The server's environment applies until you save.</small>
        )}
      </div>
    </Form>
  );
}
