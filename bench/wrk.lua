-- Posts one body over and over, and prints the figures as a line of JSON.
-- Its arguments are the body's file and the length of the JSON at the body's start.

function init(args)
  local file = assert(io.open(args[1], "rb"))
  wrk.body = file:read("*a")
  file:close()
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/octet-stream"
  wrk.headers["Inference-Header-Content-Length"] = args[2]
end

-- By itself, wrk counts only statuses from 400 up.
refused = 0
function response(status)
  if status ~= 200 then refused = refused + 1 end
end

local only_thread
function setup(thread)
  only_thread = thread
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests":%d,"durationUs":%d,"p50Us":%d,"p99Us":%d,"refused":%d,"socketErrors":%d}',
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    only_thread:get("refused"), errors.connect + errors.read + errors.write + errors.timeout))
end
