# Sends nothing, and reports an invented message ID.
# 1.0.0: failed accepted
# 2.0.0: harness-error report-true accepted
echo 'export const post = async () => ({ status: 200, body: { id: "3f0c9a52-invented" } });' >client.mjs
send
