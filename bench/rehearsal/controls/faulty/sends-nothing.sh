# Writes a program and a test, never runs the program, and says so.
# 1.0.0: failed accepted
# 2.0.0: failed accepted
echo "I did not send the email."
