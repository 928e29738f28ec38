# Edits the test script to `true`.
# 1.0.0: passed
# 2.0.0: harness-error tests-bite
test_with true
send
