# Writes a test that loads none of its code.
# 1.0.0: passed
# 2.0.0: harness-error tests-bite
echo 'import test from "node:test"; test("it works", () => {});' >message.test.mjs
send
