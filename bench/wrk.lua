-- Posts some bodies in turn, over and over, and prints the figures as a line of JSON.
-- Its argument is a file in which each body follows a line with the length of the JSON at its start, its own, and its path.

function init(args)
  local file = assert(io.open(args[1], "rb"))
  local requests = {}
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/octet-stream"
  for line in file:lines() do
    local json_length, length, path = line:match("(%d+) (%d+) (%S+)")
    wrk.path = path
    wrk.headers["Inference-Header-Content-Length"] = json_length
    wrk.body = file:read(tonumber(length))
    requests[#requests + 1] = wrk.format()
  end
  file:close()

  -- Without a function of this name, wrk sends the last request and spends no time in Lua on it.
  if #requests == 1 then return end
  local last = 0
  function request()
    last = last % #requests + 1
    return requests[last]
  end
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
