import { openJavaScript } from './javascript/instance.ts'
import { host } from './thread/host.ts'

const { attach, open, start, close, run } = host(openJavaScript)
export { attach, open, start, close, run as default }
