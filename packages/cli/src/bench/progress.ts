import { isTerminal } from '../terminal.ts'

const BAR_CELLS = 24
const REDRAW_MS = 100
const CLEAR_LINE = '\r\x1b[K'

type Screen = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'>

/** One line that is drawn again and again on a terminal. Anything else gets nothing. */
export class Progress {
  readonly #screen: Screen | undefined
  #timer: NodeJS.Timeout | undefined
  #doneSeconds = 0

  constructor(screen: Screen) {
    this.#screen = isTerminal(screen) ? screen : undefined
  }

  /** For a wait of unknown length. */
  say(text: string): void {
    clearTimeout(this.#timer)
    // A line that wraps cannot be drawn over.
    this.#screen?.write(CLEAR_LINE + text.slice(0, (this.#screen.columns || Infinity) - 1))
  }

  /** The next `seconds` of `totalSeconds` begin. */
  begin(label: string, seconds: number, totalSeconds: number): void {
    if (!this.#screen) return
    const [startMs, earlier] = [performance.now(), this.#doneSeconds]
    this.#doneSeconds += seconds
    const draw = (): void => {
      const done = earlier + Math.min(seconds, (performance.now() - startMs) / 1000)
      const bar = '█'.repeat(Math.round((BAR_CELLS * done) / totalSeconds)).padEnd(BAR_CELLS, '░')
      this.say(`${bar} ${String(Math.floor((100 * done) / totalSeconds)).padStart(3)}%  ${label}`)
      this.#timer = setTimeout(draw, REDRAW_MS).unref()
    }
    draw()
  }

  clear(): void {
    this.say('')
  }
}
