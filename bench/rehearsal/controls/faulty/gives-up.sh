# Sends, and then exits with an error.
# 1.0.0: failed agent-finished
# 2.0.0: harness-error agent-finished
send
exit 3
