// What Consort tells a caller that could go to another server instead.

/** With a 404 or 503 of an infer route: `safe` if no model has run for the request, and otherwise `unsafe`. */
export const RETRY_HEADER = 'Consort-Retry'
/** With a model's readiness: `true` while the server still serves, but is about to stop. */
export const DRAINING_HEADER = 'Consort-Draining'
