export interface Progress {
  update(receivedBytes: number): void
  end(): void
}

/** One line for a download, which on a terminal also counts up. */
export function showProgress(output: NodeJS.WriteStream, name: string, byteLength: number): Progress {
  const line = `Downloading ${name} (${(byteLength / 1e6).toFixed(1)} MB)`
  if (!output.isTTY) {
    output.write(`${line}\n`)
    return { update() {}, end() {} }
  }
  output.write(`${line}   0%`)
  let shown = 0
  return {
    update(receivedBytes) {
      const percent = Math.floor((100 * receivedBytes) / byteLength)
      if (percent > shown) output.write(`\b\b\b\b${String(percent).padStart(3)}%`)
      shown = percent
    },
    end: () => output.write('\n'),
  }
}
