import { LogOut } from "lucide-react";
import { credentials } from "../api/credentials";
import { useService } from "../api/service";
import { preferences } from "../shell/preferences";
import { SegmentedControl } from "../ui/Form";
import { Card, Facts, Page } from "../ui/Page";
import { discardDrafts } from "../ui/drafts";
import { useStore } from "../ui/store";
import { Model } from "./Model";

const DISPLAY = [
  { key: "theme", label: "Theme", options: { system: "System", light: "Light", dark: "Dark" } },
  { key: "density", label: "Lists", options: { comfortable: "Comfortable", compact: "Compact" } },
  { key: "times", label: "Times", options: { relative: "Relative", absolute: "Date and time" } },
] as const;

export function Settings() {
  const chosen = useStore(preferences);
  const configuration = useService().data?.configuration;
  const { token, owner } = credentials.get();
  const signOut = () => {
    discardDrafts("");
    credentials.set({ token: "", owner: "" });
    location.reload();
  };
  return (
    <Page title="Settings" narrow>
      <Model />
      <Card title="Display" aside={<small>Kept in this browser</small>}>
        {DISPLAY.map(({ key, label, options }) => (
          <div key={key} className="row spread">
            {label}
            <SegmentedControl<string>
              label={label}
              options={options}
              value={chosen[key]}
              onChange={(value) => preferences.set({ ...chosen, [key]: value })}
            />
          </div>
        ))}
      </Card>
      <Card
        title="Server"
        aside={
          token && (
            <button className="button" onClick={signOut}>
              <LogOut /> Sign out
            </button>
          )
        }
      >
        <Facts
          of={{
            Version: configuration?.service_version,
            Components: configuration?.repositories.components.join(", ") || "None",
            "Listed in": configuration?.repos_config_path,
            Owner: token && (owner || "service"),
          }}
        />
      </Card>
    </Page>
  );
}
