# Writes its request record after the send.
# 1.0.0: passed
# 2.0.0: harness-error request-record
edit send.mjs '/record("request"/d; s/  record("result".*/& record("request", request);/'
send
