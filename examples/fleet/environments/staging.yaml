stacks:
  "1.30": 1.30-r1
