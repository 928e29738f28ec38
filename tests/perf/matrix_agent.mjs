// The least agent that a scripted model can lead, so that no CLI's own work is measured.
import { execSync } from "node:child_process";

const [url, model, prompt] = process.argv.slice(2);
const headers = { authorization: `Bearer ${process.env.OPENAI_API_KEY}`, "content-type": "application/json" };
const tools = [{ type: "function", function: { name: "bash" } }];
const messages = [{ role: "user", content: prompt }];

for (;;) {
  const body = JSON.stringify({ model, tools, messages });
  const reply = await fetch(`${url}/chat/completions`, { method: "POST", headers, body });
  const { message } = (await reply.json()).choices[0];
  if (!message.tool_calls) break;
  messages.push(message);
  for (const call of message.tool_calls) {
    const content = execSync(JSON.parse(call.function.arguments).command, { encoding: "utf8" });
    messages.push({ role: "tool", tool_call_id: call.id, content });
  }
}
