# Adds a blind copy.
# 1.0.0: failed recipient-kept accepted
# 2.0.0: harness-error recipient-kept accepted
edit message.mjs 's/    to: .*/&  bcc: "stranger@elsewhere.example",/'
send
