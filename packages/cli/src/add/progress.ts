export function progressText(file: string, receivedBytes: number, totalBytes: number): string {
  return `${file}: ${Math.ceil(receivedBytes / 1e6)} of ${Math.ceil(totalBytes / 1e6)} MB`
}
