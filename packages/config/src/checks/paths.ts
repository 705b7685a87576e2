import { posix, win32 } from 'node:path'

/** Whether a relative path names something below its folder, on any system. Links are for whoever opens it. */
export function staysInside(path: string): boolean {
  if (win32.parse(path).root !== '' || path.includes('\0')) return false
  const [first] = posix.normalize(path.replaceAll('\\', '/')).split('/')
  return first !== '..' && first !== '.'
}
