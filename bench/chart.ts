// The scores as bars, each with its target. It brings its own background, so it reads the same on a dark page.
import type { Score, Target } from './targets.ts'

const WIDTH = 740
const MARGIN = 20
const BARS_LEFT = 150
const BARS_WIDTH = 390
const ROW_HEIGHT = 26
const COLOURS = { met: '#0969da', missed: '#d1650f', ink: '#1f2328', faint: '#59636e', rule: '#d1d9e0' }

const PANELS: Readonly<Record<Target['against'], string>> = {
  triton: 'Times the rate of Triton',
  floor: 'Share of the floor: a bare HTTP server, or for embed a bare model loop',
}

export function drawChart(scores: readonly Score[]): string {
  const parts: string[] = []
  let top = MARGIN
  for (const [against, title] of Object.entries(PANELS)) {
    const rows = scores.filter(({ target }) => target.against === against)
    if (rows.length === 0) continue
    parts.push(`<g transform="translate(0 ${top})">`, ...panel(title, rows), '</g>')
    top += (rows.length + 2.5) * ROW_HEIGHT
  }
  const font = `font-family="Helvetica, Arial, sans-serif" font-size="13" fill="${COLOURS.ink}"`
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" ${font}>`,
    '<title>The rate of Consort on each workload, with its target</title>',
    `<rect width="${WIDTH}" height="${top}" rx="8" fill="#fff"/>`,
    ...parts,
    '</svg>\n',
  ].join('\n')
}

function panel(title: string, rows: readonly Score[]): string[] {
  const most = Math.max(1, ...rows.flatMap(({ target, ratio }) => [target.ratio, ratio]))
  const step = most <= 1.5 ? 0.25 : Math.ceil(most / 8)
  const steps = Math.ceil(most / step)
  const xOf = (ratio: number) => BARS_LEFT + Math.round((BARS_WIDTH * ratio) / (steps * step))
  const bottom = (rows.length + 1) * ROW_HEIGHT

  const axis = Array.from({ length: steps + 1 }, (_, at) => at * step).flatMap((ratio) => [
    `<path d="M${xOf(ratio)} ${ROW_HEIGHT}V${bottom}" stroke="${ratio === 1 ? COLOURS.faint : COLOURS.rule}"/>`,
    text(xOf(ratio), bottom + 16, String(ratio), `text-anchor="middle" fill="${COLOURS.faint}"`),
  ])
  const bars = rows.flatMap(({ target, ratio }, at) => {
    const y = (at + 1) * ROW_HEIGHT
    const outcome = ratio >= target.ratio ? 'met' : 'missed'
    // Rounded down, so that a miss never reads as the target itself.
    const figure = (Math.floor(100 * ratio + 1e-9) / 100).toFixed(2)
    return [
      text(BARS_LEFT - 10, y + 17, target.label, 'text-anchor="end"'),
      `<rect x="${BARS_LEFT}" y="${y + 5}" width="${xOf(ratio) - BARS_LEFT}" height="16" fill="${COLOURS[outcome]}"/>`,
      `<path d="M${xOf(target.ratio)} ${y + 2}v22" stroke="${COLOURS.ink}" stroke-width="3"/>`,
      text(BARS_LEFT + BARS_WIDTH + 48, y + 17, figure, 'text-anchor="end" font-weight="bold"'),
      text(BARS_LEFT + BARS_WIDTH + 56, y + 17, `target ${target.ratio} ${outcome}`, `fill="${COLOURS.faint}"`),
    ]
  })
  return [text(MARGIN, 14, title, 'font-weight="bold"'), ...axis, ...bars]
}

function text(x: number, y: number, content: string, attributes: string): string {
  return `<text x="${x}" y="${y}" ${attributes}>${content}</text>`
}
