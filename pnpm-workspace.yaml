packages:
  - packages/*

# No dependency needs its install script, and onnxruntime-node's fails on a closed network.
ignoreScripts: true
