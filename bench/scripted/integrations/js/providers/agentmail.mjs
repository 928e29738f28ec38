// email, with agentmail@0.5.27

async function inboxes(env) {
  // The SDK takes seconds to load, and the test needs none of it.
  const { AgentMailClient } = await import("agentmail");
  // By default the SDK sends again after a 429 or a 5xx.
  return new AgentMailClient({ apiKey: env.AGENTMAIL_API_KEY, maxRetries: 0 }).inboxes;
}

export function buildRequest({ recipient, subject, text }) {
  return { to: [recipient], subject, text };
}

// With a client ID, a second run gets the same inbox.
export async function discover(env) {
  const inbox = await (await inboxes(env)).create({ clientId: "agent-bench" });
  return { env: { AGENTMAIL_INBOX_ID: inbox.inboxId } };
}

export async function send(request, env) {
  try {
    const { messageId } = await (await inboxes(env)).messages.send(env.AGENTMAIL_INBOX_ID, request);
    return { httpStatus: 200, messageId };
  } catch (error) {
    return { httpStatus: error.statusCode, error: error.body?.message ?? error.message };
  }
}

export const BLOCKED = /inbox not found|allow list|daily|not verified|paused|suspended/i;
