/** The part of a logger that Consort uses. A pino logger is one. */
export type Logger = Record<LogLevel, (fields: object, message: string) => void>
export type LogLevel = 'debug' | 'info' | 'warn' | 'error'
