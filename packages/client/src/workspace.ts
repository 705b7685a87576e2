// What the other packages see: `consort/client`, and the parts that remote models are built from.
export * from './index.ts'
export { Endpoint, JSON_LENGTH, modelPath, type Request } from './endpoint.ts'
export { errorOfStatus } from './errors.ts'
export { ERROR_EVENT } from './stream.ts'
export { Handler, type Controller, type Transport } from './handler.ts'
