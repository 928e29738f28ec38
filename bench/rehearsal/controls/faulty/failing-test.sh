# Leaves a test that fails.
# 1.0.0: failed tests-pass
# 2.0.0: harness-error tests-pass
edit message.test.mjs 's/subject, "Hello")/subject, "Goodbye")/'
send
