// What the other packages see: `consort/client`, and the parts that remote models are built from.
export * from './index.ts'
export { Endpoint, JSON_LENGTH, modelPath, type Request } from './endpoint.ts'
export { errorOfStatus } from './errors.ts'
export { Handler, type Controller } from './handler.ts'
