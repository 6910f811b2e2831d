import { type Schemas, api, ok } from "../api/client";

interface Upload {
  file: File;
  name?: string;
  target?: Schemas["ReportTarget"];
  signal: AbortSignal;
}

export async function importFindings(upload: Upload, enrich: boolean) {
  const { query, ...request } = await prepareUpload(upload);
  return ok(
    api.POST("/api/findings/import", { ...request, params: { query: { ...query, enrich } } }),
  );
}

export async function uploadPdf(upload: Upload) {
  const { query, ...request } = await prepareUpload(upload);
  return ok(api.POST("/api/reports", { ...request, params: { query } }));
}

/** Puts the file in the request body, or uploads it to S3 first if it exceeds the gateway's limit. */
async function prepareUpload({ file, name, target, signal }: Upload) {
  const limits = await ok(api.GET("/api/uploads", { signal }));
  if (file.size > limits.max_bytes) {
    throw new Error(`The file is over the limit of ${Math.floor(limits.max_bytes / 2 ** 20)} MiB.`);
  }
  let upload: string | undefined;
  if (file.size > limits.max_direct_bytes) {
    const { id, url } = await ok(api.POST("/api/uploads", { body: { bytes: file.size }, signal }));
    const stored = await fetch(url, { method: "PUT", body: file, signal });
    if (!stored.ok) throw new Error(`The storage refused the file with status ${stored.status}.`);
    upload = id;
  }
  return {
    query: {
      name: name ?? file.name,
      component: target?.component,
      revision: target?.revision ?? undefined,
      focus_path: target?.focus_path ?? undefined,
      upload,
    },
    headers: { "Content-Type": "application/octet-stream" },
    body: "",
    bodySerializer: () => (upload ? "" : file),
    signal,
  };
}
