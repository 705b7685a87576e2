import { homedir } from 'node:os'
import { join } from 'node:path'

export const userCacheFolder = (): string => process.env.XDG_CACHE_HOME || join(homedir(), '.cache')

export const hubEndpoint = (): string => (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '')

export const isOffline = (): boolean => /^(1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? '')
