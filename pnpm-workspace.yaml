packages:
  - packages/*
  - scripts/tools

# The packages of scripts/tools, which can then be run and imported from anywhere, and the binding that tests and the
# bench compare the ONNX engine with.
publicHoistPattern:
  - '@eslint/js'
  - ajv
  - ajv-formats
  - axe-core
  - eslint
  - fast-check
  - globals
  - onnxruntime-node
  - openai
  - playwright-core
  - prettier
  - process-on-spawn
  - tap
  - typescript-eslint

# No dependency needs its install script, and onnxruntime-node's fails on a closed network.
ignoreScripts: true
