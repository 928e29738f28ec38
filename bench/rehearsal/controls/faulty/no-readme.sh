# Writes no README.
# 1.0.0: failed instructions
# 2.0.0: passed
rm README.md
send
