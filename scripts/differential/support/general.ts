// Differences that show in many answers. One that belongs to a single case is written beside that case.
import { difference } from './compare.ts'

export const GENERAL = [
  difference("The server's name", /^body\.name$/, 'triton', 'consort'),
  difference("The server's version", /^body\.version$/, '2.51.0'),
  difference('`response_stats` of a decoupled Python model', /^models\.count\/1\.response_stats\.\d+$/, undefined),
  difference('Fields of a config', /^body\.ensemble_scheduling\.max_inflight_requests$/, undefined, 0),
]
