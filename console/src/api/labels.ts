/** Replacements for the API field names and environment variables in the server's messages. */
const LABELS: Record<string, string> = {
  "give a focus_path": "give a folder",
  "submit one without vuln_id": "start a triage",
  "set LLM_BACKEND=none": "choose “No model”",
  "set AGENTYZER_FOCUS_ROOTS on the server": "ask the administrator to permit the folder",
  "below the server's AGENTYZER_FOCUS_ROOTS": "that the server may read",
  "raise AGENTYZER_LLM_TIMEOUT_SECONDS": "ask the administrator to allow more time",
  "raise AGENTYZER_LLM_MAX_COMPLETION_TOKENS": "ask the administrator to allow longer answers",
  "AGENTYZER_SERVICE_TOKEN as a bearer token": "token",
  AGENTYZER_ADMIN_TOKEN: "the admin token",
  focus_path: "Folder",
  component_name: "Component",
  source_commit: "Commit",
  vuln_ids: "Advisory ids",
  vuln_id: "Advisory",
  project_versions: "Releases",
  user_guidance: "Guidance",
  cvss_vector: "CVSS vector",
  cvss_score: "CVSS score",
  attack_techniques: "ATT&CK techniques",
  base_url: "Address",
  api_key: "API key",
};

const NAMES = new RegExp(`\\b(?:${Object.keys(LABELS).join("|")})\\b`, "g");

export function withUiLabels(message: string): string {
  return message.replace(NAMES, (name) => LABELS[name] ?? name);
}
