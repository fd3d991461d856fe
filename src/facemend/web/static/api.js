// The server's calls. Each rejects with a one-line Error, or with the signal's reason once that is aborted.

const POLL_MS = 200;

async function call(method, url, options) {
  let response;
  try {
    response = await fetch(url, { method, ...options });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("facemend doesn't answer. Is `facemend serve` still running?");
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `the server answered ${response.status}`);
  return answer;
}

export const upload = (file, signal) =>
  call("POST", `/api/uploads?${new URLSearchParams({ name: file.name })}`, { body: file, signal });

export const example = (name) => call("POST", `/api/examples/${name}`);

/** Delete an upload or a job, even while the page closes. If that fails, the server does so in its own time. */
export function discard(table, item) {
  if (item) call("DELETE", `/api/${table}/${item.id}`, { keepalive: true }).catch(() => {});
}

/** The finished job. Photos are waited for; videos are polled, for their progress. */
export async function run(source, kind, settings, signal, onProgress) {
  const body = JSON.stringify({ ...settings, previews: true, wait: source.kind === "photo" });
  // Never aborted midway: the answer holds the id that is needed to cancel the job.
  let job = await call("POST", `/api/uploads/${source.id}/${kind}`, { body });
  try {
    for (;;) {
      signal.throwIfAborted();
      if (job.state === "done") return job;
      if (job.state === "failed") throw new Error(job.error);
      onProgress(job);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      job = await call("GET", `/api/jobs/${job.id}`, { signal });
    }
  } catch (error) {
    discard("jobs", job);
    throw error;
  }
}
